"""The classifiers: their start, their dropout and their outputs."""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from annealab.studies.schedules import cpu_convolution, gpu_convolution
from annealab.studies.schedules.architecture import Architecture

Array = jax.Array | np.ndarray
Parameters = Sequence[Array]  # in the order of `Architecture.shapes`


def he_normal(architecture: Architecture, rng: np.random.Generator) -> list[np.ndarray]:
    """Weights of variance 2 / fan-in, and zero biases."""

    def draw(shape: tuple[int, ...]) -> np.ndarray:
        return rng.normal(0, math.sqrt(2 / math.prod(shape[:-1])), shape) if shape[1:] else np.zeros(shape)

    return [draw(shape).astype(np.float32) for shape in architecture.shapes]


def dropout_mask(salt: Array, shape: tuple[int, ...], share: float) -> jax.Array:
    """Zeros for `share` of the units, and a mean of 1. A 32-bit hash is far cheaper than `jax.random`."""
    bits = salt + jnp.arange(math.prod(shape), dtype=jnp.uint32) * np.uint32(0x9E3779B9)
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)  # MurmurHash3's finaliser
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return ((bits >= np.uint32(share * 2**32)) / (1 - share)).reshape(shape)


def logits(
    architecture: Architecture, device: str, parameters: Parameters, samples: jax.Array, mask: jax.Array | float = 1.0
) -> jax.Array:
    """`mask` multiplies the inputs of the output layer."""
    if architecture.convolutional:
        convolve = cpu_convolution.features if device == "cpu" else gpu_convolution.features
        # Pooling drops an odd row and column, so the last two of the image reach no output.
        hidden = convolve(samples[:, :-2, :-2] / 255, [jnp.asarray(array) for array in parameters[:4]])
        return (hidden.reshape(len(samples), -1) * mask) @ parameters[4] + parameters[5]
    hidden = samples
    for weights, bias in zip(parameters[:-1:2], parameters[1::2], strict=True):
        hidden = jax.nn.relu(hidden @ weights + bias)
    return (hidden * mask) @ parameters[-1]
