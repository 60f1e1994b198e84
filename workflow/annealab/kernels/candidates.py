"""Scoring machines that come from Python, on either device."""

import math
import threading
from typing import Any, NamedTuple

import numpy as np

from annealab.kernels import cpu as team
from annealab.kernels import posts
from annealab.kernels.bit_scorer import exact_scorer
from annealab.kernels.devices import runner
from annealab.kernels.jit import Array, kernel
from annealab.kernels.objective import OUT_OF_BOUNDS, Shape, shape_of
from annealab.kernels.scorer import score
from annealab.kernels.state import State, map_arrays
from annealab.parallel import thread_map

FAR = 2.0**30  # past the limits of every parameter
PRODUCTS_PER_THREAD = 10**8  # less work does not repay starting a thread
PRODUCTS_PER_PIECE, MAX_PIECES = 2 * 10**6, 4  # of one candidate; each piece repeats the Gram matrix
LOOKS = 4000  # for the next candidate, before an assistant leaves: a millisecond or two
MAX_BLOCKS, GPU_BYTES = 128, 2**26  # each block of a GPU has a copy of the samples


class Candidates(NamedTuple):
    parameters: Array  # (candidate, parameter)
    scores: Array


class Work(NamedTuple):
    scorer: Any


class Rules(NamedTuple):
    shape: Shape


@kernel
def advance(memory: Candidates, work: Work, rules: Rules, first: int, last: int) -> None:
    for row in range(first, last):
        result = score(work.scorer, rules.shape, memory.parameters[row])
        if team.leads():
            memory.scores[row] = result


@kernel
def quantise(vectors: Array, units: Array, out: Array) -> None:
    """The nearest integers to vectors * units. What is too large for them, or is no number, becomes FAR."""
    for row in range(len(vectors)):
        for index in range(len(units)):
            value = vectors[row, index] * units[index]
            out[row, index] = np.int32(np.rint(value if math.fabs(value) < FAR else FAR))


@kernel
def assist(post: Array, looks: int, memory: Candidates, work: Work, rules: Rules) -> None:
    while posts.take(post, looks):
        advance(memory, work, rules, 0, 1)
        posts.finish(post)


def _new_work(samples: np.ndarray, hidden: int, worth: np.ndarray | None) -> Work:
    return Work(map_arrays(lambda array: array[0], exact_scorer(samples, hidden, worth)))


class _Crew:
    """Threads that share each candidate. A score is a sum over the samples, so each has a piece of those."""

    def __init__(self, samples: np.ndarray, hidden: int, worth: np.ndarray | None, size: int, threads: int) -> None:
        self._parameters, self._scores = np.zeros((1, size), np.int32), np.zeros((threads, 1), np.int64)
        shape = shape_of(samples, hidden)
        self._own, *self._others = (
            (
                Candidates(self._parameters, scores),
                _new_work(piece, hidden, worth),
                Rules(shape._replace(samples=piece.shape[1])),
            )
            for piece, scores in zip(np.array_split(samples, threads, 1), self._scores, strict=True)
        )
        self._posts = posts.new_posts(threads - 1)
        self._assistants: dict[int, threading.Thread] = {}
        assist(self._posts[0], 0, *self._own)  # so that no assistant is left compiling

    def _summon(self) -> None:
        for index, piece in enumerate(self._others):
            if index not in self._assistants or not self._assistants[index].is_alive():
                arguments = (self._posts[index], LOOKS, *piece)
                self._assistants[index] = threading.Thread(target=assist, args=arguments, daemon=True)
                self._assistants[index].start()

    def score(self, parameters: np.ndarray) -> int:
        while posts.take_back(self._posts) >= 0:  # what an interrupted call left
            pass
        self._parameters[0] = parameters
        posts.offer(self._posts)
        self._summon()
        advance(*self._own, 0, 1)
        while (index := posts.take_back(self._posts)) >= 0:
            advance(*self._others[index], 0, 1)
        return min(sum(self._scores[:, 0].tolist()), OUT_OF_BOUNDS)


class CpuScoring:
    """`samples` and `worth` have one row, as for one machine. Threads may share it."""

    def __init__(self, samples: np.ndarray, hidden: int, worth: np.ndarray | None, size: int, threads: int) -> None:
        self._problem, self._rules, self._threads = (samples, hidden, worth), Rules(shape_of(samples, hidden)), threads
        self._least_share = math.ceil(PRODUCTS_PER_THREAD / (samples.size * hidden))
        self._idle: list[Work] = []
        self._pieces = min(threads, MAX_PIECES, samples.size * hidden // PRODUCTS_PER_PIECE, samples.shape[1] // 64)
        self._crew = _Crew(*self._problem, size, self._pieces) if self._pieces > 1 else None
        self._crews_turn = threading.Lock()

    def _run(self, candidates: Candidates, first: int, last: int) -> None:
        try:
            work = self._idle.pop()
        except IndexError:
            work = _new_work(*self._problem)
        advance(candidates, work, self._rules, first, last)
        self._idle.append(work)

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        count = len(parameters)
        threads = max(1, min(self._threads, count // self._least_share))
        if self._crew and threads < self._pieces and self._crews_turn.acquire(blocking=False):
            try:
                return np.array([self._crew.score(row) for row in parameters], np.int64)
            finally:
                self._crews_turn.release()
        candidates = Candidates(parameters, np.empty(count, np.int64))
        shares = [(count * part // threads, count * (part + 1) // threads) for part in range(threads)]
        thread_map(lambda share: self._run(candidates, *share), shares, threads)
        return candidates.scores


class GpuScoring:
    """The same, with a block for each candidate of a launch."""

    def __init__(self, samples: np.ndarray, hidden: int, worth: np.ndarray | None, size: int) -> None:
        blocks = min(MAX_BLOCKS, math.ceil(GPU_BYTES / samples.size))
        scorer = exact_scorer(samples.repeat(blocks, 0), hidden, None if worth is None else worth.repeat(blocks, 0))
        self._batch = Candidates(np.zeros((blocks, 1, size), np.int32), np.zeros((blocks, 1), np.int64))
        self._loop: Any = runner(advance, State(self._batch, Work(scorer), Rules(shape_of(samples, hidden))), "cuda", 1)
        self._turn = threading.Lock()

    def __call__(self, parameters: np.ndarray) -> np.ndarray:
        scores, blocks = np.empty(len(parameters), np.int64), len(self._batch.scores)
        with self._turn:
            for first in range(0, len(parameters), blocks):
                piece = parameters[first : first + blocks]
                self._loop.write(self._batch.parameters, piece)
                self._loop.advance(0, 1)
                scores[first : first + blocks] = self._loop.read(self._batch.scores)[: len(piece), 0]
        return scores
