"""The objective that `minimise` is given. From any thread or process, it sends the candidates to the server."""

import gc
import io
import os
import threading
import time
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Client
from typing import Any, NoReturn

import numpy as np

from annealab.machines.batches import evaluate_batch
from annealab.machines.user_trainer.access_log import pop_accesses, start_recording


class Channel:
    """One process's connection to the server.

    Each message is (request, argument, the CPU seconds since the last reply, the new accesses).
    """

    def __init__(self, address: str) -> None:
        self._connection, self._lock = Client(address), threading.RLock()
        self._cpu_time = time.process_time()

    def send_request(self, request: str, argument: Any = None) -> Any:
        """Return the server's reply. If the run is over, wait to be killed: the caller never sees an exception."""
        with self._lock:
            try:
                self._connection.send((request, argument, time.process_time() - self._cpu_time, pop_accesses()))
                reply = self._connection.recv()
            except OSError, EOFError:  # the server is gone
                os._exit(1)
            if reply is None:
                self._wait_for_kill()
            self._cpu_time = time.process_time()
            return reply

    def _wait_for_kill(self) -> NoReturn:
        for instance in gc.get_objects():
            if issubclass(type(instance), io.BufferedWriter | io.BufferedRandom | io.TextIOWrapper):
                with suppress(Exception):
                    instance.flush()
        with suppress(OSError, EOFError):
            self._connection.send(("flushed", None, 0.0, pop_accesses()))
            self._connection.recv()
        os._exit(0)


@cache
def _open_channel(address: str, process_id: int) -> Channel:
    start_recording()  # for a spawned process
    return Channel(address)


def get_channel(address: str) -> Channel:
    """Return this process's channel. A forked process gets its own."""
    return _open_channel(address, os.getpid())


class RemoteObjective:
    """Has the interface of `annealab.objective.Objective`, and can be copied, pickled and inherited by a fork."""

    def __init__(self, address: str, visible: int, hidden: int, size: int) -> None:
        self._address, self.visible, self.hidden, self.size = address, visible, hidden, size

    @property
    def evaluations(self) -> int:
        """The number made so far, by all threads and processes."""
        return get_channel(self._address).send_request("count")

    def __call__(self, x: Any) -> Any:
        """Return the MSE of a vector of shape (size,), or of each row of (k, size). A list of vectors gives a list."""
        return evaluate_batch(self._compute_errors, x, self.size)

    def _compute_errors(self, vectors: np.ndarray) -> np.ndarray:
        return get_channel(self._address).send_request("evaluate", vectors)
