"""The second layer's gradient. Pooling, ReLU and dropout leave few outputs with a slope, so it visits those alone."""

from annealab.kernels.convolution.pooling import ACTIVE, LOWER, POOLED, RIGHT, zeros
from annealab.kernels.convolution.taps import add_taps, load_taps, store_taps
from annealab.kernels.jit import Array, helper
from annealab.kernels.simd import LANES, count_trailing_zeros, load_first, splat, unequal


@helper
def list_outputs(slopes: Array, winners: Array, counts: Array, places: Array, values: Array, bias_slope: Array) -> None:
    """For each channel of one image, the rows, columns and slopes of the convolution's outputs that have one."""
    for channel in range(len(counts)):
        counts[channel] = 0
    for row in range(POOLED):
        for column in range(POOLED):
            for block in range(winners.shape[2]):
                first, won = block * LANES, winners[row, column, block]
                sloping = won[ACTIVE] & unequal(load_first(slopes, (row, column, first), len(counts) - first), zeros())
                while sloping:
                    lane = count_trailing_zeros(sloping)
                    sloping &= sloping - 1
                    channel = first + lane
                    index, slope = counts[channel], slopes[row, column, channel]
                    places[channel, index, 0] = 2 * row + (won[LOWER] >> lane & 1)
                    places[channel, index, 1] = 2 * column + (won[RIGHT] >> lane & 1)
                    values[channel, index], counts[channel] = slope, index + 1
                    bias_slope[channel] += slope


@helper
def backward(
    counts: Array, places: Array, values: Array, hidden: Array, kernel: Array, hidden_slope: Array, kernel_slope: Array
) -> None:
    """Adds the gradient for one block of input channels."""
    for channel in range(len(counts)):
        if counts[channel]:
            taps, total = load_taps(kernel[channel]), load_taps(kernel_slope[channel])
            for index in range(counts[channel]):
                y, x = places[channel, index, 0], places[channel, index, 1]
                slope = splat(values[channel, index], LANES)
                total = add_taps(total, load_taps(hidden, y, x), slope)
                store_taps(hidden_slope, add_taps(load_taps(hidden_slope, y, x), taps, slope), y, x)
            store_taps(kernel_slope[channel], total)
