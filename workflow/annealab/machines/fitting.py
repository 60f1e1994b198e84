"""Fitting with any trainer, and laying a schedule over the time that it is allowed."""

from dataclasses import replace
from importlib import import_module

import numpy as np

from annealab.machines.trainer import Problem, Trainer, TrainerSettings
from annealab.machines.training import Execution, Fit, Judge, fit_kernel
from annealab.machines.user_trainer.trainer import UserTrainer
from annealab.store.checkpoints import Checkpoint

PILOT_SHARE = 0.05  # of the time limit, or of the run, that the longest pilot aims at
MARGIN = 0.9  # of the time left that a run is planned to take


def fit(
    trainer: Trainer | UserTrainer, problem: Problem, settings: TrainerSettings, judge: Judge, execution: Execution
) -> Fit:
    """A schedule that is cut off would end hot. So it is shortened beforehand, and then runs to its end."""
    if trainer.scheduled:
        length = min(settings.iterations, settings.stop_at or _affordable(trainer, problem, settings, execution))
        settings = _with_length(settings, length)
    if isinstance(trainer, UserTrainer):
        # By name, which keeps this module out of the start-up and the keys of the built-in trainers.
        return import_module(trainer.module).fit_user_trainer(trainer, problem, settings, judge, execution)
    return fit_kernel(trainer, problem, settings, judge, execution)


def _with_length(settings: TrainerSettings, iterations: int) -> TrainerSettings:
    return settings.model_copy(update={"iterations": iterations, "time_limit": None, "stop_at": None})


def _affordable(
    trainer: Trainer | UserTrainer, problem: Problem, settings: TrainerSettings, execution: Execution
) -> int:
    """How many iterations fit the time limit, by whole pilot runs, whose time counts too. A resumed run keeps them."""
    if not (limit := settings.time_limit):
        return settings.iterations
    checkpoint = Checkpoint(execution.checkpoint and execution.checkpoint.with_suffix(".length.npz"))
    if saved := checkpoint.load():
        return int(saved["length"])
    quiet, unjudged = replace(execution, label=None, checkpoint=None), np.zeros((len(problem.keys), 2))
    count, times = 1, []
    while True:
        times.append(max(fit(trainer, problem, _with_length(settings, count), lambda _: unjudged, quiet).elapsed, 1e-9))
        work = times[-1] - times[0]  # the first pilot is mostly what any run spends on starting
        growth = min(64, PILOT_SHARE * limit / max(work, times[-1] / 4), PILOT_SHARE * settings.iterations / count)
        if growth < 2 or sum(times) > limit / 3:
            break
        count = int(count * growth)
    pace = (work if work > times[0] else times[-1]) / count
    length = max(1, int(MARGIN * (limit - sum(times) - times[0]) / pace))
    checkpoint.save_if_due(lambda: {"length": np.array(length)}, finished=True)
    return length
