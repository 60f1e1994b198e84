"""Download one URL over a connection that may break."""

import re
import sys
import time
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3
from tqdm import tqdm

from annealab.errors import AnnealabError

MAX_ATTEMPTS = 3  # consecutive ones that add no byte
TIMEOUT_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 300


def fetch(url: str, path: Path) -> None:
    """Append the rest of `url` to `path`, as the bytes are sent, whatever their Content-Encoding."""
    path.touch()
    failure_count, max_size = 0, path.stat().st_size
    while True:
        error_message, retry_after = None, 0.0
        try:
            if _fetch_range(url, path):
                return
        except requests.HTTPError as error:
            error_message, retry_after = _parse_http_error(error)
        except urllib3.exceptions.HTTPError:
            error_message = "the transfer was cut short"
        except requests.RequestException as error:
            error_message = f"no connection: {type(error).__name__}"
        failure_count = 0 if path.stat().st_size > max_size else failure_count + 1
        max_size = max(max_size, path.stat().st_size)
        if failure_count == MAX_ATTEMPTS:
            raise AnnealabError(error_message or "the server does not send the requested range")
        if error_message:
            delay = max(failure_count, retry_after)
            print(f"{url.rpartition('/')[2]}: {error_message}; retrying in {delay:.0f} s", file=sys.stderr)
            time.sleep(delay)


def _parse_http_error(error: requests.HTTPError) -> tuple[str, float]:
    """Return the message and the seconds of Retry-After. Raise `AnnealabError` if a retry cannot help."""
    response = error.response
    assert response is not None
    message = f"HTTP status {response.status_code}"
    if response.status_code < 500 and response.status_code != HTTPStatus.TOO_MANY_REQUESTS:
        raise AnnealabError(message)
    try:
        retry_after = urllib3.Retry().get_retry_after(response.raw) or 0.0
    except urllib3.exceptions.InvalidHeader:
        retry_after = 0.0
    if retry_after > MAX_RETRY_AFTER_SECONDS:
        raise AnnealabError(f"{message}, with Retry-After: {response.headers['Retry-After']}")
    return message, retry_after


def _fetch_range(url: str, path: Path) -> bool:
    """Request the bytes that `path` lacks, write those that arrive, and return whether the file is complete."""
    size = path.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={size}-"} if size else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if size and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return True
        response.raise_for_status()
        is_partial = response.status_code == HTTPStatus.PARTIAL_CONTENT
        offset, total = 0, response.raw.length_remaining
        if is_partial:  # RFC 9110, section 15.3.7: it may be another range than the requested one
            match = re.fullmatch(r"bytes[ =](\d+)-\d+/(?:(\d+)|\*)", response.headers.get("Content-Range", ""), re.I)
            if not match or int(match[1]) > size:
                path.write_bytes(b"")  # the next request is for the whole file
                return False
            offset, total = int(match[1]), int(match[2]) if match[2] else None
        progress_bar = tqdm(total=total, initial=offset, unit="B", unit_scale=True, disable=None)
        with progress_bar, path.open("r+b") as file:
            file.truncate(file.seek(offset))
            while chunk := response.raw.read1(2**16, decode_content=False):
                progress_bar.update(file.write(chunk))
    return not is_partial or path.stat().st_size == total
