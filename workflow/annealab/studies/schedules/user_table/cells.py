"""Read the header and the rows of a CSV file or a workbook, as text. Bad input raises `ValueError`."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from annealab.studies.schedules.user_table.numbers import is_number

MAX_BYTES, MAX_ROWS, MAX_TITLE_LINES = 20_000_000, 50_000, 20
MAX_UNPACKED_BYTES = 10 * MAX_BYTES  # of a workbook
_DELIMITERS = "\t;|, "  # the comma and the space last, since they also occur in numbers
_PLAIN = str.maketrans({"−": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "})


class Line(NamedTuple):
    number: int
    cells: list[str]

    def count_filled(self) -> int:
        return sum(map(bool, self.cells))

    def count_texts(self) -> int:
        return sum(bool(cell) and not is_number(cell) for cell in self.cells)


class Column(NamedTuple):
    name: str  # empty for the row labels that pandas and R write
    cells: list[str]


class Sheet(NamedTuple):
    columns: list[Column]
    line_numbers: list[int]  # of each row in the file
    title: str  # of a workbook's sheet


def read_sheet(file: Path) -> Sheet:
    """Return the table in `file`, without its title lines and its empty rows and columns."""
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
    title, lines = _read_workbook(file) if file.suffix.lower() == ".xlsx" else ("", _read_csv(file))
    width = mode(line.count_filled() for line in lines) if len(lines) > 1 else 0
    if width < 2:
        raise ValueError("it needs a header and rows, with commas, semicolons or tabs between their cells")
    header, *rows = lines[_find_header(lines, width) :]
    if len(rows) > MAX_ROWS:
        raise ValueError(f"it has more than the limit of {MAX_ROWS:,} rows")
    return Sheet(list(_split_columns(header, rows)), [row.number for row in rows], title)


def _collect_lines(numbered_rows: Iterable[tuple[int, list[str]]]) -> list[Line]:
    def clean_cell(cell: str) -> str:
        return unicodedata.normalize("NFC", cell).translate(_PLAIN).strip()

    lines = (Line(number, list(map(clean_cell, cells))) for number, cells in numbered_rows)
    return list(islice(filter(Line.count_filled, lines), MAX_ROWS + MAX_TITLE_LINES + 2))


def _read_csv(file: Path) -> list[Line]:
    # Names need only stay distinct, so any encoding that extends ASCII will do.
    text = file.read_text(encoding="utf-8-sig", errors="backslashreplace")
    if "\0" in text:
        raise ValueError('it is a workbook or UTF-16 text; save it as "CSV UTF-8", or with the suffix .xlsx')
    filled = [line for line in text.splitlines() if line.strip()]
    delimiter = next((mark for mark in _DELIMITERS if 2 * sum(mark in line for line in filled) > len(filled)), ",")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return _collect_lines((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None


def _read_workbook(file: Path) -> tuple[str, list[Line]]:
    """Return the title and the lines of the first visible sheet that has any."""
    import openpyxl  # it is slow to import

    try:
        with ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"unpacked, it is larger than the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
            for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # some writers store wrong ones
                if lines := _collect_lines(enumerate((list(map(_format_value, row)) for row in sheet.values), 1)):
                    return sheet.title, lines
    except (BadZipFile, KeyError, SyntaxError, OSError) as error:
        raise ValueError(f"it cannot be read as an .xlsx workbook: {error}") from None
    return "", []


def _format_value(value: object) -> str:
    """Return a cell's text. A fraction gets an exponent, so that its point is no thousands separator."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value!r}{'' if 'e' in repr(value) else 'e0'}"
    return "" if value is None else str(value)


def _find_header(lines: list[Line], width: int) -> int:
    """Return the index of the line with the most text, among those of about the table's width before the first row."""
    row_text_count = mode(line.count_texts() for line in lines)
    candidates = []
    for index, line in enumerate(lines[: MAX_TITLE_LINES + 1]):
        if line.count_filled() >= width and line.count_texts() <= row_text_count < width:
            break
        if line.count_filled() >= max(2, width - 1):
            candidates.append(index)
    if candidates and row_text_count >= width:  # the rows hold no numbers, which a later error reports
        return candidates[0]
    if candidates:
        return max(candidates, key=lambda index: (min(lines[index].count_texts(), width), index))
    *names, last_name = line.cells
    is_pandas_header = names == list(map(str, range(len(names)))) and not is_number(last_name)
    if not is_pandas_header or any(last_name in other.cells for other in lines[index + 1 :]):
        raise ValueError(f"line {line.number} holds numbers, but must be a header that names the columns")
    return index


def _split_columns(header: Line, rows: list[Line]) -> Iterator[Column]:
    names = header.cells
    if all(len(row.cells) == len(names) + 1 and row.cells[-1] for row in rows):  # R's write.table
        names = ["", *names]
    first_named = next(index for index, name in enumerate(names) if name)
    for index in range(max(len(line.cells) for line in (header, *rows))):
        cells = [row.cells[index] if index < len(row.cells) else "" for row in rows]
        name = names[index] if index < len(names) else ""
        is_distinct_enough = names is header.cells or len(set(cells)) == len(cells)
        if name or (index < first_named and all(cells) and is_distinct_enough):
            yield Column(name, cells)
        elif any(cells):
            number = next(row.number for row, cell in zip(rows, cells, strict=True) if cell)
            raise ValueError(f"line {number} has a value in column {index + 1}, which the header does not name")
