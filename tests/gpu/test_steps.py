"""`make test-gpu` without a GPU: its rehearsal, and how it reports failures."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from annealab.files import read_json, write_csv
from annealab.project import ROOT
from gpu import run_steps, steps


def test_rehearsal_passes_every_step(tmp_path):
    pytest.importorskip("numba_cuda")
    subprocess.run([sys.executable, run_steps.__file__, "--rehearse"], cwd=tmp_path, check=True)
    results = read_json(tmp_path / "results/gpu.json")["steps"]
    assert [result["status"] for result in results.values()] == ["passed"] * 7
    assert results["compression"]["equal_model_hashes"] == 3
    assert len({case["case"] for case in results["bench-trainers"]["cases"]}) == 12
    for case in (
        case for group in ("searches", "gradient", "objective") for case in results[f"bench-{group}"]["cases"]
    ):
        fastest = min((timing["median"] for timing in case["peer_seconds"].values()), default=None)
        assert case["speedup"] == (None if "unit move" in case["case"] else fastest / case["seconds"]["median"])


def test_failed_step_is_written_before_next_step_runs(tmp_path):
    output_path = tmp_path / "gpu.json"

    def read_earlier_steps(context):
        return {"earlier_steps": read_json(output_path)["steps"]}

    checks, benchmarks = {"first": lambda context: 1 / 0}, {"second": read_earlier_steps}
    assert not run_steps.run_steps(checks, benchmarks, lambda name: None, output_path, {"rehearsal": True})
    second = read_json(output_path)["steps"]["second"]
    assert second["status"] == "passed"
    assert second["earlier_steps"]["first"]["error"].startswith("ZeroDivisionError")
    assert second["earlier_steps"]["second"] == {"status": "not finished"}


def test_step_is_killed_at_deadline(tmp_path):
    (tmp_path / "endless.py").write_text("while True: pass")
    with pytest.raises(steps.StepError, match="time limit"):
        steps.StepContext(True, time.monotonic(), tmp_path).run_module("endless")


def test_different_model_hash_fails_step(tmp_path):
    write_csv(tmp_path / "compression.csv", [{"method": "annealing", "bpp": 3, "seed": 0, "model": "0" * 64}])
    with pytest.raises(steps.StepError, match="annealing"):
        steps.compare_model_hashes(tmp_path, ROOT / "results/reference/laptop")


def test_training_on_cpu_fails_step(tmp_path):
    with pytest.raises(steps.StepError, match="expected a GPU"):
        steps.StepContext(False, 0, tmp_path).check_hardware(ROOT / "results/reference/laptop", ["train"])


def test_make_reports_missing_gpu_in_one_line(tmp_path):
    """The PATH has no nvidia-smi."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    command = [shutil.which("make"), "--file", ROOT / "Makefile", "test-gpu"]
    result = subprocess.run(command, cwd=tmp_path, env=environment | {"PATH": ""}, capture_output=True, text=True)
    (line,) = (result.stdout + result.stderr).splitlines()
    assert result.returncode and "needs an NVIDIA GPU" in line
