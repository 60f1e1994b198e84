"""Classical codecs at the same bits.

Each takes training images, test images, a rate and a thread count, and returns the decoded test images with
the bytes that they took. All that a codec learns, it learns from the training images.
"""

import bisect
import io
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from PIL import Image

from annealab.datasets.blocks import cut, join
from annealab.machines.patches import PATCH, SIDE, VALUES, to_images, to_patches

Coded = tuple[np.ndarray, int]
Options = dict[str, Any]  # of Pillow's writer
MOSAIC = 32  # images along a mosaic's side


def block_means(train: np.ndarray, test: np.ndarray, bpp: float, threads: int) -> Coded:
    """One colour for each block: 12 bits for 2×2 pixels at 3 bits a pixel, else 24 or 12 for 4×4."""
    side = 2 if bpp == 3 else 4
    bits = round(bpp * side * side / 3)  # for a channel
    corners = [test[:, row::side, column::side] for row in range(side) for column in range(side)]
    sums = np.sum(corners, 0, np.uint16)
    step = 256 >> bits
    means = ((sums + side * side // 2) // (side * side) // step * step + step // 2).astype(np.uint8)
    return means.repeat(side, 1).repeat(side, 2), means.size * bits // 8


def _lloyd_max(ordered: np.ndarray, bits: int) -> tuple[np.ndarray, float]:
    """The levels of a scalar quantiser for sorted values, and its mean squared error."""
    count, totals = 1 << bits, np.append(0, np.cumsum(ordered))
    levels = ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(int)]
    for _ in range(200):
        edges = np.r_[0, np.searchsorted(ordered, (levels[1:] + levels[:-1]) / 2), len(ordered)]
        sizes = np.diff(edges)
        levels = np.where(sizes, np.diff(totals[edges]) / np.maximum(sizes, 1), levels)
    return levels, float(np.square(ordered - levels.repeat(sizes)).mean())


def pca(train: np.ndarray, test: np.ndarray, bpp: float, threads: int) -> Coded:
    """One PCA of all 4×4 patches. Each bit goes to the component whose Lloyd-Max quantiser gains most by it."""
    samples = to_patches(train).reshape(-1, VALUES).astype(float)
    mean = samples.mean(0)
    samples -= mean
    axes = np.linalg.eigh(samples.T @ samples)[1]
    axes *= np.sign(axes[np.abs(axes).argmax(0), range(VALUES)])
    ordered = np.sort(axes.T @ samples.T)
    quantiser = cache(lambda axis, bits: _lloyd_max(ordered[axis], bits))
    shares = [0] * VALUES
    for _ in range(round(bpp * PATCH**2)):
        gains = [quantiser(axis, bits)[1] - quantiser(axis, bits + 1)[1] for axis, bits in enumerate(shares)]
        shares[max(range(VALUES), key=lambda axis: (shares[axis] < 8, gains[axis]))] += 1
    used = {axis: quantiser(axis, bits)[0] for axis, bits in enumerate(shares) if bits}
    axes = axes[:, list(used)]

    def code(patches: np.ndarray) -> np.ndarray:
        components = zip(used.values(), axes.T @ (patches - mean).T, strict=True)
        rounded = [levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)] for levels, values in components]
        return np.clip(np.rint(np.transpose(rounded) @ axes.T + mean), -128, 127).astype(np.int8)

    return to_images(np.stack([code(patches) for patches in to_patches(test)])), len(test) * 8 * sum(shares)


def _code_mosaic(images: np.ndarray, options: Options) -> Coded:
    columns = max(width for width in range(1, MOSAIC + 1) if len(images) % width == 0)
    file = io.BytesIO()
    Image.fromarray(join(images, len(images) // columns * SIDE, columns * SIDE)[0]).save(file, **options)
    return cut(np.asarray(Image.open(file))[None], SIDE), file.getbuffer().nbytes


def _mosaics(images: np.ndarray) -> list[np.ndarray]:
    """Whole squares, then whole rows, then what is left."""
    ends = [*range(MOSAIC**2, len(images), MOSAIC**2), len(images) // MOSAIC * MOSAIC]
    return [mosaic for mosaic in np.split(images, ends) if len(mosaic)]


def _fill(mosaic: np.ndarray, allowance: float, options: Options, guess: int | None = None) -> tuple[Coded, int]:
    """The mosaic at the highest quality that takes at most `allowance` bytes, and that quality."""
    code = cache(lambda quality: _code_mosaic(mosaic, options | {"quality": quality}))
    quality = guess or max(1, bisect.bisect(range(1, 101), allowance, key=lambda quality: code(quality)[1]))
    while quality < 100 and code(quality + 1)[1] <= allowance:
        quality += 1
    while quality > 1 and code(quality)[1] > allowance:
        quality -= 1
    return code(quality), quality


def _standard(modes: list[Options], train: np.ndarray, test: np.ndarray, bpp: float, threads: int) -> Coded:
    """On mosaics, since one 32×32 file is mostly header. Each gets its share of the bits, and what is left."""
    allowance, probe = bpp * SIDE**2 / 8, _mosaics(train)[0]

    def error(mode: Options) -> float:
        (decoded, _), _ = _fill(probe, allowance * len(probe), mode)
        return float(np.square(decoded - probe.astype(np.float32)).mean())

    options = min(modes, key=error) if len(modes) > 1 else modes[0]
    decoded, spent, count, quality = [], 0, 0, None
    for mosaic in _mosaics(test):
        count += len(mosaic)
        (images, size), quality = _fill(mosaic, allowance * count - spent, options, quality)
        decoded.append(images)
        spent += size
    return np.concatenate(decoded), spent


BASELINES: dict[str, Callable[[np.ndarray, np.ndarray, float, int], Coded]] = {
    "block-means": block_means,
    "pca": pca,
    "jpeg": partial(_standard, [{"format": "JPEG", "optimize": True, "subsampling": s} for s in ("4:2:0", "4:4:4")]),
    "webp": partial(_standard, [{"format": "WEBP"}]),
}
