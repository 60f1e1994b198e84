"""The pictures in a folder, and what else it holds."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from annealab.errors import AnnealabError
from annealab.files import file_digest

SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm"),
    *(".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"),
}


class Survey(NamedTuple):
    pictures: dict[str, Path]  # by digest, and in that order
    left_out: dict[Path, str]  # each other file, and why


def _files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """In subfolders too, linked or not, but each folder once. Hidden files and folders are left out."""
    if not folder.is_dir():
        raise AnnealabError(f"{folder} is not a folder")
    seen.add(folder.resolve())
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _files(path, seen)


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


def find_pictures(folder: Path) -> list[Path]:
    """By suffix, in any letter case."""
    return list(filter(_is_picture, _files(folder, set())))


def survey(folder: Path) -> Survey:
    pictures: dict[str, Path] = {}
    left_out = {}
    for path in _files(folder, set()):
        if not _is_picture(path):
            left_out[path] = "its suffix is not that of a known format" if path.exists() else "it is a broken link"
        elif pictures.setdefault(file_digest(path), path) != path:
            left_out[path] = "it is a copy of another"
    return Survey(dict(sorted(pictures.items())), left_out)
