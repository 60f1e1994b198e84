"""What the gradient trainers share on the host: settings, arrays, and rounding to an integer machine."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from annealab.errors import AnnealabError
from annealab.kernels.descent import INPUT_UNIT, Parameters
from annealab.kernels.jit import Array
from annealab.kernels.logistic import LOGISTIC_UNIT
from annealab.kernels.objective import SCALE
from annealab.kernels.random import starting_values
from annealab.kernels.state import aligned_zeros
from annealab.machines.stack import Machines
from annealab.machines.trainer import Length, Problem, TrainerSettings


class GradientSettings(TrainerSettings):
    """What every gradient trainer is told. An iteration is one mini-batch."""

    batch: int = Field(ge=1, le=10**5)
    rate: Length = Field(gt=0, le=10)  # falls linearly to zero
    start_width: Length = Field(gt=0, le=512)  # of the random weights, in grey levels


class Batch(NamedTuple):
    key: Array
    samples: Array
    transposed: Array  # the weights
    visible: Array  # (2, batch, visible)
    hidden: Array  # (2, batch, hidden)
    zeros: Array
    terms: Parameters


def _parameters(problem: Problem, depth: int) -> Parameters:
    machines, _, visible = problem.samples.shape
    shapes = ((problem.hidden, visible), (1, visible), (1, problem.hidden))
    return Parameters(*(aligned_zeros((machines, depth, *shape), np.float32) for shape in shapes))


def starting_parameters(problem: Problem, settings: GradientSettings) -> Parameters:
    parameters, reach = _parameters(problem, 3), 2**20
    draws = starting_values(problem.keys, parameters.weights.shape[2:], reach)
    parameters.weights[:, 0] = draws * (settings.start_width / 2 / reach / INPUT_UNIT)
    return parameters


def new_batch(problem: Problem, size: int) -> Batch:
    machines, _, visible = problem.samples.shape
    return Batch(
        key=problem.keys[:, None].copy(),
        samples=np.ascontiguousarray(problem.samples),
        transposed=aligned_zeros((machines, visible, problem.hidden), np.float32),
        visible=aligned_zeros((machines, 2, size, visible), np.float32),
        hidden=aligned_zeros((machines, 2, size, problem.hidden), np.float32),
        zeros=aligned_zeros((machines, max(visible, problem.hidden)), np.float32),
        terms=_parameters(problem, 2),
    )


def rounded(parameters: Parameters, problem: Problem) -> Machines:
    unit = LOGISTIC_UNIT if problem.binary else INPUT_UNIT  # the output for a field of 1
    weights = np.hstack([parameters.weights[:, 0], parameters.visible_bias[:, 0]]).astype(float) * unit * SCALE
    thresholds = parameters.hidden_bias[:, 0, 0].astype(float) * unit * SCALE * INPUT_UNIT
    if not (np.isfinite(weights).all() and np.isfinite(thresholds).all()):
        raise AnnealabError("training diverged; lower the rate")
    return Machines.nearest(weights, thresholds)
