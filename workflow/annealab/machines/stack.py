"""A stack of restricted Boltzmann machines in integers, with the same weights up and down."""

from typing import NamedTuple

import numpy as np

from annealab.kernels.jit import Array, kernel
from annealab.kernels.matrices import matmul
from annealab.kernels.objective import MAX_THRESHOLD, SCALE, max_norm
from annealab.kernels.state import aligned_zeros

MAX_VISIBLE, MAX_HIDDEN, MAX_VALUES = 4096, 1024, 2**31  # for a machine on users' own samples
PIECE = 64  # samples at a time, so that the work stays in the cache


class Machines(NamedTuple):
    weights: np.ndarray  # int32 (machine, hidden + 1, visible), in 1/SCALE of a grey level; the bias comes last
    thresholds: np.ndarray  # int32 (machine, hidden)

    @classmethod
    def from_flat(cls, parameters: np.ndarray, hidden: int) -> Machines:
        weights = parameters[:, :-hidden].reshape(len(parameters), hidden + 1, -1)
        return cls(weights.copy(), parameters[:, -hidden:].copy())

    @classmethod
    def nearest(cls, weights: np.ndarray, thresholds: np.ndarray) -> Machines:
        """To these floats, scaled down if they are past the limits."""
        _, rows, visible = weights.shape
        excess = np.sqrt(np.square(weights).sum((1, 2)) / max_norm(visible, rows - 1))
        shrink = np.maximum(1, 1.01 * excess)[:, None]
        thresholds = np.clip(thresholds / shrink, -MAX_THRESHOLD, MAX_THRESHOLD)
        return cls(np.rint(weights / shrink[..., None]).astype(np.int32), np.rint(thresholds).astype(np.int32))

    def is_valid(self) -> bool:
        """Whether the arrays fit each other, and lie within the limits that rule out overflow."""
        weights, thresholds = self
        if not (weights.dtype == thresholds.dtype == np.int32 and weights.ndim == 3 and thresholds.size):
            return False
        count, rows, visible = weights.shape
        return bool(
            visible
            and thresholds.shape == (count, rows - 1)
            and np.square(weights, dtype=float).sum((1, 2)).max() <= max_norm(visible, rows - 1)
            and np.abs(thresholds, dtype=float).max() <= MAX_THRESHOLD
        )

    def encode(self, machine: int, samples: np.ndarray) -> np.ndarray:
        """int8 samples to int8 states: +1 where w · x + threshold ≥ 0, and −1 elsewhere."""
        return _affine(samples, self.weights[machine, :-1].T, self.thresholds[machine], shift=31) | 1

    def decode(self, machine: int, states: np.ndarray, fraction_bits: int = 0) -> np.ndarray:
        """States, in 2 ** -fraction_bits, to the nearest int8 samples."""
        weights, shift = self.weights[machine], fraction_bits + SCALE.bit_length() - 1
        return _affine(states, weights[:-1], (weights[-1] << fraction_bits) + (1 << (shift - 1)), shift)


def _affine(values: np.ndarray, matrix: np.ndarray, bias: np.ndarray, shift: int) -> np.ndarray:
    """(values @ matrix + bias) >> shift, clipped to int8."""
    out = np.empty((len(values), matrix.shape[1]), np.int8)
    right, wide, sums = (aligned_zeros(s, np.int32) for s in (matrix.shape, (PIECE, len(matrix)), (PIECE, len(bias))))
    right[:] = matrix
    _affine_kernel(np.ascontiguousarray(values), right, bias, shift, wide, sums, out)
    return out


@kernel
def _affine_kernel(values: Array, matrix: Array, bias: Array, shift: int, wide: Array, sums: Array, out: Array) -> None:
    for first in range(0, len(values), PIECE):
        source, target = values[first : first + PIECE], out[first : first + PIECE]
        for index in range(source.size):
            wide.flat[index] = source.flat[index]
        matmul(wide, matrix, bias, sums)
        for index in range(target.size):
            target.flat[index] = min(max(sums.flat[index] >> shift, -128), 127)
