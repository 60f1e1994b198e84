"""How large a picture may be, and how deep values become bytes."""

from pathlib import Path

import numpy as np

from annealab.errors import AnnealabError

MAX_PIXELS = 2**26
MAX_SIDE = 2**16 - 1
LIMITS = f"{MAX_PIXELS:,} pixels, and {MAX_SIDE:,} along a side"
OVERSHOOT = 0.25  # how far a filter's ringing may take floats outside 0 to 1


def check_size(path: Path, width: int, height: int) -> None:
    if not (0 < width * height <= MAX_PIXELS and max(width, height) <= MAX_SIDE):
        raise AnnealabError(f"{path} is {width} x {height} pixels; a picture may have from 1 to {LIMITS}")


def in_bytes(values: np.ndarray, bits: int, path: Path) -> np.ndarray:
    """White is 1 for floats, and the highest value for integers of so many bits."""
    if values.dtype == np.uint8 and bits == 8:
        return values
    scaled = np.nan_to_num(values.astype(np.float32), copy=False)
    if values.dtype.kind == "f" and not -OVERSHOOT <= scaled.min() <= scaled.max() <= 1 + OVERSHOOT:
        span = f"{scaled.min():.3g} to {scaled.max():.3g}"
        raise AnnealabError(f"{path} holds floats from {span}, so its white is not known; scale them from 0 to 1")
    scaled *= 255 if values.dtype.kind == "f" else 255 / (2**bits - 1)
    return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)
