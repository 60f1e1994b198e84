"""The compression paper's problem, for any optimiser. docs/own-optimisers.md has examples."""

from numbers import Integral
from typing import Any, Literal

import numpy as np

from annealab.datasets import cifar10
from annealab.datasets.download import stored_files
from annealab.errors import AnnealabError
from annealab.machines.patches import POSITIONS, to_patches
from annealab.machines.stack import MAX_HIDDEN, MAX_VALUES, MAX_VISIBLE
from annealab.machines.vectors import VectorObjective
from annealab.parallel import available_cores


class Objective(VectorObjective):
    """The mean squared error, in grey levels, with which a restricted Boltzmann machine codes some samples.

    A vector holds the weights unit by unit, then the visible bias, all in grey levels, then the thresholds in units of
    256 grey levels squared. Each coordinate is rounded to 1/256 of a grey level, or of one squared. A vector past
    the limits gets a finite error, above that of any within them.

    Parameters
    ----------
    samples : uint8 (n, visible). They are centred on 128.
    hidden : bits for a sample.
    device : "cpu" or "cuda". Both give the same numbers.
    threads : how many may share the work on the CPU. None is all cores.

    Attributes
    ----------
    size : the length of a vector, (hidden + 1) × visible + hidden.
    visible, hidden : the numbers of units.
    """

    def __init__(
        self, samples: Any, hidden: int, device: Literal["cpu", "cuda"] = "cpu", threads: int | None = None
    ) -> None:
        samples = np.asarray(samples)
        if samples.dtype != np.uint8 or samples.ndim != 2 or not samples.size:
            raise AnnealabError(f"samples must be uint8 of shape (n, visible), not {samples.dtype} of {samples.shape}")
        if samples.shape[1] > MAX_VISIBLE or samples.size > MAX_VALUES:
            raise AnnealabError(f"samples may have {MAX_VISIBLE:,} columns and {MAX_VALUES:,} values in all")
        if device not in ("cpu", "cuda"):
            raise AnnealabError(f'device must be "cpu" or "cuda" (got {device!r})')
        hidden = _whole("hidden", hidden, 1, MAX_HIDDEN)
        cores = available_cores() if threads is None else _whole("threads", threads, 1, 2**16)
        self._arguments = (samples.copy(), hidden, device, threads)
        super().__init__((samples ^ 128).view(np.int8), hidden, None, device, cores)

    def __reduce__(self) -> tuple[Any, ...]:
        """So that an optimiser can hand it to other processes."""
        return Objective, self._arguments


def cifar10_patches(position: int, split: str = "train", data_mirror: str | None = None) -> np.ndarray:
    """uint8 (n, 48): one 4×4 patch of each image in one of the paper's splits, "train", "validation" or "test".

    Positions run row by row, from 0 to 63. The data are kept in results/store, where the workflow finds them too.
    `data_mirror` is a folder or URL that holds cifar-10-binary.tar.gz, in place of the official address.
    """
    position = _whole("position", position, 0, POSITIONS - 1)
    if split not in cifar10.SPLITS:
        raise AnnealabError(f"split must be one of {', '.join(cifar10.SPLITS)} (got {split!r})")
    images = cifar10.read(stored_files("cifar10", data_mirror and str(data_mirror)))[split]
    return to_patches(images)[position].view(np.uint8) ^ 128


def _whole(name: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise AnnealabError(f"{name} must be a whole number from {least} to {most:,} (got {value!r})")
    return int(value)
