"""Settings as people type them, in files and on the command line."""

from pathlib import Path

import pytest
from snakemake.cli import parse_config

from annealab.errors import AnnealabError
from annealab.studies.config import load_config
from annealab.studies.config_files import command_line
from annealab.studies.lab import Lab


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def typed(*words, text=""):
    Path("given.yaml").write_text(text)
    return load_config(command_line(["given.yaml"], words, parse_config(words), ["--config", *words]))


@pytest.mark.parametrize("name", ["2024_06", "007", "1.10", "1e5", "0x1F", "2024-06-01", "True", "nan", "12"])
def test_a_name_stays_as_typed(name):
    for key in ("images", "label", "data_mirror"):
        forms = (typed(f"{key}={name}"), typed(f"{key}='{name}'"), typed(f"{key}={{laptop: {name}}}"))
        forms += (typed(text=f"{key}: {name}"), typed(text=f"{key}: {{default: {name}}}"))
        assert [getattr(config, key) for config in forms] == [name] * 5


@pytest.mark.parametrize("name", ["trip #2", "a: b", "[2024]", "Mum & Dad's"])
def test_a_folders_name_is_no_yaml(name):
    assert typed(f"images={name}").images == name


def test_null_and_nothing_leave_a_name_unset():
    assert typed("label=null", "images=", text="label: mine\ndata_mirror:\nseeds:") == load_config({})


def test_a_configfile_is_read_as_the_folders_config_is():
    text = "methods:\n  adam: {iterations: 010, rate: 1e-3}\n  genetic: null\n"
    given = typed(text=text)
    Path("config.yaml").write_text(text)
    assert given == load_config({}) and given.methods["adam"]["iterations"] == 10


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        ([], "methods: {adam: null}\nmethods: {genetic: null}", 'given.yaml, line 2: found duplicate key "methods"'),
        (["methods={adam: {rate: 1, rate: 2}}"], "", '--config methods: found duplicate key "rate"'),
        ([], "methods:\n  adam:\n    # rate: 1\n", "line 2: methods.adam has no value. .* write null"),
        ([], "search:\n  # beam: 1\n", "line 1: search has no value"),
        ([], "schedules:\n  images:\n", "schedules.images has no value"),
    ],
)
def test_what_would_be_lost_is_refused(words, text, message):
    with pytest.raises(AnnealabError, match=message):
        typed(*words, text=text)


def test_a_second_config_option_is_refused():
    with pytest.raises(AnnealabError, match="only the last --config"):
        command_line([], ["seeds=[1]"], {}, ["--config", "budget=demo", "-C", "seeds=[1]"])


@pytest.mark.parametrize("name", ["config.yml", "Config.YML", "config.yaml.txt"])
def test_a_config_under_a_like_name_is_read(name):
    Path(name).write_text("budget: demo")
    assert load_config({}).budget == "demo"
    Path("config.yaml").write_text("budget: paper")
    with pytest.raises(AnnealabError, match="are both configs"):
        load_config({})


def test_own_pictures_get_a_label_of_their_own():
    names = ["holiday", "été 1", "été 2", "x.previous"]
    for name in names:
        Path(name).mkdir()
    labels = [Lab({"images": f"./{name}/", "device": "cpu"}).label for name in names]
    assert labels[0] == "laptop-holiday" and len(set(labels)) == 4
    assert [load_config({"label": label}).label for label in labels] == labels
