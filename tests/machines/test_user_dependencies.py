"""A stored result of a user's optimiser is reused only while all that its code read is unchanged."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import ModuleType

import pytest

from annealab.machines.training import Execution
from annealab.store.entries import realise
from annealab.store.job import Order
from oracles import small_problem
from user_files import train

TEMPLATE = """
import os, sqlite3, subprocess, sys
from pathlib import Path
import numpy as np

def minimise(objective, start, rng):
    {}
    objective(start * float(sigma))
"""


@pytest.fixture
def get_result(tmp_path, monkeypatch):
    """Return a function that trains mine.py through the store, and gives the entry's key and the score."""

    def run_stage(job):
        execution = Execution(checkpoint=job.scratch / "checkpoint.npz")
        score = train(tmp_path / "mine.py", small_problem(1), execution).history.scores[-1, 0]
        if Path("interrupt").exists():
            raise KeyboardInterrupt
        (job.out / "score").write_text(str(score))

    def get_key_and_score(**options):
        entry = realise(Order("train", "this:run_stage"), **options)
        return entry.folder.name, (entry.folder / "score").read_text()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "this", ModuleType("this"))
    sys.modules["this"].run_stage = run_stage
    return get_key_and_score


@pytest.mark.parametrize(
    ("body", "name", "before", "after"),
    [
        ("sigma = np.loadtxt('data/sigma.txt')", "data/sigma.txt", "1", "9"),
        ("sys.path.append('lib'); from steps import sigma", "lib/steps.py", "sigma = 1", "sigma = 9"),
        ("sigma = __import__('importlib').import_module('tools.inner').X", "tools/inner.py", "X = 1", "X = 9"),
        ("sigma = 9 if Path('override').exists() else 1", "override", None, ""),
        ("sigma = 1 + len(list(Path().glob('*.npy')))", "more.npy", None, ""),
        ("try: from optional import sigma\n    except ImportError: sigma = 1", "optional.py", None, "sigma = 9"),
        ("sigma = subprocess.check_output(['sh', 'sigma.sh'])", "sigma.sh", "echo 1", "echo 9"),
    ],
    ids=["data", "sys.path", "dynamic import", "existence", "listing", "optional import", "script"],
)
def test_edit_of_dependency_retrains_and_reverting_finds_old_result(write_file, get_result, body, name, before, after):
    write_file(TEMPLATE.format(body))
    results = []
    for content in (before, after, before):
        if content is None:
            Path(name).unlink(missing_ok=True)
        else:
            write_file(content, name)
        results.append(get_result())
    assert results[0] == results[2] and results[0][1] != results[1][1]


def test_environment_variable_and_database_are_dependencies(write_file, get_result, monkeypatch):
    query = "sqlite3.connect('a.db').execute('pragma user_version').fetchone()[0]"
    write_file(TEMPLATE.format(f"sigma = float(os.getenv('SIGMA', 1)) + {query}"))
    scores = []
    for version, variable in ((1, "1"), (2, "1"), (2, "5")):
        monkeypatch.setenv("SIGMA", variable)
        with closing(sqlite3.connect("a.db")) as database:
            database.execute(f"pragma user_version = {version}")
        scores.append(get_result()[1])
    assert len(set(scores)) == 3


def test_comments_outputs_and_unread_files_are_no_dependencies(write_file, get_result):
    write_file(TEMPLATE.format("from helper import sigma; print(file=open('log', 'a')); open('log').read()"))
    write_file("sigma = 1", "helper.py")
    expected = get_result()
    write_file("sigma = (1)  # a comment", "helper.py")
    write_file("X = 1", "unused.py")
    write_file("edited", "log")
    assert get_result() == expected and Path("log").read_text() == "edited"


def test_library_version_is_dependency(write_file, get_result, monkeypatch):
    """The library is installed in a directory of the test's."""
    monkeypatch.syspath_prepend("site-packages")
    monkeypatch.setenv("PYTHONPATH", str(Path("site-packages").absolute()))
    monkeypatch.setattr("annealab.store.dependencies._get_distributions", lambda: {"steps": ["steps"]})
    write_file(TEMPLATE.format("from steps import sigma"))
    scores = []
    for version in (1, 22):
        write_file(f"Name: steps\nVersion: {version}\n", "site-packages/steps.dist-info/METADATA")
        write_file(f"sigma = {version}", "site-packages/steps.py")
        scores.append(get_result()[1])
    assert scores[0] != scores[1]


def test_checkpoints_are_discarded_after_edit(write_file, get_result):
    write_file(TEMPLATE.format("sigma = Path('sigma').read_text()"))
    write_file("1", "sigma"), write_file("", "interrupt")
    with pytest.raises(KeyboardInterrupt):
        get_result()
    write_file("9", "sigma"), Path("interrupt").unlink()
    assert get_result() == get_result(recompute_id="new")


def test_file_that_changes_during_run_is_never_current(write_file, get_result, capsys):
    write_file(TEMPLATE.format("sigma = Path('sigma').read_text(); objective(start); os.system('printf 1 >>sigma')"))
    write_file("1.", "sigma")
    first_score = get_result()[1]
    assert "sigma changed during the run" in capsys.readouterr().out
    write_file("1.", "sigma")
    assert get_result()[1] == first_score and Path("sigma").read_text() != "1."
