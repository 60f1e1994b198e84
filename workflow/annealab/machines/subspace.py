"""Training a machine for wide samples within their principal directions.

A machine's output spans no more directions than it has units, so little is lost, and each step costs far less.
BLAS adds in an order of its own, so it is given only whole numbers whose sums are exact.
"""

from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from annealab.kernels.objective import SCALE
from annealab.kernels.random import starting_values
from annealab.machines.stack import Machines

ROWS, ROUNDS = 8192, 5  # that the directions are found from, and in
EXACT_ROWS = 1024  # whose products of bytes sum exactly in float32
ONE = 2**11  # the length of a direction, whose product with a sample is then exact in float32 too
FINE = 2**20  # 4,096 products of two such numbers sum exactly in float64


class Subspace(NamedTuple):
    directions: np.ndarray  # (direction, visible): whole numbers, of length ONE, and all but orthogonal
    scale: float  # of the coordinates along them

    def lift(self, machines: Machines) -> Machines:
        """The machine for whole samples that acts as this one does on their coordinates."""
        weights = machines.weights.astype(float) @ self.directions.astype(float) / (ONE * self.scale)
        return Machines.nearest(weights, machines.thresholds / self.scale**2)


def reduce(samples: np.ndarray, count: int, norm_limit: int) -> tuple[Subspace, np.ndarray]:
    """The subspace of some shuffled int8 samples, and their coordinates in it, on the finest grid that fits."""
    directions = np.rint(ONE * _principal_directions(samples[:ROWS], count)).astype(np.float32)
    along = np.empty((len(samples), count), np.float32)
    for rows in gen_batches(len(samples), EXACT_ROWS):
        along[rows] = samples[rows].astype(np.float32) @ directions.T
    reach = max(float(along.max()), -float(along.min()), ONE)
    power = np.square(along[:ROWS] / reach, dtype=float).sum(1).mean()
    levels = min(127, np.sqrt(norm_limit / 2 / max(power, 1e-9)) / SCALE)
    along *= np.float32(levels / reach)
    return Subspace(directions, ONE * levels / reach), np.rint(along, out=along).astype(np.int8)


def _principal_directions(samples: np.ndarray, count: int) -> np.ndarray:
    """Roughly, by orthogonal iteration."""
    visible = samples.shape[1]
    moments = np.zeros((visible, visible))
    for rows in gen_batches(len(samples), EXACT_ROWS):
        piece = samples[rows].astype(np.float32)
        moments += piece.T @ piece
    moments = np.rint(moments * (FINE / max(moments.max(), 1)))
    moments[np.diag_indices(visible)] += FINE >> 10  # so that it has full rank
    directions = starting_values(np.zeros(1, np.int64), (count, visible), FINE)[0] / FINE
    for _ in range(ROUNDS):
        directions = _orthonormal(np.rint(FINE * directions) @ moments)
    return directions


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    """By Gram and Schmidt, in place."""
    for index, row in enumerate(rows):
        row /= np.sqrt(np.square(row).sum())
        later = rows[index + 1 :]
        later -= (later * row).sum(1, keepdims=True) * row
    return rows
