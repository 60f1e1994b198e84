"""Putting any table of numbers on the integers that the machines work with."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import gen_batches

from annealab.errors import AnnealabError
from annealab.kernels.objective import SCALE

Matrix = Any  # an array, or a sparse matrix in rows

PIECE_VALUES = 2**15  # at a time, so that the work stays in the cache
SAMPLE_ROWS = 4096  # that tell what is usual
STRAY = 4  # times as far from a feature's median as 99% of its values
# Rows with such values still count if enough of them lie together. Even a Cauchy tail is too thin for these bounds.
MIN_CLUSTER_ROWS, MIN_CLUSTER_FRACTION, CLUSTER_RADIUS = 3, 0.001, 0.3
MAX_OUTLIER_ROWS = 512  # that are searched for clusters


class Grid(NamedTuple):
    mean: np.ndarray
    scale: np.ndarray  # of each feature

    def place(self, X: Matrix) -> np.ndarray:
        samples = np.empty(X.shape, np.int8)
        for rows, piece in pieces(X):
            with np.errstate(over="ignore"):
                samples[rows] = np.rint(np.clip((piece - self.mean) * self.scale, -127, 127))
        return samples


def pieces(X: Matrix) -> Iterator[tuple[slice, np.ndarray]]:
    return ((rows, _dense(X[rows])) for rows in gen_batches(X.shape[0], math.ceil(PIECE_VALUES / X.shape[1])))


def _dense(X: Matrix) -> np.ndarray:
    return np.asarray(X.toarray() if issparse(X) else X, np.float64, "C")


def fit_grid(X: Matrix, same_units: bool, norm_limit: int) -> tuple[Grid, float]:
    """The finest grid on which the data and a machine for them fit the integers, and the data's rms there."""
    count, features = X.shape
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = _range_less_strays(X)
        mean = sum(np.clip(piece, low, high).sum(0) for _, piece in pieces(X)) / count
        reach = np.where(low < high, np.maximum(high - mean, mean - low), 0)
    if wrong := [value for value in reach if value and not 1e-150 < value < 1e150]:
        raise AnnealabError(f"X strays {wrong[0]:g} from its mean; rescale it to between 1e-150 and 1e150")
    reach = np.where((reach == 0) | same_units, reach.max() or 1.0, reach)
    power = sum(np.square(np.clip((piece - mean) / reach, -1, 1)).sum() for _, piece in pieces(X)) / count
    levels = min(127, math.sqrt(norm_limit / 2 / max(power, 1e-9)) / SCALE)
    return Grid(mean, levels / reach), levels * math.sqrt(power / features)


def _range_less_strays(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's least and greatest value. A few wild ones would leave no levels for all the others."""
    columns = _dense(X[np.random.default_rng(0).permutation(X.shape[0])[:SAMPLE_ROWS]].T)
    median = np.quantile(columns, 0.5, axis=1, method="lower", overwrite_input=True)
    columns -= median[:, None]
    distances = np.abs(columns, out=columns)
    usual = np.quantile(distances, 0.99, axis=1, method="lower", overwrite_input=True)
    # A feature that is nearly always one value has too few others to judge by, so the whole table's stand in.
    moved = distances[distances > 0]
    usual[usual == 0] = np.quantile(moved, 0.99, method="lower") if moved.size else np.inf
    low, high, has_outlier = median, median, np.zeros(X.shape[0], bool)
    for rows, piece in pieces(X):
        is_inlier = np.abs(piece - median) <= STRAY * usual
        kept, has_outlier[rows] = np.where(is_inlier, piece, median), ~is_inlier.all(1)
        low, high = np.minimum(low, kept.min(0)), np.maximum(high, kept.max(0))
    clustered = _select_clustered_rows(X, np.flatnonzero(has_outlier), median, usual)
    return np.vstack([low, clustered]).min(0), np.vstack([high, clustered]).max(0)


def _select_clustered_rows(X: Matrix, indices: np.ndarray, median: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Return, from a sample of the rows with these indices, those that lie in a cluster, as a dense array.

    A cluster's rows are within CLUSTER_RADIUS times their distance from `median` of each other, measured in `unit`.
    """
    rows = _dense(X[np.random.default_rng(0).permutation(indices)[:MAX_OUTLIER_ROWS]])
    min_size = max(MIN_CLUSTER_ROWS, MIN_CLUSTER_FRACTION * X.shape[0] * len(rows) / max(len(indices), 1))
    if len(rows) < min_size:
        return rows[:0]
    points = np.clip((rows - median) / unit, -1e100, 1e100)
    norms = np.square(points).sum(1)
    squared_distances = norms[:, None] + norms - 2 * points @ points.T
    return rows[(squared_distances <= CLUSTER_RADIUS**2 * norms[:, None]).sum(1) >= min_size]
