"""Showing a results folder, from its files alone: report.html, which opens offline, a headline, and the figures."""

import os
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from tabulate import tabulate

from annealab.errors import AnnealabError
from annealab.files import copy_file, read_csv, read_json, write_text
from annealab.reporting.captions import read_captions
from annealab.studies.folder import REFERENCE, RESULTS, adopt, join_parts, provenance
from annealab.studies.opening import PICTURES, mean_errors, rows_of, sentences, stand_in
from annealab.studies.part import TITLES

FINDINGS = REFERENCE / "laptop/report.html"
STUDIES = {
    "compression": "Random search for Boltzmann machines (Matskevich, 2023)",
    "schedules": "Learning-rate schedules (Tolstykh and Golubinsky, 2022)",
}


def _section(folder: Path, part: str, embed: bool) -> dict[str, Any]:
    """Tables and figures by name, each with its caption."""
    tables, figures = folder / "tables", folder / "figures"

    def source(name: str) -> str:
        return (
            f"data:image/png;base64,{b64encode((figures / name).read_bytes()).decode()}" if embed else f"figures/{name}"
        )

    return {
        "name": part,
        "title": TITLES[part],
        "tables": {
            name: (text, read_csv(tables / f"{name}.csv")) for name, text in read_captions(tables, part).items()
        },
        "figures": {name: (text, source(f"{name}.png")) for name, text in read_captions(figures, part).items()},
    }


def _take(sections: Sequence[dict[str, Any]], kind: str, names: Sequence[str]) -> Any:
    """The first of these tables or figures that is there, which then leaves its section."""
    return next((each[kind].pop(name) for name in names for each in sections if name in each[kind]), None)


def _verdicts(folder: Path, parts: Iterable[str]) -> dict[tuple[str, str], list[dict[str, Any]]]:
    """By study and scope, each with its table of evidence."""
    evidence, verdicts = defaultdict(list), defaultdict(list)
    for row in (row for part in parts for row in rows_of(folder / "data" / part / "evidence.csv")):
        evidence[row.pop("claim")].append(row)
    for row in rows_of(folder / "verdicts.csv"):
        verdicts[STUDIES[row["study"]], row["scope"]].append(row | {"evidence": evidence[row["claim"]]})
    return verdicts


def write_report(folder: Path, embed: bool = True) -> None:
    """Unless it is to `embed` its figures, the page needs the folder around it."""
    records, other_data = provenance(folder), stand_in(folder)
    sections = [_section(folder, part, embed) for part in records]
    figures = ["compression-samples"] if other_data else ["claims-time", "compression-quality"]
    claims = folder / "data/claims/about.json"
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    templates.globals["fullest"] = lambda texts: max(texts, key=len)
    page = templates.get_template("report.html").render(
        label=folder.name,
        sentences=list(sentences(folder)),
        other_data=other_data,
        findings=Path(os.path.relpath(FINDINGS, folder)).as_posix() if FINDINGS.exists() else "",
        lead_figure=_take(sections, "figures", figures),
        lead_table=_take(sections, "tables", ["compression-reproduction"]),
        verdicts=_verdicts(folder, records),
        untested=read_json(claims).get("untested") if "claims" in records else "",
        pictures=rows_of(folder / PICTURES),
        sections=sections,
        records=records,
    )
    write_text(folder / "report.html", page)


def write_overview(label: str) -> None:
    join_parts(RESULTS / label)
    write_report(RESULTS / label)


def accept(label: str) -> None:
    adopt(label)
    write_report(REFERENCE / label, embed=False)


def headline(folder: Path) -> str:
    rows = [
        {"Test MSE": method} | {f"{bpp} bpp": error for bpp, error in errors.items()}
        for method, errors in mean_errors(folder).items()
    ]
    blocks = [tabulate(rows, "keys", floatfmt=".0f"), "\n".join(sentences(folder))]
    return "\n\n".join(["", *filter(None, blocks), f"The report is {folder / 'report.html'}"])


def redraw(label: str, drawings: Mapping[str, str]) -> None:
    """Draw the reference's figures again. Files of a figure with unchanged pixels are kept, whatever their encoding."""
    from annealab.reporting.figures import draw_part, have_equal_pixels  # matplotlib is slow to import

    folder = REFERENCE / label
    if not (records := provenance(folder)):
        raise AnnealabError(f"{folder} holds no results to draw")
    with TemporaryDirectory() as scratch_directory:
        for part, record in records.items():
            if drawings[part]:
                numbers = (folder / file for file in record["files"] if not file.startswith(("tables/", "figures/")))
                draw_part(drawings[part], numbers, Path(scratch_directory))
        drawn, figures = Path(scratch_directory), folder / "figures"
        unchanged = {path.stem for path in drawn.glob("*.png") if have_equal_pixels(path, figures / path.name)}
        for path in drawn.iterdir():
            if path.stem not in unchanged or not (figures / path.name).exists():
                copy_file(path, figures / path.name)
        print(f"{figures}: {len(list(drawn.glob('*.png')))} figures drawn, of which {len(unchanged)} are unchanged")
