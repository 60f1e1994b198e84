"""Our annealing, not the paper's: unit moves that tune their own size, under geometric cooling."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from annealab.kernels import cpu as team
from annealab.kernels.bit_moves import WEIGHT_STEP, BitLedger, new_bit_ledger
from annealab.kernels.jit import Array, helper, kernel, teamwork
from annealab.kernels.logistic import ONE, SCORE_PER_ERROR
from annealab.kernels.objective import SCALE, Shape, energies, shape_of
from annealab.kernels.random import below, draw, high_half, low_half, metropolis
from annealab.kernels.state import State
from annealab.kernels.unit_moves import THRESHOLD_STEP, Ledger, commit, has_room, new_ledger, norm_rise, try_move
from annealab.machines.network import LEVEL
from annealab.machines.stack import Machines
from annealab.machines.trainer import Cost, Problem, Temperature, Trainer, TrainerSettings

PLATEAUS = 256  # of the temperature
VISIT = 16  # moves in a row on one unit, whose activations then stay in the cache
ROUNDS = 2  # for bits: moves of each unit in a row along one direction
STEP_BITS = 4  # step sizes count sixteenths
LONGEST_STEP = 16  # grey levels


class Settings(TrainerSettings):
    hot: Temperature = Field(gt=0, le=10**6)  # the first temperature, in units of a machine's MSE
    cold: Temperature = Field(gt=0, le=10**6)  # the last
    decay: float = Field(ge=0, le=1)  # the penalty on squared weights, for each sample


class Memory(NamedTuple):
    coefficients: Array  # (direction, unit)
    steps: Array  # (unit, direction): the present size of its moves
    score: Array  # with the penalty
    tally: Array


class Work(NamedTuple):
    key: Array
    menu: Array  # directions, each listed in proportion to how often it is tried
    ledger: Ledger | BitLedger


class Rules(NamedTuple):
    shape: Shape
    temperatures: Array
    iterations: int
    decay: int
    longest: Array  # step, for each direction
    binary: bool


def _empty_ledger(problem: Problem) -> tuple[Ledger | BitLedger, np.ndarray, np.ndarray]:
    """For machines with no weights: their ledger, the error along each direction, and their scores."""
    if problem.worth is None:
        ledger = new_ledger(problem.samples, problem.hidden, problem.basis)
        along = ledger.projections[:, :-1]
        errors = np.einsum("mdn,mdn->md", along, along, dtype=np.int64) / ledger.norms[:, :-1]
        return ledger, errors, energies(problem.samples)
    errors = problem.worth * (problem.samples.shape[1] * (ONE**2 >> 16))
    scores = SCORE_PER_ERROR * errors.sum(1, keepdims=True)
    return new_bit_ledger(problem.samples, problem.hidden, problem.worth), errors, scores


def start(problem: Problem, settings: Settings) -> State:
    shape, count = shape_of(problem.samples, problem.hidden), len(problem.keys)
    ledger, errors, score = _empty_ledger(problem)
    norms = np.where(ledger.norms[0], ledger.norms[0], 16)
    longest = ((LONGEST_STEP * SCALE << STEP_BITS) / np.sqrt(norms)).astype(np.int64)
    steps = np.tile(longest, (count, shape.hidden + 1, 1))
    memory = Memory(ledger.coefficients.copy(), steps, score, np.zeros((count, 2), np.int64))
    menus = np.stack([_menu(row) for row in errors])

    ratio = settings.cold / settings.hot
    for _ in range(PLATEAUS.bit_length() - 1):
        ratio = math.sqrt(ratio)  # rounded alike on every machine, which a power is not
    temperatures = np.cumprod([settings.hot * shape.score_per_mse] + [ratio] * PLATEAUS)[1:]
    decay = round(settings.decay * shape.samples)
    rules = Rules(shape, temperatures, settings.iterations, decay, longest, problem.binary)
    return State(memory, Work(problem.keys[:, None].copy(), menus, ledger), rules)


def _menu(errors: np.ndarray) -> np.ndarray:
    """A direction's share grows with the root of the samples' spread along it. Thresholds get a sixth."""
    shares = np.sqrt(np.sqrt(errors + 1))
    edges = np.cumsum(shares)
    edges = np.append(edges, 1.2 * edges[-1])
    slots = 32 * len(edges)
    return np.searchsorted(edges, (np.arange(slots) + 0.5) * edges[-1] / slots).astype(np.int32)


@teamwork
def _catch_up(memory: Memory, ledger: Ledger | BitLedger, shape: Shape) -> int:
    """Bring a new ledger to where a checkpoint left off. Returns the sum of squared weights."""
    norm = 0
    for direction in range(shape.visible + 1):
        for unit in range(shape.hidden + 1):
            norm += ledger.norms[direction] * memory.coefficients[direction, unit] ** 2
            step = memory.coefficients[direction, unit] - ledger.coefficients[direction, unit]
            if step:
                commit(ledger, shape, try_move(ledger, shape, unit, direction, step))
    return norm


@helper
def _place(work: Work, rules: Rules, iteration: int, choice: int) -> tuple[int, np.int64]:
    """The unit and the direction to move. A visit stays with the one of them that the ledger is slow to change."""
    units = rules.shape.hidden + 1
    unit = iteration // VISIT % units
    if rules.binary:
        unit, choice = iteration % units, draw(work.key[0], -3 - iteration // (ROUNDS * units))
    return unit, np.int64(work.menu[below(low_half(choice), len(work.menu))])


@kernel
def advance(memory: Memory, work: Work, rules: Rules, first: int, last: int) -> None:
    ledger, shape = work.ledger, rules.shape
    norm, current, accepted = _catch_up(memory, ledger, shape), memory.score[0], 0
    for iteration in range(first, last):
        choice, luck = draw(work.key[0], 2 * iteration), draw(work.key[0], 2 * iteration + 1)
        unit, direction = _place(work, rules, iteration, choice)
        size = memory.steps[unit, direction]
        step = (below(high_half(choice), size) >> STEP_BITS) + 1
        step = -step if luck < 0 else step

        growth = norm_rise(ledger, unit, direction, step)
        allowed = norm + growth <= shape.max_norm and has_room(ledger, shape, unit, direction, step)
        allowed = allowed and (unit < shape.hidden or direction < shape.visible)  # the bias has no threshold
        team.sync()
        resized = max(1 << STEP_BITS, size - (size >> 3))
        if allowed:
            trial = try_move(ledger, shape, unit, direction, step)
            rise = trial.rise + rules.decay * growth
            if metropolis(rise, rules.temperatures[iteration * PLATEAUS // rules.iterations], low_half(luck)):
                commit(ledger, shape, trial)
                norm, current, accepted = norm + growth, current + rise, accepted + 1
                resized = min(rules.longest[direction], size + (size >> 2))
        if team.leads():
            memory.steps[unit, direction] = resized
        team.sync()

    team.sync()
    for index in team.share(ledger.coefficients.size):
        memory.coefficients.flat[index] = ledger.coefficients.flat[index]
    if team.leads():
        memory.score[0] = current
        memory.tally[0] += accepted
        memory.tally[1] += last - first


def machines(memory: Memory, problem: Problem) -> Machines:
    coefficients = memory.coefficients[:, :, : problem.hidden + 1].swapaxes(1, 2)
    weights = coefficients[..., :-1] if problem.basis is None else coefficients[..., :-1] @ problem.basis
    weight_step, threshold_step = (WEIGHT_STEP, WEIGHT_STEP * LEVEL) if problem.binary else (1, THRESHOLD_STEP)
    arrays = weight_step * weights, threshold_step * coefficients[:, :-1, -1]
    return Machines(*(array.astype(np.int32, order="C") for array in arrays))


TRAINER = Trainer(
    Settings=Settings,
    start=start,
    advance=advance,
    machines=machines,
    scores=lambda memory: memory.score,
    tally=lambda memory: memory.tally,
    exact=True,
    scheduled=True,
    evaluations=0,
    cost=Cost(core=0.7, launch=2.9),
    defaults={"hot": 0.16, "cold": 0.0028, "decay": 0.005},
    iterations_per_parameter=500,
)
