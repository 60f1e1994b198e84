"""The second layer, by Winograd's F(2×2, 3×3): 16 products a 4×4 tile in place of 36 (Lavin and Gray, 2016)."""

import numpy as np

from annealab.kernels.convolution.pooling import POOLED, pool, zeros
from annealab.kernels.convolution.taps import load_taps
from annealab.kernels.jit import Array, helper
from annealab.kernels.simd import LANES, load, multiply_add, splat, store, store_first

PAIR = 2  # images at a time: a row of tiles from each gives ten sums, which keep the multipliers busy
TILES = PAIR * POOLED
Four = tuple[Array, Array, Array, Array]


@helper
def _spread_taps(a: Array, b: Array, c: Array) -> Four:
    half = splat(np.float32(0.5), LANES)
    return a, (a + c + b) * half, (a + c - b) * half, c


@helper
def _spread_inputs(a: Array, b: Array, c: Array, d: Array) -> Four:
    return a - c, b + c, c - b, b - d


@helper
def _gather(a: Array, b: Array, c: Array, d: Array) -> tuple[Array, Array]:
    return a + b + c, b - c - d


@helper
def _load_four(array: Array, y: int, x: int) -> Four:
    return (
        load(array, (y, x, 0), LANES),
        load(array, (y, x + 1, 0), LANES),
        load(array, (y, x + 2, 0), LANES),
        load(array, (y, x + 3, 0), LANES),
    )


@helper
def transform_kernel(kernel: Array, filters: Array) -> None:
    """From (blocks out, channels in, 3, 3, LANES) to (blocks out, 4, 4, channels in, LANES)."""
    for block in range(len(kernel)):
        for channel in range(kernel.shape[1]):
            top, middle, bottom = load_taps(kernel[block, channel])
            a, b, c = _spread_taps(*top), _spread_taps(*middle), _spread_taps(*bottom)
            for x in range(4):
                for y, vector in enumerate(_spread_taps(a[x], b[x], c[x])):
                    store(filters, (block, y, x, channel, 0), vector)


@helper
def _transform_tiles(hidden: Array, y: int, tiles: Array) -> None:
    for tile in range(TILES):
        for block in range(hidden.shape[1]):
            plane, x = hidden[tile // POOLED, block], 2 * (tile % POOLED)
            a, b = _spread_inputs(*_load_four(plane, y, x)), _spread_inputs(*_load_four(plane, y + 1, x))
            c, d = _spread_inputs(*_load_four(plane, y + 2, x)), _spread_inputs(*_load_four(plane, y + 3, x))
            for across in range(4):
                for down, vector in enumerate(_spread_inputs(a[across], b[across], c[across], d[across])):
                    store(tiles, (down, across, block, tile, 0), vector)


@helper
def _add_five(totals: Array, inputs: Array, lane: int, weights: Array) -> Array:
    return (
        multiply_add(splat(inputs[0, lane], LANES), weights, totals[0]),
        multiply_add(splat(inputs[1, lane], LANES), weights, totals[1]),
        multiply_add(splat(inputs[2, lane], LANES), weights, totals[2]),
        multiply_add(splat(inputs[3, lane], LANES), weights, totals[3]),
        multiply_add(splat(inputs[4, lane], LANES), weights, totals[4]),
    )


@helper
def _multiply(tiles: Array, filters: Array, products: Array, y: int, x: int) -> None:
    """One of the 16 products, summed over the input channels."""
    first = second = zeros(), zeros(), zeros(), zeros(), zeros()
    for block in range(tiles.shape[2]):
        inputs = tiles[y, x, block]
        for lane in range(min(LANES, filters.shape[2] - block * LANES)):
            weights = load(filters, (y, x, block * LANES + lane, 0), LANES)
            first, second = _add_five(first, inputs, lane, weights), _add_five(second, inputs[POOLED:], lane, weights)
    for tile, total in enumerate(first + second):
        store(products, (tile, y, x, 0), total)


@helper
def forward(
    hidden: Array, filters: Array, bias: Array, tiles: Array, products: Array, features: Array, winners: Array
) -> None:
    """For a pair of images. `tiles` and `products` are scratch."""
    for row in range(POOLED):
        _transform_tiles(hidden, 2 * row, tiles)
        for block in range(len(filters)):
            for y in range(4):
                for x in range(4):
                    _multiply(tiles, filters[block], products, y, x)
            shift, channel = load(bias, (block, 0), LANES), block * LANES
            for tile in range(TILES):
                image, column, sums = tile // POOLED, tile % POOLED, products[tile]
                a, b = _gather(*_load_four(sums, 0, 0)), _gather(*_load_four(sums, 1, 0))
                c, d = _gather(*_load_four(sums, 2, 0)), _gather(*_load_four(sums, 3, 0))
                left, right = _gather(a[0], b[0], c[0], d[0]), _gather(a[1], b[1], c[1], d[1])
                value = pool((left[0], right[0]), (left[1], right[1]), shift, winners[image, row, column, block])
                store_first(features, (image, row, column, channel), features.shape[3] - channel, value)
