"""Choose a table's class column and feature columns, and convert them to arrays."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annealab.errors import AnnealabError
from annealab.studies.schedules.architecture import Problem
from annealab.studies.schedules.user_table.cells import Column, read_sheet
from annealab.studies.schedules.user_table.numbers import is_number, parse_integers, parse_number

MAX_CLASSES = 100
MIN_CLASS_ROWS = 5  # so that a fifth of the table holds one
SETTINGS_PATH = "schedules.iris"
CLASS_NAME = re.compile(r"(?:^|[\W_])(?:class|label|target|outcome|species|diagnosis)(?:[\W_]?id)?$", re.IGNORECASE)
IDENTIFIER_NAME = re.compile(r"(?i:(?:^|[\W_])(?:uu)?id|^unnamed: \d+)$|[a-z]I[dD]$")
MISSING_MARKERS = {"", "?", ".", "-", "--", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n"}


class Table(NamedTuple):
    samples: np.ndarray
    labels: np.ndarray  # numbered in the order in which they first appear
    class_column: str
    description: str  # of the sheet and the columns that were used

    @property
    def problem(self) -> Problem:
        return Problem(self.samples.shape[1], int(self.labels.max()) + 1)

    @property
    def digest(self) -> str:
        """A hash of the values, however the file writes them."""
        return hashlib.sha256(self.samples.tobytes() + self.labels.tobytes()).hexdigest()


def read_table(
    path: str | Path, class_column: str | None = None, feature_columns: Sequence[str] | None = None
) -> Table:
    """Read a CSV file or a workbook. Columns that are not named are chosen as docs/own-schedules.md describes."""
    try:
        columns, line_numbers, sheet_title = read_sheet(Path(path))
        candidates = [column for column in columns if not _is_identifier(column)]
        target = _find_column(columns, class_column) if class_column else _choose_class_column(candidates)
        if feature_columns:
            features = [_find_column(columns, name) for name in feature_columns]
        else:
            features = [column for column in candidates if column is not target]
        if not features or any(column is target for column in features):
            raise ValueError(f"it needs feature columns that are not the class, {target.name!r}")
        samples = _parse_features(features, line_numbers)
        for column in () if feature_columns else features:
            _refuse_row_numbers(column)
        labels = _parse_classes(target, line_numbers)
    except ValueError as error:
        raise AnnealabError(f"{path}: {error}") from None
    unused = [column.name for column in columns if all(column is not used for used in (target, *features))]
    clauses = [f"the class is the column {target.name!r}", f"features: {len(features)}"]
    if unused:
        clauses.append(f"left out: {', '.join(repr(name) if name else 'the row labels' for name in unused)}")
    if sheet_title:
        clauses.append(f"sheet: {sheet_title!r}")
    return Table(samples, labels, target.name, "; ".join(clauses))


def _find_column(columns: Sequence[Column], name: str) -> Column:
    if len(matches := [column for column in columns if column.name == name.strip()]) != 1:
        names = ", ".join(repr(column.name) for column in columns if column.name)
        raise ValueError(f"it has {len(matches)} columns named {name!r}; its columns are {names}")
    return matches[0]


def _is_text(column: Column) -> bool:
    cells = [cell for cell in column.cells[:1000] if cell.lower() not in MISSING_MARKERS]
    return 2 * sum(map(is_number, cells)) < len(cells)


def _is_identifier(column: Column) -> bool:
    """Return whether the column holds row labels: unnamed, or named like an ID and mostly distinct."""
    is_mostly_distinct = 2 * len(set(column.cells)) > len(column.cells)
    if not column.name or (IDENTIFIER_NAME.search(column.name) and is_mostly_distinct):
        if _is_text(column):
            return is_mostly_distinct
        return parse_integers(list(filter(None, column.cells))) is not None
    return False


def _choose_class_column(columns: Sequence[Column]) -> Column:
    """Return the last column with text, or else the last column."""
    if text_columns := list(filter(_is_text, columns)):
        choice = text_columns[-1]
    elif columns:
        choice = columns[-1]
    else:
        raise ValueError("it has only identifier columns")
    named = [column for column in columns if CLASS_NAME.search(column.name) and len(set(column.cells)) <= MAX_CLASSES]
    if named and all(column is not choice for column in named) and not (text_columns and choice is columns[-1]):
        raise ValueError(f"the class may be {named[0].name!r} or {choice.name!r}; set {SETTINGS_PATH}.class_column")
    return choice


def _refuse_row_numbers(column: Column) -> None:
    """Raise `ValueError` for integers that are strictly ordered, or that repeat far less than random ones would."""
    if (integers := parse_integers(column.cells)) is None or len(integers) < 3:
        return
    count, span, steps = len(integers), max(integers) - min(integers) + 1, np.diff(integers)
    repeat_count, expected_repeat_count = count - len(set(integers)), count + span * np.expm1(-count / span)
    is_unique = expected_repeat_count >= 3.5 and repeat_count <= expected_repeat_count / 10
    if is_unique or (steps > 0).all() or (steps < 0).all():
        raise ValueError(
            f"the column {column.name!r} only numbers the rows, it seems, which can give their class away. Remove it, "
            f"or list the features in {SETTINGS_PATH}.feature_columns"
        )


def _parse_features(columns: Sequence[Column], line_numbers: Sequence[int]) -> np.ndarray:
    """Return float64 (row, feature). One decimal mark serves the whole table."""

    def parse_columns(decimal_mark: str) -> np.ndarray:
        return np.array([[parse_number(cell, decimal_mark) for cell in column.cells] for column in columns], float).T

    def describe_first(mask: np.ndarray) -> str:
        row, index = np.argwhere(mask)[0]
        return f"line {line_numbers[row]} has {columns[index].cells[row]!r} under {columns[index].name!r}"

    samples, other = sorted(map(parse_columns, ".,"), key=lambda values: np.isnan(values).sum())
    if np.isnan(samples).any():
        raise ValueError(
            f"{describe_first(np.isnan(samples))}; every feature must be a number. To choose other columns, set "
            f"{SETTINGS_PATH}.class_column or feature_columns"
        )
    if not np.isnan(other).any():
        differs = samples != other
        if any("," in cell for column in columns for cell in column.cells):
            raise ValueError(f"{describe_first(differs)}, whose comma may mark decimals or thousands; use points alone")
        # Where all of a column's values have a point, the readings differ by a factor, which standardising removes.
        if (differs := differs & ((samples == other) & (samples != 0)).any(0)).any():
            raise ValueError(
                f"{describe_first(differs)}, whose point may mark decimals or thousands; remove it if it marks "
                "thousands, and otherwise append a 0"
            )
    return samples + 0.0  # −0 becomes 0


def _parse_classes(column: Column, line_numbers: Sequence[int]) -> np.ndarray:
    subject, counts = f"the class column, {column.name!r}", Counter(column.cells)
    for name in counts:
        if name.lower() in MISSING_MARKERS and not (name == "-" and "+" in counts):
            advice = f": {name!r} marks a missing value. Remove such rows, or rename that class" if name else ""
            raise ValueError(f"line {line_numbers[column.cells.index(name)]} has no class in {subject}{advice}")
    advice = f"If another column is the class, set {SETTINGS_PATH}.class_column"
    if not 2 <= len(counts) <= MAX_CLASSES:
        raise ValueError(f"{subject}, must hold from 2 to {MAX_CLASSES} classes, and holds {len(counts)}. {advice}")
    spellings: dict[object, str] = {}
    for name, count in counts.items():
        value = parse_number(name, ".")
        if (other := spellings.setdefault(name.casefold() if value is None else value, name)) != name:
            raise ValueError(f"{subject}, has both {other!r} and {name!r}; spell them alike, or tell them well apart")
        if count < MIN_CLASS_ROWS:
            raise ValueError(f"in {subject}, {name!r} has {count} of the {MIN_CLASS_ROWS} rows needed. {advice}")
    indices = {name: index for index, name in enumerate(counts)}
    return np.array([indices[name] for name in column.cells], np.int32)
