import re
import shlex

import pytest
from snakemake.cli import parse_config

from annealab.errors import AnnealabError
from annealab.project import ROOT
from annealab.studies.config import SHIPPED, load_config, read_yaml
from annealab.studies.lab import Lab
from annealab.studies.run_settings import BUDGETS


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_shipped_config_has_no_anchors_and_budgets_only_at_its_leaves():
    def check(values):
        by_budget = set(values) <= {*BUDGETS, "default"}
        for value in values.values():
            if isinstance(value, dict):
                assert not by_budget, values
                check(value)

    assert not re.search(r"[&*]\w|<<:", SHIPPED.read_text())
    check(read_yaml(SHIPPED))


def test_at_the_paper_budget_the_cold_control_is_annealing_at_zero_temperature():
    methods = Lab({"budget": "paper"}).compression.methods
    cooled = {bpp: values | {"temperature": 0} for bpp, values in methods["annealing"].settings.items()}
    assert methods["annealing-cold"] == methods["annealing"]._replace(settings=cooled)


def temperatures(overrides):
    """Of annealing's upper layer: in the table, in the long runs, and where the two tunings start."""
    study = Lab(overrides).compression
    runs = [methods["annealing"].settings[0.75] for methods in (study.methods, study.long.methods)]
    return [
        each["temperature"]
        for each in (*runs, *(study.tuning(scope, "annealing")["starts"][2] for scope in ("table", "claims")))
    ]


def test_a_setting_applies_wherever_its_method_runs_unless_a_more_specific_one_is_set(tmp_path):
    hot = {"methods": {"annealing": {"temperature": 50}}}
    assert 50 not in temperatures({})
    assert temperatures(hot) == [50, 50, 50, 50]
    assert Lab(hot).compression.tuning("claims", "annealing")["starts"][:2] == [{}, {}]
    # The recordings no longer fit, so the long run has the table's length and settings.
    assert temperatures({"methods": {"annealing": {"temperature": {"paper": 50}}}}) == [1, 1, 1, 2]
    (tmp_path / "config.yaml").write_text("claims: {methods: {annealing: {temperature: 7}}}")
    assert temperatures(hot) == [50, 7, 50, 7]
    assert temperatures(hot | {"tuning": {"table": {"annealing": {"temperature": 3}}}}) == [50, 7, 3, 7]


def test_an_edited_copy_of_the_shipped_config_sets_only_what_was_edited(tmp_path):
    before = Lab({"budget": "demo"}).compression.long.methods
    (tmp_path / "config.yaml").write_text(re.sub("temperature: {.*", "temperature: 9", SHIPPED.read_text()))
    after = Lab({"budget": "demo"}).compression.long.methods
    assert after["annealing"].as_config() == before["annealing"].as_config() | {"temperature": 9}
    assert after["adam"] == before["adam"]


def test_the_recorded_command_repeats_the_config_and_holds_no_mirror(tmp_path):
    (tmp_path / "config.yaml").write_text("search: null\nmethods: {adam: {rate: {laptop: 1.0e-5}, batch: 100}}")
    lab = Lab({"seeds": [3], "label": "it", "data_mirror": "https://me:secret@127.0.0.1"})
    assert {row["Setting"] for row in lab.changes["settings"]} == {"search", "methods.adam.rate", "seeds", "label"}
    assert "secret" not in str(lab.changes)
    (tmp_path / "config.yaml").unlink()
    again = Lab(parse_config(shlex.split(lab.changes["arguments"])[1:]))
    assert (again.label, again.parts) == (lab.label, lab.parts)


def test_a_remark_on_a_control_is_dropped_with_it():
    assert Lab({"methods": {"adam-pcd": None}}).compression.long.verdicts == [1, 2, 3, 4, 5, 6, 8]


def test_a_list_of_seeds_that_is_set_beats_the_general_one():
    config = load_config({"seeds": [5], "claims": {"seeds": [1, 2]}, "schedules": {"images": None}})
    assert (config.compression.seeds, config.claims.seeds, config.schedules.iris.seeds) == ([5], [1, 2], [5])
    assert config.schedules.images is None


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"budgt": "demo"}, r"unknown key budgt \(did you mean budget\?\)"),
        ({"budget": "huge"}, "budget: must be one of demo, laptop, paper"),
        ({"device": "gpu"}, "device: Input should be 'auto', 'cpu' or 'cuda'"),
        ({"seeds": [1, 1]}, "seeds: each value may be listed once"),
        ({"seeds": "one"}, "seeds: Input should be a valid list"),
        ({"label": "../up"}, "label: String should match"),
        ({"label": "store"}, "label: .*taken"),
        ({"compression": {"split": {"train": 9000}}}, "compression.split.train: .* 8000"),
        ({"methods": {"adam": {"rat": 1}}}, r"methods.adam: unknown key rat \(did you mean rate\?\)"),
        ({"methods": {"adam": {"rate": "fast"}}}, "methods.adam.rate: Input should be a valid number"),
        ({"methods": {"adam": {"rate": float("nan")}}}, "methods.adam.rate: Input should be a finite number"),
        ({"methods": {"adam": {"rate": [1, 2]}}}, "methods.adam.rate: give one value, or one for each"),
        ({"methods": {"adam": {"batch": True}}}, "batch is not a switch"),
        ({"methods": {"adma": {"rate": 1}}}, "methods.adma: there is no trainer 'adma'; allowed: adam"),
        ({"methods": {"genetic": {"phi": 1.5}}}, "methods.genetic.phi: .* equal to 1"),
        ({"claims": {"methods": {"adma": {}}}}, "claims.methods: unknown key adma"),
        ({"tuning": {"table": {"adma": {"rate": 1}}}}, "tuning.table: unknown key adma"),
        ({"methods": {"adam-recorded": {"trainer": "adam"}}}, "methods.adam-recorded: that name is taken"),
        ({"recordings": {"upper_iterations": {"adam": 5}}}, "recordings.upper_iterations: unknown key adam"),
        ({"audit": {"machines": [64]}}, "audit.machines.0: .* 63"),
        ({"audit": {"share": 2}}, "audit.share: .* equal to 1"),
        ({"search": {"beam": 0}}, "search.beam: "),
        ({"schedules": {"iris": {"epochs": -1}}}, "schedules.iris.epochs: "),
        ({"methods": {"adam": {"weigh_bits": True}}}, "methods.adam.weigh_bits: it has no effect"),
        (
            {"methods": {"adam": None}, "claims": {"methods": {"adam": {"rate": 1}}}},
            "claims.methods.adam has no effect",
        ),
        ({"images": ".", "compression": {"data": "cifar10"}}, "compression.data has no effect"),
        ({"claims": {"verdicts": [9]}}, "claims.verdicts.0: "),
        ({"claims": None}, "claims: Input should be a valid dictionary"),
        ({"methods": {"adam": 5}}, "methods.adam: Input should be a valid dictionary"),
        ({"schedules": {"iris": None, "images": None}}, "iris and images are both null"),
        ({"label": "a.previous"}, "label: .*taken"),
        ({"images": "nowhere"}, "images: nowhere is not a folder"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(overrides, message):
    with pytest.raises(AnnealabError, match=message) as caught:
        Lab(overrides)
    assert "\n" not in str(caught.value)


def test_numbers_that_arrive_as_text_give_the_same_settings():
    typed = Lab({"methods": {"adam": {"rate": "1e-3", "iterations": "1e5", "persistent": "false"}}, "seeds": ["3"]})
    exact = Lab({"methods": {"adam": {"rate": 0.001, "iterations": 100000}}, "seeds": [3]})
    assert typed.compression.methods == exact.compression.methods
    assert typed.config.compression.seeds == typed.config.claims.seeds == typed.config.schedules.iris.seeds == [3]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_config_as_editors_save_it(tmp_path, encoding, newline):
    text = SHIPPED.read_text().replace("budget: laptop", "budget: demo")
    (tmp_path / "config.yaml").write_text(text, encoding, newline=newline)
    assert load_config({}) == load_config({"budget": "demo"}, folder=None)


def test_the_command_line_beats_the_folders_config_which_beats_the_budget(tmp_path):
    (tmp_path / "config.yaml").write_text(
        "budget: demo\ncompression: {split: {train: 5, test: {paper: 9}, validation: 6}}"
    )
    split = load_config({"compression": {"split": {"validation": "7"}}}).compression.split
    assert (split.train, split.validation, split.test) == (5, 7, 320)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"budget: demo\nbudget: paper\n", 'line 2: found duplicate key "budget"'),
        (b"compression:\n\tseeds: [1]\n", "line 2: "),
        (b"- demo\n", "key: value"),
        (b"images: caf\xe9\n", "not UTF-8"),
    ],
)
def test_a_broken_file_is_named(tmp_path, text, message):
    (tmp_path / "config.yaml").write_bytes(text)
    with pytest.raises(AnnealabError, match=message):
        load_config({})


def test_conda_and_pip_pin_the_same_versions():
    pins = re.findall(r"^[\w.-]+==\S+", (ROOT / "envs/requirements.txt").read_text(), re.MULTILINE)
    assert read_yaml(ROOT / "envs/annealab.yaml")["dependencies"][-1] == {"pip": pins}
