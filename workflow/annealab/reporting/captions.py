"""The captions of a part's tables or figures, in the order in which the report shows them."""

from pathlib import Path

from annealab.files import read_json, write_json


def read_captions(folder: Path, part: str) -> dict[str, str]:
    index = folder / f"{part}.json"
    return read_json(index) if index.exists() else {}


def add_caption(folder: Path, name: str, caption: str) -> None:
    """`name` starts with its part, as in "compression-quality"."""
    part = name.partition("-")[0]
    write_json(folder / f"{part}.json", read_captions(folder, part) | {name: caption})
