"""The convolutional layers on a CPU: `kernels.convolution`, as a function that JAX can compile and differentiate."""

from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock

import jax
import jax.numpy as jnp
import numpy as np
from jax import ShapeDtypeStruct as Shaped

from annealab.kernels import xla
from annealab.kernels.convolution import calls
from annealab.kernels.convolution.pooling import HIDDEN, POOLED
from annealab.kernels.convolution.winograd import PAIR, TILES
from annealab.kernels.simd import LANES

Arrays = Sequence[jax.Array]
Shapes = Sequence[Shaped]
_REGISTERING = Lock()  # XLA refuses a second function under one name
_FIRST_SCRATCH = Shaped((HIDDEN**2, 2), np.uint8), Shaped((HIDDEN**2 + 1, 3), np.uint16)


def features(images: jax.Array, parameters: Arrays) -> jax.Array:
    """`parameters` are each layer's kernel and bias. There is no gradient for the images."""
    return _features(jnp.pad(images, [(0, -len(images) % PAIR), (0, 0), (0, 0)]), *parameters)[: len(images)]


@cache
def _target(function: Callable[[xla.Call], None]) -> tuple[str, object]:
    """The name that it is registered under, and the compiled code, which the cache keeps alive."""
    name, compiled = f"annealab_{function.__name__}", xla.handler(function)
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(compiled.ctypes), platform="cpu")
    return name, compiled


def _call(function: Callable[[xla.Call], None], operands: Arrays, results: Shapes, scratch: Shapes) -> Arrays:
    with _REGISTERING:
        name, _ = _target(function)
    return jax.ffi.ffi_call(name, [*results, *scratch])(*operands)[: len(results)]


def _floats(*shape: int) -> Shaped:
    return Shaped(shape, np.float32)


def _in_blocks(array: jax.Array) -> jax.Array:
    """From (…, channels) to (blocks, …, LANES)."""
    padded = jnp.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % LANES)])
    return jnp.moveaxis(padded.reshape(*array.shape[:-1], -1, LANES), -2, 0)


def _forward(images: jax.Array, *parameters: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array, Arrays]]:
    kernel1, bias1, kernel2, bias2 = parameters
    operands = [_in_blocks(array) for array in (kernel1[:, :, 0], bias1, kernel2.transpose(2, 0, 1, 3), bias2)]
    blocks1, blocks2, pooled = len(operands[1]), len(operands[3]), (len(images), POOLED, POOLED)
    results = [_floats(*pooled, len(bias2)), Shaped((*pooled, blocks2, 3), np.uint16)]
    scratch = [
        *_FIRST_SCRATCH,
        _floats(PAIR, blocks1, HIDDEN, HIDDEN, LANES),
        _floats(blocks2, 4, 4, len(bias1), LANES),
        _floats(4, 4, blocks1, TILES, LANES),
        _floats(TILES, 4, 4, LANES),
    ]
    outputs, winners = _call(calls.forward, [images, *operands], results, scratch)
    return outputs, (images, winners, parameters)


def _backward(kept: tuple[jax.Array, jax.Array, Arrays], slopes: jax.Array) -> tuple[jax.Array | None, ...]:
    def laid_out(kernel1: jax.Array, bias1: jax.Array, kernel2: jax.Array, bias2: jax.Array) -> Arrays:
        return [*map(_in_blocks, (kernel1[:, :, 0], bias1, kernel2.transpose(3, 0, 1, 2))), bias2]

    images, winners, parameters = kept
    operands, lay_back = jax.vjp(laid_out, *parameters)
    channels = slopes.shape[-1]
    scratch = [
        *_FIRST_SCRATCH,
        *[_floats(HIDDEN, HIDDEN, LANES)] * 2,
        Shaped((channels,), np.uint8),
        _floats(channels, POOLED**2),
        Shaped((channels, POOLED**2, 2), np.uint8),
    ]
    results = [_floats(*array.shape) for array in operands]
    return None, *lay_back(list(_call(calls.backward, [images, *operands[:3], winners, slopes], results, scratch)))


_features = jax.custom_vjp(lambda *arrays: _forward(*arrays)[0])
_features.defvjp(_forward, _backward)
