"""The exact integer error of a machine, and the limits that keep it exact.

With samples x, states s of ±1 and weights w in 1/SCALE of a grey level, the squared error is

    SCALE² Σ‖x‖² − 2 SCALE Σ_j Σ s_j (w_j · x) + Σ_jk G_jk C_jk,

where G is the Gram matrix of the weights and C counts agreements less disagreements of two units over the
samples. The visible bias is a last unit that is always +1. No sample is ever reconstructed.
"""

from typing import NamedTuple

import numpy as np

SCALE = 256
MAX_THRESHOLD = 2**29 - 1
OUT_OF_BOUNDS = 2**63 - 1  # the score of a machine that is past the limits


class Shape(NamedTuple):
    samples: int
    visible: int
    hidden: int
    max_norm: int  # of the sum of all squared weights

    @property
    def score_per_mse(self) -> int:
        return SCALE**2 * self.samples * self.visible


def max_norm(visible: int, hidden: int, samples: int = 1) -> int:
    """By Cauchy and Schwarz, this keeps w · x within 2**29, and the reconstructions' energy within 2**61."""
    return min(2**44 // visible, 2**61 // (samples * (hidden + 1)))


def shape_of(samples: np.ndarray, hidden: int) -> Shape:
    """`samples` is int8 (machines, samples, visible), here and in all kernels."""
    _, count, visible = samples.shape
    return Shape(count, visible, hidden, max_norm(visible, hidden, count))


def energies(samples: np.ndarray) -> np.ndarray:
    """SCALE² Σ‖x‖², as a column: the score of a machine with no weights."""
    return SCALE**2 * np.einsum("mnv,mnv->m", samples, samples, dtype=np.int64)[:, None]
