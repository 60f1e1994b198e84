"""Numbers with either decimal mark, and with or without thousands separators."""

import re
from collections.abc import Sequence
from functools import cache

_BOOLEANS = {"true": 1.0, "false": 0.0}


@cache
def _get_notation(decimal_mark: str) -> tuple[re.Pattern[str], dict[int, int | None]]:
    """Return the pattern of a number with this decimal mark, and its translation into Python's notation."""
    separators = " '" + ("," if decimal_mark == "." else ".")
    integer_part = rf"[1-9]\d{{0,2}}(?:[{separators}]\d{{3}})+(?!.*[eE])|\d+"
    pattern = rf"[+-]?(?:(?:{integer_part})(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)(?:[eE](?:-\d+|\+?0*\d\d?))?"
    return re.compile(pattern), str.maketrans(decimal_mark, ".", separators)


def parse_number(cell: str, decimal_mark: str) -> float | None:
    """Return the value of `cell`, or None if it is no number in this notation. True and false count as 1 and 0."""
    pattern, translation = _get_notation(decimal_mark)
    return float(cell.translate(translation)) if pattern.fullmatch(cell) else _BOOLEANS.get(cell.lower())


def is_number(cell: str) -> bool:
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def parse_integers(cells: Sequence[str]) -> list[int] | None:
    """Return the values if every cell is a whole number, with at most zeros after a decimal mark."""
    matches = [re.fullmatch(r"([+-]?\d{1,18})(?:[.,]00?)?", cell) for cell in cells]
    return [int(match[1]) for match in matches if match] if all(matches) else None
