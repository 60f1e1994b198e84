"""The estimator beside iterative quantisation (Gong and Lazebnik, 2011), with a least-squares decoder."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn.decomposition import PCA

from annealab.bench.measure import Bench, Result, timed
from annealab.datasets.download import stored_files
from annealab.estimator import BoltzmannCoder
from annealab.studies.schedules.datasets import digits, mnist

ITERATIONS = 4000  # chosen on the last 10,000 of MNIST's training images, at 32 bits
ITQ_ROUNDS = 50  # as in its paper
CASES = ((50000, 32), (10000, 32), (30000, 64))  # rows and bits


def _itq(X: np.ndarray, bits: int) -> Callable[[np.ndarray], np.ndarray]:
    """Returns what codes rows and restores them."""
    pca = PCA(bits).fit(X)
    projected = pca.transform(X)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(bits, bits)))[0].astype(X.dtype)
    for _ in range(ITQ_ROUNDS):
        left, _, right = np.linalg.svd(projected.T @ np.sign(projected @ rotation))
        rotation = left @ right
    states = np.sign(projected @ rotation)
    decoder = np.linalg.solve(states.T @ states, states.T @ X - np.outer(states.sum(0), pca.mean_))
    return lambda rows: np.sign(pca.transform(rows) @ rotation) @ decoder + pca.mean_


def _compare(data: str, train: np.ndarray, test: np.ndarray, bits: int) -> Result:
    coder = BoltzmannCoder(bits, trainer="adam-reconstruction", iterations=ITERATIONS, same_units=True)
    ours, theirs = timed(lambda: coder.fit(train)), timed(lambda: _itq(train, bits))
    error = np.square(_itq(train, bits)(test) - test).mean()
    case = f"The estimator on {len(train):,} images of {data}, {bits} bits"
    return Result(case, "cpu", ours, {"ITQ": theirs}, f"Test MSE {-coder.score(test):.0f}; ITQ's is {error:.0f}.")


def run(bench: Bench) -> Iterator[Result]:
    if bench.device != "cpu":
        return
    if bench.quick:
        splits = np.split(digits()[0], [1000])
    else:
        splits = [mnist(stored_files("mnist", bench.mirror)[0].parent, prefix)[0] for prefix in ("train", "t10k")]
    train, test = (images.reshape(len(images), -1).astype(np.float32) for images in splits)
    for rows, bits in [(1000, 8)] if bench.quick else CASES:
        yield _compare("digits" if bench.quick else "MNIST", train[:rows], test, bits)
