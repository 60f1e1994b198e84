"""Verdicts on a paper's claims, and the intervals that they rest on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.special import stdtrit

from annealab.files import write_csv

YOURS = "your own files"  # the scope of a verdict that is about neither paper


class Outcome(StrEnum):
    HOLDS = "holds"
    FAILS = "does not hold"
    UNDECIDED = "undecided at this budget"


@dataclass(frozen=True)
class Verdict:
    study: str
    number: int
    scope: str  # "published methods", "our variants" or YOURS
    claim: str
    verdict: Outcome
    published: str  # the paper's evidence
    ours: str  # our evidence
    rule: str  # how the outcome follows from the results
    rests_on: str  # data, seeds and budget
    evidence: Sequence[Mapping[str, str]]  # `ours` as a small table


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        bounds = f" [{self.low:{spec}}, {self.high:{spec}}]" if math.isfinite(self.high - self.low) else ""
        return f"{self.mean:{spec}}{bounds}"

    def within(self, low: float = -math.inf, high: float = math.inf) -> Outcome:
        """Holds if the whole interval is between the bounds, and fails if none of it is."""
        if low <= self.low and self.high <= high:
            return Outcome.HOLDS
        return Outcome.FAILS if self.high < low or self.low > high else Outcome.UNDECIDED


def interval(values: Sequence[float]) -> Interval:
    """The mean with its 95% Student interval, which is unbounded for a single value."""
    mean, count = fmean(values), len(values)
    margin = float(stdtrit(count - 1, 0.975)) * stdev(values) / math.sqrt(count) if count > 1 else math.inf
    return Interval(mean, mean - margin, mean + margin)


def all_of(outcomes: Sequence[Outcome]) -> Outcome:
    """A claim fails with any of its parts, and holds only with all of them."""
    if Outcome.FAILS in outcomes:
        return Outcome.FAILS
    return Outcome.HOLDS if set(outcomes) == {Outcome.HOLDS} else Outcome.UNDECIDED


def save_verdicts(folder: Path, verdicts: Sequence[Verdict]) -> None:
    rows = [asdict(verdict) for verdict in verdicts]
    evidence = [{"claim": row["claim"], **cells} for row in rows for cells in row.pop("evidence")]
    write_csv(folder / "verdicts.csv", rows)
    write_csv(folder / "evidence.csv", evidence)
