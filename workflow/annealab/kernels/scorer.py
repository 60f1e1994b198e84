"""Scoring a whole machine, in about the time of one product of small integers.

Weights are cut into as few signed *limbs* as they need, of the size that the processor multiplies best. Within ±128
grey levels, that is one of 16 bits or two of 8. To spare the second byte, the products with some earlier weights, the
*anchor*, are kept. The limbs are then those of the distance from it, and it follows a machine that needs two.

Parameters are a flat int32 vector: the weights unit by unit, the visible bias, then the thresholds.
"""

from typing import Any, NamedTuple

import numpy as np

from annealab.kernels import cpu as team
from annealab.kernels.cpu import BYTE_LIMBS, LIMB_BITS, PACK, SAMPLE_OFFSET
from annealab.kernels.jit import Array, by_type, helper, teamwork
from annealab.kernels.matrices import matmul, transpose
from annealab.kernels.objective import MAX_THRESHOLD, OUT_OF_BOUNDS, SCALE, Shape, energies
from annealab.kernels.state import aligned_zeros, round_up

LIMB = np.dtype(f"int{LIMB_BITS}")
HALF_LIMB = 1 << LIMB_BITS - 1


class Scorer(NamedTuple):
    samples: Array  # (word, pack, 64, PACK), each plus SAMPLE_OFFSET
    sums: Array  # of the samples
    energy: Array
    anchor: Array  # (unit, visible)
    base: Array  # (word, unit, 64): anchor . samples; with limbs of 16 bits it is empty, and the anchor zero
    rest: Array  # like the anchor: what the limbs so far leave of the distance
    limbs: Array  # (limb, unit, visible), lowest first
    offsets: Array  # (unit,): the threshold, less what SAMPLE_OFFSET adds
    bits: Array  # (word, unit)
    weights: Array  # as floats, in which the Gram matrix is exact and fast
    transposed: Array
    zeros: Array
    gram: Array


def new_scorer(samples: np.ndarray, hidden: int) -> Scorer:
    machines, count, visible = samples.shape
    words, packs, units = round_up(count, 64) // 64, round_up(visible, PACK) // PACK, round_up(hidden, 4)
    columns = round_up(max(units, hidden + 1), 8)
    packed = aligned_zeros((machines, words, packs, 64, PACK), LIMB)
    for machine, rows in enumerate(samples):
        padded = np.pad(rows, ((0, 64 * words - count), (0, PACK * packs - visible))).astype(LIMB, order="C")
        padded -= LIMB.type(-SAMPLE_OFFSET)  # since a signed byte cannot hold +128
        packed[machine].view(np.int32)[..., 0] = padded.view(np.int32).reshape(words, 64, packs).swapaxes(1, 2)
    return Scorer(
        samples=packed,
        sums=samples.sum(1, dtype=np.int64),
        energy=energies(samples),
        anchor=aligned_zeros((machines, hidden, visible), np.int32),
        base=aligned_zeros((machines, words if BYTE_LIMBS else 0, units, 64), np.int32),
        rest=aligned_zeros((machines, hidden, visible), np.int32),
        limbs=aligned_zeros((machines, PACK, units, PACK * packs), LIMB),
        offsets=aligned_zeros((machines, units), np.int32),
        bits=aligned_zeros((machines, words, columns), np.int64),
        weights=aligned_zeros((machines, columns, visible), np.float64),
        transposed=aligned_zeros((machines, visible, columns), np.float64),
        zeros=aligned_zeros((machines, columns), np.float64),
        gram=aligned_zeros((machines, columns, columns), np.float64),
    )


@helper
def _load_weights(scorer: Scorer, shape: Shape, parameters: Array) -> bool:
    """Fill in the Gram matrix and the offsets. False if the machine is past the limits."""
    weights = scorer.weights.flat
    for index in range((shape.hidden + 1) * shape.visible):
        weights[index] = parameters[index]
    transpose(scorer.weights, scorer.transposed)
    matmul(scorer.weights, scorer.transposed, scorer.zeros, scorer.gram)
    norm, farthest = 0.0, 0
    for unit in range(shape.hidden + 1):
        norm += scorer.gram[unit, unit]
    for unit in range(shape.hidden):
        offset = np.int64(parameters[(shape.hidden + 1) * shape.visible + unit])
        farthest = max(farthest, abs(offset))
        for weight in parameters[unit * shape.visible : (unit + 1) * shape.visible]:
            offset -= SAMPLE_OFFSET * np.int64(weight)
        scorer.offsets[unit] = offset
    return norm <= shape.max_norm and farthest <= MAX_THRESHOLD


@helper
def _cut_limbs(scorer: Scorer, shape: Shape, parameters: Array) -> int:
    """Returns how many there are."""
    for index in range(scorer.rest.size):
        scorer.rest.flat[index] = parameters[index] - scorer.anchor.flat[index]
    depth, left = 0, np.int32(1)
    while left:
        left = np.int32(0)
        for unit in range(shape.hidden):
            rest, limb = scorer.rest[unit], scorer.limbs[depth, unit]
            for index in range(shape.visible):
                limb[index] = rest[index]  # its low bits, read as signed
                rest[index] = np.int32(rest[index] + HALF_LIMB) >> LIMB_BITS
                left = np.int32(left | rest[index])
        depth += 1
    return depth


@teamwork
def _coupling(scorer: Scorer, shape: Shape, thresholds: Array) -> int:
    """Σ G_jk C_jk, plus the thresholds' share of the magnitudes, which is no part of w · x."""
    bits, lanes = scorer.bits, team.lanes(scorer.bits)
    across, coupling = bits.shape[1] // lanes, 0
    for tile in team.share((shape.hidden + 1) * across):
        unit, first = tile // across, tile % across * lanes
        if first > unit:
            continue
        counts = team.splat(np.int64(0))
        for word in range(len(bits)):
            others = team.load(bits, (word, first))
            counts = counts + team.count_ones(others ^ team.splat(bits[word, unit]))
        for other in range(first, min(first + lanes, unit + 1)):
            factor = np.int64(scorer.gram[unit, other]) * (1 if other == unit else 2)
            if other < unit == shape.hidden:
                factor += 2 * SCALE * np.int64(thresholds[other])
            coupling += factor * (shape.samples - 2 * team.lane(counts, other - first))
    return coupling


@teamwork
def find_states(scorer: Scorer, shape: Shape, parameters: Array) -> int:
    """Fill in the bits. Returns the sum of the activations' magnitudes, or −1 for a machine past the limits."""
    if not _load_weights(scorer, shape, parameters):
        return -1
    depth = _cut_limbs(scorer, shape, parameters)
    follows = BYTE_LIMBS and depth > 1
    for index in range(scorer.anchor.size if follows else 0):
        scorer.anchor.flat[index] = parameters[index]
    return team.project(scorer.samples, scorer.limbs[:depth], scorer.base, scorer.offsets, scorer.bits, follows)


@helper
def state_bits(scorer: Scorer, unit: int, first: int) -> int:
    """What `find_states` found for a vector of samples, from `first` on."""
    return scorer.bits[np.uint64(first >> 6), np.uint64(unit)] >> (first & 63)


@by_type
def score(scorer: Any, shape: Shape, parameters: Array) -> int:
    """The error of a machine, or OUT_OF_BOUNDS. Each kind of scorer registers its own."""
    raise NotImplementedError


@score.register(Scorer)
@teamwork
def squared_error(scorer: Scorer, shape: Shape, parameters: Array) -> int:
    magnitude = find_states(scorer, shape, parameters)
    if magnitude < 0:
        return OUT_OF_BOUNDS
    bias = parameters[shape.hidden * shape.visible :]
    thresholds, padding, cross = bias[shape.visible :], 64 * len(scorer.bits) - shape.samples, 0
    for index in team.share(shape.visible):
        cross += bias[index] * scorer.sums[index]
    for unit in team.share(shape.hidden):  # the last word is padded with samples of zeros
        cross -= padding * abs(np.int64(thresholds[unit]))
        scorer.bits[-1, unit] &= ~(-2 << (63 - np.int64(padding)))
    team.sync()
    rest = team.total(_coupling(scorer, shape, thresholds) - 2 * SCALE * cross)
    return scorer.energy[0] - 2 * SCALE * magnitude + rest
