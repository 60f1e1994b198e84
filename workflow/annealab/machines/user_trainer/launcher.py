"""Start and stop a worker process, and the calls of `minimise` in it."""

import inspect
import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Self

from annealab.errors import AnnealabError
from annealab.machines.user_trainer import worker
from annealab.machines.user_trainer.access_log import FIXED_VARIABLES
from annealab.project import PACKAGE
from annealab.store.dependencies import Dependencies, resolve_accesses

# It imports this copy of annealab, and then leaves its directory at the end of the path, for spawned processes.
BOOTSTRAP = f"""
import pathlib, sys
sys.path.insert(0, sys.argv[1])
import annealab
sys.path.append(sys.path.pop(0))
from {worker.__name__} import serve_calls
serve_calls(int(sys.argv[2]), pathlib.Path(sys.argv[3]), sys.argv[4] == "True")
"""


class Worker:
    """A process that has imported the user's `file`. It exits when this object is closed, or its process ends.

    Attributes
    ----------
    signature : that of `minimise`, with annotations as text.
    dependencies : what importing the file read.
    connection : becomes readable if a call's process ends by itself.
    """

    signature: inspect.Signature
    dependencies: Dependencies

    def __init__(self, file: Path) -> None:
        self.file = file
        self._start_process(preload=True)
        try:
            reply = self.connection.recv()
        except EOFError:
            reply = AnnealabError(f"{file} failed: importing it ended Python with exit code {self._process.wait()}")
        if isinstance(reply, AnnealabError):
            self.close()
            raise reply
        self.signature, self._is_fork_safe, accesses = reply
        self.dependencies = resolve_accesses(accesses)

    def _start_process(self, preload: bool) -> None:
        self.connection, worker_end = Pipe()
        options = ["-P", "-u", "-W", "ignore:resource_tracker:UserWarning", "-c", BOOTSTRAP]
        arguments = map(str, (PACKAGE.parent, worker_end.fileno(), self.file, preload))
        with worker_end:
            command = [sys.executable, *options, *arguments]
            self._process = subprocess.Popen(command, env=os.environ | FIXED_VARIABLES, pass_fds=[worker_end.fileno()])

    def start_call(self, call: worker.Call) -> None:
        if not self._is_fork_safe:
            self.close()
            self._start_process(preload=False)
            self._is_fork_safe = True
        self.connection.send(call)

    def stop_call(self) -> int | None:
        """Kill the call's process and its descendants. Return its exit code, or None if the worker has died."""
        with suppress(EOFError, OSError):
            self.connection.send("stop")
            return self.connection.recv()
        return None

    def close(self) -> None:
        self.connection.close()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
