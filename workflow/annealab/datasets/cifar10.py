"""CIFAR-10, cut in file order into the compression paper's splits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

SPLITS = {"train": slice(0, 8000), "validation": slice(8000, 15000), "test": slice(15000, 60000)}


def read(files: Sequence[Path]) -> dict[str, np.ndarray]:
    """uint8 (n, 32, 32, 3) for each split."""
    records = np.concatenate([np.fromfile(path, np.uint8) for path in files])
    images = records.reshape(-1, 1 + 3072)[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return {name: images[rows] for name, rows in SPLITS.items()}
