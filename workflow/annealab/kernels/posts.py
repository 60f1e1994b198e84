"""Handing work to another thread in a microsecond, where waking one would take as long as the work.

Each piece of work has a *post*: an integer that its assistant watches for a while after the last piece. The leader
takes back what no assistant has taken, so it never waits for one that is absent, as all are after a fork.
"""

import os
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from annealab.kernels.jit import Array, helper, kernel
from annealab.kernels.simd import Typed
from annealab.kernels.state import aligned_zeros

IDLE, OFFERED, TAKEN = range(3)

# A thread that only watches lets any other have its core.
_give_way = types.ExternalFunction("SwitchToThread" if os.name == "nt" else "sched_yield", types.intc())


def new_posts(count: int) -> np.ndarray:
    """Each is the start of a row, which fills a cache line."""
    return aligned_zeros((count, 8), np.int64)


@intrinsic
def _change(_: Any, post: Any, old: Any, new: Any) -> Typed:
    """Atomically, if it holds `old`. Whoever sees the change also sees all that was written before it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = context.make_array(post)(context, builder, arguments[0]).data
        return builder.extract_value(builder.cmpxchg(address, *arguments[1:], "seq_cst"), 1)

    return types.boolean(post, types.int64, types.int64), generate


@kernel
def offer(posts: Array) -> None:
    for post in posts:
        _change(post, IDLE, OFFERED)


@kernel
def take_back(posts: Array) -> int:
    """The first piece that no assistant has taken, or −1 once they have finished all the others."""
    for index, post in enumerate(posts):
        if _change(post, OFFERED, IDLE):
            return index
    for post in posts:
        while not _change(post, IDLE, IDLE):
            _give_way()
    return -1


@helper
def take(post: Array, looks: int) -> bool:
    """False if nothing was offered in so many looks."""
    for _ in range(looks):
        if _change(post, OFFERED, TAKEN):
            return True
        _give_way()
    return False


@helper
def finish(post: Array) -> None:
    _change(post, TAKEN, IDLE)
