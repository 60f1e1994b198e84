"""The unit moves of `kernels.unit_moves`, for a machine whose error is that of `kernels.logistic`.

A direction is one visible bit, and a last one moves the thresholds. A move changes that bit's field in every sample,
and all the fields of the few samples in which the unit flips. The fields of one bit are kept, so moves along the same
direction should follow each other.
"""

from typing import NamedTuple

import numpy as np

from annealab.kernels import cpu as team
from annealab.kernels.jit import Array, helper, teamwork
from annealab.kernels.logistic import (
    BIAS,
    COARSE_BITS,
    GROUP,
    GROUPS,
    MAX_FIELD,
    SCORE_PER_ERROR,
    Decoder,
    add_to_weight,
    decoding_error,
    errors_of,
    new_decoder,
    shorts,
)
from annealab.kernels.objective import Shape
from annealab.kernels.state import aligned_zeros, round_up
from annealab.kernels.unit_moves import Trial, commit, has_room, try_move

WEIGHT_STEP = 1 << COARSE_BITS  # the weight that a coefficient of 1 stands for


class BitLedger(NamedTuple):
    projections: Array  # (direction, sample): ±1, and 0 past the last sample
    norms: Array  # (direction,): squared
    coefficients: Array  # (direction, unit)
    activations: Array  # (unit, sample); the last unit is the bias, and stays at 0
    decoder: Decoder
    direction: Array  # (1,): the bit whose fields are kept
    margins: Array  # (sample,): its field times its target
    error: Array  # (1,): of those, unweighed
    flips: Array  # the samples that the move under trial flips
    count: Array  # (1,): of those


def new_bit_ledger(samples: np.ndarray, hidden: int, worth: np.ndarray) -> BitLedger:
    """The ledger of machines that have no weights yet."""
    machines, count, visible = samples.shape
    padded = round_up(count, 64)
    projections = aligned_zeros((machines, visible + 1, padded), np.int16)
    projections[:, :-1, :count], projections[:, -1, :count] = np.sign(samples).swapaxes(1, 2), 1
    return BitLedger(
        projections=projections,
        norms=np.tile([WEIGHT_STEP**2] * visible + [0], (machines, 1)),
        coefficients=aligned_zeros((machines, visible + 1, round_up(hidden + 1, 8)), np.int64),
        activations=aligned_zeros((machines, hidden + 1, padded), np.int16),
        decoder=new_decoder(samples, hidden, worth),
        direction=np.full((machines, 1), -1),
        margins=aligned_zeros((machines, padded), np.int16),
        error=np.zeros((machines, 1), np.int64),
        flips=aligned_zeros((machines, padded + 1), np.int32),
        count=np.zeros((machines, 1), np.int32),
    )


@has_room.register(BitLedger)
@helper
def _has_room(ledger: BitLedger, shape: Shape, unit: int, direction: int, step: int) -> bool:
    """Whether every activation and field would still fit in 16 bits."""
    coefficients = ledger.coefficients
    activation = field = abs(coefficients[direction, unit] + step) - abs(coefficients[direction, unit])
    for other in range(shape.visible + 1):
        activation += abs(coefficients[other, unit])
    for other in range(shape.hidden + 1):
        field += abs(coefficients[direction, other])
    return activation <= MAX_FIELD and (field <= MAX_FIELD or direction == shape.visible)


@helper
def _signed(ledger: BitLedger, unit: int, first: int, values: Array) -> Array:
    """`values` times the unit's states."""
    return team.choose(team.sign_bits(team.load(ledger.activations, (unit, first))), shorts(0) - values, values)


@teamwork
def _note_error(ledger: BitLedger) -> None:
    team.sync()
    sums = team.splat(np.int32(0))
    for piece in team.share(len(ledger.margins) // team.SHORTS):
        sums = team.dot(sums, errors_of(team.load(ledger.margins, (piece * team.SHORTS,)), 0), shorts(1))
    error = team.total(np.int64(team.sum_lanes(sums)))
    if team.leads():
        ledger.error[0] = error


@teamwork
def _turn_to(ledger: BitLedger, shape: Shape, direction: int) -> None:
    for piece in team.share(len(ledger.margins) // team.SHORTS):
        first, fields = piece * team.SHORTS, shorts(0)
        for unit in range(shape.hidden + 1):
            fields = fields + _signed(ledger, unit, first, shorts(ledger.coefficients[direction, unit]))
        team.store(ledger.margins, (first,), fields * team.load(ledger.projections, (direction, first)))
    _note_error(ledger)
    if team.leads():
        ledger.direction[0] = direction


@teamwork
def _flip(ledger: BitLedger, unit: int, count: int) -> None:
    team.sync()
    for index in team.share(count):
        ledger.decoder.patterns[unit // GROUP, np.uint32(ledger.flips[index])] ^= 1 << unit % GROUP
    team.sync()


@try_move.register(BitLedger)
@teamwork
def _try_move(ledger: BitLedger, shape: Shape, unit: int, direction: int, step: int) -> Trial:
    if ledger.direction[0] != direction:
        _turn_to(ledger, shape, direction)
    if team.leads():
        ledger.count[0] = 0
    team.sync()
    sums, encodes = team.splat(np.int32(0)), -np.int64(unit < shape.hidden)
    for piece in team.share(len(ledger.margins) // team.SHORTS):
        first = piece * team.SHORTS
        old = team.load(ledger.activations, (unit, first))
        along = shorts(step) * team.load(ledger.projections, (direction, first))
        margins = team.load(ledger.margins, (first,)) + _signed(ledger, unit, first, along)
        sums = team.dot(sums, errors_of(margins, 0), shorts(1))
        team.append_places(ledger.flips, ledger.count, first, team.sign_bits(old ^ (old + along)) & encodes)
    decoder = ledger.decoder
    rise = decoder.worth[direction] * (team.total(np.int64(team.sum_lanes(sums))) - ledger.error[0])

    count = np.int64(ledger.count[0])
    if count:
        add_to_weight(decoder, unit, direction, step)
        team.sync()
        before = decoding_error(decoder, ledger.flips, count)
        _flip(ledger, unit, count)
        rise += team.total(decoding_error(decoder, ledger.flips, count) - before)
        add_to_weight(decoder, unit, direction, -step)
        _flip(ledger, unit, count)
    team.sync()
    return Trial(unit, direction, step, count, 0, SCORE_PER_ERROR * rise)


@commit.register(BitLedger)
@teamwork
def _commit(ledger: BitLedger, shape: Shape, trial: Trial) -> None:
    unit, direction, step, decoder = trial.unit, trial.direction, trial.step, ledger.decoder
    for piece in team.share(len(ledger.margins) // team.SHORTS):
        first = piece * team.SHORTS
        along = shorts(step) * team.load(ledger.projections, (direction, first))
        team.store(ledger.margins, (first,), team.load(ledger.margins, (first,)) + _signed(ledger, unit, first, along))
        if unit < shape.hidden:
            team.store(ledger.activations, (unit, first), team.load(ledger.activations, (unit, first)) + along)
    if team.leads():
        ledger.coefficients[direction, unit] += step
    add_to_weight(decoder, unit if unit < shape.hidden else BIAS, direction, step)
    _flip(ledger, unit, trial.flips)
    for index in team.share(trial.flips):
        sample, field = np.uint32(ledger.flips[index]), 0
        for group in range(GROUPS):
            field += decoder.tables[group, np.uint16(decoder.patterns[group, sample]), direction]
        ledger.margins[sample] = field * ledger.projections[direction, sample]
    _note_error(ledger)
    team.sync()
