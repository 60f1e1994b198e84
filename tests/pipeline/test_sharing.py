"""Which runs go to a GPU, and how they share it. No GPU takes part."""

import os
import sys
import threading
from collections import Counter
from types import ModuleType

import pytest

from annealab.bpp import BPPS
from annealab.files import read_json
from annealab.hardware import gpus
from annealab.hardware.cards import Gpu
from annealab.store.entries import realise
from annealab.store.job import Order
from annealab.store.together import realise_together
from annealab.studies.compression import study
from annealab.studies.lab import Lab


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if not k.startswith("ANNEALAB")})


ONLY_UNIT_MOVES = dict.fromkeys(
    ("adam", "annealing", "genetic", "adam-reconstruction", "adam-cd3", "adam-pcd", "annealing-cold")
)


@pytest.mark.parametrize(
    ("config", "cores", "expected"),
    [
        ({"budget": "demo"}, 2, "cpu"),
        ({"budget": "laptop"}, 2, "cuda"),
        ({"budget": "paper"}, 64, "cuda"),
        ({"budget": "laptop", "methods": ONLY_UNIT_MOVES}, 2, "cuda"),
        ({"budget": "laptop", "methods": ONLY_UNIT_MOVES}, 64, "cpu"),
    ],
)
def test_auto_takes_a_working_gpu_only_where_it_gains(config, cores, expected, monkeypatch):
    monkeypatch.setattr(gpus, "obstacle", lambda library: None)
    monkeypatch.setattr(gpus, "visible_gpus", lambda: [Gpu("GPU-a", "A card", 9, 132)])
    monkeypatch.setattr(study, "available_cores", lambda: cores)
    assert Lab(config).compression.device("compression") == expected


def test_one_job_takes_the_gpu_for_all_the_networks_and_seeds_of_a_method(fresh):
    """A stand-in for the GPU runs the CPU's kernels, and notes each job that asks for it."""
    fresh.edit("workflow/annealab/kernels/devices.py", 'device == "cpu"', "True")
    fresh.edit("workflow/rules/hooks.smk", "on_gpu and workflow.local_exec", "False")
    fresh.edit("workflow/scripts/run_stage.py", 'claim(order.settings.get("device", "cpu"))', "job.rule")
    words = ("--config", "device=cuda", "seeds=[0,1]", "methods={annealing-fast: {time_limit: 600}}")
    asking = Counter(job.rule for job in fresh.jobs(*words) if "gpu=1" in job.resources)
    assert asking == {"share_gpu": 1, "train": 6}
    names = [f"{name}-{bpp}bpp-seed{seed}" for name in ("annealing", "annealing-fast") for bpp in BPPS for seed in "01"]
    fresh.run(*(f"results/demo/models/{name}.npz" for name in names), *words)
    timings = map(read_json, fresh.folder.glob("results/demo/work/compression/train/*/*/*/recipe.json"))
    assert Counter((row["name"].split()[0], row["hardware"]) for row in timings) == {
        ("method=annealing", "share_gpu"): 6,
        ("method=annealing-fast", "train"): 6,
    }


@pytest.fixture
def stages(monkeypatch):
    """A made-up module of stages, whose two lower runs end only if they run at once."""
    module, meeting = ModuleType("this"), threading.Barrier(2, timeout=60)

    def lower(job, text):
        meeting.wait()
        (job.out / "text").write_text(text.upper())

    module.lower = lower
    module.upper = lambda job: (job.out / "text").write_text(job.inputs["lower"].read_text() + "!")
    monkeypatch.setitem(sys.modules, "this", module)


def test_a_group_runs_side_by_side_and_in_the_order_of_its_needs(stages):
    lower = [(Order("train", "this:lower", {"text": text}), {}) for text in "ab"]
    entries = realise_together([*lower, (Order("train", "this:upper"), {"lower": (1, "text")})], realise)
    assert [(entry.folder / "text").read_text() for entry in entries] == ["A", "B", "B!"]


def test_a_failure_in_a_group_is_raised_and_costs_the_others_nothing(stages, tmp_path):
    with pytest.raises(AttributeError, match="upper"):
        realise_together([(Order("train", "this:lower", {"text": text}), {}) for text in (1, "b")], realise)
    assert [path.read_text() for path in tmp_path.glob("results/store/train/*/text")] == ["B"]


def test_default_gpu_model_reaches_only_jobs_that_need_gpu(fresh):
    arguments = ("--config", "device=cuda", "parts=[compression,schedules]", "--default-resources", "gpu_model=a100")
    jobs = fresh.jobs(*arguments)
    with_model = [job.rule for job in jobs if "gpu_model=a100" in job.resources]
    assert with_model == [job.rule for job in jobs if "gpu=1" in job.resources]
    assert {"share_gpu", "train_base"} <= set(with_model)


@pytest.mark.parametrize(("generation", "expected"), [(8, "cuda"), (9, "cuda"), (10, "cpu"), (12, "cpu")])
def test_auto_expects_less_of_gpu_that_emulates_bit_products(generation, expected, monkeypatch):
    monkeypatch.setattr(gpus, "obstacle", lambda library: None)
    monkeypatch.setattr(gpus, "visible_gpus", lambda: [Gpu("GPU-a", "A card", generation, 132)])
    monkeypatch.setattr(study, "available_cores", lambda: 6)
    assert Lab({"methods": ONLY_UNIT_MOVES}).compression.device("compression") == expected
