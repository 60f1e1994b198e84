"""The exact integer error of a Bernoulli-Bernoulli machine, which decodes through a logistic function.

A visible bit b of ±1 has the expectation tanh(f) for a field f, and so the error (b − tanh f)². Here tanh |f| is
1 − (1 − |f| / 3.46)⁴, which is within 0.02 of it and takes two products of 16 bits. Each bit's error is multiplied
by its *worth*.

No field is stored. The hidden units form groups of six, whose 64 patterns of states have a row each in a table, so
a sample's fields are the sum of four rows.
"""

from typing import NamedTuple

import numpy as np

from annealab.errors import AnnealabError
from annealab.kernels import cpu as team
from annealab.kernels.jit import Array, helper, teamwork
from annealab.kernels.objective import SCALE
from annealab.kernels.state import aligned_zeros, round_up

LOGISTIC_UNIT = 16  # the output, in grey levels, that stands for a field of 1
COARSE_BITS = 3  # dropped from each weight, which leaves a field of 1 as 512
MAX_FIELD = 2**15 - 1  # no unit's absolute weights may sum to more
GROUP, GROUPS, WIDTH = 6, 4, 64  # hidden units in a group; groups; visible units in a row
BIAS = GROUP * GROUPS  # the row of the visible bias among the weights
MAX_SAMPLES = 100_000  # whose errors for one bit fit in 32 bits
BLOCK = 16  # samples whose weighed errors do

SATURATED, SLOPE = 1771, 37  # the field from which tanh is 1, and what makes that fill 16 bits
ONE = ((SATURATED * SLOPE) ** 2 >> 16) ** 2 >> 18  # a miss of 1, whose error is then about 64², as for a bit of ±64
MEAN_WORTH = 32
SCORE_PER_ERROR = SCALE**2 // MEAN_WORTH  # so that a score has the unit of `kernels.objective`


class Decoder(NamedTuple):
    targets: Array  # (sample,): a bit set for each −1
    worth: Array  # (WIDTH,)
    tables: Array  # (group, pattern, WIDTH)
    patterns: Array  # (group, sample): a bit set for each −1


def new_decoder(samples: np.ndarray, hidden: int, worth: np.ndarray) -> Decoder:
    """For machines that have no weights yet. `worth` is (machine, visible), with a mean near MEAN_WORTH."""
    machines, count, visible = samples.shape
    if count > MAX_SAMPLES or visible >= WIDTH or hidden > BIAS:
        raise AnnealabError(f"a machine for bits takes {MAX_SAMPLES:,} samples, {WIDTH - 1} bits and {BIAS} units")
    negative = np.pad(samples < 0, ((0, 0), (0, 0), (0, WIDTH - visible)))
    decoder = Decoder(
        targets=np.packbits(negative, 2, "little").view("<i8")[..., 0],
        worth=aligned_zeros((machines, WIDTH), np.int16),
        tables=aligned_zeros((machines, GROUPS, 1 << GROUP, WIDTH), np.int16),
        patterns=aligned_zeros((machines, GROUPS, round_up(count, 64)), np.int16),
    )
    decoder.worth[:, :visible] = worth
    return decoder


@helper
def shorts(value: int) -> Array:
    return team.splat(np.int16(value))


@helper
def errors_of(fields: Array, targets: int) -> Array:
    """For a vector of fields, against targets that have a bit set for each −1."""
    room = shorts(SATURATED) - team.absolute(fields)
    room = team.choose(team.sign_bits(room), shorts(0), room) * shorts(SLOPE)
    square = team.multiply_high(room, room)
    doubt = team.multiply_high(team.multiply_high(square, square), shorts(1 << 14))  # 1 − tanh |f|
    miss = team.choose(team.sign_bits(fields) ^ targets, shorts(2 * ONE) - doubt, doubt)
    return team.multiply_high(miss, miss)


@helper
def _table_row(decoder: Decoder, group: int, sample: int, first: int) -> Array:
    return team.load(decoder.tables, (group, np.uint16(decoder.patterns[group, sample]), first))


@teamwork
def decoding_error(decoder: Decoder, samples: Array, count: int) -> int:
    """This thread's share of the weighed error of the first `count` of the listed `samples`."""
    error, pieces = 0, WIDTH // team.SHORTS
    for item in team.share((count + BLOCK - 1) // BLOCK * pieces):
        start, first = item // pieces * BLOCK, item % pieces * team.SHORTS
        worth, sums = team.load(decoder.worth, (first,)), team.splat(np.int32(0))
        for index in range(start, min(start + BLOCK, count)):
            sample = np.uint32(samples[np.uint32(index)])
            fields = _table_row(decoder, 0, sample, first)
            for group in range(1, GROUPS):
                fields = fields + _table_row(decoder, group, sample, first)
            sums = team.dot(sums, errors_of(fields, decoder.targets[sample] >> first), worth)
        error += np.int64(team.sum_lanes(sums))
    return error


@teamwork
def fill_tables(decoder: Decoder, weights: Array) -> None:
    """`weights` is (BIAS + 1, WIDTH), and coarse."""
    pieces = WIDTH // team.SHORTS
    for item in team.share((GROUPS << GROUP) * pieces):
        row, first = item // pieces, item % pieces * team.SHORTS
        group, pattern = row >> GROUP, row & (1 << GROUP) - 1
        fields = team.load(weights, (BIAS, first)) if group == 0 else shorts(0)
        for place in range(GROUP):
            state = shorts(1 - 2 * (pattern >> place & 1))
            fields = fields + state * team.load(weights, (GROUP * group + place, first))
        team.store(decoder.tables, (group, pattern, first), fields)


@teamwork
def add_to_weight(decoder: Decoder, row: int, column: int, step: int) -> None:
    """The tables after a change to one of those weights."""
    group, place = (0, GROUP) if row == BIAS else divmod(row, GROUP)
    for pattern in team.share(1 << GROUP):
        decoder.tables[group, pattern, column] += -step if pattern >> place & 1 else step
