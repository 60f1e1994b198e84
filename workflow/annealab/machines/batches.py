"""The shapes that an objective accepts and returns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from annealab.errors import AnnealabError


def evaluate_batch(compute_errors: Callable[[np.ndarray], np.ndarray], x: Any, size: int) -> Any:
    """Apply `compute_errors`, which takes float64 (k, size), to `x`.

    Returns a float for the shape (size,), an array for (k, size), and a list for a list of vectors, as pycma needs.
    """
    array = np.asarray(x, float)
    # SciPy passes a transposed view. Only that tells its square batch from one of rows.
    if array.ndim == 2 and len(array) == size and (array.shape[1] != size or array.strides[0] < array.strides[1]):
        raise AnnealabError(
            f"the objective takes rows (k, {size}), not {array.shape} with the vectors in columns, as from SciPy's "
            "vectorized=True. Pass lambda x: objective(x.T) or, if these are rows, a list of vectors"
        )
    if array.ndim not in (1, 2) or array.shape[-1] != size:
        raise AnnealabError(f"the objective takes the shape ({size},) or (k, {size}), not {array.shape}")
    errors = compute_errors(np.require(array, None, ["C_CONTIGUOUS", "WRITEABLE"]).reshape(-1, size))
    if array.ndim == 1:
        return float(errors[0])
    return errors.tolist() if isinstance(x, list) else errors
