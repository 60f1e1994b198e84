"""The one error that users are meant to read."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from io import TextIOBase
from pathlib import Path
from typing import TextIO


class AnnealabError(ValueError):
    """Bad input or a missing resource. The message is one line that names the cause."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program with one line, not a traceback, on a fault that the user can mend."""
    try:
        yield
    except (AnnealabError, OSError) as error:
        sys.exit(f"annealab: {error}")
    except MemoryError as error:
        sys.exit(f"annealab: there is not enough memory. {error}".rstrip())


@contextmanager
def logged(path: Path) -> Iterator[TextIO]:
    """`plain_errors`, with the traceback and all that is printed kept in a file too. Yields that file."""
    console = sys.stdout

    class Both(TextIOBase):
        def write(self, text: str) -> int:
            console.write(text)
            return log.write(text)

    with plain_errors(), path.open("w", encoding="utf-8", buffering=1) as log, redirect_stdout(Both()):
        try:
            yield log
        except Exception:
            traceback.print_exc(file=log)
            raise
