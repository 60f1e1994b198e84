"""A schedule that is a user's file."""

import reprlib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from annealab.errors import AnnealabError
from annealab.own_files import forgetting, load

MAX_MULTIPLIER = 1e38  # training computes in float32


def multipliers(file: Path, epochs: int) -> list[float]:
    """The file's `multiplier(epoch, epochs)` in each epoch. Training rests on these numbers, and not on the code."""
    file = file.absolute()
    with forgetting(file.parent):
        with _blamed_on(file):
            module = load(file)
        if not callable(multiplier := getattr(module, "multiplier", None)):
            raise AnnealabError(f"{file} must define multiplier(epoch, epochs)")
        values = []
        for epoch in range(epochs):
            call = f"multiplier({epoch}, {epochs})"
            with _blamed_on(file, f" in {call}"):
                value = multiplier(epoch, epochs)
            if not (hasattr(value, "__float__") and getattr(value, "ndim", 0) == 0 and 0 <= value <= MAX_MULTIPLIER):
                result = reprlib.repr(value)
                raise AnnealabError(f"{file}: {call} gave {result}, and must give a finite number from 0 to 1e38")
            values.append(float(value))
    return values


@contextmanager
def _blamed_on(file: Path, when: str = "") -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        place = f"{file}, line {lines[-1]}" if lines else file
        raise AnnealabError(f"{place}: {type(error).__name__}{when}: {error}") from None
