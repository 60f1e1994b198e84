"""Downloads, from a server on loopback."""

import gzip
import hashlib
import io
import shutil
import socket
import tarfile
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import patch

import pytest

from annealab.datasets import download, transfer
from annealab.datasets.sources import SOURCES, Source
from annealab.errors import AnnealabError
from annealab.store.entries import STORE, realise
from annealab.store.job import Order

CONTENT = bytes(range(256)) * 50
PINS = {"data.tar.gz": {"batch.bin": hashlib.sha256(CONTENT).hexdigest()}}


def archive(content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        member = tarfile.TarInfo("folder/batch.bin")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


GOOD = archive(CONTENT)
WHOLE, CUT, BUSY, GONE = (200, GOOD, len(GOOD)), (200, GOOD[:99], len(GOOD)), (503, b"", 0), (404, b"", 0)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A server that sends its `answers` in turn: status, body, Content-Length and any other (header, value)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    delays = []
    monkeypatch.setattr(transfer.time, "sleep", delays.append)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length, *headers = self.server.answers.pop(0)
            self.server.ranges.append(self.headers["Range"])
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.send_header("Content-Length", length)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        running.url = f"http://127.0.0.1:{running.server_port}/"
        running.ranges, running.delays = [], delays
        yield running
        running.shutdown()


def fetch(mirror, sites=(), archive="data.tar.gz", pins=PINS["data.tar.gz"]):
    with patch.dict(SOURCES, data=Source(sites, pins, archive)):
        return realise(
            Order("download", f"{download.__name__}:download", {"data": "data"}, context={"data_mirror": mirror})
        ).folder


def test_passing_faults_are_retried(server):
    server.answers = [CUT, BUSY, WHOLE]
    assert (fetch(server.url) / "batch.bin").read_bytes() == CONTENT


def rest(first, last=None):
    return 206, GOOD[first:last], len(GOOD) - first, ("Content-Range", f"bytes {first}-{len(GOOD) - 1}/{len(GOOD)}")


def build_range_response(first, last, total=None):
    """Return a complete 206 response for GOOD[first:last]."""
    return 206, GOOD[first:last], last - first, ("Content-Range", f"bytes {first}-{last - 1}/{total or len(GOOD)}")


@pytest.mark.parametrize(
    ("answers", "expected_offsets"),
    [
        ([build_range_response(99, 120), build_range_response(120, len(GOOD))], [99, 120]),
        ([build_range_response(64, len(GOOD))], [99]),
        ([build_range_response(128, len(GOOD)), WHOLE], [99, 0]),
        ([(206, GOOD[99:], len(GOOD) - 99), WHOLE], [99, 0]),
        ([build_range_response(99, len(GOOD), "*"), (416, b"", 0)], [99, len(GOOD)]),
    ],
    ids=["short range", "earlier start", "later start", "no Content-Range", "unknown total"],
)
def test_resumed_download_follows_content_range(server, answers, expected_offsets):
    server.answers = [CUT, *answers]
    assert (fetch(server.url) / "batch.bin").read_bytes() == CONTENT
    assert server.ranges[1:] == [f"bytes={offset}-" if offset else None for offset in expected_offsets]


def test_server_that_repeats_one_range_is_given_up(server):
    server.answers = [CUT, *[build_range_response(0, 50)] * 3]
    with pytest.raises(AnnealabError, match="does not send the requested range"):
        fetch(server.url)


@pytest.mark.parametrize(("status", "form", "expected"), [(429, "seconds", 40), (503, "date", 40), (503, "invalid", 1)])
def test_retry_waits_for_retry_after(server, status, form, expected):
    value = {"seconds": "40", "date": formatdate(time.time() + 40, usegmt=True), "invalid": "soon"}[form]
    server.answers = [(status, b"", 0, ("Retry-After", value)), WHOLE]
    assert (fetch(server.url) / "batch.bin").read_bytes() == CONTENT
    assert server.delays == [pytest.approx(expected, rel=0.5)]


def test_long_retry_after_moves_to_next_site(server):
    server.answers = [(503, b"", 0, ("Retry-After", "3600")), WHOLE]
    assert (fetch(None, [server.url, server.url]) / "batch.bin").read_bytes() == CONTENT
    assert server.delays == []


def test_a_transfer_goes_on_where_it_broke_even_in_a_later_run(server):
    server.answers = [CUT, *(rest(first, first + 10) for first in range(99, 149, 10)), GONE, rest(149)]
    with pytest.raises(AnnealabError, match="404"):
        fetch(server.url)
    assert (fetch(server.url) / "batch.bin").read_bytes() == CONTENT
    assert server.ranges == [None, *(f"bytes={first}-" for first in (99, 109, 119, 129, 139, 149, 149))]


def test_the_start_of_another_file_is_thrown_away(server):
    server.answers = [(200, b"x" * 99, 999), GONE, rest(99), WHOLE]
    with pytest.raises(AnnealabError, match="404"):
        fetch(server.url)
    assert (fetch(server.url) / "batch.bin").read_bytes() == CONTENT


@pytest.mark.parametrize("body", [GOOD, gzip.compress(GOOD)], ids=["mislabelled", "packed again"])
def test_a_content_encoding_of_gzip(server, body):
    server.answers = [(200, body, len(body), ("Content-Encoding", "gzip"))] * 2
    folder = fetch(server.url)
    assert (folder / "batch.bin").read_bytes() == CONTENT
    shutil.rmtree(folder)
    pins = {"plain.gz": hashlib.sha256(GOOD).hexdigest()}
    assert (fetch(server.url, archive=None, pins=pins) / "plain.gz").read_bytes() == GOOD


def test_the_next_official_site_is_tried(server):
    server.answers = [GONE, WHOLE]
    assert (fetch(None, [server.url, server.url]) / "batch.bin").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([CUT] * 4, "cut short"),
        ([GONE], "HTTP status 404"),
        ([(200, b"<html>Sign in</html>", 20)], "damaged, or is not one"),
        ([(200, GOOD[:99], 99)], "damaged, or is not one"),
        ([(200, archive(b"other"), len(archive(b"other")))], "batch.bin does not match its pinned checksum"),
    ],
)
def test_a_bad_download_is_refused_by_name_and_spoils_nothing(server, answers, message):
    server.answers = [*answers, WHOLE]
    with pytest.raises(AnnealabError, match=f"cannot get data.tar.gz .*{message}"):
        fetch(server.url)
    assert not list(STORE.glob("*/*/recipe.json"))
    assert (fetch(server.url) / "batch.bin").read_bytes() == CONTENT


def test_without_a_network_the_error_says_what_to_do(server):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(AnnealabError, match=r"no connection.*--config data_mirror=FOLDER_OR_URL"):
            fetch(None, [f"http://127.0.0.1:{unanswered.getsockname()[1]}"])


def test_a_folder_serves_as_a_mirror(server, tmp_path):
    with pytest.raises(AnnealabError, match="no such file"):
        fetch(str(tmp_path), archive=None)
    (tmp_path / "batch.bin").write_bytes(CONTENT[1:])
    with pytest.raises(AnnealabError, match="pinned checksum"):
        fetch(str(tmp_path), archive=None)
    (tmp_path / "batch.bin").write_bytes(CONTENT)
    assert (fetch(str(tmp_path), archive=None) / "batch.bin").read_bytes() == CONTENT
