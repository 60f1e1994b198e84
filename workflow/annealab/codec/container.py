"""The compressed file: a header, then the blocks' codes. docs/formats.md has the layout."""

import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annealab.errors import AnnealabError
from annealab.files import replacing
from annealab.pictures import check_size

MAGIC = b"\x89ANL"
PLAIN, WITH_RAMPS = 1, 2  # the format's versions
IDENTITY_BYTES = 16
_FIELDS = struct.Struct(f"<4sBII{IDENTITY_BYTES}sI")  # magic, and a Header
HEADER_BYTES = _FIELDS.size + 4  # with the fields' own checksum


class Header(NamedTuple):
    version: int
    width: int
    height: int
    identity: bytes  # the model's
    checksum: int  # of the codes


def _sealed(fields: bytes) -> bytes:
    return fields + zlib.crc32(fields).to_bytes(4, "little")


def write(path: Path, width: int, height: int, identity: bytes, codes: np.ndarray, ramps: bool) -> None:
    payload = codes.tobytes()
    version = WITH_RAMPS if ramps else PLAIN
    fields = _FIELDS.pack(MAGIC, *Header(version, width, height, identity, zlib.crc32(payload)))
    with replacing(path) as temporary:
        temporary.write_bytes(_sealed(fields) + payload)


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        start = file.read(HEADER_BYTES)
    if not MAGIC.startswith(start[: len(MAGIC)]):
        raise AnnealabError(f"{path} is not a file that annealab compressed")
    if len(start) > len(MAGIC) and (version := start[len(MAGIC)]) > WITH_RAMPS:
        raise AnnealabError(f"{path} has a newer format, version {version}: upgrade annealab")
    if len(start) < HEADER_BYTES:
        raise AnnealabError(f"{path} is cut short, within its header")
    header = Header(*_FIELDS.unpack_from(start)[1:])
    if header.version < PLAIN or start != _sealed(start[: _FIELDS.size]):
        raise AnnealabError(f"{path} is damaged: its header does not match its checksum")
    check_size(path, header.width, header.height)
    return header


def read_codes(path: Path, header: Header, blocks: int, block_bytes: int) -> np.ndarray:
    size, expected = path.stat().st_size, HEADER_BYTES + blocks * block_bytes
    if size != expected:
        cause = "cut short" if size < expected else "damaged"
        raise AnnealabError(f"{path} is {cause}: it has {size:,} bytes, and should have {expected:,}")
    codes = np.fromfile(path, np.uint8, offset=HEADER_BYTES)
    if zlib.crc32(codes.data) != header.checksum:
        raise AnnealabError(f"{path} is damaged: its codes do not match their checksum")
    return codes.reshape(blocks, block_bytes)
