"""The data and settings that the compression study's cases share."""

from pathlib import Path
from typing import Any

import numpy as np

from annealab.bench.measure import Bench
from annealab.datasets import cifar10
from annealab.datasets.download import stored_files
from annealab.datasets.sources import SOURCES
from annealab.errors import AnnealabError
from annealab.kernels.devices import Runner, runner
from annealab.machines.patches import BASIS, to_patches
from annealab.machines.trainer import Problem, Trainer
from annealab.store.entries import realise
from annealab.store.job import Order
from annealab.studies.compression.study import SPLITS, CompressionStudy
from annealab.studies.config import Config, load_config


def plan_study(budget: str) -> CompressionStudy:
    """Return the compression study with the default settings of `budget`."""

    def load_defaults(budget: str, **changes: Any) -> Config:
        return load_config({"budget": budget, **changes}, folder=None)

    return CompressionStudy(load_defaults(budget), load_defaults)


def downloaded(bench: Bench, data: str) -> dict[str, list[Path]]:
    """A stage's inputs, through the workflow's store. There are no files for a data set that a library bundles."""
    return {"files": stored_files(data, bench.mirror) if data in SOURCES else []}


def images(bench: Bench, split: str) -> np.ndarray:
    """Return a split of CIFAR-10, or of the demo's crops for a quick run."""
    if not bench.quick:
        return np.ascontiguousarray(cifar10.read(stored_files("cifar10", bench.mirror))[split])
    study = plan_study("demo")
    order = Order("split", SPLITS[study.source], study.splitting(), downloaded(bench, study.source), name=study.source)
    return np.load(realise(order).folder / f"{split}.npy")


def patch_problem(bench: Bench, machines: int = 64, samples: int = 8000, hidden: int = 48) -> Problem:
    """More samples than there are images are borrowed from the next positions."""
    machines, samples = (2, samples // 20) if bench.quick else (machines, samples)
    patches = to_patches(images(bench, "train"))
    flat, count = patches.reshape(-1, patches.shape[2]), patches.shape[1]
    rows = (count * np.arange(machines)[:, None] + np.arange(samples)) % len(flat)
    return Problem(flat[rows], hidden, np.arange(machines), BASIS)


def describe(problem: Problem) -> str:
    machines, samples, _ = problem.samples.shape
    return f"{machines} machines, {samples:,} samples, {problem.hidden} units"


def shipped(bench: Bench, method: str, bpp: float = 3, **changes: Any) -> tuple[Any, Any]:
    """A method's trainer, with the settings of its long runs."""
    entry = plan_study("laptop").long.methods[method]
    return entry.traits, entry.traits.Settings(**entry.settings[bpp] | changes)


class Stepper:
    """Each call runs the next `count` iterations."""

    def __init__(self, bench: Bench, trainer: Trainer, settings: Any, problem: Problem, count: int) -> None:
        self.state = trainer.start(problem, settings)
        self.loop: Runner = runner(trainer.advance, self.state, bench.device, bench.threads)
        self.count, self._done = count, 0

    def __call__(self) -> None:
        self.loop.advance(self._done, self._done + self.count)
        self._done += self.count


def require_agreement(peer: str, theirs: Any, ours: Any, tolerance: Any) -> None:
    if not np.all(np.abs(np.asarray(theirs, float) - ours) <= tolerance):
        raise AnnealabError(
            f"{peer} does not compute what annealab does: {np.ravel(theirs)[:4]} against {np.ravel(ours)[:4]}"
        )
