"""How every case is timed and reported.

A module of cases has `run(bench: Bench) -> Iterator[Result]`. It checks that each peer computes the same
thing as we do before it times them.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple


@dataclass(frozen=True)
class Bench:
    device: str  # "cpu" or "cuda"
    threads: int
    quick: bool  # tiny sizes: shows that the cases run, and measures nothing of use
    mirror: str | None


class Timing(NamedTuple):
    """Seconds."""

    median: float
    least: float
    most: float

    @classmethod
    def once(cls, seconds: float) -> Timing:
        return cls(seconds, seconds, seconds)


@dataclass(frozen=True)
class Result:
    case: str
    device: str
    ours: Timing
    peers: Mapping[str, Timing]  # the fastest one counts; empty where there is none
    note: str = ""


def timed(action: Callable[[], object], repeats: int = 5, units: int = 1) -> Timing:
    """Seconds for each of the `units` of work in one call of `action`, after one call to warm up."""
    action()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append((time.perf_counter() - start) / units)
    return Timing(median(seconds), min(seconds), max(seconds))
