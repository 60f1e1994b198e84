"""Serve one call of `minimise`: count and score its candidates, keep the best, and end it at its limits."""

import math
import selectors
import socket
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, arbitrary_address  # type: ignore[attr-defined]
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from annealab.errors import AnnealabError
from annealab.kernels.objective import OUT_OF_BOUNDS, SCALE
from annealab.kernels.random import starting_values
from annealab.machines.user_trainer.client import RemoteObjective
from annealab.machines.user_trainer.launcher import Worker
from annealab.machines.user_trainer.worker import Call
from annealab.machines.vectors import VectorObjective
from annealab.store.dependencies import merge_dependencies, resolve_accesses

START_HALF_WIDTH = SCALE // 2  # as in the long runs of the paper's searches
GRACE_SECONDS = 10.0  # in which a call may return after its last evaluation, or make its first after its time limit
REPEATED_GRACE_SECONDS = 0.1  # for a file that has exceeded that once
MAX_PAUSE_SECONDS = 600.0  # of imports and compilation that a time limit does not count

_unresponsive_files: set[Path] = set()


@dataclass(frozen=True)
class Task:
    """What all the RBMs of a network have in common."""

    file: Path
    arguments: Mapping[str, Any]  # for `minimise`
    hidden: int
    device: str
    evaluation_steps: Sequence[int]  # the counts at which the best candidate is recorded; the last is the budget
    time_limit: float  # in elapsed seconds, for one RBM


class Trace(NamedTuple):
    """One RBM's run. The first five fields have a row for each evaluation step."""

    parameters: np.ndarray  # of the best candidate so far
    scores: np.ndarray
    evaluations: np.ndarray
    seconds: np.ndarray  # of the CPU, or elapsed on a GPU
    checksums: np.ndarray  # of all scores so far, in their order
    elapsed: np.ndarray  # the seconds that the time limit counted
    nonfinite_count: np.ndarray  # of candidates with a NaN or an infinity
    note: np.ndarray  # about the returned value


class ObjectiveServer(VectorObjective):
    """`samples` and `bit_weights` are one RBM's, and `key` is that of its random stream."""

    def __init__(self, task: Task, samples: np.ndarray, bit_weights: np.ndarray | None, key: int) -> None:
        super().__init__(samples, task.hidden, bit_weights, task.device, threads=1)
        weights = starting_values(np.array([key]), (self.hidden * self.visible,), START_HALF_WIDTH)[0]
        self._best, self._best_score = np.pad(weights, (0, self.size - len(weights))), OUT_OF_BOUNDS
        self._task, self._key, self._note = task, key, ""
        self._evaluation_count = self._nonfinite_count = self._checksum = 0
        self._rows: list[tuple[Any, ...]] = []
        self._cpu_seconds = self._paused_seconds = 0.0
        self._start_time = self._pause_time = self._end_time = self._kill_time = math.inf  # until they happen
        self.dependencies: dict[str, str | None] = {}

    def run_call(self, worker: Worker) -> Trace:
        """Have `worker` call `minimise`, and serve it until it returns or reaches a limit."""
        self.dependencies = dict(worker.dependencies)
        address = arbitrary_address("AF_UNIX")  # in a directory that only this user can enter
        objective = RemoteObjective(address, self.visible, self.hidden, self.size)
        with ExitStack() as stack:
            listener = stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
            stack.callback(Path(address).unlink)
            worker.start_call(Call(address, objective, self._best / SCALE, self._key, self._task.arguments))
            try:
                has_crashed = self._serve_requests(listener, worker.connection, stack)
            finally:
                exit_code = worker.stop_call()
        if has_crashed:
            raise AnnealabError(f"{worker.file}: the process that ran minimise ended with exit code {exit_code}")
        self._check_candidates()
        while len(self._rows) < len(self._task.evaluation_steps):
            self._append_row()
        columns = (*zip(*self._rows, strict=True), self._get_elapsed(), self._nonfinite_count, self._note)
        return Trace(*map(np.array, columns))

    def _serve_requests(self, listener: socket.socket, worker_connection: Connection, stack: ExitStack) -> bool:
        """Return whether the call's process ended by itself."""
        selector = stack.enter_context(selectors.DefaultSelector())
        selector.register(listener, selectors.EVENT_READ)
        selector.register(worker_connection, selectors.EVENT_READ)
        while (timeout := self._get_timeout()) > 0:
            for selection, _ in selector.select(min(timeout, 1)):
                connection: Any = selection.fileobj
                if connection is worker_connection:
                    return self._end_time == math.inf
                if connection is listener:
                    client = stack.enter_context(Connection(listener.accept()[0].detach()))
                    selector.register(client, selectors.EVENT_READ)
                    continue
                try:
                    request, argument, cpu_seconds, accesses = connection.recv()
                except EOFError, OSError:
                    selector.unregister(connection)
                    connection.close()
                    continue
                if accesses:
                    self.dependencies = merge_dependencies(self.dependencies, resolve_accesses(accesses))
                if request == "flushed":
                    return False
                if self._start_time < math.inf and self._pause_time == self._end_time == math.inf:
                    self._cpu_seconds += cpu_seconds
                reply = self._handle_request(request, argument)
                with suppress(OSError):
                    connection.send(reply)
        if self._kill_time < math.inf:
            _unresponsive_files.add(self._task.file)
        self._end_run()
        return False

    def _handle_request(self, request: str, argument: Any) -> Any:
        """Return the reply. None tells the client that the run is over."""
        now = time.monotonic()
        match request:
            case "evaluate":
                return self._evaluate_batch(argument)
            case "start":
                self._start_time = now
            case "pause":
                self._pause_time = now
            case "resume":
                self._paused_seconds, self._pause_time = self._paused_seconds + now - self._pause_time, math.inf
            case "return":
                self._note = argument
                self._end_run()
                return None
            case "error":
                raise AnnealabError(argument)
        return self._evaluation_count

    def _evaluate_batch(self, vectors: np.ndarray) -> np.ndarray | None:
        if self._evaluation_count and self._get_elapsed() >= self._task.time_limit:
            self._end_run()
        if self._end_time < math.inf:
            return None
        allowed = vectors[: self._task.evaluation_steps[-1] - self._evaluation_count]
        cpu_time, parameters = time.thread_time(), self._integers(allowed)
        scores = self._scoring(parameters)
        self._cpu_seconds += time.thread_time() - cpu_time
        for vector, candidate, score in zip(allowed, parameters, scores.tolist(), strict=True):
            if score < self._best_score:
                self._best, self._best_score = candidate, score
            self._nonfinite_count += score == OUT_OF_BOUNDS and not np.isfinite(vector).all()
            self._checksum = zlib.crc32(score.to_bytes(8), self._checksum)
            self._evaluation_count += 1
            if self._evaluation_count == self._task.evaluation_steps[len(self._rows)]:
                self._append_row()
        if self._evaluation_count == self._task.evaluation_steps[-1]:
            self._end_run()
        return self._convert_scores(scores, vectors) if len(allowed) == len(vectors) else None

    def _end_run(self) -> None:
        """Stop the clocks. The process is killed when it has returned or flushed its files, or after a grace period."""
        if self._end_time == math.inf:
            self._end_time = time.monotonic()
            is_unresponsive = self._task.file in _unresponsive_files
            self._kill_time = self._end_time + (REPEATED_GRACE_SECONDS if is_unresponsive else GRACE_SECONDS)

    def _get_elapsed(self) -> float:
        now = min(time.monotonic(), self._end_time)
        paused_seconds = min(self._paused_seconds + max(0, now - self._pause_time), MAX_PAUSE_SECONDS)
        return max(0, now - self._start_time - paused_seconds)

    def _get_timeout(self) -> float:
        """Return the seconds until the call's process must be killed, whatever it is doing."""
        if self._kill_time < math.inf:
            return self._kill_time - time.monotonic()
        allowance = REPEATED_GRACE_SECONDS if self._evaluation_count else GRACE_SECONDS
        return self._task.time_limit + allowance - self._get_elapsed()

    def _append_row(self) -> None:
        seconds = self._cpu_seconds if self._task.device == "cpu" else self._get_elapsed()
        self._rows.append((self._best.copy(), self._best_score, self._evaluation_count, seconds, self._checksum))

    def _check_candidates(self) -> None:
        file, count = self._task.file, self._evaluation_count
        if not count:
            cause = "reached its time_limit" if self._get_elapsed() >= self._task.time_limit else "ended"
            raise AnnealabError(f"{file}: minimise {cause} before it called the objective")
        if self._best_score == OUT_OF_BOUNDS:
            raise AnnealabError(
                f"{file}: none of the {count:,} candidates is valid: {self._nonfinite_count:,} hold a NaN or an "
                f"infinity, and {count - self._nonfinite_count:,} are past the limits of the weights"
            )
