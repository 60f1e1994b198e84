"""Training the network for one size of code: its machines' samples, and how they are judged."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annealab import modelfile
from annealab.bpp import BENEATH, BPPS
from annealab.kernels.distortion import mean_squared_error
from annealab.kernels.logistic import MEAN_WORTH
from annealab.kernels.random import stream_key
from annealab.machines.fitting import fit
from annealab.machines.network import LEVEL, Network, UpperLayer, pair_patches, upper_samples
from annealab.machines.patches import BASIS, PATCH
from annealab.machines.stack import Machines
from annealab.machines.trainer import Problem, Trainer, TrainerSettings
from annealab.machines.training import Execution, Fit
from annealab.machines.user_trainer.trainer import UserTrainer
from annealab.parallel import thread_map

# Of the top layer: a unit for each bit of the code of a patch or, in an upper layer, of a pair.
HIDDEN_UNITS = {bpp: round(bpp * PATCH**2 * (2 if bpp in BENEATH else 1)) for bpp in BPPS}


class Patches(NamedTuple):
    splits: Sequence[np.ndarray]  # int8 (position, image, 48): training and validation
    positions: Sequence[int]  # whole pairs

    @classmethod
    def read(cls, path: Path) -> Patches:
        with np.load(path) as file:
            return cls([file["train"], file["validation"]], file["positions"].tolist())

    def digest(self) -> str:
        """A hash of all the data that training depends on."""
        arrays = {"train": self.splits[0], "validation": self.splits[1]}
        return modelfile.identity("patches", arrays | {"positions": np.array(self.positions, np.int64)})


def machine_error(machines: Machines, machine: int, samples: np.ndarray) -> float:
    return mean_squared_error(samples, machines.decode(machine, machines.encode(machine, samples)))


def pair_error(lower: Machines, upper: UpperLayer, pair: int, bits: np.ndarray, patches: np.ndarray) -> float:
    """In the pixels. `bits` is what `upper_samples` makes of `patches`."""
    decoded = pair_patches(lower, upper, pair, upper.machines.encode(pair, bits))
    return mean_squared_error(patches[2 * pair : 2 * pair + 2], decoded)


def errors_by_split(error: Callable[[int, int], float], count: int, threads: int) -> np.ndarray:
    """What a `Judge` returns, from error(machine, split)."""
    return np.array(thread_map(lambda machine: [error(machine, 0), error(machine, 1)], range(count), threads))


def _keys(seed: int, bpp: float, positions: Sequence[int]) -> np.ndarray:
    """A machine's stream depends on its position, and not on which others are trained with it."""
    return np.array([stream_key(seed, float(bpp), position) for position in positions])


def _train_lower(
    trainer: Trainer | UserTrainer,
    settings: TrainerSettings,
    patches: Patches,
    bpp: float,
    seed: int,
    execution: Execution,
) -> tuple[Network, Fit]:
    def judge(machines: Machines) -> np.ndarray:
        def error(machine: int, split: int) -> float:
            return machine_error(machines, machine, patches.splits[split][machine])

        return errors_by_split(error, len(patches.positions), execution.threads)

    problem = Problem(patches.splits[0], HIDDEN_UNITS[bpp], _keys(seed, bpp, patches.positions), BASIS)
    result = fit(trainer, problem, settings, judge, execution)
    return Network(result.machines), result


def bit_worth(lower: Machines, weighed: bool) -> np.ndarray:
    """For each pair, what each bit's error counts: all alike, or by the squared norm of its unit's weights."""
    norms = np.square(lower.weights[:, :-1], dtype=np.int64).sum(2).reshape(len(lower.weights) // 2, -1) * weighed + 1
    totals = norms.sum(1, keepdims=True)
    return np.maximum((MEAN_WORTH * norms.shape[1] * norms + totals // 2) // totals, 1)


def _train_upper(
    trainer: Trainer | UserTrainer,
    settings: TrainerSettings,
    patches: Patches,
    bpp: float,
    seed: int,
    execution: Execution,
    lower: Machines,
) -> tuple[Network, Fit]:
    """The lower layer is frozen. The upper one learns its bits, and is judged by the pixels."""
    worth, splits = bit_worth(lower, settings.weigh_bits), patches.splits
    levels = np.full(worth.shape, LEVEL, np.int8)
    bits = [np.stack([upper_samples(lower, levels, pair, split) for pair in range(len(levels))]) for split in splits]

    def judge(machines: Machines) -> np.ndarray:
        def error(pair: int, split: int) -> float:
            return pair_error(lower, layer, pair, bits[split][pair], splits[split])

        layer = UpperLayer(machines, levels, logistic=True)
        return errors_by_split(error, len(levels), execution.threads)

    problem = Problem(bits[0], HIDDEN_UNITS[bpp], _keys(seed, bpp, patches.positions[::2]), worth=worth)
    result = fit(trainer, problem, settings, judge, execution)
    return Network(lower, UpperLayer(result.machines, levels, logistic=True)), result


def train_network(
    trainer: Trainer | UserTrainer,
    settings: TrainerSettings,
    patches: Patches,
    bpp: float,
    seed: int,
    execution: Execution,
    lower: Machines | None = None,
) -> tuple[Network, Fit]:
    """Train the top layer. An upper layer needs `lower`, the trained network of `BENEATH[bpp]`."""
    if lower is None:
        return _train_lower(trainer, settings, patches, bpp, seed, execution)
    return _train_upper(trainer, settings, patches, bpp, seed, execution, lower)
