"""The convolutional layers on a GPU, as matrix products, which stay matrix products for many runs in step.

Each pooled value depends on one 4×4 tile of the input, and tiles lie two pixels apart. Images are
(batch, side, side, channels) with an even side, and kernels are (3, 3, channels in, channels out).
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

# Winograd's F(2, 3): two outputs of a three-tap filter from four products (Lavin and Gray, 2016).
_TILE = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]], np.float32)
_KERNEL = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]], np.float32) / 2
_OUTPUT = np.array([[1, 1, 1, 0], [0, 1, -1, -1]], np.float32)


def features(images: jax.Array, parameters: Sequence[jax.Array]) -> jax.Array:
    """`parameters` are each layer's kernel and bias."""
    kernel1, bias1, kernel2, bias2 = parameters
    hidden = jax.nn.relu(_direct(images[..., None], kernel1) + bias1)
    return jax.nn.relu(_winograd(hidden, kernel2) + bias2)


def _direct(images: jax.Array, kernel: jax.Array) -> jax.Array:
    """The faster way for one input channel: every tile times the kernel in its four positions."""
    batch, side, _, channels = images.shape
    half, pooled = side // 2, side // 2 - 1
    blocks = images.reshape(batch, half, 2, half, 2, channels).swapaxes(2, 3).reshape(batch, half, half, -1)
    corners = [(0, 0), (0, 1), (1, 0), (1, 1)]
    tiles = jnp.concatenate([blocks[:, y : y + pooled, x : x + pooled] for y, x in corners], -1)
    placed = jnp.concatenate([jnp.pad(kernel, [(y, 1 - y), (x, 1 - x), (0, 0), (0, 0)]) for y, x in corners], -1)
    matrix = placed.reshape(2, 2, 2, 2, -1).swapaxes(1, 2).reshape(16 * channels, -1)
    outputs = tiles.reshape(-1, 16 * channels) @ matrix
    return _largest(jnp.split(outputs, 4, axis=1)).reshape(batch, pooled, pooled, -1)


def _winograd(images: jax.Array, kernel: jax.Array) -> jax.Array:
    """The faster way for many input channels: 16 products a tile in place of 36."""
    batch, side, _, channels = images.shape
    pooled = side // 2 - 1
    cut = np.stack([np.pad(_TILE, [(0, 0), (start, side - 4 - start)]) for start in range(0, side - 2, 2)], 1)
    rows = jnp.einsum("ipy,nyxc->ipnxc", cut, images)
    tiles = jnp.einsum("jqx,ipnxc->ijpqnc", cut, rows).reshape(16, -1, channels)
    filters = jnp.tensordot(np.kron(_KERNEL, _KERNEL), kernel.reshape(9, channels, -1), 1)
    outputs = jnp.tensordot(np.kron(_OUTPUT, _OUTPUT), tiles @ filters, 1)
    return _largest(jnp.unstack(outputs)).reshape(pooled, pooled, batch, -1).transpose(2, 0, 1, 3)


def _largest(window: Sequence[jax.Array]) -> jax.Array:
    return _larger(_larger(window[0], window[1]), _larger(window[2], window[3]))


@jax.custom_jvp
def _larger(a: jax.Array, b: jax.Array) -> jax.Array:
    return jnp.maximum(a, b)


@_larger.defjvp
def _larger_slope(values: Sequence[jax.Array], slopes: Sequence[jax.Array]) -> tuple[jax.Array, jax.Array]:
    """A tie's whole gradient goes to one side, which is cheaper than sharing it as `jnp.maximum` does."""
    a, b = values
    return jnp.maximum(a, b), jnp.where(a >= b, slopes[0], slopes[1])
