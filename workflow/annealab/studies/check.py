"""Compare a run with the reference."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from annealab.errors import AnnealabError
from annealab.files import read_csv
from annealab.studies.folder import REFERENCE, RESULTS, or_shipped, provenance
from annealab.studies.part import ANY_METHOD, Expectation, Tolerances

LAST_DIGIT = 2e-5  # relative, for numbers with six significant digits
STANDARD_ERRORS = 4  # by which the mean of a noisy column may exceed its tolerance
LOGARITHMIC_COLUMNS = ("epochs", "stays_from", "first_rate")  # noisy ones whose tolerance is relative

CsvRow = Mapping[str, str]


def _are_cells_close(column: str, actual: str, expected: str, tolerances: Tolerances) -> bool:
    if actual == expected or (column == "model" and tolerances):  # the hash of a model that rounding can change
        return True
    absolute, relative = tolerances.get(column, (0, LAST_DIGIT))
    if not (actual and expected) or (actual.isdecimal() and expected.isdecimal() and column not in tolerances):
        return False
    try:
        return math.isclose(float(actual), float(expected), abs_tol=absolute, rel_tol=relative)
    except ValueError:
        return False


def _compare_group(column: str, pairs: Sequence[tuple[str, str]], tolerance: float) -> Iterator[str]:
    """Yield a message if the paired (actual, expected) cells differ systematically, in value or in being empty."""

    def parse_cell(cell: str) -> float:
        value = float({"True": 1, "False": 0}.get(cell, cell))
        return math.log(max(value, 1e-300)) if column in LOGARITHMIC_COLUMNS else value

    samples = {
        "value": [parse_cell(actual) - parse_cell(expected) for actual, expected in pairs if actual and expected],
        "number of empty cells": [float(not actual) - (not expected) for actual, expected in pairs],
    }
    for quantity, changes in samples.items():
        if len(changes) < 2:
            continue
        if not abs(fmean(changes)) <= tolerance + STANDARD_ERRORS * stdev(changes) / math.sqrt(len(changes)):
            yield f"the {quantity} of {column} differs systematically across these {len(pairs)} runs"


def find_differences(actual: Path, expected: Path, expectation: Expectation, may_round: bool) -> Iterator[str]:
    """Yield a message for each difference between the file in two results directories.

    `may_round` says whether their rounding can differ, and so whether the expectation's tolerances apply.
    """
    file = expectation.file
    if not (expected / file).exists():
        yield f"{expected / file} does not exist"
        return

    def format_key(row: CsvRow, columns: Sequence[str]) -> str:
        return ", ".join(f"{column}={row.get(column)}" for column in columns)

    actual_rows, expected_rows = (
        {
            format_key(row, expectation.keys): row
            for row in read_csv(folder / file)
            if expectation.where.items() <= row.items()
        }
        for folder in (actual, expected)
    )
    noisy_pairs = defaultdict(list)
    for key in actual_rows | expected_rows:
        if key not in actual_rows or key not in expected_rows:
            yield f"{file}: {key}: only in the {'run' if key in actual_rows else 'reference'}"
            continue
        row, expected_row = actual_rows[key], expected_rows[key]
        by_method = expectation.tolerances if may_round else {}
        tolerances = by_method.get(row.get("method", ANY_METHOD), {})
        for column in expectation.columns or row | expected_row:
            cells = row.get(column, ""), expected_row.get(column, "")
            if may_round and column in expectation.noisy:
                noisy_pairs[format_key(row, expectation.groups), column].append(cells)
            elif column not in expectation.ignored and not _are_cells_close(column, *cells, tolerances):
                yield f"{file}: {key}: {column} is {cells[0] or 'empty'}, not {cells[1] or 'empty'}"
    for (group, column), pairs in noisy_pairs.items():
        yield from (f"{file}: {group}: {text}" for text in _compare_group(column, pairs, expectation.noisy[column]))


def _get_platform(folder: Path, part: str) -> tuple[Mapping[str, str], set[str]]:
    """Return the library versions and the hardware that computed a part."""
    record = provenance(folder).get(part, {})
    versions = {
        name: version for name, version in record.get("versions", {}).items() if name not in ("python", "matplotlib")
    }
    return versions, {task["hardware"] for task in record.get("tasks", ())}


def check(label: str, checks: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """Raise `AnnealabError` if results/<label>/ differs. `checks` has, by part, the fields of each `Expectation`."""
    differences: list[str] = []
    references = []
    for part, expectations in checks.items():
        reference = or_shipped(REFERENCE / label, f"data/{part}/provenance.json")
        may_round = _get_platform(RESULTS / label, part) != _get_platform(reference, part)
        for fields in expectations:
            differences += find_differences(RESULTS / label, reference, Expectation(**fields), may_round)
        references.append(str(reference))
    location = " and ".join(dict.fromkeys(references))
    if differences:
        print("\n".join(differences))
        raise AnnealabError(
            f"differences from {location}: {len(differences)}. The target accept takes the new results."
        )
    print(f"{', '.join(checks)}: as in {location}")
