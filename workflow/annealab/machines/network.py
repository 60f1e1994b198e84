"""The paper's networks: a machine for each patch position and, for the shortest code, one above each pair."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from annealab.errors import AnnealabError
from annealab.kernels.logistic import LOGISTIC_UNIT
from annealab.machines.patches import POSITIONS, SIDE, VALUES, to_images, to_patches
from annealab.machines.stack import Machines
from annealab.parallel import thread_map

FRACTION_BITS = 6  # of the expectations that the upper layer hands down
LEVEL = 1 << FRACTION_BITS  # a lower bit enters the upper layer as ±LEVEL
_OUTPUTS = np.arange(256, dtype=np.uint8).view(np.int8)
_LOGISTIC = np.rint(LEVEL * np.tanh(_OUTPUTS / LOGISTIC_UNIT)).astype(np.int8)


class UpperLayer(NamedTuple):
    """Machine p codes the bits of positions 2p and 2p + 1, which lie side by side.

    Every layer that is trained now is logistic, with all its levels at LEVEL. Stored ones need not be.
    """

    machines: Machines
    levels: np.ndarray  # int8 (machine, lower bits): the size at which each bit enters
    logistic: bool  # whether a bit's expectation is the tanh of its field, or the field clipped

    def expectations(self, pair: int, states: np.ndarray) -> np.ndarray:
        outputs = self.machines.decode(pair, states)
        if self.logistic:
            return _LOGISTIC.take(outputs.view(np.uint8))
        levels = self.levels[pair].astype(np.int16)
        # Exact: float32 division is correctly rounded, and the operands are small integers.
        return np.rint(np.clip(outputs, -levels, levels) * np.float32(LEVEL) / levels).astype(np.int8)


def upper_samples(lower: Machines, levels: np.ndarray, pair: int, patches: np.ndarray) -> np.ndarray:
    """What upper machine `pair` sees of the patches of all positions."""
    return np.hstack([lower.encode(p, patches[p]) for p in (2 * pair, 2 * pair + 1)]) * levels[pair]


def pair_patches(lower: Machines, upper: UpperLayer, pair: int, states: np.ndarray) -> np.ndarray:
    """The two patches that upper machine `pair` decodes its states to."""
    halves = np.hsplit(upper.expectations(pair, states), 2)
    return np.stack([lower.decode(2 * pair + side, halves[side], FRACTION_BITS) for side in (0, 1)])


@dataclass(frozen=True)
class Network:
    kind: ClassVar[str] = "network"
    side: ClassVar[int] = SIDE
    lower: Machines
    upper: UpperLayer | None = None

    @property
    def _top(self) -> Machines:
        return self.upper.machines if self.upper else self.lower

    @property
    def bits(self) -> int:
        return self._top.thresholds.size

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = self.lower._asdict()
        if self.upper:
            arrays |= {f"upper_{name}": array for name, array in self.upper.machines._asdict().items()}
            arrays |= {"levels": self.upper.levels, "logistic": np.array([self.upper.logistic], np.int8)}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], positions: int = POSITIONS) -> Network:
        """With fewer `positions` the network cannot code images, but can still be built upon."""
        lower_names = {"weights", "thresholds"}
        upper_names = {"upper_weights", "upper_thresholds", "levels", "logistic"}
        if set(arrays) not in (lower_names, lower_names | upper_names):
            raise AnnealabError(f"the model is damaged: it holds the arrays {', '.join(sorted(arrays))}")
        lower, upper = Machines(arrays["weights"], arrays["thresholds"]), None
        valid = _fits(lower, positions, VALUES)
        if valid and "levels" in arrays:
            machines, levels = Machines(arrays["upper_weights"], arrays["upper_thresholds"]), arrays["levels"]
            shape = (positions // 2, 2 * lower.thresholds.shape[1])
            valid = _fits(machines, *shape) and levels.dtype == np.int8 and levels.shape == shape and levels.min() > 0
            upper = UpperLayer(machines, levels, bool(arrays["logistic"].any()))
        if not valid:
            raise AnnealabError("the model is damaged: its arrays have the wrong shape, type or range")
        return cls(lower, upper)

    def encode(self, blocks: np.ndarray, threads: int) -> np.ndarray:
        patches = to_patches(blocks)

        def encode_one(machine: int) -> np.ndarray:
            upper = self.upper
            samples = upper_samples(self.lower, upper.levels, machine, patches) if upper else patches[machine]
            return np.packbits(self._top.encode(machine, samples) > 0).reshape(len(blocks), -1)

        return np.hstack(thread_map(encode_one, range(len(self._top.weights)), threads))

    def decode(self, codes: np.ndarray, threads: int) -> np.ndarray:
        pieces = np.hsplit(codes, len(self._top.weights))

        def decode_one(machine: int) -> np.ndarray:
            states = 2 * np.unpackbits(pieces[machine].ravel()).view(np.int8).reshape(len(codes), -1) - 1
            if self.upper:
                return pair_patches(self.lower, self.upper, machine, states)
            return self.lower.decode(machine, states)[None]

        return to_images(np.concatenate(thread_map(decode_one, range(len(pieces)), threads)))


def _fits(machines: Machines, count: int, visible: int) -> bool:
    """A machine's code is whole bytes, and at most a bit for each value."""
    if not machines.is_valid():
        return False
    hidden = machines.thresholds.shape[1]
    return machines.weights.shape == (count, hidden + 1, visible) and hidden % 8 == 0 and hidden <= visible
