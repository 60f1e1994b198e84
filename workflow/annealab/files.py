"""Reading and writing files so that none is ever seen half written."""

import csv
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from annealab.errors import AnnealabError

Row = Mapping[str, Any]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which takes the place of `path` on success.

    A link is followed, and a file that is replaced hands on its permissions.
    """
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def copy_file(source: Path, target: Path) -> None:
    """Copy the bytes atomically, and create the target's directory if it is missing."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as temporary:
        shutil.copyfile(source, temporary)


def check_output(path: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """Before writing a file that the user named. Only an empty one, or one of the same kind, may be replaced."""
    if not (folder := Path(os.path.realpath(path)).parent).is_dir():
        raise AnnealabError(f"{path} cannot be written: there is no folder {folder}")
    if path.exists() and not path.is_file():
        raise AnnealabError(f"{path} cannot be written: it is not a plain file")
    if path.exists() and path.stat().st_size and not is_of_kind(path):
        raise AnnealabError(f"{path} exists and is not {kind}, so it is left alone; name another output")


def is_writable(folder: Path) -> bool:
    """It is made if need be."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK | os.X_OK)


def flush(path: Path) -> None:
    """Wait until the file's bytes would survive a power cut."""
    with path.open("r+b") as file:
        os.fsync(file)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    """Floats keep six significant digits. None is an empty cell."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        for row in rows:
            writer.writerow({k: f"{v:.6g}" if isinstance(v, float) else v for k, v in row.items()})


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
