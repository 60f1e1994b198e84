"""Record what the user's code reads and imports, as the (kind, target) pairs of `store.dependencies`."""

import os
import sys
import sysconfig
import tempfile
from collections import deque
from collections.abc import Callable
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FrameType
from typing import Any

from annealab.project import PACKAGE

STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
SYSTEM_DIRECTORIES = ("/proc/", "/sys/", "/etc/", "/usr/share/fonts/", "/usr/share/zoneinfo/")
# The launcher sets these for the worker, so their values outside it have no effect.
FIXED_VARIABLES = {
    "PYTHONHASHSEED": "0",
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
}
WRITE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND

_seen: set[tuple[str, str]] = set()
_unreported: deque[tuple[str, str]] = deque()


def pop_accesses() -> list[tuple[str, str]]:
    """Return the accesses since the last call."""
    return [_unreported.popleft() for _ in range(len(_unreported))]


def _record_access(kind: str, target: str) -> None:
    if (kind, target) not in _seen:
        _seen.add((kind, target))
        _unreported.append((kind, target))


def _is_library(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def _record_path(kind: str, path: Any, ignored_directories: tuple[str, ...]) -> None:
    if not isinstance(path, str | bytes | os.PathLike):  # a file descriptor
        return
    path = os.path.abspath(os.fsdecode(path))  # noqa: PTH100  # a symbolic link must stay in the path
    if _is_library(path):
        if kind in ("file", "module"):
            _record_access("library", path.replace("/__pycache__", ""))
    elif not (f"{path}/".startswith(ignored_directories) or "__pycache__" in path):
        _record_access(kind, path)


def _is_called_by_user(through_import_system: bool = False) -> bool:
    """Return whether the innermost caller outside the standard library and annealab is no installed library."""
    frame: FrameType | None = sys._getframe()
    while frame:
        file_name = frame.f_code.co_filename
        if _is_library(file_name) and not file_name.startswith(f"{PACKAGE}/"):
            return False
        if not file_name.startswith((STANDARD_LIBRARY, f"{PACKAGE}/", "<")):
            return True
        if "importlib" in file_name and not through_import_system:
            return False
        frame = frame.f_back
    return False


@cache
def start_recording() -> None:
    """Install the hooks in this process, for the rest of its life."""
    cache_directory = os.environ.get("NUMBA_CACHE_DIR") or Path.home() / ".cache/annealab"
    ignored_directories = (STANDARD_LIBRARY, *SYSTEM_DIRECTORIES, f"{tempfile.gettempdir()}/", f"{cache_directory}/")

    def record_path(kind: str, path: Any) -> None:
        _record_path(kind, path, ignored_directories)

    def handle_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        match event:
            case "open" if sys._getframe(1).f_code.co_name != "get_data" or _is_library(str(arguments[0])):
                record_path("output" if arguments[2] & WRITE_FLAGS else "file", arguments[0])
            case "os.mkdir" | "os.remove":
                record_path("output", arguments[0])
            case "os.rename":
                record_path("output", arguments[1])
            case "sqlite3.connect" | "ctypes.dlopen":
                record_path("file", arguments[0])
            case "subprocess.Popen" if _is_called_by_user():
                for argument in arguments[1]:
                    if Path(arguments[2] or "", os.fsdecode(argument)).is_file():
                        record_path("file", Path(arguments[2] or "", os.fsdecode(argument)))
            case "os.listdir" | "os.scandir" if _is_called_by_user():
                record_path("listing", arguments[0] or ".")
            case "import" if arguments[1]:  # an extension module
                record_path("file", arguments[1])
            case "import" if _is_called_by_user(through_import_system=True):
                # A file of this name would shadow the module that is found now, or end an ImportError.
                for directory in sys.path:
                    for suffix in (".py", "/__init__.py"):
                        record_path("exists", Path(directory, arguments[0].replace(".", "/") + suffix))

    _wrap_source_loader(record_path)
    _wrap_existence_checks(record_path)
    _wrap_environment()
    sys.addaudithook(handle_audit_event)


def _wrap_source_loader(record_path: Callable[[str, Any], None]) -> None:
    """Record the user's modules, and compile them from source: cached bytecode misses an edit within one second."""
    get_cached_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if _is_library(loader.path) or loader.path.startswith(STANDARD_LIBRARY):
            return get_cached_code(loader, name)
        record_path("module", loader.path)
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def _wrap_existence_checks(record_path: Callable[[str, Any], None]) -> None:
    """Record the paths that `os.path` tests, as `Path.exists` does: `os.stat` raises no audit event."""

    def wrap_check(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
        def check_path(path: Any) -> bool:
            if _is_called_by_user():
                record_path("exists", path)
            return check(path)

        return check_path

    for name in ("exists", "isfile", "isdir"):
        setattr(os.path, name, wrap_check(getattr(os.path, name)))


def _wrap_environment() -> None:
    class RecordingEnvironment(type(os.environ)):  # type: ignore[misc]
        def __getitem__(self, name: str) -> str:
            frame = sys._getframe(1)
            while frame.f_back and frame.f_code.co_qualname in ("getenv", "Mapping.get", "Mapping.__contains__"):
                frame = frame.f_back
            is_direct = not frame.f_code.co_filename.startswith((STANDARD_LIBRARY, "<"))
            if is_direct and name not in (*FIXED_VARIABLES, "TMPDIR") and _is_called_by_user():
                _record_access("variable", name)
            return super().__getitem__(name)

    os.environ.__class__ = RecordingEnvironment
