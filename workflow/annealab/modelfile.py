"""The file that holds a trained model: named arrays in a .npz, with no pickle."""

import hashlib
import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

from annealab.errors import AnnealabError
from annealab.files import replacing

NEWEST_VERSION = 2
MAX_BYTES = 2**28  # of the file, and of all its arrays together


def identity(kind: str, arrays: Mapping[str, np.ndarray]) -> str:
    """A SHA-256 of the model's numbers, whatever the bytes of its file."""
    digest = hashlib.sha256(kind.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def write(path: Path, kind: str, arrays: Mapping[str, np.ndarray], version: int = 1) -> None:
    """`version` is the oldest that describes these arrays, so that as many releases as can will open them."""
    _check_size(path, sum(np.asarray(array).nbytes for array in arrays.values()))
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, format_version=version, kind=kind, **arrays)


def read(path: Path) -> tuple[str, dict[str, np.ndarray]]:
    _check_size(path, path.stat().st_size)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        if file.read(2) != b"PK":
            raise AnnealabError(f"{path} is not an annealab model")
        try:
            return _read_archive(path, ZipFile(file))
        except AnnealabError:
            raise
        except Exception as error:  # zipfile, zlib and NumPy raise many kinds
            raise AnnealabError(f"{path} is a damaged model, or is cut short: {error!r:.100}") from None


def is_model(path: Path) -> bool:
    """Of any kind or version."""
    try:
        with ZipFile(path) as archive:
            return {"format_version.npy", "kind.npy"} <= set(archive.namelist())
    except BadZipFile:
        return False


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise AnnealabError(f"{path} is too large: {size:,} bytes, and a model may have {MAX_BYTES:,}")


def _read_archive(path: Path, archive: ZipFile) -> tuple[str, dict[str, np.ndarray]]:
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    if not {"format_version", "kind"} <= set(members):
        raise AnnealabError(f"{path} is not an annealab model: it has no format_version or no kind")
    _check_size(path, sum(member.file_size for member in members.values()))
    version = _read_array(archive, members.pop("format_version")).item()
    if version > NEWEST_VERSION:
        raise AnnealabError(f"{path} is a model of a newer format, version {version}: upgrade annealab")
    if version not in range(1, NEWEST_VERSION + 1):
        raise ValueError(f"there is no version {version}")
    arrays = {name: _read_array(archive, member) for name, member in members.items()}
    return str(arrays.pop("kind").item()), arrays


def _read_array(archive: ZipFile, member: ZipInfo) -> np.ndarray:
    """NumPy allocates what a header asks for, so compare that with the member's size first."""
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or member.comment:  # a comment can hide members
        raise ValueError(f"{member.filename} is not packed as NumPy does it")
    with archive.open(member) as file:
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_1_0(file)
        if not dtype.itemsize or file.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError(f"{member.filename} has the wrong size")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
