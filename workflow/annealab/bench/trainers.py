"""An iteration of every trainer, on a lower and on an upper layer. These cases have no peers."""

import time
from collections.abc import Iterator

import numpy as np

from annealab.bench.inputs import Stepper, describe, images, patch_problem, plan_study
from annealab.bench.measure import Bench, Result, Timing, timed
from annealab.machines.layers import HIDDEN_UNITS, bit_worth
from annealab.machines.network import LEVEL, upper_samples
from annealab.machines.patches import to_patches
from annealab.machines.trainer import Problem
from annealab.studies.compression.methods import Method
from annealab.studies.compression.recording import SHIPPED, Recording

CALL_SECONDS = 0.05  # a timed call takes between this and four times as long


def _build_upper_problem(bench: Bench) -> Problem:
    """Return the problem of the upper layer on the recorded annealing at 1.5 bits a pixel."""
    lower = Recording.read(SHIPPED / "annealing-1.5bpp-seed0.npz").machines
    bit_weights, patches = bit_worth(lower, weighed=True), to_patches(images(bench, "train"))
    levels, pairs = np.full(bit_weights.shape, LEVEL, np.int8), np.arange(2 if bench.quick else len(bit_weights))
    samples = np.stack([upper_samples(lower, levels, pair, patches) for pair in pairs.tolist()])
    return Problem(samples, HIDDEN_UNITS[0.75], pairs, worth=bit_weights[pairs])


def _time_iteration(bench: Bench, method: Method, bpp: float, problem: Problem) -> Timing:
    """Time one iteration of all RBMs, at the start of a run that is too long for its schedule to advance."""
    settings = method.traits.Settings.parse(method.settings[bpp] | {"iterations": 10**12})
    stepper = Stepper(bench, method.traits, settings, problem, 1)  # type: ignore[arg-type]
    while not bench.quick:
        start = time.perf_counter()
        stepper()
        if time.perf_counter() - start >= CALL_SECONDS:
            break
        stepper.count *= 4
    return timed(stepper, units=stepper.count)


def run(bench: Bench) -> Iterator[Result]:
    study = plan_study("laptop")
    methods: dict[str, Method] = {}  # for each trainer, the first method that uses it
    for method in (*study.long.methods.values(), *study.methods.values()):
        methods.setdefault(method.trainer, method)
    layers = {"a lower": (3, patch_problem(bench)), "an upper": (0.75, _build_upper_problem(bench))}
    for layer, (bpp, problem) in layers.items():
        for trainer, method in methods.items():
            case = f"An iteration of {trainer} on {layer} layer: {describe(problem)}"
            yield Result(case, bench.device, _time_iteration(bench, method, bpp, problem), {})
