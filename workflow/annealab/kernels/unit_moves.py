"""Changing one unit along one direction of an orthogonal integer basis, at a cost linear in the samples.

The terms of the error (see `kernels.objective`) are kept unit by unit, and a move updates one row of each. A
last direction, with a norm of zero, moves the unit's threshold.
"""

from typing import Any, NamedTuple

import numpy as np

from annealab.kernels import cpu as team
from annealab.kernels.jit import Array, by_type, helper, teamwork
from annealab.kernels.objective import MAX_THRESHOLD, SCALE, Shape
from annealab.kernels.state import aligned_zeros, round_up

THRESHOLD_STEP = 256  # what every sample projects to along the last direction


class Ledger(NamedTuple):
    projections: Array  # (direction, sample)
    sums: Array  # (direction,): of the projections, over the samples
    norms: Array  # (direction,): squared
    coefficients: Array  # (direction, unit)
    activations: Array  # (unit, sample)
    bits: Array  # (word, unit)
    gram: Array
    overlaps: Array
    cross: Array  # (unit,): Σ s (w · x)
    words: Array  # from here on, the move under trial
    flips: Array
    new_overlaps: Array


class Trial(NamedTuple):
    unit: int
    direction: int
    step: int
    flips: int  # how many entries the ledger lists
    cross: int
    rise: int  # of the squared error


def new_ledger(samples: np.ndarray, hidden: int, basis: np.ndarray | None) -> Ledger:
    """The ledger of machines that have no weights yet. Without a basis, the directions are the coordinates."""
    machines, count, visible = samples.shape
    padded, columns = round_up(count, 64), round_up(hidden + 1, 8)
    projections = aligned_zeros((machines, visible + 1, padded), np.int16)
    for out, rows in zip(projections, samples, strict=True):
        for first in range(0, count, 1024):  # in pieces that transpose within the cache
            piece = rows[first : first + 1024].T
            out[:-1, first : first + piece.shape[1]] = piece if basis is None else basis.astype(np.float32) @ piece
    sums = projections.sum(2, dtype=np.int64)
    projections[:, -1, :count] = THRESHOLD_STEP
    norms = np.append(np.ones(visible, np.int64) if basis is None else np.square(basis).sum(1), 0)
    return Ledger(
        projections=projections,
        sums=sums,
        norms=np.tile(norms, (machines, 1)),
        coefficients=aligned_zeros((machines, visible + 1, columns), np.int64),
        activations=aligned_zeros((machines, hidden, padded), np.int32),
        bits=aligned_zeros((machines, padded // 64, columns), np.int64),
        gram=aligned_zeros((machines, columns, columns), np.int64),
        overlaps=np.full((machines, columns, columns), count, np.int64),
        cross=aligned_zeros((machines, columns), np.int64),
        words=aligned_zeros((machines, padded // 64), np.int64),
        flips=aligned_zeros((machines, padded // 64), np.int64),
        new_overlaps=aligned_zeros((machines, columns), np.int64),
    )


@by_type
def has_room(ledger: Any, shape: Shape, unit: int, direction: int, step: int) -> bool:
    """Whether a move keeps within the limits, that of the norm aside. Each kind of ledger registers these three."""
    raise NotImplementedError


@by_type
def try_move(ledger: Any, shape: Shape, unit: int, direction: int, step: int) -> Trial:
    """Unit number `shape.hidden` is the visible bias, whose state never flips."""
    raise NotImplementedError


@by_type
def commit(ledger: Any, shape: Shape, trial: Trial) -> None:
    """Make the move that was tried last."""
    raise NotImplementedError


@has_room.register(Ledger)
@helper
def _has_room(ledger: Ledger, shape: Shape, unit: int, direction: int, step: int) -> bool:
    threshold = THRESHOLD_STEP * abs(ledger.coefficients[direction, unit] + step)
    return direction < shape.visible or threshold <= MAX_THRESHOLD


@teamwork
def norm_rise(ledger: Any, unit: int, direction: int, step: int) -> int:
    """How much the sum of squared weights would grow."""
    return step * ledger.norms[direction] * (2 * ledger.coefficients[direction, unit] + step)


@teamwork
def count_overlaps(ledger: Ledger, unit: int, words: int) -> None:
    """A flip against a unit that disagreed adds 2 to their overlap, and any other takes 2 away."""
    bits, lanes = ledger.bits, team.lanes(ledger.bits)
    flipped = 0
    for index in range(words):
        flipped += team.count_ones(ledger.flips[index])
    for block in team.share(bits.shape[1] // lanes):
        mended = team.splat(np.int64(0))
        for index in range(words):
            word = np.uint64(ledger.words[index])
            others = team.load(bits, (word, block * lanes))
            disagreed = others ^ team.splat(bits[word, np.uint64(unit)])
            mended = mended + team.count_ones(disagreed & team.splat(ledger.flips[index]))
        old = team.load(ledger.overlaps, (unit, block * lanes))
        change = mended * team.splat(np.int64(4)) - team.splat(2 * flipped)
        team.store(ledger.new_overlaps, (block * lanes,), old + change)
    team.sync()


@try_move.register(Ledger)
@teamwork
def _try_move(ledger: Ledger, shape: Shape, unit: int, direction: int, step: int) -> Trial:
    if unit == shape.hidden:
        words, cross = 0, ledger.cross[unit] + step * ledger.sums[direction]
        count_overlaps(ledger, unit, words)
    else:
        along = ledger.projections[direction]
        words, magnitude = team.find_flips(ledger.activations[unit], along, step, ledger.words, ledger.flips)
        count_overlaps(ledger, unit, words)
        threshold = ledger.coefficients[shape.visible, unit] + (step if direction == shape.visible else 0)
        cross = magnitude - THRESHOLD_STEP * threshold * ledger.new_overlaps[shape.hidden]

    gram, old, new = ledger.gram[unit], ledger.overlaps[unit], ledger.new_overlaps
    coefficients, pull, coupling = ledger.coefficients[direction], step * ledger.norms[direction], 0
    for other in team.share(len(new)):
        term = (gram[other] + pull * coefficients[other]) * new[other] - gram[other] * old[other]
        coupling += term if other != unit else 0
    own = norm_rise(ledger, unit, direction, step) * shape.samples - 2 * SCALE * (cross - ledger.cross[unit])
    return Trial(unit, direction, step, words, cross, own + 2 * team.total(coupling))


@commit.register(Ledger)
@teamwork
def _commit(ledger: Ledger, shape: Shape, trial: Trial) -> None:
    unit, direction, step = trial.unit, trial.direction, trial.step
    if unit < shape.hidden:
        team.add_multiple(ledger.activations[unit], ledger.projections[direction], step)
    for index in team.share(trial.flips):
        ledger.bits[ledger.words[index], unit] ^= ledger.flips[index]
    for other in team.share(shape.hidden + 1):
        if other == unit:
            ledger.gram[unit, unit] += norm_rise(ledger, unit, direction, step)
            ledger.coefficients[direction, unit] += step
            ledger.cross[unit] = trial.cross
        else:
            gram = ledger.gram[unit, other] + step * ledger.norms[direction] * ledger.coefficients[direction, other]
            ledger.gram[unit, other] = ledger.gram[other, unit] = gram
            ledger.overlaps[unit, other] = ledger.overlaps[other, unit] = ledger.new_overlaps[other]
    team.sync()
