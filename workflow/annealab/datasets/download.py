"""The download stage: public files, from their official addresses or a mirror, checked against pinned hashes."""

import gzip
import shutil
import tarfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from annealab.datasets.sources import SOURCES
from annealab.datasets.transfer import fetch
from annealab.errors import AnnealabError
from annealab.files import file_digest, json_digest
from annealab.store.entries import realise
from annealab.store.job import Job, Order


def stored_files(data: str, data_mirror: str | None) -> list[Path]:
    """For callers outside the workflow, whose store they share."""
    order = Order(
        f"download_{data}", f"{__name__}:download", {"data": data}, context={"data_mirror": data_mirror}, name=data
    )
    folder = realise(order).folder
    return [folder / name for name in SOURCES[data].pins]


def download(job: Job, data: str, data_mirror: str | None) -> None:
    sites, files, archive = SOURCES[data]
    for name, pins in [(archive, files)] if archive else [(name, {name: pin}) for name, pin in files.items()]:
        faults = []
        for site in [data_mirror] if data_mirror else sites:
            try:
                _fetch_from(site, name, pins, job)
                break
            except AnnealabError as fault:
                faults.append(f"{site}: {fault}")
        else:
            advice = (
                "Check data_mirror" if data_mirror else "Without a network, pass --config data_mirror=FOLDER_OR_URL"
            )
            raise AnnealabError(f"cannot get {name} ({'; '.join(faults)}). {advice}, which must hold that file.")


def _fetch_from(site: str, name: str, pins: Mapping[str, str], job: Job) -> None:
    if not site.lower().startswith(("http://", "https://")):
        return _keep(Path(site).expanduser() / name, name, pins, job.out)
    received = job.scratch / f"{json_digest(site)[:16]}-{name}"  # it outlives a failed or stopped job
    is_old = received.exists() and received.stat().st_size > 0
    fetch(f"{site.rstrip('/')}/{name}", received)
    try:
        _keep(received, name, pins, job.out)
    except AnnealabError:
        received.unlink()
        if not is_old:
            raise
        _fetch_from(site, name, pins, job)  # its start may have been of another file


def _keep(source: Path, name: str, pins: Mapping[str, str], out: Path) -> None:
    if not source.is_file():
        raise AnnealabError("no such file")
    try:
        with _unwrapped(source) as content:
            if name in pins:
                _copy(content, out / name)
            else:
                _extract(content, pins, out)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise AnnealabError(f"the archive is damaged, or is not one: {error}") from None
    for file, digest in pins.items():
        if not (out / file).is_file() or file_digest(out / file) != digest:
            raise AnnealabError(f"{file} does not match its pinned checksum")


def _unwrapped(path: Path) -> Any:
    """Every file is packed by gzip once. A server may say so in Content-Encoding, or may have packed it again."""
    with suppress(gzip.BadGzipFile), gzip.open(path) as inner:
        if inner.read(2) == b"\x1f\x8b":
            return gzip.open(path)
    return path.open("rb")


def _copy(content: Any, path: Path) -> None:
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)


def _extract(archive: Any, pins: Mapping[str, str], out: Path) -> None:
    with tarfile.open(fileobj=archive, mode="r|*") as members:
        for member in members:
            if (name := PurePosixPath(member.name).name) in pins and member.isfile():
                _copy(members.extractfile(member), out / name)
