"""What the paper's two random searches share: the widths of the move, and the random start."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from annealab.errors import AnnealabError
from annealab.kernels.bit_scorer import exact_scorer
from annealab.kernels.jit import Array
from annealab.kernels.logistic import COARSE_BITS, MAX_FIELD
from annealab.kernels.moves import Reach
from annealab.kernels.objective import SCALE, shape_of
from annealab.kernels.random import starting_values
from annealab.machines.trainer import Area, Length, Problem, TrainerSettings


class MoveSettings(TrainerSettings):
    """Widths are in grey levels, and the thresholds' in grey levels squared, like w · x."""

    weight_width: Length = Field(ge=2 / SCALE, le=512)
    bias_width: Length = Field(ge=0, le=512)
    threshold_width: Area = Field(ge=0, le=10**6)
    start_width: Length = Field(ge=0, le=512)  # of the random weights at the start

    def reach(self) -> Reach:
        return Reach(*map(_reach, (self.weight_width, self.bias_width, self.threshold_width)))


class Workbench(NamedTuple):
    key: Array
    candidate: Array
    scorer: Any  # of a kind that `kernels.scorer.score` knows


def _reach(width: float) -> int:
    return round(width * SCALE / 2)


def random_machines(problem: Problem, settings: MoveSettings, count: int) -> np.ndarray:
    """Where a search starts: uniform weights and biases of zero, as (machine, count, parameters)."""
    shape = shape_of(problem.samples, problem.hidden)
    weights = starting_values(problem.keys, (count, shape.hidden * shape.visible), _reach(settings.start_width))
    field = shape.hidden * (_reach(settings.start_width) + (1 << COARSE_BITS)) >> COARSE_BITS
    if np.square(weights, dtype=float).sum(2).max() > shape.max_norm or (problem.binary and field > MAX_FIELD):
        raise AnnealabError(f"start_width={settings.start_width} gives weights too large to score exactly")
    return np.pad(weights, ((0, 0), (0, 0), (0, shape.visible + shape.hidden)))


def new_workbench(problem: Problem, scorer: Any = None) -> Workbench:
    """Without a `scorer`, it has the exact one that suits the samples."""
    machines, _, visible = problem.samples.shape
    candidate = np.zeros((machines, (problem.hidden + 1) * visible + problem.hidden), np.int32)
    scorer = scorer or exact_scorer(problem.samples, problem.hidden, problem.worth)
    return Workbench(problem.keys[:, None].copy(), candidate, scorer)
