"""The error of a stack of machines in NumPy, JAX and PyTorch, with the algebra of `kernels.objective`.

A peer takes samples (machine, n, visible) in grey levels, weights (machine, hidden + 1, visible) and thresholds, and
keeps them on its device. With one row of samples, all machines share it. It returns a function that scores so many
times, and gives each machine's squared error, less Σ‖x‖². New weights and thresholds may follow the number of times.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from threadpoolctl import ThreadpoolController

from annealab.bench.measure import Bench
from annealab.bench.torch_graphs import replayable
from annealab.parallel import thread_map

Score = Callable[..., np.ndarray]


def _error(xp: Any, count: int, magnitude: Any, overlaps: Any, balance: Any, sums: Any, w: Any, c: Any) -> Any:
    """For one machine. `balance` is each unit's sum of states."""
    gram = w @ w.T
    cross = magnitude - c @ balance + w[-1] @ sums
    return xp.sum(gram[:-1, :-1] * overlaps) + 2 * gram[-1, :-1] @ balance + count * gram[-1, -1] - 2 * cross


def numpy_error(columns: np.ndarray, sums: np.ndarray, w: np.ndarray, c: np.ndarray) -> float:
    """`columns` is one machine's samples, transposed."""
    activations, count = w[:-1] @ columns, columns.shape[1]
    activations += c[:, None]
    packed = np.packbits(activations < 0, axis=1)
    bits = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
    overlaps = count - 2.0 * np.bitwise_count(bits[:, None] ^ bits).sum(2, dtype=np.uint32)
    balance = count - 2.0 * np.bitwise_count(bits).sum(1)
    return _error(np, count, np.abs(activations, out=activations).sum(), overlaps, balance, sums, w, c)


def _numpy(samples: np.ndarray, w: np.ndarray, c: np.ndarray, bench: Bench) -> Score:
    columns, sums, pools = (
        np.ascontiguousarray(samples.swapaxes(1, 2)),
        samples.sum(1),
        ThreadpoolController(),
    )

    def errors(w: np.ndarray, c: np.ndarray) -> list[float]:
        def error(machine: int) -> float:
            return numpy_error(columns[machine % len(sums)], sums[machine % len(sums)], w[machine], c[machine])

        if len(w) == 1:  # then BLAS has the threads
            return [error(0)]
        with pools.limit(limits=1):
            return thread_map(error, range(len(w)), bench.threads)

    return lambda times, *new: np.array([errors(*new or (w, c)) for _ in range(times)][-1])


def _jax(samples: np.ndarray, w: np.ndarray, c: np.ndarray, bench: Bench, batched: bool) -> Score:
    def one(x: Any, sums: Any, w: Any, c: Any) -> Any:
        activations = x @ w[:-1].T + c
        states = jnp.where(activations >= 0, 1.0, -1.0)
        return _error(jnp, len(x), jnp.abs(activations).sum(), states.T @ states, states.sum(0), sums, w, c)

    def each(x: Any, sums: Any, *parameters: Any) -> Any:
        function, arrays = (partial(one, x[0], sums[0]), parameters) if len(x) == 1 else (one, (x, sums, *parameters))
        return jax.vmap(function)(*arrays) if batched else jax.lax.map(lambda rows: function(*rows), arrays)

    compiled = jax.jit(each)
    x, sums, *kept = jax.device_put((samples, samples.sum(1), w, c), jax.devices("cpu")[0])
    return lambda times, *new: [np.asarray(compiled(x, sums, *new or kept)) for _ in range(times)][-1]


def _torch(samples: np.ndarray, w: np.ndarray, c: np.ndarray, bench: Bench, precision: str, group: int) -> Score:
    """`group` machines at a time: few keep the activations in the cache, all keep a GPU busy."""
    import torch

    @torch.compile(dynamic=False)
    def errors(x: Any, sums: Any, w: Any, c: Any) -> Any:
        activations = (x @ w[:, :-1].mT.to(x.dtype)).float() + c[:, None]
        states = torch.where(activations >= 0, 1.0, -1.0).to(x.dtype)
        parts = activations.abs().sum((1, 2)), (states.mT @ states).float(), states.float().sum(1), sums
        return torch.vmap(partial(_error, torch, x.shape[1]))(*parts, w, c)

    torch.compiler.reset()  # it would give up after eight shapes
    data, *parameters = (torch.tensor(array, device=bench.device) for array in (samples, w, c))
    inputs = (data.to(getattr(torch, precision)), data.sum(1), *parameters)
    pieces = [tensor.expand(len(w), *tensor.shape[1:]).split(group) for tensor in inputs]
    step = replayable(lambda: [errors(*rows) for rows in zip(*pieces, strict=True)], bench.device)

    def score(times: int, *new: np.ndarray) -> np.ndarray:
        for tensor, array in zip(parameters, new, strict=False):
            tensor.copy_(torch.from_numpy(array))
        return torch.cat([step() for _ in range(times)][-1]).cpu().numpy()

    return score


def peers(bench: Bench) -> dict[str, Callable[..., Score]]:
    found: dict[str, Callable[..., Score]] = {}
    if bench.device == "cpu":
        found |= {
            "NumPy": _numpy,
            "JAX, vmap": partial(_jax, batched=True),
            "JAX, lax.map": partial(_jax, batched=False),
        }
    if find_spec("torch") and not bench.quick:
        import torch

        has_bfloat16 = bench.device == "cuda" or torch.backends.cpu.get_cpu_capability() != "AVX2"  # or it is emulated
        groups = {"batched": 64, "in groups": 2 * bench.threads} if bench.device == "cpu" else {"batched": 64}
        for name, group in groups.items():
            for precision in ("float32", "bfloat16") if has_bfloat16 else ("float32",):
                found[f"compiled PyTorch, {precision}, {name}"] = partial(_torch, precision=precision, group=group)
    return found
