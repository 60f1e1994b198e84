"""The content-addressed store: one folder a result, named by a hash of all that made it."""

import platform
import re
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from filelock import FileLock
from threadpoolctl import threadpool_limits

from annealab.errors import AnnealabError
from annealab.files import file_digest, flush, json_digest, read_json, write_json
from annealab.store.dependencies import CHANGED, Dependencies, is_current, read_log
from annealab.store.fingerprint import fingerprint
from annealab.store.job import Job, Order

STORE = Path("results/store")
RECIPE = "recipe.json"
KEY_LENGTH = 20


@dataclass(frozen=True)
class Entry:
    """A finished result. Its recipe says how it was made, and holds the hash of each file."""

    recipe: Mapping[str, Any]

    @property
    def folder(self) -> Path:
        return STORE / self.recipe["stage"] / self.recipe["key"]

    @property
    def dependencies(self) -> Dependencies:
        """What the user's code read for this result. Other results have none."""
        return self.recipe.get("dependencies", {})


def intact_entry(folder: Path) -> Entry | None:
    """None unless the folder holds its own recipe and every byte that the recipe lists."""
    try:
        entry = Entry(read_json(folder / RECIPE))
        files = entry.recipe["files"]
        whole = files and all(file_digest(folder / name) == digest for name, digest in files.items())
        return entry if whole and entry.folder == folder else None
    except OSError, ValueError, KeyError, TypeError:
        return None


def code_of(function: str, *modules: str) -> dict[str, Any]:
    """What a stage runs: a hash of our code, and the versions of the libraries."""
    code, versions = fingerprint([function.partition(":")[0], *modules])
    return {"function": function, "modules": list(modules), "code": code, "versions": versions}


def lock(folder: Path) -> FileLock:
    """Held while an entry is built. The system releases it when its holder dies, so it is never stale."""
    return FileLock(folder.with_name(f"{folder.name[:KEY_LENGTH]}.lock"))


def realise(
    order: Order,
    threads: int = 1,
    claim_hardware: Callable[[], str] = platform.machine,
    recompute_id: str | None = None,
) -> Entry:
    """Find the result, or compute it. A second process that wants the same one waits for the first.

    With a `recompute_id`, only a result that was computed with that identifier counts as found.
    """
    inputs = {
        name: list(map(file_digest, files)) if isinstance(files, list) else file_digest(files)
        for name, files in order.inputs.items()
    }
    ingredients = code_of(order.function, *order.modules) | {"settings": order.settings, "inputs": inputs}
    folder = STORE / order.stage / json_digest(ingredients)[:KEY_LENGTH]
    with lock(folder):
        for candidate in (folder, *sorted(folder.parent.glob(f"{folder.name}-*"))):
            entry = intact_entry(candidate)
            is_recent = entry and recompute_id in (None, entry.recipe.get("recompute_id"))
            if entry and is_recent and is_current(entry.dependencies):
                return entry
        about = {"stage": order.stage, "name": order.name, "key": folder.name, "hardware": claim_hardware()}
        return _compute(order, threads, folder, about | ingredients | {"recompute_id": recompute_id})


def _compute(order: Order, threads: int, folder: Path, recipe: dict[str, Any]) -> Entry:
    """Run the stage. If it logs dependencies, the hash of their states extends the key."""
    work = folder.with_suffix(".partial")
    job = Job(order.name, order.inputs, work / "out", work / "scratch", threads)
    shutil.rmtree(job.out if is_current(read_log(job.scratch)) else work, ignore_errors=True)
    job.out.mkdir(parents=True)
    job.scratch.mkdir(exist_ok=True)

    start, stage = time.perf_counter(), resolve_name(order.function)
    with threadpool_limits(threads):
        stage(job, **order.settings, **order.context)
    recipe |= {
        "seconds": round(time.perf_counter() - start, 2),
        "threads": threads,
        "python": platform.python_version(),
    }
    if dependencies := read_log(job.scratch):
        folder = folder.with_name(f"{folder.name}-{json_digest(dependencies)[:8]}")
        recipe |= {"key": folder.name, "dependencies": dependencies}
        for name in (name for name, state in dependencies.items() if state == CHANGED):
            print(f"{order.name}: {name.partition(':')[2]} changed during the run, so the next run computes it again")
    recipe["files"] = {path.name: file_digest(path) for path in sorted(job.out.iterdir())}
    if not recipe["files"]:
        raise AnnealabError(f"{order.function} wrote no result")
    write_json(job.out / RECIPE, recipe)
    for path in job.out.iterdir():
        flush(path)
    if folder.exists():
        print(f"{folder} is {'replaced by a new result' if intact_entry(folder) else 'damaged; rebuilding it'}")
        shutil.rmtree(folder)
    job.out.rename(folder)
    shutil.rmtree(work)
    return Entry(recipe)


def folders() -> Iterator[Path]:
    """Return the directories of finished and unfinished entries. One with another name is the user's."""
    pattern = re.compile(rf"[0-9a-f]{{{KEY_LENGTH}}}(-[0-9a-f]{{8}}|\.partial)?")
    return (folder for folder in sorted(STORE.glob("*/*")) if folder.is_dir() and pattern.fullmatch(folder.name))
