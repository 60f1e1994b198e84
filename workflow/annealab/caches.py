"""Where this user's compiled kernels and locks are kept."""

import os
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from annealab.files import is_writable


def cache_root(preferred: str | None = None) -> Path:
    """The user's cache folder or, where that cannot be written, a private one among the temporary files."""
    folder = Path(preferred or user_cache_path("annealab"))
    return folder if is_writable(folder) else _private_folder()


@cache
def _private_folder() -> Path:
    """A cache holds code, so one that another user made is not used."""
    folder = Path(tempfile.gettempdir(), f"annealab-{os.getuid()}")
    is_own = is_writable(folder) and folder.lstat().st_uid == os.getuid() and not folder.lstat().st_mode & 0o022
    return folder if is_own else Path(tempfile.mkdtemp(prefix="annealab-"))
