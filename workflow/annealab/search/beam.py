"""Beam search in integers. A step decides four signs, so that a parent's 16 children fill a vector."""

from typing import NamedTuple, Self

import numpy as np

from annealab.kernels.jit import Array, helper, kernel
from annealab.kernels.simd import count_trailing_zeros, load, sign_bits, splat, store, sum_lanes
from annealab.kernels.state import aligned_zeros
from annealab.search.lanes import is_negative, least_lane, minimum

STEP = 4
CHILDREN = 2**STEP
GROUP = 4 * CHILDREN  # children whose fates fit one 64-bit mask
PADDING = 32  # residuals are updated in runs of this length, so rows have as much to spare
CEILING = 2**30 - 1  # costs stop here, so that no input can overflow a comparison


class Beam(NamedTuple):
    """One thread's working memory. A child's number is its parent's times 16, plus its four bits."""

    residuals: Array  # (2, width, bits + PADDING): y - L s, for this step's parents and the next one's
    costs: Array  # (width,), over the best one's
    child_costs: Array  # (width * CHILDREN,)
    survivors: Array  # (steps, width): children's numbers

    @classmethod
    def empty(cls, width: int, bits: int) -> Self:
        return cls(
            aligned_zeros((2, width, bits + PADDING), np.int16),
            np.zeros(width, np.int32),
            aligned_zeros(((width + 3) * CHILDREN,), np.int32),
            np.zeros((bits // STEP, width), np.int32),
        )


@helper
def _expand(beam: Beam, parents: int, step: int, levels: Array) -> int:
    """Fill in the costs of all children, and return the least."""
    first = step * STEP
    ceiling = splat(np.int32(CEILING), CHILDREN)
    best = ceiling
    for parent in range(parents):
        cost = splat(beam.costs[parent], CHILDREN)
        for row in range(first, first + STEP):
            residual = np.int32(beam.residuals[step & 1, parent, np.uint64(row)])
            error = splat(residual, CHILDREN) - load(levels, (row, 0), CHILDREN)
            cost = cost + error * error
        cost = minimum(cost, ceiling)
        store(beam.child_costs, (parent * CHILDREN,), cost)
        best = minimum(best, cost)
    for parent in range(parents, parents + 3):  # the rest of the last group is never chosen
        store(beam.child_costs, (parent * CHILDREN,), splat(np.int32(2**31 - 1), CHILDREN))
    return least_lane(best)


@helper
def _count_below(costs: Array, parents: int, limit: int) -> int:
    limits, count = splat(np.int32(limit), CHILDREN), splat(np.int32(0), CHILDREN)
    for parent in range(parents):
        count = count + is_negative(load(costs, (parent * CHILDREN,), CHILDREN) - limits)
    return sum_lanes(count)


@helper
def _margin(beam: Beam, parents: int, best: int, guess: int) -> int:
    """How far above `best` to cut, so that the beam is at least three quarters full and does not overflow."""
    width = len(beam.costs)
    low, high = 1, CEILING + 2 - best
    if parents * CHILDREN <= width:
        return high - 1
    margin = min(guess, high - 1)
    while high - low > 1:
        count = _count_below(beam.child_costs, parents, best + margin)
        if count > width:
            high = margin
        elif 4 * count < 3 * width:
            low = margin
        else:
            return margin
        margin = min(max((low + high) // 2, margin * 3 // 4), margin * 4 // 3 + 1)  # the guess is usually near
    return low


@helper
def _select(beam: Beam, parents: int, step: int, limit: int) -> int:
    """List the children that cost less than `limit`, and return their count."""
    limits, count = splat(np.int32(limit), GROUP), 0
    for first in range(0, parents * CHILDREN, GROUP):
        chosen = sign_bits(load(beam.child_costs, (first,), GROUP) - limits)
        while chosen and count < len(beam.costs):
            beam.survivors[step, np.uint64(count)] = first + count_trailing_zeros(chosen)
            chosen &= chosen - 1
            count += 1
    return count


@helper
def _advance(beam: Beam, count: int, step: int, best: int, moves: Array) -> None:
    """Make the survivors the next parents."""
    for slot in range(count):
        child = beam.survivors[step, np.uint64(slot)]
        beam.costs[np.uint64(slot)] = beam.child_costs[np.uint64(child)] - best
        for row in range((step + 1) * STEP & -PADDING, len(moves) * STEP, PADDING):
            residual = load(beam.residuals, (step & 1, child >> STEP, row), PADDING)
            move = load(moves, (step, child & (CHILDREN - 1), row), PADDING)
            store(beam.residuals, (~step & 1, slot, row), residual - move)


@kernel
def search(targets: Array, levels: Array, moves: Array, order: Array, beam: Beam, bits: Array) -> None:
    """For each row y of `targets`, write to `bits` the best code that the beam finds."""
    for block in range(len(targets)):
        for row in range(len(order)):
            beam.residuals[0, 0, row] = targets[block, row]
        beam.costs[0], parents, margin = 0, 1, 4096
        for step in range(len(moves)):
            best = _expand(beam, parents, step, levels)
            margin = _margin(beam, parents, best, margin) if step < len(moves) - 1 else 1
            parents = _select(beam, parents, step, best + margin)
            _advance(beam, parents, step, best, moves)
        slot = 0
        for step in range(len(moves) - 1, -1, -1):
            child = beam.survivors[step, slot]
            for k in range(STEP):
                bits[block, order[step * STEP + k]] = child >> k & 1
            slot = child >> STEP
