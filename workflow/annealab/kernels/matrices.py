"""Small dense products for a team. Every sum runs in index order, whatever the width of the vectors."""

import numpy as np

from annealab.kernels import cpu as team
from annealab.kernels.jit import Array, teamwork


@teamwork
def _step(left: Array, row: int, inner: int, right: Array, total: Array) -> Array:
    return team.multiply_add(team.splat(left[np.uint64(row), np.uint64(inner)]), right, total)


@teamwork
def _three(values: Array, column: int) -> tuple[Array, Array, Array]:
    lanes = team.lanes(values)
    return team.load(values, (column,)), team.load(values, (column + lanes,)), team.load(values, (column + 2 * lanes,))


@teamwork
def _three_steps(left: Array, row: int, inner: int, right: Array, totals: Array) -> tuple[Array, Array, Array]:
    return (
        _step(left, row, inner, right[0], totals[0]),
        _step(left, row, inner, right[1], totals[1]),
        _step(left, row, inner, right[2], totals[2]),
    )


@teamwork
def _wide_tiles(left: Array, right: Array, bias: Array, out: Array) -> int:
    """Four rows by three vectors, which load least for each product. Returns how many columns they cover."""
    (rows, columns), lanes = out.shape, team.lanes(out)
    covered = columns - columns % (3 * lanes)
    for top in range(0, rows, 4):
        r = (top, min(top + 1, rows - 1), min(top + 2, rows - 1), min(top + 3, rows - 1))
        for column in range(0, covered, 3 * lanes):
            a = b = c = d = _three(bias, column)
            for k in range(len(right)):
                values = _three(right[np.uint64(k)], column)
                a, b = _three_steps(left, r[0], k, values, a), _three_steps(left, r[1], k, values, b)
                c, d = _three_steps(left, r[2], k, values, c), _three_steps(left, r[3], k, values, d)
            for row, totals in ((r[0], a), (r[1], b), (r[2], c), (r[3], d)):
                for place in range(3):
                    team.store(out, (row, column + place * lanes), totals[place])
    return covered


@teamwork
def matmul(left: Array, right: Array, bias: Array, out: Array) -> None:
    """out = bias + left @ right, all of one type. `left` may be a transposed view. It syncs before and after."""
    team.sync()
    (rows, columns), lanes = out.shape, team.lanes(out)
    covered = _wide_tiles(left, right, bias, out)
    across = (columns - covered + lanes - 1) // lanes
    for tile in team.share((rows + 7) // 8 * across):
        # The rest: eight rows by one vector. Tiles at an edge overlap their neighbours, and write the same values.
        column, top, end = min(covered + tile % across * lanes, max(columns - lanes, 0)), tile // across * 8, rows - 1
        r = (top, min(top + 1, end), min(top + 2, end), min(top + 3, end))
        s = (min(top + 4, end), min(top + 5, end), min(top + 6, end), min(top + 7, end))
        a = b = c = d = e = f = g = h = team.load_within(bias, (column,))
        for k in range(len(right)):
            values = team.load_within(right, (k, column))
            a, b = _step(left, r[0], k, values, a), _step(left, r[1], k, values, b)
            c, d = _step(left, r[2], k, values, c), _step(left, r[3], k, values, d)
            e, f = _step(left, s[0], k, values, e), _step(left, s[1], k, values, f)
            g, h = _step(left, s[2], k, values, g), _step(left, s[3], k, values, h)
        for row, value in ((r[0], a), (r[1], b), (r[2], c), (r[3], d), (s[0], e), (s[1], f), (s[2], g), (s[3], h)):
            team.store_within(out, (row, column), value)
    team.sync()


@teamwork
def transpose(matrix: Array, out: Array) -> None:
    team.sync()
    for column in team.share(len(out)):
        for row in range(len(matrix)):
            out[column, row] = matrix[row, column]


@teamwork
def column_sums(matrix: Array, out: Array) -> None:
    """Sum each column into `out`, a matrix of one row."""
    team.sync()
    columns, lanes = matrix.shape[1], team.lanes(out)
    for block in team.share((columns + lanes - 1) // lanes):
        column = min(block * lanes, max(columns - lanes, 0))
        total = team.load_within(matrix, (0, column))
        for row in range(1, len(matrix)):
            total = total + team.load_within(matrix, (row, column))
        team.store_within(out, (0, column), total)
    team.sync()
