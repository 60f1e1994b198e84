"""Adam on the contrastive divergence gradient: CD-1 as published, or CD-k, or persistent CD."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from annealab.kernels import cpu as team
from annealab.kernels.descent import Parameters, adam_step, draw_batch, squash
from annealab.kernels.jit import Array, kernel, teamwork
from annealab.kernels.matrices import column_sums, matmul, transpose
from annealab.kernels.random import draw
from annealab.kernels.state import State, aligned_zeros
from annealab.machines.gradient import Batch, GradientSettings, new_batch, rounded, starting_parameters
from annealab.machines.stack import Machines
from annealab.machines.trainer import Area, Cost, Problem, Trainer


class Settings(GradientSettings):
    variance: Area = Field(ge=1e-4, le=1e4)  # of a Gaussian visible unit, in (64 grey levels)²; bits have none
    gibbs_steps: int = Field(1, ge=1, le=1000)
    persistent: bool = False  # whether the chain goes on from one batch to the next


class Memory(NamedTuple):
    chain: Array  # (batch, hidden): states of ±1
    parameters: Parameters


class Rules(NamedTuple):
    iterations: int
    rate: float
    precision: np.float32
    gibbs_steps: int
    persistent: bool
    binary: bool


def start(problem: Problem, settings: Settings) -> State:
    chain = aligned_zeros((len(problem.keys), settings.batch, problem.hidden), np.float32)
    precision = np.float32(1 if problem.binary else 1 / settings.variance)
    rules = Rules(
        settings.iterations, settings.rate, precision, settings.gibbs_steps, settings.persistent, problem.binary
    )
    return State(Memory(chain, starting_parameters(problem, settings)), new_batch(problem, settings.batch), rules)


@teamwork
def _sample(expectations: Array, key: int, out: Array) -> None:
    means, states = expectations.flat, out.flat
    for index in team.share(out.size):
        uniform = np.float32(np.int32(draw(key, index) >> 32)) * np.float32(2.0**-31)  # in [-1, 1]
        states[index] = np.float32(1) if uniform < means[index] else np.float32(-1)


@kernel
def advance(memory: Memory, work: Batch, rules: Rules, first: int, last: int) -> None:
    parameters, terms = memory.parameters, work.terms
    weights, visible_bias, hidden_bias = (
        parameters.weights[0],
        parameters.visible_bias[0, 0],
        parameters.hidden_bias[0, 0],
    )
    for iteration in range(first, last):
        key = draw(work.key[0], iteration)
        draw_batch(work.samples, draw(key, 0), work.visible[0])
        transpose(weights, work.transposed)
        for step in range(rules.gibbs_steps + 1):
            phase = min(step, 1)  # the data, then the chain
            if phase:
                matmul(memory.chain, weights, visible_bias, work.visible[1])
                if rules.binary:
                    squash(work.visible[1], np.float32(1))
            matmul(work.visible[phase], work.transposed, hidden_bias, work.hidden[phase])
            squash(work.hidden[phase], rules.precision)
            if (step > 0 or iteration == 0) if rules.persistent else step < rules.gibbs_steps:
                _sample(work.hidden[phase], draw(key, 1 + step), memory.chain)
        for phase in range(2):
            matmul(work.hidden[phase].T, work.visible[phase], work.zeros, terms.weights[phase])
            column_sums(work.visible[phase], terms.visible_bias[phase])
            column_sums(work.hidden[phase], terms.hidden_bias[phase])
        adam_step(parameters, terms, len(memory.chain), rules.rate * (1 - iteration / rules.iterations), iteration)


def machines(memory: Memory, problem: Problem) -> Machines:
    return rounded(memory.parameters, problem)


TRAINER = Trainer(
    Settings=Settings,
    start=start,
    advance=advance,
    machines=machines,
    weighs_bits=False,
    scheduled=True,
    evaluations=0,
    cost=Cost(core=19, launch=22, mini_batch=True),
    defaults={"iterations": 48000, "batch": 100, "variance": 0.3, "rate": 0.045, "start_width": 1},
)
