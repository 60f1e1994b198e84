"""The genetic algorithm as published: mutate the worst member, then cross two to replace the worst."""

from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from annealab.kernels import cpu as team
from annealab.kernels.jit import Array, helper, kernel, teamwork
from annealab.kernels.moves import ALPHA_BITS, Reach, copy, cross, mutate
from annealab.kernels.objective import Shape, shape_of
from annealab.kernels.random import below, draw, high_half, low_half
from annealab.kernels.scorer import score
from annealab.kernels.state import State
from annealab.machines.random_search import MoveSettings, Workbench, new_workbench, random_machines
from annealab.machines.stack import Machines
from annealab.machines.trainer import Cost, Problem, Trainer


class Settings(MoveSettings):
    population: int = Field(ge=2, le=1000)
    phi: float = Field(gt=0, le=1)  # α is uniform in [0, φ]


class Memory(NamedTuple):
    members: Array
    scores: Array
    tally: Array


class Rules(NamedTuple):
    shape: Shape
    reach: Reach
    phi: int  # in 2 ** -ALPHA_BITS


def start(problem: Problem, settings: Settings, scorer: Any = None) -> State:
    members = random_machines(problem, settings, settings.population)
    memory = Memory(members, np.zeros(members.shape[:2], np.int64), np.zeros((len(members), 2), np.int64))
    rules = Rules(shape_of(problem.samples, problem.hidden), settings.reach(), round(settings.phi * 2**ALPHA_BITS))
    return State(memory, new_workbench(problem, scorer), rules)


@helper
def mating(key: int, population: int, phi: int) -> tuple[int, int, int]:
    """Draw the two members to cross, which differ, and the weight α of the second."""
    bits = draw(key, 3)
    first = below(low_half(bits), population)
    second = (first + 1 + below(high_half(bits), population - 1)) % population
    return first, second, below(low_half(draw(key, 4)), phi + 1)


@teamwork
def _worst(scores: Array) -> int:
    worst = 0
    for member in range(1, len(scores)):
        if scores[member] > scores[worst]:
            worst = member
    return worst


@teamwork
def _offer(memory: Memory, work: Workbench, shape: Shape, member: int, forced: bool) -> bool:
    """Let the candidate replace `member` if it is better."""
    old = memory.scores[member]
    new = score(work.scorer, shape, work.candidate)
    if forced or new < old:
        copy(work.candidate, memory.members[member])
        if team.leads():
            memory.scores[member] = new
    team.sync()
    return new < old


@teamwork
def score_members(memory: Memory, work: Workbench, shape: Shape) -> None:
    for member in range(len(memory.members)):
        copy(memory.members[member], work.candidate)
        _offer(memory, work, shape, member, np.bool_(True))


@teamwork
def breed(memory: Memory, work: Workbench, rules: Rules, first: int, last: int) -> None:
    """These iterations, on members that have their scores."""
    members, accepted = memory.members, 0
    for turn in range(2 * first, 2 * last):
        key, worst = draw(work.key[0], turn // 2), _worst(memory.scores)
        if turn % 2 == 0:
            mutate(members[worst], rules.shape, rules.reach, key, work.candidate)
        else:
            one, other, alpha = mating(key, len(members), rules.phi)
            cross(members[one], members[other], alpha, work.candidate)
        accepted += _offer(memory, work, rules.shape, worst, np.bool_(False))
    if team.leads():
        memory.tally[0] += accepted
        memory.tally[1] += 2 * (last - first)


@kernel
def advance(memory: Memory, work: Workbench, rules: Rules, first: int, last: int) -> None:
    if first == 0 < last:
        score_members(memory, work, rules.shape)
    breed(memory, work, rules, first, last)


def machines(memory: Memory, problem: Problem) -> Machines:
    best = memory.members[np.arange(len(memory.members)), memory.scores.argmin(1)]
    return Machines.from_flat(best, problem.hidden)


TRAINER = Trainer(
    Settings=Settings,
    start=start,
    advance=advance,
    machines=machines,
    scores=lambda memory: memory.scores,
    tally=lambda memory: memory.tally,
    exact=True,
    enough_iterations=10**6,
    evaluations=2,
    cost=Cost(core=177, launch=44),
    defaults={
        "iterations": 10000,
        "population": 2,
        "phi": 0.71,
        "weight_width": 0.71,
        "bias_width": 0.5,
        "threshold_width": 290,
        "start_width": 1,
    },
)
