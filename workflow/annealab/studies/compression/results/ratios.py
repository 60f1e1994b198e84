"""Ratios between runs, machine by machine, and how far they might move if a run went on."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from annealab.reporting.verdicts import Interval, interval
from annealab.studies.compression.results.progress import Progress, Seeds

HORIZON = 10  # doublings of time that stand for "in the end"


class Ratio(NamedTuple):
    """A geometric mean over machines and seeds."""

    by_position: Interval  # 95%, from the spread between patch positions
    by_seed: Interval  # 95%, from the spread between seeds at each position; unbounded for one seed
    fall: float = 1  # the factors by which longer runs might still move it
    rise: float = 1

    @property
    def reach(self) -> Interval:
        """All that a verdict must allow for."""
        mean, low, high = self.by_position
        if math.isfinite(self.by_seed.high):
            low, high = min(low, self.by_seed.low), max(high, self.by_seed.high)
        return Interval(mean, low * self.fall, high * self.rise)


def mean_ratio(ratio: Callable[..., np.ndarray], *methods: Seeds) -> Ratio:
    """`ratio` takes the progress of each method, for a seed that all have, and gives a value for each machine."""
    seeds = [seed for seed in methods[0] if all(seed in method for method in methods)]
    logs = np.log([ratio(*(method[seed] for method in methods)) for seed in seeds])
    mean, margin = logs.mean(), math.inf
    if len(seeds) > 1:
        margin = stdtrit(logs.size - logs.shape[1], 0.975) * math.sqrt(logs.var(0, ddof=1).mean() / logs.size)
    by_position, by_seed = np.exp([interval(logs.mean(0).tolist()), (mean, mean - margin, mean + margin)]).tolist()
    return Ratio(Interval(*by_position), Interval(*by_seed))


def mean_time(seeds: Seeds) -> float:
    return fmean(run.total for run in seeds.values())


def last_gain(seeds: Seeds) -> float:
    """The factor, at least 1, by which the last doubling of time divided the error."""
    return max(1, 1 / mean_ratio(lambda run: run.since(1 / 2), seeds).by_position.mean)


class Entrant(NamedTuple):
    """One side of a comparison."""

    seeds: Seeds
    seconds: float | None = None  # that it is allowed; None is its own
    open_ended: bool = False  # whether its own time may be less than the claim allows it

    def has_ended(self) -> bool:
        return self.seconds is None or self.seconds >= mean_time(self.seeds)

    def errors(self, run: Progress) -> np.ndarray:
        return run.at(self.seconds or run.total)

    def headroom(self) -> float:
        """By what factor its error would still fall, if it kept its last gain for all the time that it lacks."""
        lacking = math.log2(self.seconds / mean_time(self.seeds)) if self.seconds else 0
        return last_gain(self.seeds) ** (HORIZON if self.open_ended else min(max(lacking, 0), HORIZON))


def contest(one: Entrant, other: Entrant) -> Ratio:
    """The first one's MSE over the other's: on the test split if both have ended, and otherwise on validation."""

    def ratio(run: Progress, rival: Progress) -> np.ndarray:
        ended = one.has_ended() and other.has_ended()
        return run.test / rival.test if ended else one.errors(run) / other.errors(rival)

    return mean_ratio(ratio, one.seeds, other.seeds)._replace(fall=1 / one.headroom(), rise=other.headroom())
