"""Compiling for the CPU, with a cache that is never stale and that processes can share."""

import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.extending import overload

from annealab.caches import cache_root
from annealab.files import json_digest
from annealab.kernels.numba_internals import caching, ccallback, rtsys
from annealab.store.fingerprint import fingerprint

Compiled = Any  # a numba dispatcher
Array = Any  # an array inside a kernel, on either device

# Without the runtime there is no reference counting in hot loops, and no allocation: callers own all arrays.
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def cache_folder(*modules: str) -> Path:
    """Named after all the code that these modules import."""
    root = cache_root(os.environ.get("NUMBA_CACHE_DIR"))
    return root / f"{modules[0]}-{json_digest(fingerprint(modules))[:16]}"


class _Locator(caching._CacheLocator):
    """Numba dates a cache by one file. This puts it in the module's `cache_folder`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__
        self._py_file = function.__code__.co_filename

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> _Locator:
        return cls(function)

    @cached_property
    def _folder(self) -> Path:
        return cache_folder(self._module)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> int:
        return 0

    def get_disambiguator(self) -> str:
        return "0"


class _Results(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    """Numba writes an index and its data one after the other, so readers and writers take turns."""

    _impl_class = _Results

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that compiling needs, SciPy too, which can take longer than the job."""
        rtsys.initialize(context)
        with FileLock(f"{self.cache_path}.lock"):
            try:
                return self._load_overload(signature, context)
            except Exception:  # a damaged file raises many kinds
                self.flush()  # which empties the index, so that the kernel is compiled again
                return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with FileLock(f"{self.cache_path}.lock"):
            super().save_overload(signature, result)


def _compile(function: Callable[..., Any], **options: bool) -> Compiled:
    return numba.njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS, **options)


def kernel(function: Callable[..., Any]) -> Compiled:
    """A function that Python calls. It releases the GIL, cannot allocate, and is cached on disk."""
    dispatcher = _compile(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def callback(function: Callable[..., Any], signature: Any, cached_as: Callable[..., Any]) -> Compiled:
    """A function that C calls, compiled now. A closure cannot be cached under its own name, hence `cached_as`."""
    compiled: Compiled = ccallback.CFunc(function, (signature.args, signature.return_type), {}, _OPTIONS)
    compiled._cache = _Cache(cached_as)
    compiled.compile()
    return compiled


def helper(function: Callable[..., Any]) -> Compiled:
    """A function that kernels call. It is inlined into them."""
    return _compile(function, forceinline=True)


teamwork = helper  # marks one that all the threads of a team call together; see `kernels.cpu`


def by_type(declaration: Callable[..., Any]) -> Compiled:
    """Like `functools.singledispatch`, for helpers whose first argument is a named tuple. The compiler chooses."""
    choices: dict[type, Compiled] = {}

    @overload(declaration, strict=False, jit_options={"forceinline": True, "_nrt": False, "no_cfunc_wrapper": True})
    def select(*arguments: Any) -> Callable[..., Any]:
        chosen = choices[arguments[0].instance_class]
        return lambda *arguments: chosen(*arguments)

    declaration.__dict__.update(choices=choices, register=lambda kind: partial(choices.setdefault, kind))
    return declaration
