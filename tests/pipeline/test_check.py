"""`check` fails whenever a finding changes, and allows for rounding only on another platform."""

import shutil
from dataclasses import asdict

import numpy as np
import pytest

from annealab.errors import AnnealabError
from annealab.files import read_csv, read_json, write_csv, write_json
from annealab.project import ROOT
from annealab.studies.check import check, find_differences
from annealab.studies.lab import Lab
from annealab.studies.part import Expectation

EXPECTATION = Expectation("t.csv", ("method",), ("seconds",), tolerances={"mine": {"mse": (0, 0.03)}})
ROW = {"mse": 100.0, "seconds": 1, "model": "abc", "iterations": 1000000}


@pytest.mark.parametrize(
    ("method", "may_round", "change", "expected"),
    [
        ("mine", True, {"mse": 102.0, "model": "xyz", "seconds": 9}, []),
        ("mine", True, {"mse": 104.0}, ["mse is 104, not 100"]),
        ("mine", True, {"mse": float("nan")}, ["mse is nan, not 100"]),
        ("mine", True, {"iterations": 1000001}, ["iterations is 1000001, not 1000000"]),
        ("mine", False, {"mse": 100.1, "model": "xyz"}, ["mse is 100.1, not 100", "model is xyz, not abc"]),
        ("adam", True, {"mse": 100.1, "model": "xyz"}, ["mse is 100.1, not 100", "model is xyz, not abc"]),
        ("adam", True, {"mse": 100.001}, []),
        ("adam", True, {"method": "b"}, ["only in the run", "only in the reference"]),
    ],
)
def test_differences_are_named(tmp_path, method, may_round, change, expected):
    write_csv(tmp_path / "reference/t.csv", [ROW | {"method": method}])
    write_csv(tmp_path / "run/t.csv", [ROW | {"method": method} | change])
    differences = find_differences(tmp_path / "run", tmp_path / "reference", EXPECTATION, may_round)
    assert [line.split(": ")[-1] for line in differences] == expected


@pytest.fixture(scope="module")
def checks():
    parts = Lab({"device": "cpu"}).parts
    return {name: list(map(asdict, part.expectations)) for name, part in parts.items()}


@pytest.fixture
def results(tmp_path, monkeypatch):
    """Return a copy of the laptop budget's reference, as the results of a run."""
    monkeypatch.chdir(tmp_path)
    ignore = shutil.ignore_patterns("figures", "tables")
    return shutil.copytree(ROOT / "results/reference/laptop", tmp_path / "results/laptop", ignore=ignore)


def change_platform(results):
    for path in results.glob("data/*/provenance.json"):
        write_json(path, read_json(path) | {"versions": {"jax": "another"}})


def rewrite_column(path, column, transform):
    write_csv(path, [row | {column: transform(row)} for row in read_csv(path)])


def flip_verdict(number):
    return lambda row: "flipped" if row["number"] == number else row["verdict"]


@pytest.mark.parametrize(
    ("file", "column", "transform"),
    [
        ("verdicts.csv", "verdict", flip_verdict("8")),
        ("data/schedules/verdicts.csv", "verdict", flip_verdict("2")),
        ("data/claims/verdicts.csv", "verdict", flip_verdict("1")),
        ("data/compression/reproduction.csv", "outcome", lambda row: "matches"),
        ("data/tuning/trials.csv", "validation_mse", lambda row: 1.001 * float(row["validation_mse"])),
        ("compression.csv", "mse", lambda row: float(row["mse"]) * (1.01 if row["method"] == "jpeg" else 1)),
        ("claims.csv", "test_mse", lambda row: float(row["test_mse"]) * (1.01 if row["method"] == "adam" else 1)),
        ("schedules.csv", "epochs", lambda row: row["epochs"] and round(1.2 * int(row["epochs"]))),
        ("schedules.csv", "stays_from", lambda row: "" if row["schedule"] == "plateau" else row["stays_from"]),
    ],
)
def test_changed_finding_fails_even_on_another_platform(results, checks, capsys, file, column, transform):
    change_platform(results)
    check("laptop", checks)
    rewrite_column(results / file, column, transform)
    with pytest.raises(AnnealabError, match="differences from"):
        check("laptop", checks)
    assert column in capsys.readouterr().out


def test_unsystematic_changes_pass_only_on_another_platform(results, checks):
    rng = np.random.default_rng(0)

    def perturb_epochs(row):
        return row["epochs"] and max(1, round(int(row["epochs"]) * rng.lognormal(0, 1 if rng.random() < 0.1 else 0)))

    rewrite_column(results / "schedules.csv", "epochs", perturb_epochs)
    with pytest.raises(AnnealabError, match="differences from"):
        check("laptop", checks)
    change_platform(results)
    check("laptop", checks)
