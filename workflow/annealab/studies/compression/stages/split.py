"""CIFAR-10's training, validation and test images."""

from collections.abc import Mapping

import numpy as np

from annealab.datasets.cifar10 import read
from annealab.store.job import Job


def cifar10(job: Job, sizes: Mapping[str, int]) -> None:
    """A smaller split is the start of the paper's, so no image changes sides."""
    for name, images in read(job.inputs["files"]).items():
        np.save(job.out / f"{name}.npy", np.ascontiguousarray(images[: sizes[name]]))
