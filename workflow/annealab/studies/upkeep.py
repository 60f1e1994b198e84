"""Listing the store, and removing what nothing needs."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import Timeout
from tabulate import tabulate

from annealab.errors import AnnealabError
from annealab.files import json_digest, read_json
from annealab.store.dependencies import is_current
from annealab.store.entries import RECIPE, Entry, code_of, folders, intact_entry, lock
from annealab.studies.folder import RESULTS
from annealab.studies.lab import Lab
from annealab.studies.run_settings import BUDGETS


def _megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def _keys_in_use() -> set[str]:
    """Of all that the results folders and the references rest on."""
    records = [*RESULTS.glob("*/data/*/provenance.json"), *RESULTS.glob("*/*/data/*/provenance.json")]
    recipes = [task for path in records for task in read_json(path)["tasks"]]
    return {recipe["key"] for recipe in (*recipes, *map(read_json, RESULTS.glob(f"*/work/**/{RECIPE}")))}


def _digest(settings: Mapping[str, Any]) -> str:
    return json_digest({key: value for key, value in settings.items() if key != "device"})


def _survey(overrides: Mapping[str, Any], config_files: Sequence[str]) -> Iterator[tuple[Path, str, str]]:
    """Each folder, its name, and its state."""
    # The config describes all three budgets, and a glance at the demo must not cost a week's work.
    labs = [Lab({**overrides, "budget": budget, "device": "cpu"}, config_files) for budget in BUDGETS]
    asked = {_digest(each) for lab in labs for study in (lab.compression, lab.schedules) for each in study.trainings()}
    in_use = _keys_in_use()

    def is_needed(recipe: Mapping[str, Any]) -> bool:
        if recipe["key"] in in_use:
            return True
        is_requested = recipe["stage"].startswith("download") or _digest(recipe["settings"]) in asked
        is_requested = is_requested and is_current(Entry(recipe).dependencies)
        return is_requested and code_of(recipe["function"], *recipe.get("modules", ())).items() <= recipe.items()

    for folder in folders():
        if folder.suffix == ".partial":
            yield folder, "", "unfinished"
        elif entry := intact_entry(folder):
            yield folder, entry.recipe["name"], "needed" if is_needed(entry.recipe) else "not needed"
        else:
            yield folder, "", "damaged"


def _show(found: Iterable[tuple[Path, str, str]]) -> None:
    rows = [
        (folder.parent.name, folder.name, name, f"{_megabytes(folder):.1f}", state) for folder, name, state in found
    ]
    print(tabulate(rows, ("stage", "key", "name", "MB", "state"), disable_numparse=True))


def list_store(overrides: Mapping[str, Any], config_files: Sequence[str]) -> None:
    _show(_survey(overrides, config_files))


def prune_store(overrides: Mapping[str, Any], config_files: Sequence[str]) -> None:
    """List the damaged and unneeded entries, and remove them once confirmed. One that a running job holds is kept."""
    lab = Lab({**overrides, "device": "cpu"}, config_files)
    for part in lab.config.parts:
        lab.require(part)  # a part that cannot be built asks for no training, which would then all go
    removable = [each for each in _survey(overrides, config_files) if each[2] in ("damaged", "not needed")]
    if removable:
        _show(removable)
        if not (lab.config.confirm or sys.stdin.isatty()):
            raise AnnealabError(
                f"nothing was removed; to remove these {len(removable)} entries, add --config confirm=true"
            )
        if not lab.config.confirm:
            print(f"Remove these {len(removable)} entries? [y/N] ", end="", file=sys.stderr, flush=True)
            removable = removable if sys.stdin.readline().strip().lower() in ("y", "yes") else []
    count, freed = 0, 0.0
    for folder, _, _ in removable:
        try:
            with lock(folder).acquire(blocking=False):
                count, freed = count + 1, freed + _megabytes(folder)
                shutil.rmtree(folder)
        except Timeout:
            print(f"{folder} is in use")
    print(f"removed {count} entries, {freed:.1f} MB")
