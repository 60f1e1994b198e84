"""The learning-rate study's training beside plain PyTorch loops. Both score the AUC after every epoch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from annealab.bench.inputs import downloaded
from annealab.bench.measure import Bench, Result, Timing, timed
from annealab.errors import AnnealabError
from annealab.parallel import thread_map
from annealab.store.entries import realise
from annealab.store.job import Order
from annealab.studies.schedules.architecture import Architecture
from annealab.studies.schedules.device import XLA_THREADS
from annealab.studies.schedules.published import PARAMETERS
from annealab.studies.schedules.settings import Split
from annealab.studies.schedules.stages import load_examples
from annealab.studies.schedules.sweep import Policy, Trial, sweep
from annealab.studies.schedules.training import Examples, Learner

_RATE = 0.003
_REPEATS = 3
_AUC_TOLERANCE = 0.002


@dataclass(frozen=True)
class _Workload:
    trainers: Sequence[Learner]
    seeds: int
    policies: int
    train: Examples
    held_out: Examples
    device: str
    threads: int

    def trials(self, epochs: int) -> list[Trial]:
        policies = {str(index): Policy(np.full(epochs, _RATE / (1 + index))) for index in range(self.policies)}
        return [Trial(trainer, range(self.seeds), policies) for trainer in self.trainers]

    def ours(self, epochs: int) -> np.ndarray:
        with TemporaryDirectory() as scratch:
            curves = sweep(self.trials(epochs), self.train, self.held_out, Path(scratch), self.threads)
        return np.array([curve.auc for curve in curves.values()])

    def pytorch(self, epochs: int, at_once: int) -> np.ndarray:
        """`at_once` runs share the threads."""
        import torch

        from annealab.studies.schedules.torch_peer import adam_run, as_tensors

        splits = [as_tensors(split, self.device) for split in (self.train, self.held_out)]

        def train(run: tuple[Trial, Policy]) -> list[float]:
            torch.set_num_threads(self.threads // at_once)
            return adam_run(run[0], run[1].rates, *splits)

        trials = [replace(trial, seeds=[seed]) for trial in self.trials(epochs) for seed in trial.seeds]
        runs = [(trial, policy) for trial in trials for policy in trial.policies.values()]
        return np.array(thread_map(train, runs, at_once))

    def measure(self, case: str, our_epochs: int, peer_epochs: int) -> Result:
        """Seconds for one epoch of one run."""
        runs = len(self.trainers) * self.seeds * self.policies
        ours = timed(lambda: self.ours(our_epochs), _REPEATS, runs * our_epochs)
        note = f"An epoch of one run, out of {runs} on {self.threads} threads, with Adam; compilation left out."
        if not find_spec("torch"):
            return Result(case, self.device, ours, {}, f"{note} PyTorch is not installed.")

        self._check_agreement(case)

        def peer(at_once: int) -> Timing:
            return timed(lambda: self.pytorch(peer_epochs, at_once), _REPEATS, runs * peer_epochs)

        peers = {"PyTorch, one run at a time": peer(1), "PyTorch, a run on each thread": peer(self.threads)}
        return Result(case, self.device, ours, peers, note)

    def _check_agreement(self, case: str) -> None:
        """Without dropout, whose masks differ, and on the first network alone, to compile little."""
        plain = replace(self, trainers=[replace(self.trainers[0], dropout=0)], seeds=1)
        gap = np.abs(plain.ours(1) - plain.pytorch(1, 1)).max()
        if not gap <= _AUC_TOLERANCE:
            raise AnnealabError(f"{case}: PyTorch's AUC differs from ours by {gap:.4f}")


def run(bench: Bench) -> Iterator[Result]:
    threads = min(bench.threads, XLA_THREADS)

    def workload(data: str, split: Split, networks: Sequence[tuple[int, ...]], policies: int) -> _Workload:
        batch, dropout = (30, 0.1) if data == "iris" else (50, 0.5)  # the study's
        settings, function = {"data": data} | split.model_dump(), "annealab.studies.schedules.datasets:prepare"
        folder = realise(Order("prepare", function, settings, downloaded(bench, data), name=data)).folder
        train, held_out = (load_examples(folder / f"{name}.npz", bench.device) for name in ("train", "validation"))
        steps, seeds = len(train.labels) // batch, threads if bench.device == "cpu" else 5
        trainers = [
            Learner(Architecture.of(data, each), "adam", batch, steps, dropout, bench.device) for each in networks
        ]
        return _Workload(trainers, seeds, policies, train, held_out, bench.device, threads)

    dense, convolutional = list(PARAMETERS["iris"]), list(PARAMETERS["mnist"])
    iris = workload("iris", Split(train=60, validation=60, test=30), dense[:1] if bench.quick else dense, 6)
    yield iris.measure("Iris sweep", *((2, 2) if bench.quick else (500, 10)))

    data, images = ("digits", 100) if bench.quick else ("mnist", 1000)
    split = Split(train=images, validation=images // 5, test=images // 5)
    for widths in convolutional[-1:] if bench.quick else convolutional:
        name = "Digits" if bench.quick else "MNIST"
        case = f"{name} epoch of {images:,} images, {PARAMETERS['mnist'][widths]} parameters"
        epochs, policies = (1 if bench.quick else 3), (1 if bench.device == "cpu" else 6)  # a GPU trains them in step
        yield workload(data, split, [widths], policies).measure(case, epochs, epochs)
