"""The process that imports the user's file, and forks a child for each call of `minimise`.

Every child starts from the state after the import, so no call can affect another.
"""

import gc
import inspect
import os
import random
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import module_from_spec, spec_from_file_location
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import psutil

from annealab.errors import AnnealabError
from annealab.machines.user_trainer.access_log import pop_accesses, start_recording
from annealab.machines.user_trainer.client import RemoteObjective, get_channel
from annealab.machines.user_trainer.clock import watch_compilation
from annealab.project import PACKAGE

SIGNATURE = "minimise(objective, start, rng, **settings)"
POLL_SECONDS = 0.05
ANNOTATIONS_AS_TEXT = 4  # annotationlib.Format.STRING. Every training imports this module, also on GPU hosts with 3.12.


class Call(NamedTuple):
    """One call of `minimise`."""

    address: str  # of the server
    objective: RemoteObjective
    start: np.ndarray
    key: int  # of the RBM's random stream
    arguments: Mapping[str, Any]


def _seed_global_generators(key: int) -> None:
    np.random.seed(key % 2**32)  # noqa: NPY002  # for libraries that take no generator
    random.seed(key)


def _format_error(file: Path, error: BaseException) -> str:
    """Return the traceback, without annealab's frames and those of the import system."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith((f"{PACKAGE}/", "<frozen"))]
    return f"{file} failed:\n{''.join(report.format()).rstrip()}"


def _load_minimise(file: Path) -> Callable[..., Any]:
    """Import `file` under its own name where possible, so that a spawned process can unpickle its functions."""
    _seed_global_generators(0)
    sys.path.insert(0, str(file.parent))
    name = f"user_{file.stem}" if file.stem in sys.modules else file.stem
    spec: Any = spec_from_file_location(name, file)
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException as error:
        raise AnnealabError(_format_error(file, error)) from None
    try:
        _get_signature(module.minimise).bind_partial(*range(3))
    except AttributeError, TypeError:
        raise AnnealabError(f"{file} must define {SIGNATURE}") from None
    return module.minimise


def _get_signature(minimise: Callable[..., Any]) -> inspect.Signature:
    """Return a signature that holds only plain values: annotations as text, and other defaults as an ellipsis."""
    parameters = inspect.signature(minimise, annotation_format=ANNOTATIONS_AS_TEXT).parameters.values()  # type: ignore[arg-type]
    plain_types = (bool, int, float, str, type(None))
    return inspect.Signature(
        [
            parameter
            if parameter.default is parameter.empty or type(parameter.default) in plain_types
            else parameter.replace(default=...)
            for parameter in parameters
        ]
    )


def _find_vector(answer: Any, size: int) -> tuple[np.ndarray | None, str]:
    """Return the vector in what `minimise` returned or, if that is another array, a note that it is ignored."""
    shapes = []
    for value in (answer, getattr(answer, "x", None), answer[0] if isinstance(answer, tuple) and answer else None):
        with suppress(Exception):  # conversion runs the answer's own code
            array = np.asarray(value, float)
            if array.size == size:
                return array.ravel(), ""
            shapes += [array.shape] if array.size > 1 else []
    return None, f"the returned array has the shape {shapes[0]}, not ({size},), and was ignored" if shapes else ""


def _run_call(file: Path, minimise: Callable[..., Any] | None, call: Call) -> NoReturn:
    """Run in the child, and end only by being killed."""
    channel, child_id = get_channel(call.address), os.getpid()

    def set_paused(is_paused: bool) -> None:
        if os.getpid() == child_id:
            channel.send_request("pause" if is_paused else "resume")

    try:
        minimise = minimise or _load_minimise(file)
        _seed_global_generators(call.key)
        rng = np.random.default_rng(call.key % 2**64)
        watch_compilation(set_paused)
        channel.send_request("start")
        answer = minimise(call.objective, call.start, rng, **call.arguments)
        vector, note = _find_vector(answer, call.objective.size)
        if vector is not None:
            call.objective(vector)
        request = ("return", note)
    except BaseException as error:
        request = ("error", _format_error(file, error))
    if os.getpid() == child_id:  # and not a process that `minimise` forked
        channel.send_request(*request)
    os._exit(1)


def _kill_process_tree(process: psutil.Process) -> None:
    """Spare multiprocessing's resource tracker, which removes the others' semaphores and then exits."""
    with suppress(psutil.Error):
        process.suspend()  # so that it starts no more
        for child in process.children():
            with suppress(psutil.Error):
                if "resource_tracker" not in " ".join(child.cmdline()):
                    _kill_process_tree(child)
        process.kill()


def _supervise_child(control: Connection, child: psutil.Process) -> None:
    """Kill `child` when the launcher says so or is gone. Send its exit code, at once if it ends by itself."""
    try:
        while not control.poll(POLL_SECONDS) and child.status() != psutil.STATUS_ZOMBIE:
            pass
    finally:
        _kill_process_tree(child)
    control.send(os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1]))
    control.recv()  # the launcher's request to stop


def serve_calls(control_descriptor: int, file: Path, preload: bool) -> None:
    """Send the signature, whether a fork is safe, and the accesses; then run each `Call` that the launcher sends.

    Without `preload`, each child imports the file itself.
    """
    control, process = Connection(control_descriptor), psutil.Process()
    os.set_inheritable(control_descriptor, False)
    sys.argv = [str(file)]
    # A killed call cannot remove its temporary files, so they get a directory that this process removes.
    temporary_directory = tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(prefix="annealab-")
    start_recording()
    minimise, resource_counts = None, (process.num_threads(), process.num_fds())
    try:
        if preload:
            minimise = _load_minimise(file)
            # A fork loses the threads that the import started, and shares the offsets of the files that it opened.
            is_fork_safe = (process.num_threads(), process.num_fds()) == resource_counts
            control.send((_get_signature(minimise), is_fork_safe, pop_accesses()))
        gc.freeze()  # which shortens the children's search for open files
        while True:
            call = control.recv()
            if (child_id := os.fork()) == 0:
                control.close()
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                _run_call(file, minimise, call)
            _supervise_child(control, psutil.Process(child_id))
    except AnnealabError as error:
        control.send(error)
    except EOFError, OSError, KeyboardInterrupt:  # the launcher is gone
        pass
    for child in process.children():
        _kill_process_tree(child)
    shutil.rmtree(temporary_directory, ignore_errors=True)
    os._exit(0)
