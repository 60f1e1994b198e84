"""What the rules need to know of a config."""

import json
import os
import re
import sys
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from annealab.errors import AnnealabError
from annealab.files import json_digest, read_json, write_text
from annealab.store.dependencies import compute_state, is_current
from annealab.store.entries import Entry
from annealab.studies.changes import changes
from annealab.studies.compression.parts import compression_parts
from annealab.studies.compression.study import CompressionStudy
from annealab.studies.config import Config, load_config
from annealab.studies.config_files import merged
from annealab.studies.folder import RESULTS
from annealab.studies.part import Part
from annealab.studies.schedules.study import SchedulesStudy

RECORDS = Path(".snakemake/annealab")


def _default_label(config: Config) -> str:
    """Results on the user's pictures never take the place of CIFAR-10's."""
    if not config.images:
        return config.budget
    name = Path(config.images).expanduser().resolve().name
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:40]
    return f"{config.budget}-{plain}" + f"-{json_digest(name)[:6]}" * (plain != name)


class Lab:
    def __init__(self, overrides: Mapping[str, Any], config_files: Sequence[str] = ()) -> None:
        """A file that the config names lies beside one of `config_files`, or else in the working folder."""
        self.config = config = load_config(overrides)
        self.label = config.label or _default_label(config)
        self._get_state = cache(compute_state)
        self.changes = changes(overrides, config.budget)
        self.folder = RESULTS / self.label
        self.folders = [*(str(Path(file).parent) for file in reversed(config_files)), "."]
        self.compression = CompressionStudy(
            config, lambda budget, **changes: load_config(merged(overrides, changes, {"budget": budget})), self.folders
        )
        self.schedules = SchedulesStudy(config.schedules, config, self.folders)
        parts = [*compression_parts(self.compression), self.schedules.part()]
        self.parts = {part.name: replace(part, settings=json.loads(json.dumps(part.settings))) for part in parts}

    def require(self, name: str) -> Part:
        if obstacle := self.parts[name].obstacle:
            raise AnnealabError(obstacle)
        return self.parts[name]

    def checked_parts(self) -> list[str]:
        """The config's parts, and beside the table the audit, if there are recordings of its data."""
        audited = "compression" in self.config.parts and not self.parts["audit"].obstacle
        return [*self.config.parts, "audit"] if audited else [*self.config.parts]

    def history_marker(self) -> str:
        """An input of the first rules. It is new whenever Snakemake has no record of this label's past params."""
        marker = RECORDS / f"{self.label}.history"
        if not marker.exists():
            RECORDS.mkdir(parents=True, exist_ok=True)
            marker.touch()
        return str(marker)

    def is_stale(self, recipe_path: Path) -> bool:
        """Return whether something that the user's code read for the job with this recipe has changed since."""
        try:
            return not is_current(Entry(read_json(recipe_path)).dependencies, self._get_state)
        except OSError, ValueError:  # the job has not finished
            return False

    def update_dependency_marker(self, recipe_path: str) -> str:
        """Return an input file for a job that runs the user's code. It gets new content whenever that job is stale."""
        marker = RECORDS / f"{json_digest(recipe_path)[:16]}.dependencies"
        if not marker.exists() or self.is_stale(Path(recipe_path)):
            write_text(marker, uuid.uuid4().hex)
        return str(marker)

    def get_recompute_id(self) -> str | None:
        """Return an identifier of this run if it is to recompute. Its jobs inherit that through the environment."""
        return os.environ.setdefault("ANNEALAB_RECOMPUTE_ID", uuid.uuid4().hex) if self.config.recompute else None

    def take_turn(self) -> None:
        """Hold this label until the process ends. Snakemake's own lock would outlive a kill."""
        self._lock = FileLock(RECORDS / f"{self.label}.lock", thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            print(f"annealab: waiting for the other run in {self.folder}", file=sys.stderr)
            self._lock.acquire()
