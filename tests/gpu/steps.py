"""The steps of `make test-gpu`. Each returns its measurements, or raises an exception that names the failure."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import psutil

from annealab.caches import cache_root
from annealab.files import read_csv, read_json
from annealab.project import ROOT

CONTROLS = ("adam-reconstruction", "adam-cd3", "adam-pcd", "annealing-cold")
TINY_EXPERIMENT = {"networks": [[4]], "optimisers": ["adam"], "seeds": [0, 1], "epochs": 10, "base_seeds": 1}


class StepError(Exception):
    pass


@dataclass(frozen=True)
class StepContext:
    is_rehearsal: bool  # on the CPU, with the demo's data and the shortest runs
    deadline: float  # by time.monotonic
    directory: Path  # the step's working directory, beside those of the other steps

    def run_module(self, *arguments):
        """Run `python -m` with the arguments, and kill it with all its descendants at the deadline."""
        environment = os.environ | {
            "NUMBA_CACHE_DIR": str(cache_root(os.environ.get("NUMBA_CACHE_DIR"))),
            "XDG_CACHE_HOME": str(self.directory / "cache"),  # a GPU lock for each step, so that steps overlap
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        log_path = self.directory / "log.txt"
        with log_path.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = psutil.Popen([sys.executable, "-m", *arguments], cwd=self.directory, env=environment, **streams)
            try:
                exit_code = process.wait(max(0, self.deadline - time.monotonic()))
            except psutil.TimeoutExpired:
                for descendant in (*process.children(recursive=True), process):
                    descendant.kill()
                raise StepError(f"{arguments[0]} was killed at the time limit") from None
        if exit_code:
            raise StepError(f"{arguments[0]} exited with {exit_code}: {log_path.read_text()[-2000:]}")

    def run_workflow(self, target, config):
        (self.directory / "config.yaml").write_text(json.dumps(config))
        self.run_module("annealab", "run", target, "--cores", str(os.process_cpu_count()))

    def check_hardware(self, results_directory, stages):
        """Return the hardware that ran these stages, which must be a GPU unless this is a rehearsal."""
        rows = [row for row in read_csv(results_directory / "timings.csv") if row["stage"] in stages]
        hardware = sorted({row["hardware"] for row in rows})
        if not rows or not (self.is_rehearsal or all("NVIDIA" in name for name in hardware)):
            raise StepError(f"{', '.join(stages)} ran on {hardware}, expected a GPU")
        return hardware


def run_cuda_tests(context):
    """Run the tests that are marked `gpu`. A rehearsal runs one of them in the PTX interpreter."""
    workers = str(max(1, os.process_cpu_count() // 2))
    selection = ["-k", "limits and emulated"] if context.is_rehearsal else ["-m", "gpu", "--numprocesses", workers]
    context.run_module("pytest", str(ROOT / "tests/kernels/test_cuda.py"), "--junit-xml=tests.xml", *selection)
    suite = ElementTree.parse(context.directory / "tests.xml").find("testsuite")
    if skipped := suite.findall("testcase/skipped"):
        raise StepError(f"{len(skipped)} tests were skipped: {skipped[0].get('message')}")
    return {"passed": int(suite.get("tests"))}


def run_compression(context):
    """Train the four main methods with device=auto, and compare the models with the reference, which a CPU trained."""
    budget, excluded_methods = (
        ("demo", ("adam", "genetic", "annealing-fast")) if context.is_rehearsal else ("laptop", ())
    )
    # device=auto weighs the GPU against the cores. It sees at most four, so that it takes the GPU on any host.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:4])  # of this thread and its child processes
    config = {"budget": budget, "device": "auto", "search": None, "recordings": None}
    config["compression"] = {"split": {"test": 100}, "baselines": []}
    config["methods"] = dict.fromkeys((*CONTROLS, *excluded_methods))
    context.run_workflow("compression", config)

    results_directory = context.directory / "results" / budget
    shared_methods = sorted(path.name for path in results_directory.glob("work/compression/share_gpu/*"))
    if not context.is_rehearsal and len(shared_methods) != 4:
        raise StepError(f"share_gpu ran for {shared_methods}, expected four methods")
    return {
        "hardware": context.check_hardware(results_directory, ["train"]),
        "share_gpu": shared_methods,
        "equal_model_hashes": compare_model_hashes(results_directory, ROOT / "results/reference" / budget),
        "training_seconds": {
            row["name"]: float(row["seconds"])
            for row in read_csv(results_directory / "timings.csv")
            if row["stage"] == "train"
        },
    }


def compare_model_hashes(results_directory, reference_directory):
    """Return the number of models, all of which must have the reference's hash."""
    actual, expected = (
        {(row["method"], row["bpp"], row["seed"]): row["model"] for row in read_csv(directory / "compression.csv")}
        for directory in (results_directory, reference_directory)
    )
    if different := [key for key in actual if actual[key] != expected.get(key)]:
        raise StepError(f"model hashes differ from the CPU's for {different}")
    return len(actual)


def run_schedules(context):
    """Run the demo's learning-rate study on the CPU, accept it, and have `check` compare the GPU's run with that."""
    config = {"budget": "demo", "parts": ["schedules"], "device": "cpu"}
    if context.is_rehearsal:
        config["schedules"] = {
            "schedules": ["constant"],
            "tuning_factors": [1],
            "iris": TINY_EXPERIMENT,
            "images": None,
        }
    context.run_workflow("report", config)
    context.run_workflow("accept", config)
    context.run_workflow("check", config | {"device": "cpu" if context.is_rehearsal else "cuda"})

    results_directory = context.directory / "results/demo"
    actual, expected = (
        read_csv(directory / "schedules.csv")
        for directory in (results_directory, context.directory / "results/reference/demo")
    )
    equal_counts = Counter(row["dataset"] for row, other in zip(actual, expected, strict=True) if row == other)
    return {
        "hardware": context.check_hardware(results_directory, ["train_base", "tune_rate", "follow_schedules"]),
        "runs": Counter(row["dataset"] for row in actual),
        "runs_equal_to_cpu": equal_counts,
    }


def run_benchmark(group, context):
    options = ["--quick", "--device", "cpu"] if context.is_rehearsal else ["--gpu-only"]
    context.run_module("annealab", "bench", "--only", group, "--json", "cases.json", *options)
    return {"cases": read_json(context.directory / "cases.json")}
