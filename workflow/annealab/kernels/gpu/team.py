"""The GPU's team: one block of threads. `kernels.cpu` says what the names that they share do."""

from collections.abc import Iterable

import numpy as np
from numba import cuda

from annealab.kernels.gpu.instructions import (
    WARP,
    ZEROS,
    add_magnitude,
    device,
    load_four,
    load_row,
    push_sign,
    store_all,
    store_row,
    sum_over_warp,
)
from annealab.kernels.gpu.span import span
from annealab.kernels.jit import Array

THREADS = 512
WARPS = THREADS // WARP
SCRATCH_BYTES = 16 * (WARPS + 1)  # at the start of shared memory: four words a warp for `total`, then a counter
COUNTER = 4 * WARPS
EVERY_LANE = 0xFFFFFFFF
SHORTS = 1  # a thread's vector is one number

pasted = cuda.jit(device=True, inline="always")  # into the caller's source, so that it may return what it allocates


@pasted
def shared_memory() -> Array:
    return cuda.shared.array(0, np.int32, alignment=16)


@device
def warp() -> int:
    return cuda.threadIdx.x >> 5


@device
def lane() -> int:
    return cuda.threadIdx.x & 31


@pasted
def share(count: int) -> Iterable[int]:
    return span(cuda.threadIdx.x, count, THREADS)


@device
def leads() -> bool:
    return cuda.threadIdx.x == 0


@device
def sync() -> None:
    cuda.syncthreads()


@device
def _sum_thirds(low: int, middle: int, high: int) -> tuple[int, int, int]:
    return sum_over_warp((low,)), sum_over_warp((middle,)), sum_over_warp((high,))


@device
def total(value: int) -> int:
    """A warp sums only 32-bit words, so the value goes in thirds."""
    scratch, wide = shared_memory(), np.int64(value)
    low, middle, high = _sum_thirds(wide & 0x1FFFFF, wide >> 21 & 0x1FFFFF, wide >> 42)
    if lane() == 0:
        store_all(scratch, (4 * warp(),), (low, middle, high, high))
    sync()
    low, middle, high, _ = load_four(scratch, (4 * lane(),)) if lane() < WARPS else ZEROS
    sync()
    low, middle, high = _sum_thirds(low, middle, high)
    return low + (np.int64(middle) << 21) + (np.int64(high) << 42)


@device
def load(array: Array, index: tuple[int, ...]) -> int:
    return np.int32(array[index])


@device
def store(array: Array, index: tuple[int, ...], value: int) -> None:
    array[index] = value


@device
def splat(value: int) -> int:
    return np.int32(value)


sum_lanes = splat


@device
def absolute(value: int) -> int:
    return abs(np.int32(value))


@device
def sign_bits(value: int) -> int:
    return np.int32(np.int32(value) < 0)


@device
def choose(bits: int, if_set: int, if_clear: int) -> int:
    return np.int32(if_set if bits & 1 else if_clear)


@device
def multiply_high(left: int, right: int) -> int:
    return np.int32(np.uint32(left * right) >> 16)


@device
def dot(sums: int, left: int, right: int) -> int:
    return np.int32(sums + left * right)


@device
def append_places(items: Array, count: Array, first: int, bits: int) -> None:
    if bits:
        items[cuda.atomic.add(count, 0, 1)] = first


@device
def _moved(activations: Array, direction: Array, step: int, at: int) -> tuple[int, int, int, int]:
    """Four of activations + step * direction."""
    old, along, factor = load_four(activations, (at,)), load_four(direction, (at,)), np.int32(step)
    return (
        np.int32(old[0] + factor * along[0]),
        np.int32(old[1] + factor * along[1]),
        np.int32(old[2] + factor * along[2]),
        np.int32(old[3] + factor * along[3]),
    )


@device
def find_flips(activations: Array, direction: Array, step: int, words: Array, flips: Array) -> tuple[int, int]:
    """Four threads fill a word, each from four places that lie far apart, so that a warp's loads are neighbours."""
    scratch, quarters, magnitude = shared_memory(), len(activations) // 16, 0
    if leads():
        scratch[COUNTER] = 0
    sync()
    for first in span(0, quarters, THREADS):
        quarter, flipped = first + cuda.threadIdx.x, np.int32(0)
        if quarter < quarters:
            for place in range(4):
                at, four = 4 * (place * quarters + quarter), np.int32(0)
                old, new = load_four(activations, (at,)), _moved(activations, direction, step, at)
                for k in range(4):
                    flipped, four = push_sign((flipped, old[k] ^ new[k])), add_magnitude((four, new[k]))
                magnitude += np.int64(np.uint32(four))
        half = np.uint32(flipped << 16 | cuda.shfl_xor_sync(EVERY_LANE, flipped, 1))
        word = np.int64(half) << 32 | np.int64(np.uint32(cuda.shfl_xor_sync(EVERY_LANE, np.int32(half), 2)))
        if word and lane() & 3 == 0:
            slot = np.uint32(cuda.atomic.add(scratch, COUNTER, 1))
            words[slot], flips[slot] = quarter >> 2, word
    magnitude = total(magnitude)
    return np.int64(scratch[COUNTER]), magnitude


@device
def add_multiple(activations: Array, direction: Array, step: int) -> None:
    quarters = len(activations) // 16
    for quarter in share(quarters):
        at, gap = 4 * quarter, 4 * quarters
        sums = (  # all loads come before the first store, so that they wait together
            _moved(activations, direction, step, at),
            _moved(activations, direction, step, at + gap),
            _moved(activations, direction, step, at + 2 * gap),
            _moved(activations, direction, step, at + 3 * gap),
        )
        for place in range(4):
            store_all(activations, (at + place * gap,), sums[place])


@device
def convert(source: Array, factor: float, out: Array) -> None:
    for first in span(0, len(out), 4):
        a, b, c, d = load_row(source, first)
        store_row(
            out, first, (np.float32(a) * factor, np.float32(b) * factor, np.float32(c) * factor, np.float32(d) * factor)
        )
