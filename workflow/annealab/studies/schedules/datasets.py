"""The stage that splits a data set into train.npz, validation.npz and test.npz."""

import gzip
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits, load_iris

from annealab.errors import AnnealabError
from annealab.store.job import Job
from annealab.studies.schedules.architecture import IMAGE_SIDE
from annealab.studies.schedules.user_table.table import read_table

Labelled = tuple[np.ndarray, np.ndarray]  # samples and their classes


def prepare(
    job: Job, data: str, train: int, validation: int, test: int, table: Mapping[str, Any] | None = None
) -> None:
    """Write the splits. For a user's table, `table` has the arguments of `read_table`, and `data` is its digest."""
    if table:
        if (own := read_table(**table)).digest != data:
            raise AnnealabError(f"{table['path']} changed while the workflow ran; start it again")
        splits = _standardised(_deal((own.samples, own.labels), [train, validation, test]))
    elif data == "mnist":
        folder = job.inputs["files"][0].parent
        splits = _deal(mnist(folder, "train"), [train, validation]) + _deal(mnist(folder, "t10k"), [test])
    elif data == "digits":
        splits = _deal(digits(), [train, validation, test])
    else:
        splits = _standardised(_deal(load_iris(return_X_y=True), [train, validation, test]))
    for name, (samples, labels) in zip(("train", "validation", "test"), splits, strict=True):
        np.savez(job.out / f"{name}.npz", samples=samples, labels=labels.astype(np.int32))


def _deal(pool: Labelled, sizes: Sequence[int]) -> list[Labelled]:
    """Disjoint splits of a fixed shuffle, each with the classes in the pool's proportions."""
    samples, labels = pool
    if sum(sizes) > len(labels):
        raise AnnealabError(f"split: asks for {' + '.join(map(str, sizes))} samples out of {len(labels)}")
    rng = np.random.default_rng(0)
    counts = np.bincount(labels)
    place = np.empty(len(labels))  # of each sample within its class, from 0 to 1
    for label, count in enumerate(counts):
        place[labels == label] = (rng.permutation(count) + 0.5) / count
    parts = np.split(np.argsort(place, kind="stable"), np.cumsum(sizes))
    for part in parts[:-1]:
        for label in np.setdiff1d(labels, labels[part]):  # a rare class, which trades places with a common one
            donor = max(parts, key=lambda other: np.sum(labels[other] == label))
            rare, common = labels[donor] == label, labels[part] == np.bincount(labels[part]).argmax()
            if min(rare.sum(), common.sum()) < 2:
                raise AnnealabError(f"split: {len(part)} samples are too few to hold all {len(counts)} classes")
            part[common.argmax()], donor[rare.argmax()] = donor[rare.argmax()], part[common.argmax()]
    return [(samples[part], labels[part]) for part in parts[:-1]]


def _standardised(splits: Sequence[Labelled]) -> list[Labelled]:
    """By the mean and deviation of the first split alone. A column that is constant there teaches nothing: it is 0."""
    train = splits[0][0]
    deviation = np.where(np.ptp(train, axis=0) > 0, train.std(0), np.inf)
    return [(((x - train.mean(0)) / deviation).astype(np.float32), labels) for x, labels in splits]


def mnist(folder: Path, prefix: str) -> Labelled:
    def read(name: str, header: int) -> np.ndarray:
        content = gzip.decompress((folder / f"{prefix}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, IMAGE_SIDE, IMAGE_SIDE), read("labels-idx1", 8)


def digits() -> Labelled:
    """Scikit-learn's 8×8 digits, enlarged and framed so that the same networks fit them."""
    small = load_digits()
    enlarged = np.kron(small.images * (255 / 16), np.ones((3, 3))).round().astype(np.uint8)
    return np.pad(enlarged, [(0, 0), (2, 2), (2, 2)]), small.target
