"""The finished runs on one data set, as the tables, figures and verdicts see them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from annealab.reporting.verdicts import Interval, interval
from annealab.studies.schedules import published
from annealab.studies.schedules.architecture import Architecture, Problem
from annealab.studies.schedules.curves import BASE, TUNED, Curve, Epochs, target_of
from annealab.studies.schedules.settings import Experiment

_LABELS = {"iris": "Iris", "mnist": "MNIST", "digits": "scikit-learn's digits"}


class Measure(StrEnum):
    REACH = "to reach the target"
    STAY = "to stay above it"


@dataclass(frozen=True)
class Run:
    optimiser: str
    network: Architecture
    seed: int
    schedule: str
    curve: Curve
    target: float  # the same for all runs of this optimiser and network

    def epochs(self, measure: Measure) -> Epochs:
        count = self.curve.epochs_to_reach if measure == Measure.REACH else self.curve.epochs_to_stay
        return count(self.target)

    def spent(self, measure: Measure) -> int:
        """A run that never gets there has spent all its epochs."""
        return self.epochs(measure) or len(self.curve.auc)


@dataclass(frozen=True)
class Results:
    experiment: Experiment
    optimiser: str  # the one that `of` picks
    runs: Sequence[Run]  # by optimiser, network, seed and schedule

    @classmethod
    def read(
        cls,
        experiment: Experiment,
        problem: Problem,
        optimiser: str,
        schedules: Sequence[str],
        files: Sequence[tuple[str, Path]],
    ) -> Results:
        """`files` has the optimiser and the curves of each job."""
        found = [(name, *entry) for name, file in files for entry in _read_curves(file, problem)]
        bases = defaultdict(list)
        for name, network, _, schedule, curve in found:
            if schedule == BASE:
                bases[name, network].append(curve)
        targets = {key: target_of(curves) for key, curves in bases.items()}
        runs = [
            Run(name, network, seed, schedule, curve, targets[name, network])
            for name, network, seed, schedule, curve in found
            if schedule != BASE
        ]
        order = [*schedules, TUNED]
        runs.sort(key=lambda r: (r.optimiser, -r.network.parameters, r.network.widths, r.seed, order.index(r.schedule)))
        return cls(experiment, optimiser, runs)

    @property
    def schedules(self) -> list[str]:
        return list(dict.fromkeys(run.schedule for run in self.runs))

    def by_network(self) -> dict[Architecture, Results]:
        networks = dict.fromkeys(run.network for run in self.runs)
        return {each: replace(self, runs=[run for run in self.runs if run.network == each]) for each in networks}

    def by_optimiser(self) -> list[Results]:
        return [replace(self, optimiser=name) for name in self.experiment.optimisers]

    def of(self, schedule: str) -> list[Run]:
        return [run for run in self.runs if (run.schedule, run.optimiser) == (schedule, self.optimiser)]

    def pairs(self, schedule: str, rival: str) -> list[tuple[Run, Run]]:
        """Of the same network and seed."""
        return list(zip(self.of(schedule), self.of(rival), strict=True))

    def ratio(self, schedule: str, rival: str, measure: Measure) -> Interval:
        """The geometric mean, over pairs, of the epochs that `schedule` spends for each of `rival`'s."""
        logs = [math.log(run.spent(measure) / other.spent(measure)) for run, other in self.pairs(schedule, rival)]
        return Interval(*map(math.exp, interval(logs)))

    @property
    def published_epochs(self) -> Mapping[str, int]:
        return published.MEAN_EPOCHS.get(self.experiment.data, {})

    @property
    def paper_data(self) -> str | None:
        """The paper's data set that these runs stand for. A user's table stands for none."""
        return {"iris": "iris", "mnist": "mnist", "digits": "mnist"}.get(self.experiment.data)

    @property
    def label(self) -> str:
        return _LABELS.get(self.experiment.data, self.experiment.data)

    @property
    def scope(self) -> str:
        """What was run, and so what was cut from the paper's study."""
        experiment, split, paper = self.experiment, self.experiment.split, self.paper_data
        counts = ", ".join(str(network.parameters) for network in self.by_network())
        note = " (a small stand-in, not MNIST)" if experiment.data == "digits" else ""
        note += f" (class column: {experiment.class_column})" if experiment.class_column else ""
        pool = " of MNIST's 70,000" if experiment.data == "mnist" else ""
        theirs = paper and (
            f" (the paper: {len(published.PARAMETERS[paper])} networks, {published.EPOCHS[paper]:,} epochs and "
            f"{published.SEEDS} seeds)"
        )
        return (
            f"{self.label}{note}: {split.train:,} training, {split.validation:,} validation and "
            f"{split.test:,} test samples{pool}; networks of {counts} parameters; {experiment.epochs:,} epochs; "
            f"seeds: {len(experiment.seeds)}{theirs or ''}."
        )


def _read_curves(file: Path, problem: Problem) -> Iterator[tuple[Architecture, int, str, Curve]]:
    with np.load(file) as arrays:
        for key, array in arrays.items():
            widths, seed, schedule = key.split("/")
            yield Architecture(problem, tuple(map(int, widths.split("-")))), int(seed), schedule, Curve(*array)
