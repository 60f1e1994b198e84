"""`annealab compare`: which settings differ between two results folders, and what that did."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from tabulate import tabulate

from annealab.errors import AnnealabError
from annealab.files import read_csv
from annealab.studies.changes import flattened
from annealab.studies.folder import RESULTS, or_shipped, provenance

ABSENT = "–"
# A title, the file, the columns that identify a row, and the one that is compared.
OUTCOMES = (
    ("Test MSE", "compression.csv", ("method", "bpp", "seed"), "mse"),
    ("Test MSE of the long runs", "claims.csv", ("method", "bpp", "seed", "share"), "test_mse"),
    ("Mean AUC", "data/schedules/means.csv", ("dataset", "optimiser", "schedule"), "mean_auc"),
    ("Verdicts", "verdicts.csv", ("study", "number", "claim"), "verdict"),
)

Cells = Mapping[tuple[str, ...], str]


def _cells(file: Path, keys: Sequence[str], column: str) -> Cells:
    return {tuple(row[key] for key in keys): row[column] for row in read_csv(file)} if file.exists() else {}


def _change(first: str, second: str) -> str:
    try:
        return f"{float(second) / float(first) - 1:+.1%}"
    except ValueError, ZeroDivisionError:
        return ""


def _show(title: str, headers: Sequence[str], first: Cells, second: Cells) -> None:
    pairs = {key: (first.get(key, ABSENT), second.get(key, ABSENT)) for key in {**first, **second}}
    rows = [(*key, *pair, _change(*pair)) for key, pair in pairs.items() if pair[0] != pair[1]]
    print(f"\n{title}: {len(rows)} of {len(pairs)} differ")
    if rows:
        print(tabulate(rows, (*headers, "change"), disable_numparse=True))


def compare(labels: Sequence[str]) -> None:
    folders = [or_shipped(RESULTS / label) for label in labels]
    records = list(map(provenance, folders))
    for folder, parts in zip(folders, records, strict=True):
        if not parts:
            raise AnnealabError(f"{folder} holds no results")
        print(f"{folder} holds {', '.join(parts)}")
    common = [part for part in records[0] if part in records[1]]
    known = [part for part in common if all("settings" in parts[part] for parts in records)]
    if unknown := [part for part in common if part not in known]:
        print(f"The settings of {', '.join(unknown)} are not on record in both.")
    settings: Iterable[Cells] = (
        {(key,): value for part in known for key, value in flattened(parts[part]["settings"])} for parts in records
    )
    _show("Settings", ("key", *labels), *settings)
    for title, file, keys, column in OUTCOMES:
        if all(cells := [_cells(folder / file, keys, column) for folder in folders]):
            _show(title, (*keys, *labels), *cells)
