"""A part of the results: what one target adds to results/<label>/."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

TITLES = {
    "compression": "Compression: the table",
    "audit": "Compression: the audit of the recorded runs",
    "claims": "Compression: the long runs",
    "schedules": "Learning-rate schedules",
    "tuning": "Compression: tuning",
}

ANY_METHOD = "*"
Tolerances = Mapping[str, tuple[float, float]]  # absolute and relative, by column


@dataclass(frozen=True)
class Expectation:
    """How `check` compares one CSV file with its reference.

    Every cell must be equal, to the last printed digit but one. The tolerances apply only if the hardware or a
    library's version differs from the reference's, since only then can rounding differ.
    """

    file: str
    keys: tuple[str, ...]  # the columns that identify a row
    ignored: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # if not empty, the only ones that are compared
    where: Mapping[str, str] = field(default_factory=dict)  # selects the rows by the values of these columns
    tolerances: Mapping[str, Tolerances] = field(default_factory=dict)  # by method, or for all rows under ANY_METHOD
    # Columns in which rounding can move a single run arbitrarily far, with the tolerance for a group's mean
    noisy: Mapping[str, float] = field(default_factory=dict)
    groups: tuple[str, ...] = ()  # the columns that identify such a group


def expect_verdicts(part: str, study: str) -> list[Expectation]:
    """Return the expectations that the outcome of each of a part's verdicts is unchanged."""
    files = (f"data/{part}/verdicts.csv", "verdicts.csv")
    return [Expectation(file, ("scope", "claim"), columns=("verdict",), where={"study": study}) for file in files]


@dataclass(frozen=True)
class Part:
    """Its files' paths are relative to the results folder."""

    name: str
    settings: Mapping[str, Any]  # all of the config that it rests on, under the config's keys
    tables: Sequence[str]
    data: Sequence[str] = ()  # the files behind its figures and verdicts
    figures: Sequence[str] = ()
    drawing: str = ""  # a module with draw(files by name, folder)
    expectations: Sequence[Expectation] = ()
    work: Sequence[str] = ()  # the folders under work/ that hold its jobs
    obstacle: str = ""  # why this config cannot build it

    def number_files(self) -> list[str]:
        own = [each.file for each in self.expectations if "/" not in each.file and not each.where]
        return [*own, *(f"data/{self.name}/{file}" for file in self.data)]

    def table_files(self) -> list[str]:
        tables = (f"{self.name}-{table}.{suffix}" for table in self.tables for suffix in ("csv", "md", "tex"))
        return [f"tables/{file}" for file in (*tables, f"{self.name}.json")]

    def figure_files(self, suffix: str) -> list[str]:
        """Their captions are in the one file that ends in json."""
        stems = [self.name] if suffix == "json" and self.figures else [f"{self.name}-{name}" for name in self.figures]
        return [f"figures/{stem}.{suffix}" for stem in stems]

    def files(self) -> list[str]:
        figures = (file for suffix in ("png", "pdf", "json") for file in self.figure_files(suffix))
        return [*self.number_files(), *self.table_files(), *figures]
