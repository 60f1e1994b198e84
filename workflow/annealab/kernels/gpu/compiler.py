"""Compiling a trainer's loop for the GPU, from the source that the CPU runs."""

from importlib import metadata
from types import FunctionType
from typing import Any

import numpy as np
from cuda.bindings import nvjitlink
from filelock import FileLock
from numba import cuda
from numba.cuda import types
from numba.extending import is_jitted

from annealab.files import flush, json_digest, replacing
from annealab.kernels import cpu, matrices, scorer, unit_moves
from annealab.kernels.gpu import matrices as gpu_matrices
from annealab.kernels.gpu import scorer as gpu_scorer
from annealab.kernels.gpu import team
from annealab.kernels.gpu import unit_moves as gpu_unit_moves
from annealab.kernels.gpu.instructions import device, load_four, store_all
from annealab.kernels.gpu.layout import Layout
from annealab.kernels.jit import Array, Compiled, cache_folder
from annealab.kernels.state import State, map_arrays

# What the GPU does in its own way. All else is the CPU's source.
COUNTERPARTS = {
    matrices.matmul: gpu_matrices.matmul,
    matrices.transpose: gpu_matrices.transpose,
    matrices.column_sums: gpu_matrices.column_sums,
    unit_moves.count_overlaps: gpu_unit_moves.count_overlaps,
}


class Program:
    """A trainer's loop and state, made over for the GPU."""

    def __init__(self, loop: Compiled, state: State, shared_limit: int) -> None:
        self.loop, self._functions, self.machines = loop, dict(COUNTERPARTS), len(state.memory[0])
        self._kinds: list[type] = []  # of the named tuples in its work, outermost first
        rules = map_arrays(lambda array: np.repeat(array[None], self.machines, 0), state.rules)
        self.state = State(state.memory, self._make_over(state.work), rules)
        self.layout = Layout(self.state, shared_limit)

    def _make_over(self, tree: Any) -> Any:
        self._kinds.append(type(tree))
        if isinstance(tree, scorer.Scorer):
            arrays, functions = gpu_scorer.counterpart(tree)
            self._functions |= functions
            return arrays
        return type(tree)(*map(self._make_over, tree)) if isinstance(tree, tuple) else tree

    def _retarget(self, compiled: Compiled) -> Compiled:
        """The same code as a device function, with `team` and all that it calls bound to the GPU's."""
        if compiled not in self._functions:
            function = compiled.py_func
            scope = dict(function.__globals__)
            for name in function.__code__.co_names:
                if scope.get(name) is cpu:
                    scope[name] = team
                elif is_jitted(scope.get(name)):
                    scope[name] = self._retarget(scope[name])
                elif choices := getattr(scope.get(name), "choices", None):  # see `kernels.jit.by_type`
                    scope[name] = self._retarget(next(choices[kind] for kind in self._kinds if kind in choices))
            self._functions[compiled] = device(FunctionType(function.__code__, scope))
        return self._functions[compiled]

    def machine_code(self, capability: tuple[int, int]) -> bytes:
        """Compiled once for all processes."""
        key = json_digest([self.loop.__name__, repr(self.layout), capability, metadata.version("numba-cuda")])
        path = cache_folder(self.loop.__module__, __name__) / f"{key[:16]}.cubin"
        with FileLock(path.with_suffix(".lock")):
            if not (path.exists() and path.stat().st_size):
                with replacing(path) as temporary:
                    temporary.write_bytes(self.compile(capability))
                    flush(temporary)
            return path.read_bytes()

    def compile(self, capability: tuple[int, int], output: str = "cubin") -> bytes:
        """A module with one kernel, of (words, first, last). The whole loop over iterations stays on the device."""
        loop, state_of, mirrors_of = (
            self._retarget(self.loop),
            self.layout.state_builder(),
            self.layout.mirror_builder(),
        )

        def train(words: Any, first: int, last: int) -> None:
            shared = team.shared_memory()
            for home, mirror in mirrors_of(words, cuda.blockIdx.x, shared):
                _copy(home, mirror)
            team.sync()
            memory, work, rules = state_of(words, cuda.blockIdx.x, shared)
            loop(memory, work, rules, first, last)
            team.sync()
            for home, mirror in mirrors_of(words, cuda.blockIdx.x, shared):
                _copy(mirror, home)

        signature = (self.layout.words_type(), types.int64, types.int64)
        code, _ = cuda.compile(
            train, signature, device=False, abi="numba", cc=capability, output="ltoir", launch_bounds=(team.THREADS, 1)
        )
        return _link(code, capability, output)


def _link(code: bytes, capability: tuple[int, int], output: str) -> bytes:
    """Unless a product and a sum are rounded apart, as on the CPU, floats would end with other bits."""
    options = ["-arch=sm_{}{}".format(*capability), "-lto", "-fma=0", *["-ptx"] * (output == "ptx")]
    linker = nvjitlink.create(len(options), options)
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.LTOIR, code, len(code), "train")
        nvjitlink.complete(linker)
        result = bytearray(getattr(nvjitlink, f"get_linked_{output}_size")(linker))
        getattr(nvjitlink, f"get_linked_{output}")(linker, result)
        return bytes(result)
    finally:
        nvjitlink.destroy(linker)


@device
def _copy(source: Array, out: Array) -> None:
    for four in team.share(len(source) // 4):
        store_all(out, (4 * four,), load_four(source, (4 * four,)))
