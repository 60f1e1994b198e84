"""Scoring a whole machine for bits: the states of `kernels.scorer`, through the decoder of `kernels.logistic`."""

from typing import NamedTuple

import numpy as np

from annealab.kernels import cpu as team
from annealab.kernels.jit import Array, teamwork
from annealab.kernels.logistic import (
    BIAS,
    COARSE_BITS,
    GROUP,
    MAX_FIELD,
    SCORE_PER_ERROR,
    WIDTH,
    Decoder,
    decoding_error,
    fill_tables,
    new_decoder,
    shorts,
)
from annealab.kernels.objective import OUT_OF_BOUNDS, Shape
from annealab.kernels.scorer import Scorer, find_states, new_scorer, score, state_bits
from annealab.kernels.state import aligned_zeros


class BitScorer(NamedTuple):
    encoder: Scorer
    decoder: Decoder
    weights: Array  # (BIAS + 1, WIDTH): coarse
    samples: Array  # the number of each


def exact_scorer(samples: np.ndarray, hidden: int, worth: np.ndarray | None) -> Scorer | BitScorer:
    """With `worth`, the samples are bits."""
    if worth is None:
        return new_scorer(samples, hidden)
    machines, count, _ = samples.shape
    weights = aligned_zeros((machines, BIAS + 1, WIDTH), np.int16)
    numbers = np.tile(np.arange(count, dtype=np.int32), (machines, 1))
    return BitScorer(new_scorer(samples, hidden), new_decoder(samples, hidden, worth), weights, numbers)


@teamwork
def _load_weights(scorer: BitScorer, shape: Shape, parameters: Array) -> bool:
    """False if a field might not fit in 16 bits."""
    faults = 0
    for column in team.share(shape.visible):
        field = 0
        for unit in range(shape.hidden + 1):
            weight = (parameters[np.uint32(unit * shape.visible + column)] + (1 << COARSE_BITS - 1)) >> COARSE_BITS
            scorer.weights[unit if unit < shape.hidden else BIAS, column] = weight
            field += abs(weight)
        faults += field > MAX_FIELD
    return team.total(faults) == 0


@teamwork
def _fill_patterns(scorer: BitScorer, shape: Shape) -> None:
    patterns = scorer.decoder.patterns
    for piece in team.share(patterns.shape[1] // team.SHORTS):
        for group in range((shape.hidden + GROUP - 1) // GROUP):
            first, pattern = piece * team.SHORTS, shorts(0)
            for unit in range(min(GROUP * group + GROUP, shape.hidden) - 1, GROUP * group - 1, -1):
                pattern = pattern + pattern
                pattern = team.choose(state_bits(scorer.encoder, unit, first), pattern + shorts(1), pattern)
            team.store(patterns, (group, first), pattern)


@score.register(BitScorer)
@teamwork
def _score(scorer: BitScorer, shape: Shape, parameters: Array) -> int:
    team.sync()
    if not _load_weights(scorer, shape, parameters) or find_states(scorer.encoder, shape, parameters) < 0:
        return OUT_OF_BOUNDS
    fill_tables(scorer.decoder, scorer.weights)
    _fill_patterns(scorer, shape)
    team.sync()
    return SCORE_PER_ERROR * team.total(decoding_error(scorer.decoder, scorer.samples, shape.samples))
