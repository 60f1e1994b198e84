"""A machine as a plain vector of floats, and its error as a function of that."""

from collections.abc import Callable
from typing import Any

import numpy as np

from annealab.kernels.candidates import CpuScoring, GpuScoring, quantise
from annealab.kernels.objective import OUT_OF_BOUNDS, SCALE, shape_of
from annealab.machines.batches import evaluate_batch

# Grey levels² in a threshold's coordinate, for pixels and for bits. It gives a step there about a weight's effect.
THRESHOLD_UNIT, BIT_THRESHOLD_UNIT = 256, 64
LARGEST = np.finfo(float).max


class VectorObjective:
    """`samples` is int8 (sample, visible). With `worth` they are bits, as in `Problem`."""

    def __init__(self, samples: np.ndarray, hidden: int, worth: np.ndarray | None, device: str, threads: int) -> None:
        shape = shape_of(samples[None], hidden)
        self.visible, self.hidden, self.size = shape.visible, hidden, (hidden + 1) * shape.visible + hidden
        self._units = np.full(self.size, float(SCALE))
        self._units[-hidden:] *= THRESHOLD_UNIT if worth is None else BIT_THRESHOLD_UNIT
        self._score_per_mse = shape.score_per_mse
        # By Cauchy and Schwarz, no machine within the limits has this error.
        self._worst = (256 + np.sqrt((hidden + 1) * shape.max_norm / shape.visible) / SCALE) ** 2

        problem = (samples[None], hidden, None if worth is None else worth[None], self.size)
        self._scoring: Callable[[np.ndarray], np.ndarray]
        self._scoring = CpuScoring(*problem, threads) if device == "cpu" else GpuScoring(*problem)
        self._scoring(self._integers(np.zeros((1, self.size))))  # so that no later call waits for the compiler

    def _integers(self, vectors: np.ndarray) -> np.ndarray:
        parameters = np.empty(vectors.shape, np.int32)
        quantise(vectors, self._units, parameters)
        return parameters

    def _convert_scores(self, scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Return the MSE for each score, or a penalty for a vector past the limits."""
        errors = scores / self._score_per_mse
        if OUT_OF_BOUNDS in scores.tolist():
            past = scores == OUT_OF_BOUNDS
            errors[past] = self._worst * (1 + _remoteness(vectors[past]))
        return errors

    def _compute_errors(self, vectors: np.ndarray) -> np.ndarray:
        return self._convert_scores(self._scoring(self._integers(vectors)), vectors)

    def __call__(self, x: Any) -> Any:
        """Return the MSE of a vector of shape (size,), or of each row of (k, size). A list of vectors gives a list."""
        return evaluate_batch(self._compute_errors, x, self.size)


def _remoteness(vectors: np.ndarray) -> np.ndarray:
    """It grows with each coordinate's size, which leads an optimiser back, and is finite for any floats."""
    return np.log1p(np.fmin(np.abs(vectors), LARGEST)).sum(1)
