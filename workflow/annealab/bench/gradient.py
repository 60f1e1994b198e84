"""An epoch of CD-1."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.neural_network import BernoulliRBM
from threadpoolctl import threadpool_limits

from annealab.bench.gradient_peers import peers
from annealab.bench.inputs import Stepper, describe, patch_problem, require_agreement, shipped
from annealab.bench.measure import Bench, Result, timed
from annealab.kernels.descent import INPUT_UNIT
from annealab.kernels.logistic import MEAN_WORTH
from annealab.machines.network import LEVEL
from annealab.machines.trainer import Problem
from annealab.parallel import thread_map


def _error(samples: np.ndarray, weights: np.ndarray, visible_bias: np.ndarray, hidden_bias: np.ndarray) -> float:
    states = np.sign(samples @ weights.mT + hidden_bias)
    return float(np.square(states @ weights + visible_bias - samples).mean())


def compare(bench: Bench, problem: Problem, names: Sequence[str] = ()) -> Result:
    """Peers draw other random numbers, so they agree if the same number of epochs leaves the error within 10%."""
    trainer, settings = shipped(bench, "adam", rate=0.002, iterations=10**12)
    count = problem.samples.shape[1]
    batches, samples = count // settings.batch, problem.samples / np.float32(INPUT_UNIT)
    stepper = Stepper(bench, trainer, settings, problem, batches)
    start = stepper.state.memory.parameters.weights[:, 0].copy()
    ours, theirs = timed(stepper), {}
    error = _error(samples, *(stack[:, 0] for stack in stepper.loop.memory().parameters))
    for name, make in peers(bench).items():
        if not names or name.startswith(tuple(names)):
            train, reached = make(samples, start, settings, bench), []
            theirs[name] = timed(lambda: reached.append(train(batches)))  # noqa: B023
            require_agreement(name, _error(samples, *reached[-1]), error, 0.1 * error)
    return Result(
        f"An epoch of CD-1: {describe(problem)}",
        bench.device,
        ours,
        theirs,
    )


def _binary_layer(bench: Bench) -> Result:
    """BernoulliRBM's step is persistent CD with plain ascent: the same products, so ours runs persistently too."""
    patches = patch_problem(bench, machines=32, hidden=24)
    bits = (patches.samples > 0).astype(np.float32)
    problem = Problem(
        (LEVEL * (2 * bits - 1)).astype(np.int8), 24, patches.keys, worth=np.full(bits.shape[::2], MEAN_WORTH)
    )
    trainer, settings = shipped(bench, "adam", 0.75, persistent=True, rate=0.002, iterations=10**12)
    stepper = Stepper(bench, trainer, settings, problem, bits.shape[1] // settings.batch)
    ours = timed(stepper)
    models = [BernoulliRBM(24, batch_size=settings.batch, n_iter=1, random_state=0) for _ in bits]

    def epoch() -> None:
        thread_map(lambda machine: models[machine].fit(bits[machine]), range(len(bits)), bench.threads)

    with threadpool_limits(1):
        theirs = timed(epoch, repeats=3)
    # The two optimisers differ, so compare one step of inference on the same weights.
    weights, _, bias = (stack[0, 0] for stack in stepper.loop.memory().parameters)
    models[0].components_, models[0].intercept_hidden_ = 4 * weights, 2 * (bias[0] - weights.sum(1))
    expected = (1 + np.tanh((2 * bits[0] - 1) @ weights.T + bias)) / 2
    require_agreement("BernoulliRBM", models[0].transform(bits[0]), expected, 1e-3)
    case = f"An epoch on bits: {describe(problem)}"
    return Result(
        case,
        bench.device,
        ours,
        {"scikit-learn's BernoulliRBM": theirs},
        "The same model, with another optimiser.",
    )


def run(bench: Bench) -> Iterator[Result]:
    yield compare(bench, patch_problem(bench))
    yield _binary_layer(bench)
