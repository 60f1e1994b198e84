"""A run's history, and the measures of it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

TUNED = "tuned-constant"  # the control, which goes wherever a schedule's name does
BASE = "base"  # likewise, the runs that fix the target
Epochs = int | None  # counted from 1; None: never


class Curve(NamedTuple):
    """By epoch. From the epoch in which a run diverges, its AUC is NaN."""

    auc: np.ndarray
    rate: np.ndarray

    @property
    def diverged(self) -> bool:
        return bool(np.isnan(self.auc[-1]))

    def epochs_to_reach(self, target: float) -> Epochs:
        """The first epoch with an AUC of at least `target`."""
        enough = np.flatnonzero(self.auc >= target)
        return int(enough[0]) + 1 if len(enough) else None

    def epochs_to_stay(self, target: float) -> Epochs:
        """The first epoch from which the AUC is never again below `target`."""
        settled = int(np.logical_and.accumulate(self.auc[::-1] >= target).sum())
        return len(self.auc) - settled + 1 if settled else None

    def auc_or_chance(self) -> np.ndarray:
        return np.nan_to_num(self.auc, nan=0.5)


def target_of(base: Iterable[Curve]) -> float:
    """The median of the last AUCs of some runs. It is NaN, which nothing reaches, if they all diverged."""
    ends = [curve.auc[-1] for curve in base if not curve.diverged]
    return float(np.median(ends)) if ends else np.nan
