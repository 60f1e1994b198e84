"""An iteration of each random search."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from annealab.bench.inputs import Stepper, describe, patch_problem, require_agreement, shipped
from annealab.bench.measure import Bench, Result, Timing, timed
from annealab.bench.scoring_peers import peers
from annealab.kernels.objective import SCALE, energies
from annealab.kernels.state import map_arrays
from annealab.machines.trainer import Problem

SCORINGS = {"annealing": 1, "genetic": 2}  # in an iteration


def compare(bench: Bench, problem: Problem, methods: Sequence[str], names: Sequence[str] = ()) -> Iterator[Result]:
    """`names` narrows the peers to those whose names start so. The first method is annealing."""
    on_gpu = bench.device == "cuda"
    repeats = 100 if on_gpu else 5
    count = 5 if bench.quick else min(10**4, repeats * max(4, 2 * 10**7 // problem.samples[..., 0].size))
    steppers = {method: Stepper(bench, *shipped(bench, method), problem, count) for method in methods}
    ours = {method: timed(stepper, units=count) for method, stepper in steppers.items()}

    memory, energy = steppers["annealing"].loop.memory(), energies(problem.samples)[:, 0] / SCALE**2
    parameters = [
        (array / SCALE).astype(np.float32) for array in shipped(bench, "annealing")[0].machines(memory, problem)
    ]
    theirs = {}
    for name, make in peers(bench).items():
        if not names or name.startswith(tuple(names)):
            score = make(problem.samples.astype(np.float32), *parameters, bench)
            tolerance = (1e-2 if "bfloat16" in name or on_gpu else 1e-4) * energy  # a GPU rounds float32 to 10 bits
            require_agreement(name, energy + score(1), memory.score[:, 0] / SCALE**2, tolerance)
            theirs[name] = timed(partial(score, repeats), units=repeats)

    for method, stepper in steppers.items():
        sizes: list[int] = []
        map_arrays(lambda array: sizes.append(array.nbytes), stepper.state)  # noqa: B023
        scaled = {name: Timing(*(SCORINGS[method] * seconds for seconds in timing)) for name, timing in theirs.items()}
        case = f"An iteration of {method}: {describe(problem)}"
        note = f"Peers only score; ours also moves and selects. Our state takes {sum(sizes) / 1e6:.0f} MB."
        yield Result(case, bench.device, ours[method], scaled, note)


def unit_moves(bench: Bench, problem: Problem) -> Result:
    count = 1000 if bench.quick else 10**8 // problem.samples.shape[1]
    stepper = Stepper(bench, *shipped(bench, "annealing-fast"), problem, count)
    return Result(f"A unit move for each of {describe(problem)}", bench.device, timed(stepper, units=count), {})


def run(bench: Bench) -> Iterator[Result]:
    problem = patch_problem(bench)
    yield from compare(bench, problem, list(SCORINGS))
    yield unit_moves(bench, problem)
