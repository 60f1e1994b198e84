"""The genetic algorithm under other readings of its objective: soft or sampled hidden units, or a mini-batch.

An iteration that draws anew scores every member again. Otherwise a lucky score would never be replaced.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

from pydantic import Field

from annealab.kernels.float_scorer import new_float_scorer, redraw
from annealab.kernels.jit import kernel
from annealab.kernels.random import draw
from annealab.kernels.state import State
from annealab.machines.random_search import Workbench
from annealab.machines.trainer import Area, Cost, Problem
from annealab.machines.trainers import genetic
from annealab.machines.trainers.genetic import Memory, breed, score_members


class Settings(genetic.Settings):
    units: Literal["hard", "soft", "sampled"]  # while it trains; a code is always made of hard ones
    variance: Area = Field(1, ge=1e-4, le=1e4)  # as for adam; hard units have none
    batch: int | None = Field(None, ge=1, le=10**5)  # null scores all the samples


class Rules(NamedTuple):
    breeding: genetic.Rules
    batched: bool
    random: bool  # whether a score differs from one iteration to the next


def start(problem: Problem, settings: Settings) -> State:
    scorer = new_float_scorer(
        problem.samples, problem.hidden, settings.units, settings.variance, settings.batch, problem.worth
    )
    memory, work, rules = genetic.start(problem, settings, scorer)
    batched = settings.batch is not None
    return State(memory, work, Rules(rules, batched, batched or settings.units == "sampled"))


@kernel
def advance(memory: Memory, work: Workbench, rules: Rules, first: int, last: int) -> None:
    for iteration in range(first, last):
        if rules.random or iteration == 0:
            redraw(work.scorer, draw(draw(work.key[0], iteration), 5), rules.batched)
            score_members(memory, work, rules.breeding.shape)
        breed(memory, work, rules.breeding, iteration, iteration + 1)


TRAINER = replace(
    genetic.TRAINER,
    Settings=Settings,
    start=start,
    advance=advance,
    exact=False,
    evaluations=0,
    cost=Cost(core=90, launch=200, mini_batch=True),  # with a batch of 250; on a GPU it is a guess
    defaults={**genetic.TRAINER.defaults, "units": "soft", "variance": 0.2, "batch": 250},
)
