"""The page on users' optimisers, and the shipped examples."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from annealab.errors import AnnealabError
from annealab.files import read_csv
from annealab.studies.compression.results.progress import Progress
from annealab.studies.compression.results.rivals import rival_rows
from annealab.studies.compression.runs import WHOLE
from annealab.studies.config import read_yaml
from annealab.studies.lab import Lab
from oracles import small_problem

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/optimisers"
CALLS, TRAINER, CONFIG, TUNING = re.findall(
    r"```\w+\n(.*?)```", (ROOT / "docs/own-optimisers.md").read_text(), re.DOTALL
)


def test_the_pages_calls_run(monkeypatch, capsys):
    patches = small_problem(1, 300, 48).samples[0].view("uint8") ^ 128
    monkeypatch.setattr("annealab.objective.cifar10_patches", lambda *_: patches)
    exec(CALLS, {})
    printed = capsys.readouterr().out.split()
    assert float(printed[0]) == pytest.approx(((patches - 128.0) ** 2).mean()) and float(printed[-1]) > 0


def test_the_pages_method_joins_the_study_and_an_edit_retrains_it_alone(project):
    """On the tests' small data, and beside fewer rivals."""
    (project / "own").mkdir()
    (project / "own/mine.py").write_text(TRAINER.replace("// 4", "// int(open('own/divisor.txt').read())"))
    (project / "own/divisor.txt").write_text("4")
    (project / "own/page.yaml").write_text(CONFIG)
    (project / "own/less.yaml").write_text(
        "methods: {genetic: {iterations: 10}, mine: {iterations: 120}}\n"
        "claims: {verdicts: [4], methods: {genetic-soft: null}}\ntuning: {trials: 2}"
    )
    project.config += ["own/page.yaml", "own/less.yaml"]
    project.run()
    table = [row for row in read_csv(project / "results/demo/compression.csv") if row["method"] == "mine"]
    assert [(row["origin"], row["iterations"]) for row in table] == [("yours", "120")] * 3
    rivals = read_csv(project / "results/demo/tables/claims-yours.csv")
    assert [(row["Rival"], row["Seeds"], row["Evaluations"]) for row in rivals] == [
        ("annealing", "2", "20"),
        ("genetic", "2", "20"),
    ] * 4
    assert re.fullmatch(r"0\.\d+ \[0\.\d+, [01]\.\d+\]", rivals[0]["At both ends, on the test split"])
    assert "Validation error by evaluations" in (project / "results/demo/report.html").read_text()

    (project / "own/divisor.txt").write_text("5")
    models = [f"results/demo/models/{method}-1.5bpp-seed0.npz" for method in ("mine", "genetic")]
    assert project.computed(*models) == {"train mine": 1}
    assert not (project / "results/demo/claims.csv").exists()  # it rests on the old divisor
    assert "Nothing to be done" in project.run(*models)

    _, _, target, *overrides = shlex.split(TUNING)
    project.config += overrides
    project.run(target)
    assert [row["sigma"] for row in read_csv(project / target)][:2] == ["1", "2"]


@pytest.mark.parametrize(("name", "changes"), [("cma-es", {"population": 10}), ("nevergrad", {})])
def test_the_shipped_examples_learn(name, changes):
    from annealab.machines.layers import Patches, train_network
    from annealab.machines.training import Execution

    lab = Lab({**read_yaml(EXAMPLES / "config.yaml"), "device": "cpu"}, [str(EXAMPLES / "config.yaml")])
    assert lab.compression.long.guests == ["cma-es", "nevergrad"]
    method, samples = lab.compression.methods[name], small_problem(1, 100, 48).samples
    settings = method.traits.Settings.parse(method.settings[1.5] | changes | {"iterations": 300})
    points = train_network(method.traits, settings, Patches([samples] * 2, [0]), 1.5, 0, Execution())[1].points
    assert points[-1].iteration == 300 and points[-1].validation_mse < 0.8 * points[0].validation_mse


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "cma_es.py", "mine.py")
    own = {"trainer": "mine.py", "iterations": 10, "sigma": 1, "population": 4}
    return lambda name="mine", **more: Lab({"budget": "demo", "device": "cpu", "methods": {name: own}} | more)


def test_who_joins_the_long_runs(lab):
    def lengths(methods):
        long = lab(claims={"methods": methods}).compression.long
        return {name: long.methods[name].settings[3]["iterations"] for name in long.guests}

    assert lengths({}) == {"mine": 10}
    assert lengths({"mine": {"iterations": 99}}) == {"mine": 99}
    assert lengths({"mine": None, "annealing-cold": {"iterations": 7}}) == {"annealing-cold": 7}


def test_a_file_cannot_pass_for_a_published_method(lab):
    with pytest.raises(AnnealabError, match=r"methods\.annealing: that name is taken"):
        lab("annealing")


def test_only_numbers_are_tuned(lab):
    with pytest.raises(AnnealabError, match=r"tuning\.table\.mine\.sigma: only a number"):
        lab(tuning={"table": {"mine": {"sigma": "wide"}}})


def test_short_user_run_is_compared_with_baselines_of_its_budget(lab):
    long = lab(budget="laptop").compression.long
    assert long.matched == {"mine": {"annealing": "annealing-for-mine", "genetic": "genetic-for-mine"}}
    table = Lab({"device": "cpu"}).compression.methods
    for name, iterations in (("annealing", 10), ("genetic", 5)):
        assert long.methods[f"{name}-for-mine"].as_config() == table[name].as_config() | {"iterations": iterations}
    assert {(run.bpp, run.seed) for run in long if run.method == "genetic-for-mine"} == {
        (run.bpp, run.seed) for run in long if run.method == "mine"
    }


def test_long_baseline_is_not_compared_at_equal_cost():
    def create_progress(iterations, error):
        steps = np.array([1, iterations])
        return {0: Progress(steps / 1000, steps, np.full((2, 2), error), np.full(2, error))}

    lengths_and_errors = {
        "mine": (100, 1),
        "annealing": (10**7, 4),
        "annealing-for-mine": (100, 2),
        "annealing-for-b": (9, 1),
    }
    runs = {(name, 3, WHOLE): create_progress(*values) for name, values in lengths_and_errors.items()}
    rows = rival_rows(
        runs, ["mine"], dict.fromkeys(lengths_and_errors, 1), {"mine": {"annealing": "annealing-for-mine"}}
    )
    cells = {row["Rival"]: (row["At equal evaluations"][:5], row["At equal time"][:5]) for row in rows}
    assert cells == {"annealing": ("–", "–"), "annealing-for-mine": ("0.500", "0.500")}


@pytest.mark.parametrize(
    ("settings", "expected_widths"),
    [
        ({"iterations": "4000"}, [0.35, 0.5, 0.5]),
        ({"iterations": 200_000}, [0.25, 0.5, 0.25]),
        ({"iterations": 3e6}, [0.09, 0.09, 0.5]),
        ({"iterations": [1000, 10**7, 10**5]}, [0.35, 0.09, 0.25]),
        ({"iterations": 4000, "weight_width": 2}, [2, 2, 2]),
    ],
)
@pytest.mark.parametrize("budget", ["laptop", "paper"])
def test_annealing_gets_settings_that_suit_its_length(budget, settings, expected_widths):
    study = Lab({"budget": budget, "device": "cpu", "methods": {"annealing": settings}}).compression
    for method in (study.methods["annealing"], study.long.methods["annealing"]):
        assert [values["weight_width"] for values in method.settings.values()] == expected_widths


def test_long_run_that_falls_back_to_table_length_gets_table_settings():
    study = Lab({"device": "cpu", "claims": {"pairs": [13], "methods": {"annealing": {"bias_width": 9}}}}).compression
    assert study.long.methods["annealing"].as_config() == study.methods["annealing"].as_config() | {"bias_width": 9}
