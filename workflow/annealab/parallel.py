"""Threads for kernels that release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def available_cores() -> int:
    """Return the number of cores that this process may use."""
    return os.process_cpu_count() or 1


def thread_map[T, R](function: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    if threads == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
