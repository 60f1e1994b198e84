"""`Objective`, called from Python with new vectors each time, as an optimiser calls it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from annealab.bench.inputs import patch_problem, require_agreement
from annealab.bench.measure import Bench, Result, Timing, timed
from annealab.bench.scoring_peers import Score, peers
from annealab.machines.vectors import THRESHOLD_UNIT
from annealab.objective import Objective

SPREADS = {"near each other": 0.05, "far apart": 5}  # of the candidates, in grey levels
SIZES = ((8000, 48), (7777, 13), (15000, 100))  # samples and hidden units. The kernels were tuned for the first.


def _parameters(vectors: np.ndarray, hidden: int) -> tuple[np.ndarray, np.ndarray]:
    weights, thresholds = np.hsplit(vectors.astype(np.float32), [-hidden])
    return weights.reshape(len(vectors), hidden + 1, -1), THRESHOLD_UNIT * thresholds


def _as_objective(score: Score, hidden: int, energy: float, values: int, vectors: np.ndarray) -> np.ndarray:
    return (energy + score(1, *_parameters(np.atleast_2d(vectors), hidden))) / values


def _time(function: Callable[[np.ndarray], Any], calls: np.ndarray, count: int) -> Timing:
    arguments = cycle(calls)
    return timed(lambda: [function(next(arguments)) for _ in range(count)], units=count)


def _cases(bench: Bench, samples: np.ndarray, hidden: int, population: int) -> Iterator[Result]:
    ours = Objective(samples.view(np.uint8) ^ 128, hidden, bench.device, bench.threads)  # type: ignore[arg-type]
    rng, energy = np.random.default_rng(0), np.square(samples, dtype=float).sum()
    centre = rng.normal(0, 5, ours.size)
    noise = rng.normal(0, 1, (8, *[population] * (population > 1), ours.size))
    theirs = {}
    for name, make in peers(bench).items():
        if population == 1 and "groups" in name:  # the same as batched
            continue
        score = make(samples[None].astype(np.float32), *_parameters(np.zeros((population, ours.size)), hidden), bench)
        theirs[name] = partial(_as_objective, score, hidden, energy, samples.size)
        tolerance = (1e-2 if "bfloat16" in name or bench.device == "cuda" else 1e-3) * ours(centre)
        require_agreement(name, theirs[name](centre + noise[0]), ours(centre + noise[0]), tolerance)

    count = 1 if bench.quick else max(1, 4 * 10**9 // (population * samples.size * hidden))
    for where, spread in SPREADS.items():
        calls = centre + spread * noise
        timings = {name: _time(function, calls, count) for name, function in theirs.items()}
        candidates = "1 candidate a call" if population == 1 else f"{population} candidates a call"
        case = f"Objective: {len(samples):,} samples, {hidden} units, {candidates}, {where}"
        yield Result(case, bench.device, _time(ours, calls, count), timings)


def run(bench: Bench) -> Iterator[Result]:
    for count, hidden in SIZES[:1] if bench.quick else SIZES:
        samples = patch_problem(bench, 1, count, hidden).samples[0]
        for population in (4,) if bench.quick else (1, 64):
            yield from _cases(bench, samples, hidden, population)
