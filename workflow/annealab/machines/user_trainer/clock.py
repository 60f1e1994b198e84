"""Tell when the user's code imports a module or compiles a function, so that this time is not charged to it."""

import builtins
import sys
import threading
from collections.abc import Callable
from typing import Any

JAX_COMPILE_EVENTS = "/jax/core/compile/"


def watch_compilation(set_paused: Callable[[bool], None]) -> None:
    """Call `set_paused(True)` when the main thread starts to import or compile, and `set_paused(False)` afterwards."""
    depth, import_module = 0, builtins.__import__

    def change_depth(step: int) -> None:
        nonlocal depth
        if threading.current_thread() is threading.main_thread():
            depth += step
            if depth == max(step, 0):
                set_paused(step > 0)

    def watch_numba() -> None:
        from annealab.kernels.numba_internals import event

        class Listener(event.Listener):
            def on_start(self, _: Any) -> None:
                change_depth(1)

            def on_end(self, _: Any) -> None:
                change_depth(-1)

        event.register("numba:compiler_lock", Listener())

    def watch_jax() -> None:
        def create_listener(step: int) -> Callable[..., None]:
            return lambda name, *_, **__: change_depth(step) if name.startswith(JAX_COMPILE_EVENTS) else None

        monitoring = sys.modules["jax"].monitoring
        monitoring.register_scalar_listener(create_listener(1))  # JAX reports each start as a scalar
        monitoring.register_event_duration_secs_listener(create_listener(-1))

    unwatched = {"numba": watch_numba, "jax": watch_jax}

    def watch_imported_compilers() -> None:
        for name in unwatched.keys() & sys.modules.keys():
            if not getattr(sys.modules[name].__spec__, "_initializing", False) and name in unwatched:
                unwatched.pop(name)()

    def import_paused(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level or name in sys.modules:
            return import_module(name, globals, locals, fromlist, level)
        change_depth(1)
        try:
            return import_module(name, globals, locals, fromlist, level)
        finally:
            watch_imported_compilers()
            change_depth(-1)

    watch_imported_compilers()
    builtins.__import__ = import_paused
