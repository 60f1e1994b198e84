"""The first layer, from one grey image. About half of a digit's 4×4 tiles are blank, and take no products."""

import numpy as np

from annealab.kernels.convolution.pooling import ACTIVE, HIDDEN, LOWER, RIGHT, pool, zeros
from annealab.kernels.convolution.taps import Row, Taps, add_taps, load_taps, store_taps
from annealab.kernels.jit import Array, helper
from annealab.kernels.simd import LANES, choose, lane, load, multiply_add, splat, store, unequal


@helper
def _pixel(image: Array, y: int, x: int) -> Array:
    return splat(lane(load(image, (y, x), 1), 0), LANES)  # `image[y, x]` would test for negative indices


@helper
def _pixel_row(image: Array, y: int, x: int) -> Row:
    return _pixel(image, y, x), _pixel(image, y, x + 1), _pixel(image, y, x + 2)


@helper
def _pixels(image: Array, y: int, x: int) -> Taps:
    return _pixel_row(image, y, x), _pixel_row(image, y + 1, x), _pixel_row(image, y + 2, x)


@helper
def sort_tiles(image: Array, order: Array) -> int:
    """Lists each tile's row and column, the blank ones last, and counts the others. It has no branch to mispredict."""
    front, back = 0, len(order) - 1
    for row in range(HIDDEN):
        for column in range(HIDDEN):
            ink = 0
            for y in range(2 * row, 2 * row + 4):
                ink |= unequal(load(image, (y, 2 * column), 4), splat(np.float32(0), 4))
            order[front, 0], order[front, 1], order[back, 0], order[back, 1] = row, column, row, column
            front, back = front + (ink != 0), back - (ink == 0)
    return front


@helper
def _dot_row(left: Row, right: Row, total: Array) -> Array:
    return multiply_add(left[2], right[2], multiply_add(left[1], right[1], multiply_add(left[0], right[0], total)))


@helper
def _response(image: Array, y: int, x: int, taps: Taps) -> Array:
    a, b, c = _pixels(image, y, x)
    return _dot_row(c, taps[2], _dot_row(b, taps[1], _dot_row(a, taps[0], zeros())))


@helper
def forward(image: Array, order: Array, inked: int, kernel: Array, bias: Array, hidden: Array, winners: Array) -> None:
    """For one block of channels."""
    taps, shift = load_taps(kernel), load(bias, (0,), LANES)
    for index in range(inked):
        row, column = order[index, 0], order[index, 1]
        y, x = 2 * row, 2 * column
        top = _response(image, y, x, taps), _response(image, y, x + 1, taps)
        bottom = _response(image, y + 1, x, taps), _response(image, y + 1, x + 1, taps)
        store(hidden, (row, column, 0), pool(top, bottom, shift, winners[index]))
    blank = pool((zeros(), zeros()), (zeros(), zeros()), shift, winners[inked])  # one record for them all
    for index in range(inked, len(order)):
        store(hidden, (order[index, 0], order[index, 1], 0), blank)


@helper
def backward(
    image: Array, order: Array, inked: int, winners: Array, slopes: Array, kernel_slope: Array, bias_slope: Array
) -> None:
    """Adds one block's gradient, from the `slopes` of its outputs."""
    total, bias_total = load_taps(kernel_slope), load(bias_slope, (0,), LANES)
    for index in range(len(order)):
        row, column, won = order[index, 0], order[index, 1], winners[min(index, inked)]
        slope = choose(won[ACTIVE], load(slopes, (row, column, 0), LANES), zeros())
        bias_total = bias_total + slope
        if index < inked:
            for down, in_row in enumerate((choose(won[LOWER], zeros(), slope), choose(won[LOWER], slope, zeros()))):
                y, x = 2 * row + down, 2 * column
                total = add_taps(total, _pixels(image, y, x), choose(won[RIGHT], zeros(), in_row))
                total = add_taps(total, _pixels(image, y, x + 1), choose(won[RIGHT], in_row, zeros()))
    store_taps(kernel_slope, total)
    store(bias_slope, (0,), bias_total)
