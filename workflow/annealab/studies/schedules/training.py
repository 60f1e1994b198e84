"""The compiled heart of the study: some epochs of several runs, with the held-out AUC after each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from annealab.studies.schedules.architecture import Architecture
from annealab.studies.schedules.auc import margins
from annealab.studies.schedules.networks import Array, Parameters, dropout_mask, logits
from annealab.studies.schedules.plateau import Plateau

_SCORED_AT_ONCE = 100  # images, so that the activations stay in the cache
_DENSE_IN_STEP = 6  # runs: the shipped schedules and the control
_PARAMETERS_IN_STEP = 30 * 2860  # of convolutional runs on a GPU: the most that has been seen to work


class Examples(NamedTuple):
    samples: jax.Array
    labels: jax.Array


class RunState(NamedTuple):
    parameters: Parameters
    moments: optax.OptState
    plateau: Plateau


class Draws(NamedTuple):
    """The chance in training, by epoch and step."""

    batches: Array  # indices of training examples
    salts: Array  # for dropout


class Record(NamedTuple):
    """What an epoch leaves behind."""

    rate: jax.Array
    margins: jax.Array  # see `auc.margins`
    finite: jax.Array


def optimiser_at_unit_rate(name: str, steps: int) -> optax.GradientTransformation:
    """`steps` is the number of batches in an epoch."""
    return {
        "descent": optax.MultiSteps(optax.sgd(1.0), steps).gradient_transformation(),
        "sgd": optax.sgd(1.0),
        "momentum": optax.sgd(1.0, momentum=0.9),
        "adagrad": optax.adagrad(1.0),
        "rmsprop": optax.rmsprop(1.0),
        "adam": optax.adam(1.0),
    }[name]


@dataclass(frozen=True)
class Learner:
    """A network, and how it is optimised. Equal learners share their compiled code."""

    architecture: Architecture
    optimiser: str
    batch: int
    steps: int  # in an epoch
    dropout: float
    device: str

    @property
    def in_step(self) -> int:
        """The most runs to train as one. A CPU's convolutions keep it busy alone."""
        if not self.architecture.convolutional:
            return _DENSE_IN_STEP
        return 1 if self.device == "cpu" else max(1, _PARAMETERS_IN_STEP // self.architecture.parameters)

    @property
    def rule(self) -> optax.GradientTransformation:
        return optimiser_at_unit_rate(self.optimiser, self.steps)

    @partial(jax.jit, static_argnums=0)
    def first_moments(self, parameters: Parameters) -> optax.OptState:
        return self.rule.init(parameters)

    @partial(jax.jit, static_argnums=0)
    def advance(
        self, states: RunState, rates: jax.Array, draws: Draws, train: Examples, held_out: Examples
    ) -> tuple[RunState, Record]:
        """`states` and the results are by seed and policy, `rates` by policy, and `draws` by seed."""

        def epoch(state: RunState, plan: tuple[jax.Array, Draws]) -> tuple[RunState, Record]:
            rate = plan[0] * state.plateau.scale
            state, losses = jax.lax.scan(partial(self._step, train, rate), state, plan[1])
            outputs = self._outputs(state.parameters, held_out.samples)
            finite = jnp.isfinite(losses.mean() + outputs.sum())
            record = Record(rate, margins(outputs, held_out.labels), finite)
            return state._replace(plateau=state.plateau.after(losses.mean())), record

        def from_seed(seed: tuple[RunState, Draws]) -> tuple[RunState, Record]:
            return each(lambda run: jax.lax.scan(epoch, run[0], (run[1], seed[1])), (seed[0], rates))

        def each(function: Callable[[Any], Any], values: Any) -> Any:
            return jax.lax.map(function, values) if self.in_step == 1 else jax.vmap(function)(values)

        return each(from_seed, (states, draws))

    def _step(self, train: Examples, rate: jax.Array, state: RunState, draw: Draws) -> tuple[RunState, jax.Array]:
        def cross_entropy(parameters: Parameters) -> jax.Array:
            mask = dropout_mask(draw.salts, (len(draw.batches), self.architecture.features), self.dropout)
            outputs = logits(self.architecture, self.device, parameters, train.samples[draw.batches], mask)
            wanted = jax.nn.one_hot(train.labels[draw.batches], outputs.shape[1])
            return optax.softmax_cross_entropy(outputs, wanted).mean()

        loss, gradient = jax.value_and_grad(cross_entropy)(state.parameters)
        updates, moments = self.rule.update(gradient, state.moments)
        parameters = optax.tree.add_scale(state.parameters, rate, updates)
        return state._replace(parameters=parameters, moments=moments), loss

    def _outputs(self, parameters: Parameters, samples: jax.Array) -> jax.Array:
        classify = partial(logits, self.architecture, self.device, parameters)
        if not self.architecture.convolutional:
            return classify(samples)
        padded = jnp.pad(samples, [(0, -len(samples) % _SCORED_AT_ONCE), (0, 0), (0, 0)])
        outputs = jax.lax.map(classify, padded.reshape(-1, _SCORED_AT_ONCE, *samples.shape[1:]))
        return outputs.reshape(len(padded), -1)[: len(samples)]
