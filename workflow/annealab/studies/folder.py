"""A results folder as a whole: where its parts came from, and moving them to another folder."""

import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from annealab.errors import AnnealabError
from annealab.files import copy_file, read_csv, read_json, write_csv, write_json
from annealab.project import ROOT
from annealab.store.dependencies import get_package_versions
from annealab.store.entries import RECIPE, Entry
from annealab.studies.part import TITLES, Part

RESULTS = Path("results")
REFERENCE = RESULTS / "reference"
PREVIOUS = ".previous"  # ends the name of the folder that keeps a label's withdrawn parts
PLANNED_SETTINGS = "work/settings.json"  # each part's settings in the last run, whether or not the part is complete
JOB_RECORDS = (RECIPE, "log.txt", "benchmark.tsv")
JOINED = ("timings.csv", "verdicts.csv", "report.html")
TIMED = ("name", "stage", "key", "seconds", "threads", "hardware")


def or_shipped(folder: Path, file: str = "") -> Path:
    """A folder of the reference: the working folder's, unless only the one that came with annealab has this file."""
    is_missing = folder.is_relative_to(REFERENCE) and not (folder / file).exists()
    return ROOT / folder if is_missing and (ROOT / folder / file).exists() else folder


def provenance_file(folder: Path, part: str) -> Path:
    return folder / "data" / part / "provenance.json"


def provenance(folder: Path) -> dict[str, Any]:
    """For each part that `folder` holds: its settings, its files, and how they were made."""
    paths = {part: provenance_file(folder, part) for part in TITLES}
    return {part: read_json(path) for part, path in paths.items() if path.exists()}


def write_provenance(
    label: str,
    part: str,
    settings: Mapping[str, Any],
    changes: Mapping[str, Any],
    files: Sequence[str],
    work: Sequence[str],
) -> None:
    """`work` lists the folders under work/ whose jobs it rests on."""
    folder = RESULTS / label
    recipes = [read_json(path) for name in work for path in sorted((folder / "work" / name).rglob("recipe.json"))]
    versions = {"python": recipes[-1]["python"]}
    for recipe in recipes:
        versions |= get_package_versions(Entry(recipe).dependencies) | recipe["versions"]
    tasks = [{field: recipe[field] for field in TIMED} for recipe in recipes]
    record = {"settings": settings, "changes": changes, "files": files, "versions": versions, "tasks": tasks}
    write_json(provenance_file(folder, part), record)


def join_parts(folder: Path) -> None:
    """The files that speak of all the parts that are there."""
    records = provenance(folder)
    write_csv(folder / "timings.csv", [{"part": part} | task for part in records for task in records[part]["tasks"]])
    paths = (folder / "data" / part / "verdicts.csv" for part in records)
    if verdicts := [row for path in paths if path.exists() for row in read_csv(path)]:
        write_csv(folder / "verdicts.csv", verdicts)
    else:
        (folder / "verdicts.csv").unlink(missing_ok=True)


def _copy_part(part: str, source: Path, target: Path) -> None:
    """Replace the part in `target`. Only files that its earlier provenance lists are removed, and only afterwards."""
    record = provenance(source)[part]
    files = [file for file in record["files"] if (source / file).exists()]
    outdated_files = set(provenance(target).get(part, {}).get("files", ())) - set(files)
    for file in files:
        copy_file(source / file, target / file)
    write_json(provenance_file(target, part), record | {"files": files})
    for file in outdated_files:
        (target / file).unlink(missing_ok=True)
    join_parts(target)


def _has_own_pictures(records: Mapping[str, Any]) -> bool:
    return any(record.get("settings", {}).get("images") for part, record in records.items() if part != "schedules")


def adopt(label: str) -> None:
    """Make each part of results/<label>/ the reference."""
    folder = RESULTS / label
    if not (records := provenance(folder)):
        raise AnnealabError(f"{folder} holds no results to accept; run the workflow first")
    if len({_has_own_pictures(each) for each in (records, provenance(REFERENCE / label)) if each}) > 1:
        raise AnnealabError(f"only one of {folder} and {REFERENCE / label} is of your own pictures; use another label")
    if missing := [file for record in records.values() for file in record["files"] if not (folder / file).exists()]:
        raise AnnealabError(f"{folder} is incomplete: it lacks {missing[0]}. Run the workflow again, then accept")
    for part in records:
        _copy_part(part, folder, REFERENCE / label)
    print(f"{REFERENCE / label} now holds this run's {', '.join(records)}")


def _list_job_outputs(folder: Path, part: str) -> Iterator[Path]:
    """Yield the files that the recipes of a part's jobs name. No file of the user's is among them."""
    for path in (folder / "work" / part).rglob(RECIPE):
        with suppress(ValueError):
            yield from (path.with_name(name) for name in read_json(path)["files"])
        if path.match("work/compression/train/*/*/*/*"):
            yield folder / "models" / f"{'-'.join(path.parent.parts[-3:])}.npz"


def withdraw_outdated(
    folder: Path, parts: Collection[Part], current: Collection[Path], is_stale: Callable[[Path], bool]
) -> None:
    """Move the results of each outdated part, except the `current` files, to the directory <folder>.previous.

    A part is outdated if it was made with other settings, or if `is_stale` holds for the recipe of one of its jobs.
    """
    records, previous = provenance(folder), folder.with_name(folder.name + PREVIOUS)
    planned = read_json(folder / PLANNED_SETTINGS) if (folder / PLANNED_SETTINGS).exists() else {}
    for part in parts:
        record, work_directory = records.get(part.name, {}), folder / "work" / part.name
        has_same_settings = (record.get("settings") if record else planned.get(part.name)) == part.settings
        if has_same_settings and not any(map(is_stale, work_directory.rglob(RECIPE))):
            continue
        outputs = {
            *_list_job_outputs(folder, part.name),
            *(folder / file for file in record.get("files", part.files())),
        }
        outputs = set(filter(Path.is_file, outputs))
        obsolete_files = [path for name in JOB_RECORDS for path in work_directory.rglob(name)]
        if record:
            _copy_part(part.name, folder, previous)
            for model in (path for path in outputs if path.parent.name == "models"):
                copy_file(model, previous / model.relative_to(folder))
            obsolete_files += [provenance_file(folder, part.name), *(folder / file for file in JOINED)]
        moved_files = outputs - set(current)
        for path in moved_files:
            (target := previous / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
        for path in set(obsolete_files) - set(current):
            path.unlink(missing_ok=True)
        for path in sorted(work_directory.rglob("*/"), reverse=True):  # a directory after those in it
            with suppress(OSError):
                path.rmdir()
        if record or moved_files:
            cause = "rest on files that have changed" if has_same_settings else "had other settings"
            print(f"annealab: the results of {part.name} {cause}, and are now in {previous}")
    write_json(folder / PLANNED_SETTINGS, {part.name: part.settings for part in parts})
