"""A control, not in the paper: Adam on the very error that annealing minimises.

A unit's state is a step function of its activation. The gradient passes through it as if it were a tanh whose
width follows the unit's mean absolute activation.
"""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from annealab.kernels import cpu as team
from annealab.kernels.descent import Parameters, adam_step, draw_batch, tanh
from annealab.kernels.jit import Array, kernel, teamwork
from annealab.kernels.logistic import MEAN_WORTH
from annealab.kernels.matrices import column_sums, matmul, transpose
from annealab.kernels.random import draw
from annealab.kernels.state import State, aligned_zeros
from annealab.machines.gradient import Batch, GradientSettings, new_batch, rounded, starting_parameters
from annealab.machines.stack import Machines
from annealab.machines.trainer import Cost, Problem, Trainer


class Settings(GradientSettings):
    softness: float = Field(ge=1e-3, le=100)  # the tanh's width, in mean absolute activations


class Work(NamedTuple):
    batch: Batch
    slopes: Array  # (batch, hidden)
    magnitudes: Array  # (1, hidden): of the activations, summed over the batch
    worth: Array  # (batch, visible): of each bit, if the samples are bits


class Rules(NamedTuple):
    iterations: int
    rate: float
    sharpness: np.float32
    binary: bool


def start(problem: Problem, settings: Settings) -> State:
    slopes, magnitudes = (
        aligned_zeros((len(problem.keys), n, problem.hidden), np.float32) for n in (settings.batch, 1)
    )
    rules = Rules(settings.iterations, settings.rate, np.float32(settings.batch / settings.softness), problem.binary)
    worth = aligned_zeros(
        (len(problem.keys), settings.batch if problem.binary else 1, problem.samples.shape[2]), np.float32
    )
    worth[:] = 1 if problem.worth is None else problem.worth[:, None] / MEAN_WORTH
    work = Work(new_batch(problem, settings.batch), slopes, magnitudes, worth)
    return State(starting_parameters(problem, settings), work, rules)


@teamwork
def _step_function(activations: Array, work: Work, sharpness: float) -> None:
    """Turn activations into states, and note the slope that stands in for the step's."""
    values, slopes = activations.flat, work.slopes.flat
    for index in team.share(activations.size):
        slopes[index] = abs(values[index])
    column_sums(work.slopes, work.magnitudes)
    for row in team.share(len(activations)):
        for unit in range(activations.shape[1]):
            work.slopes[row, unit] = sharpness / (work.magnitudes[0, unit] + np.float32(1e-6))
    team.sync()
    for index in team.share(activations.size):
        soft = tanh(slopes[index] * values[index])
        slopes[index] *= np.float32(1) - soft * soft
        values[index] = np.float32(1) if values[index] >= 0 else np.float32(-1)


@teamwork
def _blame_fields(data: Array, fields: Array, worth: Array, binary: bool) -> None:
    """Turn the visible fields into the error's slope downhill along each."""
    targets, values = data.flat, fields.flat
    if binary:
        for index in team.share(fields.size):
            expected = tanh(values[index])
            values[index] = worth.flat[index] * (targets[index] - expected) * (np.float32(1) - expected * expected)
    else:
        for index in team.share(fields.size):
            values[index] = targets[index] - values[index]


@kernel
def advance(memory: Parameters, work: Work, rules: Rules, first: int, last: int) -> None:
    batch, terms = work.batch, work.batch.terms
    data, errors, states, blame = batch.visible[0], batch.visible[1], batch.hidden[0], batch.hidden[1]
    for iteration in range(first, last):
        draw_batch(batch.samples, draw(draw(batch.key[0], iteration), 0), data)
        transpose(memory.weights[0], batch.transposed)
        matmul(data, batch.transposed, memory.hidden_bias[0, 0], states)
        _step_function(states, work, rules.sharpness)
        matmul(states, memory.weights[0], memory.visible_bias[0, 0], errors)
        _blame_fields(data, errors, work.worth, rules.binary)
        matmul(errors, batch.transposed, batch.zeros, blame)
        for index in team.share(blame.size):
            blame.flat[index] *= -work.slopes.flat[index]
        matmul(states.T, errors, batch.zeros, terms.weights[0])  # as the decoder's weights
        matmul(blame.T, data, batch.zeros, terms.weights[1])  # as the encoder's
        column_sums(errors, terms.visible_bias[0])
        column_sums(blame, terms.hidden_bias[1])
        adam_step(memory, terms, len(data), rules.rate * (1 - iteration / rules.iterations), iteration)


def machines(memory: Parameters, problem: Problem) -> Machines:
    return rounded(memory, problem)


TRAINER = Trainer(
    Settings=Settings,
    start=start,
    advance=advance,
    machines=machines,
    scheduled=True,
    evaluations=0,
    cost=Cost(core=19, launch=22, mini_batch=True),
    defaults={"iterations": 48000, "batch": 100, "softness": 0.07, "rate": 0.025, "start_width": 1},
)
