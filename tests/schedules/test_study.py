import gzip
import json
import re
import subprocess
import sys

import numpy as np
import pytest

from annealab.errors import AnnealabError
from annealab.files import read_csv
from annealab.store.fingerprint import fingerprint
from annealab.store.job import Job
from annealab.studies.run_settings import RunSettings
from annealab.studies.schedules.datasets import prepare
from annealab.studies.schedules.settings import SchedulesSettings
from annealab.studies.schedules.study import EXPECTATIONS, SchedulesStudy


def run_study(block, folder):
    """Its results folder, from Snakemake."""
    config = {"budget": "demo", "device": "cpu", "data_mirror": "no-such-folder", "schedules": block}
    (folder / "config.yaml").write_text(json.dumps(config))
    subprocess.run([sys.executable, "-m", "annealab", "run", "schedules"], cwd=folder, check=True)
    return folder / "results/demo"


def test_the_whole_study(block, tmp_path):
    numbers = run_study(block, tmp_path)

    rows = read_csv(numbers / "schedules.csv")
    assert list(rows[0])[:6] == ["dataset", "parameters", "schedule", "seed", "epochs", "reached"]
    assert len(rows) == 2 * 2 * 6
    assert all((row["reached"] == "True") == bool(row["epochs"]) for row in rows)
    assert all(int(row["epochs"]) <= int(row["stays_from"]) for row in rows if row["stays_from"])
    for data in ("iris", "digits"):  # one target for all seeds, from runs that are none of these
        (target,) = {row["target_auc"] for row in rows if row["dataset"] == data}
        ends = [curve[0, -1] for curve in np.load(next(numbers.glob(f"work/*/train_base/{data}/*/*/*.npz"))).values()]
        assert len(set(ends)) == 3 and float(target) == pytest.approx(np.median(ends), abs=1e-6)
    iris = {row["schedule"]: row for row in rows if (row["dataset"], row["seed"]) == ("iris", "0")}
    # The first rate is too low, so the control takes the highest one that does not diverge.
    assert iris["tuned-constant"]["first_rate"] == "0.1"
    assert int(iris["tuned-constant"]["epochs"]) < int(iris["constant"]["epochs"] or 40) / 2

    means = {row["schedule"]: row for row in read_csv(numbers / "data/schedules/means.csv")[:5]}
    assert float(means["linear"]["mean_rate"]) == pytest.approx(0.01 * 41 / 80)
    assert float(means["cosine"]["mean_rate"]) == pytest.approx(0.01 / 2)
    assert float(means["exponential"]["mean_auc"]) < float(means["constant"]["mean_auc"])
    assert len(read_csv(numbers / "data/schedules/verdicts.csv")) == 4
    for table in numbers.glob("tables/*.md"):
        assert "not MNIST" in table.read_text() and not re.search(r"\bnan\b", table.read_text())
    for expectation in (each for each in EXPECTATIONS if each.file != "verdicts.csv"):  # the report joins that one
        columns = {*expectation.keys, *expectation.tolerances.get("*", ()), *expectation.noisy, *expectation.columns}
        assert columns <= set(read_csv(numbers / expectation.file)[0])
    assert len(list(numbers.glob("figures/schedules-*.png"))) == 3


def test_a_study_of_one_data_set_in_which_every_run_diverges_is_still_reported(block, tmp_path):
    block |= {"tuning_factors": [1, 2, 3, 4, 5, 6], "images": None}
    block["iris"] |= {"first_rates": {"sgd": 1e30}, "seeds": [0], "job_per_seed": True}
    numbers = run_study(block, tmp_path)
    rows = read_csv(numbers / "schedules.csv")
    assert {(row["dataset"], row["diverged"], row["reached"], row["target_auc"]) for row in rows} == {
        ("iris", "True", "False", "")
    }
    assert not any(re.search(r"\bnan\b", file.read_text()) for file in numbers.rglob("*.csv"))
    assert {row["cosine"] for row in read_csv(numbers / "tables/schedules-sizes.csv")} == {"unknown"}
    assert [row["number"] for row in read_csv(numbers / "verdicts.csv")] == ["1", "3"]


def test_large_studies_split_into_jobs(block):
    block["images"] |= {"data": "mnist", "networks": [[21, 6], [31, 14]], "job_per_seed": True}
    study = SchedulesStudy(SchedulesSettings.parse(block), RunSettings(budget="demo", device="cpu", data_mirror=None))
    assert [(job["networks"], job["seeds"]) for job in map(study.training, study.batches())] == [
        ([[15, 7, 5]], [0, 1]),
        *(([network], [seed]) for network in ([21, 6], [31, 14]) for seed in (0, 1)),
    ]


def test_the_other_optimisers_take_fewer_seeds_and_a_gpu_keeps_a_networks_seeds_together(block):
    block["iris"] |= {"optimisers": ["sgd", "adam"], "first_rates": {"sgd": 0.1, "adam": 0.1}, "job_per_seed": True}
    run = RunSettings(budget="demo", device="cuda", data_mirror=None)
    study = SchedulesStudy(SchedulesSettings.parse(block | {"images": None}), run)
    assert [(job["optimiser"], job["seeds"]) for job in map(study.training, study.batches())] == [
        ("sgd", [0, 1]),
        ("adam", [0]),
    ]


def test_planning_is_light_and_training_does_not_depend_on_reporting():
    heavy = {"jax", "sklearn", "scipy", "matplotlib"}
    code = f"import sys, annealab.studies.schedules.study; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    libraries = {"jax", "jaxlib", "llvmlite", "numba", "numpy", "optax"}
    assert set(fingerprint(["annealab.studies.schedules.stages"]).versions) == libraries


def splits(folder, inputs, *arguments):
    prepare(Job("splits", inputs, folder, folder, 1), *arguments)
    return [dict(np.load(folder / f"{name}.npz")) for name in ("train", "validation", "test")]


def test_iris_is_stratified_and_scaled_by_the_training_split(tmp_path):
    train, validation, test = splits(tmp_path, {}, "iris", 60, 30, 60)
    assert [np.bincount(each["labels"]).tolist() for each in (train, validation, test)] == [
        [20] * 3,
        [10] * 3,
        [20] * 3,
    ]
    np.testing.assert_allclose([train["samples"].mean(0), train["samples"].std(0)], [[0] * 4, [1] * 4], atol=1e-5)
    flowers = np.concatenate([each["samples"] for each in (train, validation, test)])
    assert len(np.unique(flowers, axis=0)) == 149  # Iris holds one flower twice


def test_mnist_splits_are_disjoint_and_the_test_split_is_from_the_test_files(tmp_path):
    for prefix, identities in [("train", np.arange(100)), ("t10k", np.arange(100, 150))]:
        images, labels = np.uint8(identities).repeat(28 * 28), np.uint8(identities % 10)
        (tmp_path / f"{prefix}-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + images.tobytes()))
        (tmp_path / f"{prefix}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(8) + labels.tobytes()))
    parts = splits(tmp_path, {"files": list(tmp_path.iterdir())}, "mnist", 70, 30, 20)
    train, validation, test = (each["samples"][:, 27, 27] for each in parts)
    assert sorted([*train, *validation]) == list(range(100))
    assert len(set(test)) == 20 and test.min() >= 100
    assert all((each["samples"][:, 0, 0] % 10 == each["labels"]).all() for each in parts)


@pytest.mark.parametrize(("sizes", "message"), [((100, 30, 30), "out of 150"), ((60, 2, 30), "all 3 classes")])
def test_impossible_splits_are_refused(tmp_path, sizes, message):
    with pytest.raises(AnnealabError, match=message):
        splits(tmp_path, {}, "iris", *sizes)


@pytest.mark.parametrize(
    ("where", "change", "message"),
    [
        (None, {"schedules": ["linear"]}, "must include constant"),
        (None, {"tuning_factors": [3]}, "must include 1"),
        (None, {"judged_optimiser": "adam"}, "must be in both"),
        (None, {"schedules": ["constant", "warmup"]}, "or a file that ends in .py"),
        ("iris", {"data": "wine.ods"}, "or a file that ends in .csv"),
        ("iris", {"split": {"train": None, "validation": 30, "test": 30}}, "all three sizes"),
        ("iris", {"optimisers": ["sgd", "adam"]}, "no rate for adam"),
        ("iris", {"dropout": 1}, "schedules.iris.dropout"),
        ("images", {"networks": [[4]]}, "two widths"),
        ("images", {"data": "iris"}, "images.data must be"),
    ],
)
def test_bad_settings_are_named(block, where, change, message):
    (block[where] if where else block).update(change)
    with pytest.raises(AnnealabError, match=message):
        SchedulesSettings.parse(block, "schedules")
