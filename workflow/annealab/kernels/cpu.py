"""The CPU's team: one thread with vector instructions.

A trainer's loop is written once, for a *team* of threads that works on one machine. All of them run the same
code, split loops with `share`, and call `sync` between writing an array and reading it. Trainers import this
module as `team`; `kernels.gpu.compiler` compiles the same source against `kernels.gpu.team`.

Samples come in words of 64, and a unit's state over one word is an int64 with a bit set for each -1.
"""

import numpy as np

from annealab.kernels import simd
from annealab.kernels.jit import Array, helper
from annealab.kernels.processor import LANES, SDOT, VNNI
from annealab.kernels.simd import (
    absolute,
    choose,
    count_ones,
    count_trailing_zeros,
    dot,
    lane,
    lanes,
    multiply_add,
    multiply_high,
    sign_bits,
    store,
    sum_lanes,
    widen,
)

__all__ = [
    "absolute", "choose", "count_ones", "dot", "lane", "lanes", "multiply_add", "multiply_high", "sign_bits",
    "store", "sum_lanes",
]  # fmt: skip

SHORTS = 2 * LANES  # 16-bit values in a vector
SPAN = 64 if LANES == 16 else 16  # samples whose activations, for four units, fit in the registers
BYTE_LIMBS = SDOT or VNNI
LIMB_BITS = 8 if BYTE_LIMBS else 16  # of the pieces of a weight that `dot` multiplies
SAMPLE_OFFSET = 128 if VNNI else 0  # which makes a sample unsigned
PACK = 32 // LIMB_BITS  # a sample's values that share a lane
SPAN_VALUES = SPAN * PACK


@helper
def share(count: int) -> range:
    """This thread's part of range(count)."""
    return range(count)


@helper
def leads() -> bool:
    """True for one thread of the team."""
    return True


@helper
def sync() -> None:
    """Wait until the team's writes can be read."""


@helper
def total(value: int) -> int:
    """The sum of an integer over the team. It syncs too."""
    return value


@helper
def load(array: Array, index: tuple[int, ...]) -> Array:
    return simd.load(array, index, None)


@helper
def load_within(array: Array, index: tuple[int, ...]) -> Array:
    """Like `load`, where a whole row may be shorter than a vector."""
    width = array.shape[-1]
    return load(array, index) if width >= lanes(array) else simd.load_first(array, index, width)


@helper
def store_within(array: Array, index: tuple[int, ...], vector: Array) -> None:
    if array.shape[-1] >= lanes(array):
        store(array, index, vector)
    else:
        simd.store_first(array, index, array.shape[-1], vector)


@helper
def splat(value: float) -> Array:
    return simd.splat(value, None)


@helper
def append_places(items: Array, count: Array, first: int, bits: int) -> None:
    """For each set bit, list `first` plus its place, in any order. `items` needs one entry to spare."""
    length = np.uint32(count[0])
    while True:  # most calls have one bit or none, and then take no branch that is hard to foresee
        items[length] = first + count_trailing_zeros(bits)
        length, bits = np.uint32(length + (bits != 0)), bits & bits - 1
        if not bits:
            break
    count[0] = length


@helper
def _products(samples: Array, limbs: Array, limb: int, word: int, unit: int, first: int, start: Array) -> Array:
    """`start` plus the products of one limb of four units with one span of samples."""
    a, b, c, d = start
    for pack in range(samples.shape[1]):
        values, at = simd.load(samples, (word, pack, first, 0), SPAN_VALUES), PACK * pack
        a = dot(a, values, simd.tile(simd.load(limbs, (limb, unit, at), PACK), SPAN))
        b = dot(b, values, simd.tile(simd.load(limbs, (limb, unit + 1, at), PACK), SPAN))
        c = dot(c, values, simd.tile(simd.load(limbs, (limb, unit + 2, at), PACK), SPAN))
        d = dot(d, values, simd.tile(simd.load(limbs, (limb, unit + 3, at), PACK), SPAN))
    return a, b, c, d


@helper
def _all_products(samples: Array, limbs: Array, word: int, unit: int, first: int) -> Array:
    """The same for all limbs, by Horner's rule."""
    a = b = c = d = simd.splat(np.int32(0), SPAN)
    radix = simd.splat(np.int32(1 << LIMB_BITS), SPAN)
    for limb in range(len(limbs) - 1, 0, -1):
        a, b, c, d = _products(samples, limbs, limb, word, unit, first, (a, b, c, d))
        a, b, c, d = a * radix, b * radix, c * radix, d * radix
    return _products(samples, limbs, 0, word, unit, first, (a, b, c, d))


@helper
def _activations(products: Array, base: Array, offsets: Array, at: tuple[int, int, int], keep: bool) -> Array:
    if BYTE_LIMBS:
        products = products + simd.load(base, at, SPAN)
        if keep:
            store(base, at, products)
    return products + simd.splat(offsets[np.uint64(at[1])], SPAN)


@helper
def project(samples: Array, limbs: Array, base: Array, offsets: Array, bits: Array, keep: bool) -> int:
    """Store the signs of base + limbs . samples + offsets, and return the sum of their magnitudes.

    With `keep`, the products are added to `base` for good. Without BYTE_LIMBS there is no base.
    """
    magnitudes = simd.splat(np.uint64(0), SPAN)
    for word in range(len(samples)):
        for unit in range(0, len(offsets), 4):
            signs_a = signs_b = signs_c = signs_d = 0
            for first in range(0, 64, SPAN):
                a, b, c, d = _all_products(samples, limbs, word, unit, first)
                a = _activations(a, base, offsets, (word, unit, first), keep)
                b = _activations(b, base, offsets, (word, unit + 1, first), keep)
                c = _activations(c, base, offsets, (word, unit + 2, first), keep)
                d = _activations(d, base, offsets, (word, unit + 3, first), keep)
                signs_a |= sign_bits(a) << first
                signs_b |= sign_bits(b) << first
                signs_c |= sign_bits(c) << first
                signs_d |= sign_bits(d) << first
                # Each is below 2**30, so four of them fit in an unsigned lane.
                magnitudes = magnitudes + widen(absolute(a) + absolute(b) + absolute(c) + absolute(d), np.uint64)
            bits[word, unit], bits[word, unit + 1] = signs_a, signs_b
            bits[word, unit + 2], bits[word, unit + 3] = signs_c, signs_d
    return np.int64(sum_lanes(magnitudes))


@helper
def find_flips(activations: Array, direction: Array, step: int, words: Array, flips: Array) -> tuple[int, int]:
    """Try activations + step * direction. List the words in which a sign flips, with the flips.

    Returns how many words were listed, and the sum of the new magnitudes.
    """
    factor, magnitudes, count = simd.splat(np.int32(step), 16), simd.splat(np.uint64(0), 16), 0
    for word in range(len(words)):
        flipped, partial = 0, simd.splat(np.int32(0), 16)
        for first in range(0, 64, 16):
            at = (64 * word + first,)
            old = simd.load(activations, at, 16)
            new = multiply_add(widen(simd.load(direction, at, 16), np.int32), factor, old)
            flipped |= sign_bits(old ^ new) << first
            partial = partial + absolute(new)
        magnitudes = magnitudes + widen(partial, np.uint64)
        words[np.uint64(count)], flips[np.uint64(count)] = word, flipped
        count += flipped != 0
    return count, np.int64(sum_lanes(magnitudes))


@helper
def add_multiple(activations: Array, direction: Array, step: int) -> None:
    """activations += step * direction."""
    factor = simd.splat(np.int32(step), 64)
    for first in range(0, len(activations), 64):
        along = widen(simd.load(direction, (first,), 64), np.int32)
        store(activations, (first,), multiply_add(along, factor, simd.load(activations, (first,), 64)))


@helper
def convert(source: Array, factor: float, out: Array) -> None:
    """out = factor * source, from integers to floats, by this thread alone."""
    whole = len(out) // LANES * LANES
    for first in range(0, whole, LANES):
        store(out, (first,), simd.to_float(simd.load(source, (first,), LANES)) * splat(factor))
    for index in range(whole, len(out)):
        out[index] = np.float32(source[index]) * factor
