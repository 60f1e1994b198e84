"""The loop around every trainer: progress, curves, the best state on validation, checkpoints, a time limit."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from annealab.kernels.devices import runner
from annealab.kernels.state import leaves
from annealab.machines.history import History
from annealab.machines.stack import Machines
from annealab.machines.trainer import Problem, Trainer, TrainerSettings
from annealab.store.checkpoints import Checkpoint

# The target duration of one `Runner.advance` call, by device. Time limits, interrupts and checkpoints are handled
# between calls. Windows resets a display GPU after a kernel of 2 s (TdrDelay), so a launch stays well below that.
SLICE_SECONDS = {"cpu": 2.0, "cuda": 0.25}

# Each machine's MSE on the training samples and on the validation ones.
Judge = Callable[[Machines], np.ndarray]


class Point(NamedTuple):
    iteration: float
    train_mse: float
    validation_mse: float
    best_validation_mse: float  # of the states kept so far
    accepted: float  # moves so far, over all machines
    tried: float
    seconds: float  # by `Runner.advance`


class Fit(NamedTuple):
    machines: Machines  # each in its best state on validation
    points: list[Point]
    history: History
    elapsed: float  # the seconds that a time limit counts
    notes: tuple[str, ...] = ()  # what a reader of the result must know

    def curve(self) -> list[dict[str, Any]]:
        """A row for each milestone, with no times, so that a rerun gives the same rows."""
        rows, accepted, tried = [], 0.0, 0.0
        for point in self.points:
            acceptance = (point.accepted - accepted) / (point.tried - tried) if point.tried else None
            errors = {name: value for name, value in point._asdict().items() if name.endswith("mse")}
            rows.append({"iteration": int(point.iteration), **errors, "acceptance_rate": acceptance})
            accepted, tried = point.accepted, point.tried
        return rows

    def clock(self) -> list[dict[str, Any]]:
        return [{"iteration": int(point.iteration), "seconds": point.seconds} for point in self.points]


@dataclass(frozen=True)
class Execution:
    """How to run. None of it changes what is learnt."""

    device: str = "cpu"
    threads: int = 1
    label: str | None = None  # of the progress bar; None hides it
    checkpoint: Path | None = None

    def progress(self, total: int, done: int) -> tqdm:
        return tqdm(
            desc=self.label, total=total, initial=done, unit_scale=total > 999, disable=self.label is None or None
        )


def milestones(iterations: int) -> list[int]:
    """Where the machines are judged: at each twentieth of the run, and at doubling steps before the first."""
    marks = {iterations * part // 20 for part in range(1, 21)} | {iterations // 20 >> k for k in range(1, 9)}
    return sorted(marks - {0})


def stops(settings: TrainerSettings) -> list[int]:
    """The milestones of a run, which `stop_at` may cut short."""
    end = min(settings.iterations, settings.stop_at or settings.iterations)
    return [mark for mark in milestones(settings.iterations) if mark < end] + [end]


class Record:
    """What a run has seen so far. With the trainer's memory, it makes a checkpoint."""

    def __init__(self, machines: Machines) -> None:
        self.best, self.errors = machines, np.full((len(machines.weights), 2), math.inf)
        self.points: list[Point] = []
        self.history = History.empty(len(machines.weights))
        self.iteration, self.seconds, self.elapsed = 0, 0.0, 0.0

    def note(self, machines: Machines, errors: np.ndarray, scores: np.ndarray, tally: np.ndarray) -> None:
        better = errors[:, 1] < self.errors[:, 1]
        for kept, new in zip((*self.best, self.errors), (*machines, errors), strict=True):
            kept[better] = new[better]
        values = (self.iteration, *errors.mean(0), self.errors.mean(0)[1], *tally.sum(0), self.seconds)
        self.points.append(Point(*map(float, values)))
        train, validation = errors.T
        self.history = self.history.extended(self.iteration, self.seconds, scores, tally[:, 0], train, validation)

    def arrays(self, memory: Any) -> dict[str, np.ndarray]:
        arrays = {f"memory{index}": array for index, array in enumerate(leaves(memory))} | self.best._asdict()
        clocks = np.array([self.iteration, self.seconds, self.elapsed])
        arrays |= self.history._asdict()
        return arrays | {"errors": self.errors, "points": np.array(self.points), "clocks": clocks}

    def restore(self, arrays: dict[str, np.ndarray], memory: Any) -> None:
        for index, array in enumerate(leaves(memory)):
            array[:] = arrays[f"memory{index}"]
        self.best, self.errors = Machines(arrays["weights"], arrays["thresholds"]), arrays["errors"]
        self.points = [Point(*row) for row in arrays["points"].tolist()]
        self.history = History.from_arrays(arrays)
        iteration, self.seconds, self.elapsed = arrays["clocks"].tolist()
        self.iteration = int(iteration)


def fit_kernel(
    trainer: Trainer, problem: Problem, settings: TrainerSettings, judge: Judge, execution: Execution
) -> Fit:
    state = trainer.start(problem, settings)
    record, checkpoint = Record(trainer.machines(state.memory, problem)), Checkpoint(execution.checkpoint)
    if saved := checkpoint.load():
        record.restore(saved, state.memory)
    loop = runner(trainer.advance, state, execution.device, execution.threads)
    marks, limit, stride = stops(settings), settings.time_limit or math.inf, 1

    with execution.progress(marks[-1], record.iteration) as bar:
        while record.iteration < marks[-1] and record.elapsed < limit:
            mark = next(mark for mark in marks if mark > record.iteration)
            count, start = min(stride, mark - record.iteration), time.perf_counter()
            record.seconds += loop.advance(record.iteration, record.iteration + count)
            taken = time.perf_counter() - start
            record.iteration, record.elapsed = record.iteration + count, record.elapsed + taken
            slice_seconds = min(SLICE_SECONDS[execution.device], limit - record.elapsed)
            stride = max(1, min(8 * stride, int(count / taken * slice_seconds)))
            if record.iteration == mark or record.elapsed >= limit:
                memory = loop.memory()
                machines = trainer.machines(memory, problem)
                record.note(machines, judge(machines), trainer.scores(memory).min(1), trainer.tally(memory))
                bar.set_postfix(validation=f"{record.points[-1].best_validation_mse:.1f}", refresh=False)
            bar.update(count)
            checkpoint.save_if_due(lambda: record.arrays(loop.memory()))
    return Fit(record.best, record.points, record.history, record.elapsed)
