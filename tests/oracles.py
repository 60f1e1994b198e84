"""Plain NumPy versions of what the kernels compute, and small problems to try them on."""

import numpy as np

from annealab.kernels.devices import runner
from annealab.machines.trainer import Problem, load_trainer

MOVE = {"weight_width": 2, "bias_width": 2, "threshold_width": 200, "start_width": 8}
GRADIENT = {"batch": 10, "rate": 0.01, "start_width": 8}
SETTINGS = {
    "annealing": MOVE | {"temperature": 20},
    "genetic": MOVE | {"population": 3, "phi": 0.8},
    "genetic-loose": MOVE | {"population": 2, "phi": 0.2, "units": "soft", "variance": 0.1, "batch": 40},
    "annealing-fast": {"hot": 5, "cold": 0.1, "decay": 0.02},
    "adam": GRADIENT | {"variance": 0.5},
    "adam-reconstruction": GRADIENT | {"softness": 0.3},
}
SEARCHES = ("annealing", "genetic", "annealing-fast")


def small_problem(machines=2, samples=70, visible=6, hidden=5, seed=0, binary=False):
    generator = np.random.default_rng(seed)
    shared = generator.integers(-90, 90, (machines, samples, 1))
    values = (shared + generator.integers(-38, 38, (machines, samples, visible))).astype(np.int8)
    problem = Problem(values, hidden, np.arange(machines) + 100 * seed + 1)
    if not binary:
        return problem
    bits = np.where(values < 0, -64, 64).astype(np.int8)
    return problem._replace(samples=bits, worth=generator.integers(1, 64, (machines, visible)))


def run(name, problem, iterations, device="cpu", threads=1, cuts=(), **settings):
    """The trainer's memory and machines after `iterations`, run in slices that end at `cuts`."""
    trainer = load_trainer(name)
    state = trainer.start(problem, trainer.Settings(iterations=iterations, **SETTINGS[name] | settings))
    loop = runner(trainer.advance, state, device, threads)
    for first, last in zip((0, *cuts), (*cuts, iterations), strict=True):
        loop.advance(first, last)
    return loop.memory(), trainer.machines(loop.memory(), problem)


def states(samples, weights, thresholds):
    return np.where(samples.astype(np.int64) @ weights[:-1].T.astype(np.int64) + thresholds >= 0, 1, -1)


def squared_error(samples, weights, thresholds):
    """In (1/256 grey level)², as a Python integer, which cannot overflow."""
    residuals = 256 * samples.astype(np.int64) - states(samples, weights, thresholds) @ weights[:-1] - weights[-1]
    return sum(np.square(residuals).sum(1).tolist())


def logistic_error(samples, weights, thresholds, worth, tanh=np.tanh):
    """Of a machine for bits, in floats, and in the unit of `squared_error`. A field of 1 is 16 grey levels."""
    fields = (states(samples, weights, thresholds) @ weights[:-1] + weights[-1]) / (16 * 256)
    return (np.square(256.0 * (samples - 64 * tanh(fields))) * worth / 32).sum()


def vector_error(samples, hidden, vector):
    """The MSE of uint8 samples under a vector of floats, as docs/own-optimisers.md describes it."""
    weights = np.rint(256 * vector[:-hidden]).astype(np.int64).reshape(hidden + 1, -1)
    thresholds = np.rint(256 * 256 * vector[-hidden:]).astype(np.int64)
    return float(squared_error(samples.astype(int) - 128, weights, thresholds)) / (256**2 * samples.size)
