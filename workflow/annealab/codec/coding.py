"""A picture of any size to its blocks' codes, and back."""

import math
from statistics import fmean

import numpy as np

from annealab.codec.loading import Model
from annealab.codec.ramps import paint_ramps, takes_ramps, with_ramps
from annealab.datasets.blocks import cut, join
from annealab.kernels.distortion import mean_squared_error


def grid(height: int, width: int, side: int) -> tuple[int, int]:
    """The rows and columns of blocks that cover a picture."""
    return -(-height // side), -(-width // side)


def compress(picture: np.ndarray, model: Model, threads: int) -> np.ndarray:
    """The last row and column of pixels are repeated to fill their blocks."""
    height, width, _ = picture.shape
    padding = (0, -height % model.side), (0, -width % model.side), (0, 0)
    blocks = cut(np.pad(picture, padding, "edge")[None], model.side)
    codes = model.encode(blocks, threads)
    return with_ramps(blocks, codes, model, threads) if takes_ramps(model) else codes


def expand(codes: np.ndarray, height: int, width: int, model: Model, threads: int, ramps: bool = True) -> np.ndarray:
    """A file of the first format has no `ramps`, whatever its codes start with."""
    rows, columns = grid(height, width, model.side)
    blocks = model.decode(codes, threads)
    if ramps and takes_ramps(model):
        paint_ramps(codes, blocks, threads)
    return join(blocks, rows * model.side, columns * model.side)[0, :height, :width]


def psnr(picture: np.ndarray, decoded: np.ndarray) -> float:
    """In dB, over all three channels. A row at a time, to take no memory."""
    mse = fmean(mean_squared_error(*rows) for rows in zip(picture, decoded, strict=True))
    return 10 * math.log10(255**2 / mse) if mse else math.inf
