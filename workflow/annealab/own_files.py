"""The files that a config names: finding and importing them."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from annealab.errors import AnnealabError


def find(file: str, folders: Sequence[str]) -> Path:
    """In the first of `folders` that has it."""
    paths = [Path(folder, Path(file).expanduser()).absolute() for folder in folders]
    if found := next(filter(Path.is_file, paths), None):
        return found
    raise AnnealabError(f"there is no file {' or '.join(map(str, dict.fromkeys(paths)))}")


def name_of(file: str) -> str:
    """What the results call a file. It is plain text in a path, a table, a figure and a spreadsheet."""
    path = Path(file)
    return (re.sub(r"[^\w.-]+", "_", path.stem).lstrip("_.-") or "unnamed") + path.suffix.lower()


def load(file: Path) -> ModuleType:
    """Run a file, which can import its neighbours from then on."""
    sys.path.insert(0, str(file.parent))
    sys.dont_write_bytecode = True  # bytecode misses an edit within one second
    spec: Any = spec_from_file_location(f"own_{file.stem}", file)
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def forgetting(folder: Path) -> Iterator[None]:
    """Undo what `load` does for a file in this folder: another folder may use the same names."""
    modules, path, cached = set(sys.modules), list(sys.path), sys.dont_write_bytecode
    try:
        yield
    finally:
        sys.path[:], sys.dont_write_bytecode = path, cached
        for name in set(sys.modules) - modules:
            file = Path(getattr(sys.modules[name], "__file__", None) or "")
            if file.parent == folder or file.is_relative_to(folder / name.partition(".")[0]):
                del sys.modules[name]
