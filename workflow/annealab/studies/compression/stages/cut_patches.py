"""Splits of images as patches, at some positions or all."""

from collections.abc import Sequence

import numpy as np

from annealab.machines.patches import to_patches
from annealab.store.job import Job


def cut_patches(job: Job, positions: Sequence[int]) -> None:
    splits = {name: to_patches(np.load(path))[list(positions)] for name, path in job.inputs.items()}
    np.savez(job.out / "patches.npz", allow_pickle=False, positions=positions, **splits)
