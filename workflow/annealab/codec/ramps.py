"""Blocks that are one colour, or a smooth ramp, which a learned decoder may be unable to reach.

A block's code that starts with MARK holds the colours of its four corners instead. docs/formats.md has the arithmetic.
BLAS is given only whole numbers whose sums are exact.
"""

import numpy as np

from annealab.codec.loading import Model
from annealab.search.chunks import map_chunks
from annealab.search.model import SearchModel

MARK = np.frombuffer(b"\x8b\x3e\xd1\x64", np.uint8)
CODE_BYTES = len(MARK) + 4 * 3


def takes_ramps(model: Model) -> bool:
    """A short code has no room for one, and the paper's networks are shown as they are."""
    return model.kind == SearchModel.kind and model.bits >= 8 * CODE_BYTES


def are_ramps(codes: np.ndarray) -> np.ndarray:
    return (codes[:, : len(MARK)] == MARK).all(1)


def _blend(side: int) -> np.ndarray:
    """(pixel, corner): weights that sum to (side − 1)²."""
    along = np.stack([np.arange(side)[::-1], np.arange(side)], 1)
    return np.kron(along, along).astype(np.float32)


def _corners(blocks: np.ndarray) -> np.ndarray:
    """uint8 (block, corner, 3): the least-squares fit."""
    side = blocks.shape[1]
    slope = 3 * (2 * np.arange(side) - (side - 1))
    ends = np.stack([side + 1 - slope, side + 1 + slope])  # of a fitted line, times side (side + 1)
    sums = np.kron(ends, ends).astype(float) @ blocks.reshape(len(blocks), -1, 3)
    return np.rint(sums / (side * (side + 1)) ** 2).clip(0, 255).astype(np.uint8)


def _paint(corners: np.ndarray, side: int) -> np.ndarray:
    total = (side - 1) ** 2
    sums = (_blend(side) @ corners).astype(np.int32)
    return ((sums + total // 2) // total).astype(np.uint8).reshape(-1, side, side, 3)


def _errors(blocks: np.ndarray, decoded: np.ndarray) -> np.ndarray:
    misses = np.subtract(blocks, decoded, dtype=np.int32).reshape(len(blocks), -1)
    return np.einsum("bv,bv->b", misses, misses)


def with_ramps(blocks: np.ndarray, codes: np.ndarray, model: Model, threads: int) -> np.ndarray:
    """The model's codes, but for the blocks that a ramp fits as well, and those whose own code starts with MARK."""

    def choose(places: np.ndarray) -> np.ndarray:
        piece, learned = blocks[places], codes[places]
        corners, ramps = _corners(piece), np.zeros_like(learned)
        ramps[:, : len(MARK)], ramps[:, len(MARK) : CODE_BYTES] = MARK, corners.reshape(len(piece), -1)
        fits = _errors(piece, _paint(corners, model.side)) <= _errors(piece, model.decode(learned, 1))
        return np.where((fits | are_ramps(learned))[:, None], ramps, learned)

    return map_chunks(choose, np.arange(len(blocks)), np.empty_like(codes), threads)


def paint_ramps(codes: np.ndarray, blocks: np.ndarray, threads: int) -> None:
    """Over what the model made of their codes."""
    if (ramps := are_ramps(codes)).any():
        corners, side = codes[ramps, len(MARK) : CODE_BYTES].reshape(-1, 4, 3), blocks.shape[1]
        painted = np.empty((len(corners), side, side, 3), np.uint8)
        blocks[ramps] = map_chunks(lambda piece: _paint(piece, side), corners, painted, threads)
