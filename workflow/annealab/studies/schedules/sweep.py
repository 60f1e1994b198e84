"""Many runs on several threads, with checkpoints from which they resume to the same bits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from annealab.parallel import thread_map
from annealab.store.checkpoints import Checkpoint
from annealab.studies.schedules.auc import macro_auc
from annealab.studies.schedules.curves import Curve
from annealab.studies.schedules.networks import he_normal
from annealab.studies.schedules.plateau import Plateau
from annealab.studies.schedules.training import Draws, Examples, Learner, RunState

_DENSE_STRIDE = 500  # the most epochs in one call of the compiled code

RunKey = tuple[str, int, str]  # the network's name, the seed and the policy's name


class Policy(NamedTuple):
    """How one run sets its rate."""

    rates: np.ndarray  # by epoch, before the plateau rule
    plateau_patience: int = 1
    plateau_factor: float = 1.0


@dataclass(frozen=True)
class Trial:
    """A run for each seed and policy. Those of one seed share their first weights, their batches and their dropout."""

    learner: Learner
    seeds: Sequence[int]
    policies: Mapping[str, Policy]

    def rng(self, seed: int, stream: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.learner.architecture.parameters, stream])

    def first_states(self) -> RunState:
        def start(seed: int) -> RunState:
            parameters = he_normal(self.learner.architecture, self.rng(seed, 0))
            moments = self.learner.first_moments(parameters)
            rules = (
                Plateau(np.int32(p.plateau_patience), np.float32(p.plateau_factor)) for p in self.policies.values()
            )
            return _stacked(RunState(parameters, moments, rule) for rule in rules)

        return _stacked(map(start, self.seeds))

    def draws(self, epochs: range, examples: int) -> Draws:
        """The examples that do not fill a batch sit an epoch out."""
        steps, batch = self.learner.steps, self.learner.batch

        def draw(seed: int) -> Draws:
            rng, shape = self.rng(seed, 1 + epochs.start), (len(epochs), steps)
            orders = rng.permuted(np.tile(np.arange(examples, dtype=np.int32), (len(epochs), 1)), axis=1)
            batches = orders[:, : steps * batch].reshape(*shape, batch)
            return Draws(batches, rng.integers(2**32, size=shape, dtype=np.uint32))

        return _stacked(map(draw, self.seeds))

    def bundles(self) -> list[Trial]:
        """The parts that train in step. On a CPU each has one seed, so that no seed's bits depend on the others."""
        learner, policies = self.learner, list(self.policies.items())
        across = min(learner.in_step, len(policies))
        down = 1 if learner.device == "cpu" else learner.in_step // across
        return [
            Trial(learner, self.seeds[seed : seed + down], dict(policies[policy : policy + across]))
            for seed in range(0, len(self.seeds), down)
            for policy in range(0, len(policies), across)
        ]

    @property
    def keys(self) -> list[RunKey]:
        return [(self.learner.architecture.name, seed, name) for seed in self.seeds for name in self.policies]


def _stacked[Tree](trees: Iterable[Tree]) -> Tree:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def sweep(
    trials: Sequence[Trial], train: Examples, held_out: Examples, scratch: Path, threads: int
) -> dict[RunKey, Curve]:
    # The trials take turns, so that the threads start by compiling different ones.
    bundles = [bundle for turn in zip_longest(*(trial.bundles() for trial in trials)) for bundle in turn if bundle]

    def run(index: int) -> list[Curve]:
        return _train(bundles[index], train, held_out, Checkpoint(scratch / f"{index}.npz"))

    found = zip(bundles, thread_map(run, range(len(bundles)), threads), strict=True)
    return {key: curve for bundle, curves in found for key, curve in zip(bundle.keys, curves, strict=True)}


def _train(trial: Trial, train: Examples, held_out: Examples, checkpoint: Checkpoint) -> list[Curve]:
    rates = np.array([policy.rates for policy in trial.policies.values()], np.float32)
    runs, epochs = len(trial.keys), rates.shape[1]
    states, history = trial.first_states(), np.empty((runs, 2, 0))  # AUC and rate, by epoch
    if saved := checkpoint.load():
        history, *leaves = saved.values()
        states = jax.tree.unflatten(jax.tree.structure(states), leaves)
    states = jax.device_put(states, train.samples.device)

    # A stride that divides the epochs is compiled once.
    longest = 1 if trial.learner.architecture.convolutional else _DENSE_STRIDE
    stride = max(length for length in range(1, longest + 1) if epochs % length == 0)

    def arrays() -> dict[str, np.ndarray]:
        return {f"array{index}": array for index, array in enumerate([history, *jax.tree.leaves(states)])}

    for start in range(history.shape[-1], epochs, stride):
        span = range(start, start + stride)
        draws = trial.draws(span, len(train.labels))
        states, record = trial.learner.advance(states, rates[:, span], draws, train, held_out)
        rate, margins, finite = jax.device_get(record)
        auc = np.where(finite, macro_auc(margins, np.asarray(held_out.labels)), np.nan)
        history = np.concatenate([history, np.stack([auc, rate], -2).reshape(runs, 2, stride)], -1)
        checkpoint.save_if_due(arrays, finished=span.stop == epochs)
    return [Curve(np.where(np.isnan(auc.cumsum()), np.nan, auc), rate) for auc, rate in history]
