"""A 3×3 window of vectors, as a value that stays in registers."""

from annealab.kernels.jit import Array, helper
from annealab.kernels.simd import LANES, load, multiply_add, store

Row = tuple[Array, Array, Array]
Taps = tuple[Row, Row, Row]


@helper
def _load_row(array: Array, y: int, x: int) -> Row:
    return load(array, (y, x, 0), LANES), load(array, (y, x + 1, 0), LANES), load(array, (y, x + 2, 0), LANES)


@helper
def load_taps(array: Array, y: int = 0, x: int = 0) -> Taps:
    return _load_row(array, y, x), _load_row(array, y + 1, x), _load_row(array, y + 2, x)


@helper
def store_taps(array: Array, taps: Taps, y: int = 0, x: int = 0) -> None:
    for down, row in enumerate(taps):
        for across, vector in enumerate(row):
            store(array, (y + down, x + across, 0), vector)


@helper
def _add_row(total: Row, row: Row, factor: Array) -> Row:
    a, b, c = row
    return multiply_add(a, factor, total[0]), multiply_add(b, factor, total[1]), multiply_add(c, factor, total[2])


@helper
def add_taps(total: Taps, taps: Taps, factor: Array) -> Taps:
    a, b, c = taps
    return _add_row(total[0], a, factor), _add_row(total[1], b, factor), _add_row(total[2], c, factor)
