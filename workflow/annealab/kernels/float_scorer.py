"""Errors that the exact scorer cannot give: with soft or sampled hidden units, or on a mini-batch."""

from typing import Any, NamedTuple

import numpy as np

from annealab.kernels import cpu as team
from annealab.kernels.descent import INPUT_UNIT, draw_batch, squash, tanh
from annealab.kernels.jit import Array, helper, teamwork
from annealab.kernels.logistic import LOGISTIC_UNIT, MEAN_WORTH
from annealab.kernels.matrices import matmul
from annealab.kernels.objective import MAX_THRESHOLD, OUT_OF_BOUNDS, SCALE, Shape
from annealab.kernels.random import draw
from annealab.kernels.scorer import score
from annealab.kernels.state import aligned_zeros

UNITS = ("hard", "soft", "sampled")
HARD, SOFT, SAMPLED = range(len(UNITS))
FINE = 4 * INPUT_UNIT**2  # a score counts this many for each squared `INPUT_UNIT`


class FloatScorer(NamedTuple):
    """It has the units of `kernels.descent`."""

    samples: Array
    units: Array  # (1,): their place in UNITS
    precision: Array  # (1,): of a visible unit, which sharpens the hidden ones
    batch: Array  # (sample, visible)
    noise: Array  # (sample, hidden): a unit is +1 where its expectation exceeds this
    weights: Array  # (hidden + 1, visible)
    transposed: Array
    thresholds: Array
    states: Array
    outputs: Array
    worth: Array  # (sample, visible) for bits, which decode through a logistic function; otherwise (1, 1) and 0


def new_float_scorer(
    samples: np.ndarray, hidden: int, units: str, variance: float, batch: int | None, worth: np.ndarray | None
) -> FloatScorer:
    """Without a `batch` it scores all the samples."""
    machines, count, visible = samples.shape
    rows = batch or count

    def floats(*shape: int) -> np.ndarray:
        return aligned_zeros((machines, *shape), np.float32)

    scorer = FloatScorer(
        samples=np.ascontiguousarray(samples),
        units=np.full((machines, 1), UNITS.index(units)),
        precision=np.full((machines, 1), 1 / variance, np.float32),
        batch=floats(rows, visible),
        noise=floats(rows, hidden),
        weights=floats(hidden + 1, visible),
        transposed=floats(visible, hidden),
        thresholds=floats(hidden),
        states=floats(rows, hidden),
        outputs=floats(rows, visible),
        worth=floats(1, 1) if worth is None else floats(rows, visible),
    )
    if worth is not None:
        scorer.worth[:] = worth[:, None] / MEAN_WORTH
    if not batch:
        scorer.batch[:] = samples / np.float32(INPUT_UNIT)
    return scorer


@teamwork
def redraw(scorer: FloatScorer, key: int, batched: bool) -> None:
    """The mini-batch and the noise, which then hold for every machine that is scored."""
    if batched:
        draw_batch(scorer.samples, draw(key, 0), scorer.batch)
    if scorer.units[0] == SAMPLED:
        noise, stream = scorer.noise.flat, draw(key, 1)
        for index in team.share(scorer.noise.size):
            noise[index] = np.float32(np.int32(draw(stream, index) >> 32)) * np.float32(2.0**-31)


@teamwork
def _load_weights(scorer: FloatScorer, shape: Shape, parameters: Array) -> bool:
    """False if the machine is past the limits."""
    norm, count = 0, (shape.hidden + 1) * shape.visible
    for unit in team.share(shape.hidden + 1):
        for index in range(shape.visible):
            weight: Any = np.int64(parameters[np.uint32(unit * shape.visible + index)])
            scorer.weights[unit, index] = np.float32(weight) * np.float32(1 / (SCALE * INPUT_UNIT))
            norm += min(weight * weight, shape.max_norm + 1)
        if unit < shape.hidden:
            for index in range(shape.visible):
                scorer.transposed[index, unit] = scorer.weights[unit, index]
            threshold = np.int64(parameters[count + unit])
            scorer.thresholds[unit] = np.float32(threshold) * np.float32(1 / (SCALE * INPUT_UNIT**2))
            norm += shape.max_norm + 1 if abs(threshold) > MAX_THRESHOLD else 0
    return team.total(norm) <= shape.max_norm


@helper
def _whole(error: float) -> int:
    """Each value's error is cut to an integer, so that the order of their sum does not matter."""
    return np.int32(min(error * np.float32(FINE), np.float32(2**30)))


@score.register(FloatScorer)
@teamwork
def _score(scorer: FloatScorer, shape: Shape, parameters: Array) -> int:
    team.sync()
    if not _load_weights(scorer, shape, parameters):
        return OUT_OF_BOUNDS
    matmul(scorer.batch, scorer.transposed, scorer.thresholds, scorer.states)
    if scorer.units[0] != HARD:
        squash(scorer.states, scorer.precision[0])
    if scorer.units[0] != SOFT:
        states, noise = scorer.states.flat, scorer.noise.flat
        for index in team.share(scorer.states.size):
            states[index] = np.float32(1) if states[index] >= noise[index] else np.float32(-1)
    matmul(scorer.states, scorer.weights[: shape.hidden], scorer.weights[shape.hidden], scorer.outputs)
    error, wanted, outputs = 0, scorer.batch.flat, scorer.outputs.flat
    if scorer.worth[0, 0]:
        for index in team.share(scorer.outputs.size):
            miss = wanted[index] - tanh(outputs[index] * np.float32(INPUT_UNIT / LOGISTIC_UNIT))
            error += _whole(miss * miss * scorer.worth.flat[index])
    else:
        for index in team.share(scorer.outputs.size):
            miss = wanted[index] - outputs[index]
            error += _whole(miss * miss)
    return team.total(error)
