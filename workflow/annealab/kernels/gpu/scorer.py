"""The score of `kernels.scorer`, on tensor cores.

Weights are split into signed bytes, their *limbs*, and Horner's rule joins the limbs' products with the samples.
That is quick enough to need no anchor. With b = 1 where a unit is −1, and u the output when all units are +1, the
outputs' energy is

    N ‖u‖² − 4 Σ_j B_jj (u · w_j) + 4 Σ_jk B_jk G_jk,

where B counts the samples in which b_j and b_k are both 1. B is a product of bits, and G one of limbs.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import cuda

from annealab.kernels.cpu import SAMPLE_OFFSET
from annealab.kernels.gpu.instructions import (
    WARP,
    ZEROS,
    add_magnitude,
    count_common_bits,
    device,
    load_two,
    multiply_16_bytes,
    multiply_32_bytes,
    pick_bytes,
    push_sign,
)
from annealab.kernels.gpu.span import span
from annealab.kernels.gpu.team import WARPS, lane, share, sync, total, warp
from annealab.kernels.jit import Array, Compiled
from annealab.kernels.objective import MAX_THRESHOLD, OUT_OF_BOUNDS, SCALE, Shape
from annealab.kernels.scorer import Scorer, find_states, squared_error, state_bits
from annealab.kernels.state import round_up

TILE, SLICE, STEP = 8, 16, 16  # the units, visible values and samples of one product
STEPS = 16  # in a chunk, which gives each lane whole words of signs
CHUNK = STEP * STEPS
LIMBS = 3  # enough for any machine within the limits; two serve for weights within ±127 grey levels
HELD_WORDS = 36  # of limbs in a thread's registers


class TileScorer(NamedTuple):
    samples: Array  # (step, slice, lane, 2), and a spare step, since loads run ahead
    sums: Array
    energy: Array
    limbs: Array  # (limb, tile, slice, lane)
    depth: Array  # (1,): whether a weight needs the last limb
    thresholds: Array
    output: Array  # u
    pulls: Array  # (unit,): what B_jj is multiplied by, apart from G_jj
    bits: Array  # (chunk, tile, lane, 2)


def _held_tiles(tiles: int, slices: int) -> int:
    """How many go through the samples together."""
    passes = -(-tiles // min(6, max(1, HELD_WORDS // (2 * slices))))
    return -(-tiles // passes)


def counterpart(scorer: Scorer) -> tuple[TileScorer, dict[Compiled, Compiled]]:
    """The arrays and the functions that take the place of the CPU's."""
    machines, words, *_ = scorer.samples.shape
    _, hidden, visible = scorer.anchor.shape
    chunks, slices, tiles = -(-64 * words // CHUNK), -(-visible // SLICE), -(-hidden // TILE)
    held = _held_tiles(tiles, slices)
    rows = round_up(round_up(tiles, held), 2)

    plain = (scorer.samples.astype(np.int8) + np.int8(-SAMPLE_OFFSET)).swapaxes(2, 3).reshape(machines, 64 * words, -1)
    samples = np.zeros((machines, STEP * (STEPS * chunks + 1), SLICE * slices), np.int8)
    samples[:, : 64 * words, : plain.shape[2]] = plain
    samples = (
        samples.view(np.int32)
        .reshape(machines, -1, 2, 8, slices, 4)
        .transpose(0, 1, 4, 3, 5, 2)
        .reshape(machines, -1, slices, WARP, 2)
    )
    samples.flags.writeable = False
    arrays = TileScorer(
        samples=samples,
        sums=scorer.sums,
        energy=scorer.energy,
        limbs=np.zeros((machines, LIMBS, rows, slices, WARP), np.int32),
        depth=np.zeros((machines, 1), np.int32),
        thresholds=np.zeros((machines, TILE * rows), np.int32),
        output=np.zeros((machines, visible), np.int32),
        pulls=np.zeros((machines, TILE * rows), np.int64),
        bits=np.zeros((machines, chunks, rows, WARP, 2), np.int32),
    )
    return arrays, _functions_for(tiles, slices)


@device
def _digits(parameters: Array, shape: Shape, unit: int, index: int) -> tuple[int, int]:
    """A weight as a word of signed bytes, and its square, capped well past the limits."""
    weight = parameters[unit * shape.visible + index] if index < shape.visible else np.int32(0)
    size = np.uint32(min(abs(weight), 1 << 23))
    return np.int32((weight + 0x8080) ^ 0x8080), np.int64(size * size)


@device
def _split_weights(scorer: TileScorer, shape: Shape, parameters: Array) -> bool:
    """Fill in the limbs and the thresholds. False if the machine is past the limits."""
    quads, norm = (shape.visible + 3) // 4, 0
    for item in share((shape.hidden + 1) * quads):
        unit, quad = np.uint32(item) // np.uint32(quads), np.uint32(item) % np.uint32(quads)
        a, aa = _digits(parameters, shape, unit, 4 * quad)
        b, bb = _digits(parameters, shape, unit, 4 * quad + 1)
        c, cc = _digits(parameters, shape, unit, 4 * quad + 2)
        d, dd = _digits(parameters, shape, unit, 4 * quad + 3)
        norm += aa + bb + cc + dd
        if unit < shape.hidden:
            for limb in range(LIMBS):
                picks = 0x40 + 0x11 * limb
                word = pick_bytes((pick_bytes((a, b, picks)), pick_bytes((c, d, picks)), 0x5410))
                scorer.limbs[limb, unit >> 3, quad >> 2, 4 * (unit & 7) + (quad & 3)] = word
            if word:
                cuda.atomic.max(scorer.depth, 0, 1)
    for unit in share(shape.hidden):
        scorer.thresholds[unit] = threshold = parameters[(shape.hidden + 1) * shape.visible + unit]
        norm += shape.max_norm + 1 if abs(np.int64(threshold)) > MAX_THRESHOLD else 0
    return total(min(norm, shape.max_norm + 1)) <= shape.max_norm


@device
def _constant_terms(scorer: TileScorer, shape: Shape, parameters: Array) -> int:
    """Fill in u. Samples of zeros pad the last chunk and count like the others, so their error is taken back."""
    count, terms, thresholds = CHUNK * len(scorer.bits), 0, parameters[(shape.hidden + 1) * shape.visible :]
    for index in share(shape.visible):
        bias = output = at_zero = parameters[shape.hidden * shape.visible + index]
        for unit in span(0, shape.hidden, 1):
            weight = parameters[unit * shape.visible + index]
            output, at_zero = (
                np.int32(output + weight),
                np.int32(at_zero + (-weight if thresholds[unit] < 0 else weight)),
            )
        scorer.output[index] = output
        terms += count * (output * output) - (count - shape.samples) * (at_zero * at_zero)
        terms -= 2 * SCALE * bias * scorer.sums[index]
    for unit in share(shape.hidden):
        terms += 2 * SCALE * count * thresholds[unit]
    return terms


@device
def _fill_pulls(scorer: TileScorer, shape: Shape, parameters: Array) -> None:
    for unit in share(shape.hidden):
        pull = SCALE * scorer.thresholds[unit]
        for index in span(0, shape.visible, 1):
            pull += scorer.output[index] * parameters[unit * shape.visible + index]
        scorer.pulls[unit] = -4 * pull


def _projection(depth: int, tiles: int, held: int, slices: int) -> Compiled:
    """Registers can be indexed only by constants, so this is made for each size."""

    @device
    def activate(x: Array, limbs: Array, thresholds: Array) -> tuple[int, int, int, int]:
        sums = ZEROS
        for limb in range(depth - 1, -1, -1):
            one, two = (thresholds[0], thresholds[1]) if limb == 0 else ZEROS[:2]
            a, b, c, d = sums
            sums = (np.int32(256 * a + one), np.int32(256 * b + two), np.int32(256 * c + one), np.int32(256 * d + two))
            for k in range(0, slices - 1, 2):
                left = (x[k, 0], x[k, 1], x[k + 1, 0], x[k + 1, 1])
                sums = multiply_32_bytes(left + (limbs[limb, k], limbs[limb, k + 1]) + sums)
            if slices % 2:
                sums = multiply_16_bytes((x[-1, 0], x[-1, 1], limbs[limb, -1]) + sums)
        return sums

    @device
    def fetch(samples: Array, step: int, x: Array) -> None:
        for k in range(slices):
            x[k, 0], x[k, 1] = load_two(samples, (step, k, lane(), 0))

    @device
    def push_signs(x: Array, limbs: Array, thresholds: Array, signs: Array) -> int:
        magnitude = 0
        for tile in range(held):
            a, b, c, d = activate(x, limbs[tile], thresholds[tile])
            signs[tile, 0] = push_sign((push_sign((signs[tile, 0], a)), c))
            signs[tile, 1] = push_sign((push_sign((signs[tile, 1], b)), d))
            # Each is below 2**30, so four of them fit in an unsigned word.
            four = add_magnitude((add_magnitude((add_magnitude((add_magnitude((0, a)), b)), c)), d))
            magnitude += np.int64(np.uint32(four))
        return magnitude

    @device
    def project(scorer: TileScorer) -> int:
        """Store the activations' signs, and return this thread's share of their magnitudes."""
        limbs, thresholds = cuda.local.array((held, depth, slices), np.int32), cuda.local.array((held, 2), np.int32)
        even, odd = cuda.local.array((slices, 2), np.int32), cuda.local.array((slices, 2), np.int32)
        signs, magnitude = cuda.local.array((held, 2), np.int32), 0
        begin, end = len(scorer.bits) * warp() // WARPS, len(scorer.bits) * (warp() + 1) // WARPS
        unit, word = 2 * (lane() & 3), lane() >> 2
        for first in span(0, tiles, held):
            fetch(scorer.samples, STEPS * begin, even)
            for tile in range(held):
                signs[tile, 0] = signs[tile, 1] = 0
                thresholds[tile, 0], thresholds[tile, 1] = load_two(scorer.thresholds, (TILE * (first + tile) + unit,))
                for limb in range(depth):
                    for k in range(slices):
                        limbs[tile, limb, k] = scorer.limbs[limb, first + tile, k, lane()]
            for chunk in span(begin, end, 1):
                for step in span(STEPS * chunk, STEPS * (chunk + 1), 2):  # each load is a step ahead of its use
                    fetch(scorer.samples, step + 1, odd)
                    magnitude += push_signs(even, limbs, thresholds, signs)
                    fetch(scorer.samples, step + 2, even)
                    magnitude += push_signs(odd, limbs, thresholds, signs)
                for tile in range(held):
                    for side in range(2):
                        scorer.bits[chunk, first + tile, 4 * (unit + side) + (word >> 1), word & 1] = signs[tile, side]
        return magnitude

    return project


@device
def _weigh(scorer: TileScorer, depth: int, row: int, column: int, counts: tuple[int, int, int, int]) -> int:
    """This lane's share of Σ B_jk G_jk, over the tiles `row` and `row + 1`, and the tile `column`."""
    limbs, result = scorer.limbs, 0
    for one in span(0, depth, 1):
        for other in span(0, depth, 1):
            gram = ZEROS
            for k in span(0, limbs.shape[2], 1):
                left = (limbs[one, row, k, lane()], limbs[one, row + 1, k, lane()])
                gram = multiply_16_bytes(left + (limbs[other, column, k, lane()],) + gram)
            part = gram[0] * counts[0] + gram[1] * counts[1] + gram[2] * counts[2] + gram[3] * counts[3]
            result += part << 8 * (one + other)
    return result


@device
def _coupling(scorer: TileScorer, shape: Shape, depth: int) -> int:
    """The terms with B. A warp takes a square of 16 units by 16, on or below the diagonal, and some of the chunks."""
    bits, sides, result = scorer.bits, (shape.hidden + 15) // 16, 0
    squares = sides * (sides + 1) // 2
    parts = max(1, WARPS // squares)
    for item in span(warp(), squares * parts, WARPS):
        row, column = 0, 2 * (item // parts)
        while column > row:
            row, column = row + 2, column - row - 2
        row, column, near, far = np.uint32(row), np.uint32(column), ZEROS, ZEROS
        for chunk in span(item % parts, len(bits), parts):
            upper, lower = load_two(bits, (chunk, row, lane(), 0)), load_two(bits, (chunk, row + 1, lane(), 0))
            left = (upper[0], lower[0], upper[1], lower[1])
            near = count_common_bits(left + load_two(bits, (chunk, column, lane(), 0)) + near)
            far = count_common_bits(left + load_two(bits, (chunk, column + 1, lane(), 0)) + far)
        square = _weigh(scorer, depth, row, column, near) + _weigh(scorer, depth, row, column + 1, far)
        result += square * (4 if row == column else 8)
        unit = lane() >> 2
        if row == column and lane() & 3 == unit >> 1:  # this lane holds B_jj
            upper_count, lower_count = (near[1], far[3]) if unit & 1 else (near[0], far[2])
            result += (
                upper_count * scorer.pulls[TILE * row + unit] + lower_count * scorer.pulls[TILE * row + TILE + unit]
            )
    return result


@device
def _state_bit(scorer: TileScorer, unit: int, sample: int) -> int:
    word = scorer.bits[sample >> 8, unit >> 3, 4 * (unit & 7) + (sample >> 1 & 3), sample & 1]
    return word >> 31 - (sample >> 3 & 31)


@cache
def _functions_for(tiles: int, slices: int) -> dict[Compiled, Compiled]:
    project = _projection(LIMBS - 1, tiles, _held_tiles(tiles, slices), slices)
    project_deeply = _projection(LIMBS, tiles, 1, slices)

    @device
    def fill_bits(scorer: TileScorer, shape: Shape, parameters: Array) -> int:
        scorer.depth[0] = 0
        sync()
        if not _split_weights(scorer, shape, parameters):
            return -1
        return total(project_deeply(scorer) if scorer.depth[0] else project(scorer))

    @device
    def score(scorer: TileScorer, shape: Shape, parameters: Array) -> int:
        scorer.depth[0] = 0
        sync()
        terms = _constant_terms(scorer, shape, parameters)
        if not _split_weights(scorer, shape, parameters):
            return OUT_OF_BOUNDS
        _fill_pulls(scorer, shape, parameters)
        deep = scorer.depth[0]
        magnitude = project_deeply(scorer) if deep else project(scorer)
        sync()
        terms += _coupling(scorer, shape, LIMBS - 1 + deep) - 2 * SCALE * magnitude
        return scorer.energy[0] + total(terms)

    return {find_states: fill_bits, state_bits: _state_bit, squared_error: score}
