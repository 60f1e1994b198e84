"""Where recordings are used: the shipped ones in plans, and tiny ones through Snakemake."""

import shutil

import pytest

from annealab.bpp import LOWER_BPPS
from annealab.errors import AnnealabError
from annealab.files import read_csv
from annealab.machines.layers import HIDDEN_UNITS
from annealab.studies.compression.recording import (
    PUBLISHED_SEARCHES,
    SHIPPED,
    Recording,
    shipped_recordings,
)
from annealab.studies.compression.runs import SHARED, SHORT, WHOLE, Run
from annealab.studies.lab import Lab

BOTH = {"annealing-recorded", "genetic-recorded"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_shipped_recordings_have_the_paper_budgets_settings_and_length():
    methods, recordings = Lab({"budget": "paper"}).compression.methods, shipped_recordings()
    assert {f"{name}-{bpp}bpp-seed0" for name in PUBLISHED_SEARCHES for bpp in LOWER_BPPS} <= set(recordings)
    for recording in recordings.values():
        settings = methods[recording.about.trainer].settings[recording.about.bpp]
        assert recording.settings().model_dump() == settings
        assert recording.history.iterations[-1] == settings["iterations"]


@pytest.mark.parametrize("name", PUBLISHED_SEARCHES)
@pytest.mark.parametrize("bpp", LOWER_BPPS)
def test_the_long_runs_have_the_settings_that_won_the_shipped_grid(name, bpp):
    trials = [
        t for t in read_csv(SHIPPED / "tuning.csv") if (t["method"], int(t["units"])) == (name, HIDDEN_UNITS[bpp])
    ]
    winner = min(trials, key=lambda trial: float(trial["mse_at_6M"]))
    for method in (Lab({"budget": "paper"}).compression.methods[name], Lab({}).compression.long.methods[name]):
        tuned = {key: value for key, value in method.settings[bpp].items() if key in winner}
        assert len(tuned) >= 5
        assert tuned == {key: float(winner[key]) for key in tuned}


@pytest.mark.parametrize(
    ("overrides", "shown", "audited"),
    [
        ({}, BOTH, True),
        ({"compression": {"split": {"test": 5}}, "methods": {"annealing": {"iterations": {"laptop": 5}}}}, BOTH, True),
        ({"methods": {"annealing": {"temperature": 2}}}, {"genetic-recorded"}, True),
        ({"methods": {"annealing": {"temperature": [2, 0.5, 0.5]}}}, {"genetic-recorded"}, True),
        ({"methods": {"genetic": None}}, {"annealing-recorded"}, True),
        ({"methods": {"genetic": {"laptop": None}}}, {"annealing-recorded"}, True),
        ({"methods": {"genetic": {"paper": None}}}, {"annealing-recorded"}, True),
        ({"seeds": [77]}, set(), True),
        ({"budget": "paper"}, set(), True),
        ({"budget": "demo"}, set(), False),
        ({"compression": {"data": "photographs"}}, set(), False),
        ({"compression": {"split": {"validation": 6999}}}, set(), False),
        ({"recordings": None}, set(), False),
    ],
)
def test_recordings_are_used_only_with_their_own_data_and_settings(overrides, shown, audited):
    lab = Lab(overrides)
    assert {run.method for run in lab.compression.runs("compression") if "recorded" in run.method} == shown
    assert ("audit" in lab.checked_parts()) == audited
    if not audited:
        with pytest.raises(AnnealabError, match="nothing to audit"):
            lab.require("audit")


@pytest.mark.parametrize(
    ("overrides", "seeds"),
    [
        ({}, {"annealing": [0, 1], "genetic": [0]}),
        ({"seeds": [1, 7]}, {"annealing": [1]}),
        ({"claims": {"methods": {"annealing": {"temperature": 2}}}}, {"genetic": [0]}),
        ({"claims": {"methods": {"annealing": {"iterations": 50}}}}, {"genetic": [0]}),
        ({"claims": {"pairs": [13]}}, {}),
        ({"recordings": None}, {}),
    ],
)
def test_recordings_stand_in_for_long_runs_or_else_the_run_is_short(overrides, seeds):
    long = Lab(overrides).compression.long
    assert long.recorded_seeds == seeds
    for run in long:
        if run.method in PUBLISHED_SEARCHES:
            assert (long.method(run).settings[run.bpp]["iterations"] > 10**6) == long.is_recorded(run)


def test_the_claims_share_the_tables_runs_and_one_lower_layer():
    study = Lab({}).compression
    for run, in_table in (
        (Run("annealing", 0.75, 0), Run("annealing-recorded", 0.75, 0)),
        (Run("adam-pcd", 3, 0, SHORT), Run("adam-pcd", 3, 0)),
    ):
        assert study.training("claims", run) == study.training("compression", in_table)
    runs = list(study.long)
    assert {run.beneath() for run in runs if run.kind == SHARED} == {Run("annealing", 1.5, n, WHOLE) for n in (0, 1)}
    assert all(run.beneath() in runs for run in runs if run.bpp == 0.75)


def test_upper_layers_have_the_paper_budgets_settings_and_the_audit_asks_for_no_gpu(shipped):
    study = Lab({"recordings": {"upper_iterations": {"genetic": 7}}}).compression
    at_paper = Lab({"budget": "paper"}).compression.methods["genetic"].settings[0.75]
    assert study.training("compression", Run("genetic-recorded", 0.75, 0))["settings"] == at_paper | {"iterations": 7}
    jobs = shipped.jobs("audit", "results/laptop/models/genetic-recorded-0.75bpp-seed0.npz", "--config", "device=cuda")
    (unpacked,), (upper,) = ([job for job in jobs if job.rule == rule] for rule in ("unpack", "train"))
    assert "results/laptop/models/genetic-recorded-1.5bpp-seed0.npz" in set(unpacked.output) & set(upper.input)
    replays = [job for job in jobs if job.rule == "replay"]
    assert sorted(job.wildcards[0] for job in replays) == [f"recording={name}" for name in shipped_recordings()]
    assert not any("gpu=1" in job.resources for job in replays)


def test_a_run_is_recorded_shipped_shown_and_audited_and_no_alteration_passes(project):
    small = (
        "methods={annealing-fast: null}",
        "compression={data: photographs, seeds: [0]}",
        "recordings={upper_iterations: {annealing: 5}}",
    )
    demo, paper = ("--config", *small), ("--config", "budget=paper", *small)
    shipped = project / "workflow/annealab/studies/compression/recorded"
    assert project.computed("record", *paper) == {"pack annealing": 2}  # at equal lengths, the demo's runs serve
    shutil.rmtree(shipped)
    shutil.copytree(project / "results/paper/recordings", shipped)

    project.run("compression", "audit", *demo)
    project.run("accept", *demo)
    recording = Recording.read(shipped / "annealing-3bpp-seed0.npz")
    rows = {(row["method"], row["bpp"]): row for row in read_csv(project / "results/demo/compression.csv")}
    assert rows["annealing-recorded", "3"]["origin"] == "recorded"
    assert rows["annealing-recorded", "3"]["note"] == recording.provenance()
    assert "upper layer is a short local run" in rows["annealing-recorded", "0.75"]["note"]
    table = read_csv(project / "results/demo/tables/compression-methods.csv")
    assert [bool(row["Core seconds"]) for row in table if row["Origin"] == "recorded"] == [False, False, True]

    # A score that the short replay does not reach, and at which no weights were kept.
    recording.history.scores[recording.history.validation_mse[:, 5].argmax(), 5] += 1
    recording.write(shipped / f"{recording.name}.npz")
    assert "audit.csv: recording=annealing-3bpp-seed0: digest is" in project.run("check", *demo, fails=True)
    assert "recording annealing-3bpp-seed0, machine 5, iteration" in project.run("check", *paper, fails=True)

    recording.machines.weights[9, 0, 0] += 1
    recording.write(shipped / f"{recording.name}.npz")
    assert "annealab: recording annealing-3bpp-seed0, machine 9" in project.run("audit", *demo, fails=True)
