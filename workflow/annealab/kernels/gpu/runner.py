"""Running a trainer's loop on the GPU."""

import hashlib
import math
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from annealab.kernels.gpu.compiler import Program
from annealab.kernels.gpu.driver import Buffer, open_card
from annealab.kernels.gpu.layout import Slot
from annealab.kernels.jit import Compiled
from annealab.kernels.state import State, leaves, map_arrays

# Runs that share the GPU share their samples too, which then fit in its cache.
_READ_ONLY: WeakValueDictionary[bytes, Buffer] = WeakValueDictionary()


class CudaRunner:
    def __init__(self, loop: Compiled, state: State) -> None:
        self._card = open_card()
        program = Program(loop, state, self._card.shared_limit)
        self._kernel, self._memory = self._card.load(program), state.memory
        self._machines, self._layout = program.machines, program.layout
        self._words = [self._word(*pair) for pair in zip(leaves(program.state), program.layout.slots, strict=True)]
        self._places = {id(array): place for place, array in enumerate(leaves(state.memory))}

    def _word(self, leaf: Any, slot: Slot) -> Any:
        if slot.shape is None:
            return slot.dtype.type(leaf)
        rows = _padded(leaf, slot)
        if leaf.flags.writeable:
            return self._card.upload(rows)
        return _READ_ONLY.setdefault(hashlib.sha256(rows.data).digest(), self._card.upload(rows))

    def advance(self, first: int, last: int) -> float:
        arguments = [*self._words, np.int64(first), np.int64(last)]
        return self._card.launch(self._kernel, self._machines, self._layout.shared_bytes, arguments)

    def read(self, array: np.ndarray) -> np.ndarray:
        """What the GPU now holds for one of the memory's arrays."""
        rows = self._words[self._places[id(array)]].download().view(array.dtype).reshape(self._machines, -1)
        return rows[:, : math.prod(array.shape[1:])].reshape(array.shape).copy()

    def write(self, array: np.ndarray, rows: np.ndarray) -> None:
        """Replace the first machines' rows of one."""
        place = self._places[id(array)]
        self._words[place].overwrite(_padded(rows, self._layout.slots[place]))

    def memory(self) -> Any:
        return map_arrays(self.read, self._memory)


def _padded(array: np.ndarray, slot: Slot) -> np.ndarray:
    rows = np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8)
    return np.pad(rows, ((0, 0), (0, slot.size - rows.shape[1]))) if rows.shape[1] < slot.size else rows
