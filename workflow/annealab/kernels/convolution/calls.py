"""The two calls that XLA makes. `studies.schedules.cpu_convolution` lays out their arrays, in this order."""

import numpy as np

from annealab.kernels.convolution import first, sparse, winograd
from annealab.kernels.convolution.pooling import HIDDEN, IMAGE, POOLED
from annealab.kernels.convolution.winograd import PAIR, TILES
from annealab.kernels.jit import Array, helper
from annealab.kernels.simd import LANES
from annealab.kernels.xla import Call, extent, view


@helper
def _first_layer(call: Call) -> tuple[Array, Array, Array]:
    count, blocks = extent(call, 0, 0), extent(call, 1, 0)
    return view(call, 0, (count, IMAGE, IMAGE)), view(call, 1, (blocks, 3, 3, LANES)), view(call, 2, (blocks, LANES))


@helper
def _first_scratch(call: Call, index: int) -> tuple[Array, Array]:
    return view(call, index, (HIDDEN**2, 2), np.uint8), view(call, index + 1, (HIDDEN**2 + 1, 3), np.uint16)


@helper
def _clear(array: Array) -> None:
    for index in range(array.size):
        array.flat[index] = 0


def forward(call: Call) -> None:
    images, kernel1, bias1 = _first_layer(call)
    count, blocks1, blocks2, channels1 = len(images), len(kernel1), extent(call, 3, 0), extent(call, 3, 1)
    kernel2, bias2 = view(call, 3, (blocks2, channels1, 3, 3, LANES)), view(call, 4, (blocks2, LANES))
    features = view(call, 5, (count, POOLED, POOLED, extent(call, 5, 3)))
    winners2 = view(call, 6, (count, POOLED, POOLED, blocks2, 3), np.uint16)
    order, winners1 = _first_scratch(call, 7)
    hidden = view(call, 9, (PAIR, blocks1, HIDDEN, HIDDEN, LANES))
    filters = view(call, 10, (blocks2, 4, 4, channels1, LANES))
    tiles, products = view(call, 11, (4, 4, blocks1, TILES, LANES)), view(call, 12, (TILES, 4, 4, LANES))

    winograd.transform_kernel(kernel2, filters)
    for start in range(0, count, PAIR):
        for member in range(PAIR):
            image = images[start + member]
            inked = first.sort_tiles(image, order)
            for block in range(blocks1):
                first.forward(image, order, inked, kernel1[block], bias1[block], hidden[member, block], winners1)
        winograd.forward(hidden, filters, bias2, tiles, products, features[start:], winners2[start:])


def backward(call: Call) -> None:
    """It works the first layer out again, so that nothing large is kept from the forward pass."""
    images, kernel1, bias1 = _first_layer(call)
    count, blocks1, channels2 = len(images), len(kernel1), extent(call, 3, 1)
    kernel2 = view(call, 3, (blocks1, channels2, 3, 3, LANES))
    winners2 = view(call, 4, (count, POOLED, POOLED, extent(call, 4, 3), 3), np.uint16)
    slopes = view(call, 5, (count, POOLED, POOLED, channels2))
    kernel1_slope, bias1_slope = view(call, 6, (blocks1, 3, 3, LANES)), view(call, 7, (blocks1, LANES))
    kernel2_slope, bias2_slope = view(call, 8, (blocks1, channels2, 3, 3, LANES)), view(call, 9, (channels2,))
    order, winners1 = _first_scratch(call, 10)
    hidden, hidden_slope = view(call, 12, (HIDDEN, HIDDEN, LANES)), view(call, 13, (HIDDEN, HIDDEN, LANES))
    counts, values = view(call, 14, (channels2,), np.uint8), view(call, 15, (channels2, POOLED**2))
    places = view(call, 16, (channels2, POOLED**2, 2), np.uint8)

    _clear(kernel1_slope)
    _clear(bias1_slope)
    _clear(kernel2_slope)
    _clear(bias2_slope)
    for index in range(count):
        image = images[index]
        inked = first.sort_tiles(image, order)
        sparse.list_outputs(slopes[index], winners2[index], counts, places, values, bias2_slope)
        for block in range(blocks1):
            first.forward(image, order, inked, kernel1[block], bias1[block], hidden, winners1)
            _clear(hidden_slope)
            sparse.backward(counts, places, values, hidden, kernel2[block], hidden_slope, kernel2_slope[block])
            first.backward(image, order, inked, winners1, hidden_slope, kernel1_slope[block], bias1_slope[block])
