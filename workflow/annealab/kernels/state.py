"""The arrays that a trainer's loop works on."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from annealab.kernels.objective import Shape


class State(NamedTuple):
    """Named tuples of arrays. Those in `memory` and `work` have one row a machine, and a loop sees its own."""

    memory: Any  # all that a run needs to go on, and so all that a checkpoint holds
    work: Any  # the samples, scratch space, and what the loop can derive from `memory`
    rules: Any  # constants that all machines share


def leaves(tree: Any) -> Iterator[Any]:
    """The arrays and numbers in nested named tuples. A `Shape` has none: a GPU's kernel has it compiled in."""
    if not isinstance(tree, tuple):
        yield tree
    elif not isinstance(tree, Shape):
        for branch in tree:
            yield from leaves(branch)


def rebuild(tree: Any, new_leaves: Iterator[Any]) -> Any:
    """The same named tuples, around other leaves."""
    if not isinstance(tree, tuple):
        return next(new_leaves)
    return tree if isinstance(tree, Shape) else type(tree)(*(rebuild(branch, new_leaves) for branch in tree))


def map_arrays(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply `function` to every leaf that is an array."""
    return rebuild(tree, (leaf if np.isscalar(leaf) else function(leaf) for leaf in leaves(tree)))


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line: a vector that straddles two lines loads at half the speed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
