"""Max pooling and ReLU of a block of channels, and the record of them that the gradient needs."""

import numpy as np

from annealab.kernels.jit import Array, helper
from annealab.kernels.simd import LANES, choose, greater, splat

IMAGE, HIDDEN, POOLED = 26, 12, 5  # the sides of the input, and of each layer's output
ACTIVE, LOWER, RIGHT = range(3)  # a block's winners: three masks, with a bit for each channel


@helper
def zeros() -> Array:
    return splat(np.float32(0), LANES)


@helper
def pool(top: Array, bottom: Array, bias: Array, winners: Array) -> Array:
    """Of a window's two rows. A tie goes to the first in reading order."""
    top_right, bottom_right = greater(top[1], top[0]), greater(bottom[1], bottom[0])
    above, below = choose(top_right, top[1], top[0]), choose(bottom_right, bottom[1], bottom[0])
    lower = greater(below, above)
    largest = choose(lower, below, above) + bias
    winners[ACTIVE], winners[LOWER] = greater(largest, zeros()), lower
    winners[RIGHT] = lower & bottom_right | ~lower & top_right
    return choose(greater(zeros(), largest), zeros(), largest)
