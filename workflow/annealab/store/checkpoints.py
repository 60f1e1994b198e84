"""Saving a long job's state now and then, so that a kill costs little."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from annealab.files import flush, replacing

PERIOD_SECONDS = 20.0


class Checkpoint:
    """With no path, it saves nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._saved = path, time.monotonic()

    def load(self) -> dict[str, np.ndarray]:
        """Empty if there is nothing whole to resume from."""
        if not (self._path and self._path.exists()):
            return {}
        try:
            with self._path.open("rb") as file:
                return dict(np.load(file))
        except BadZipFile, EOFError, ValueError:
            print(f"{self._path} is damaged; starting afresh")
            return {}

    def save_if_due(self, arrays: Callable[[], Mapping[str, Any]], finished: bool = False) -> None:
        if self._path and (finished or time.monotonic() - self._saved >= PERIOD_SECONDS):
            with replacing(self._path) as temporary:
                np.savez(temporary, allow_pickle=False, **arrays())
                flush(temporary)
            self._saved = time.monotonic()
