"""The process's GPU, through CUDA's driver. Threads may share it: their launches then run side by side."""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
from cuda.bindings import driver

from annealab.errors import AnnealabError
from annealab.kernels.gpu.compiler import Program
from annealab.kernels.gpu.team import THREADS

DEFAULT_STREAM = driver.CUstream(0)  # for copies; it does not wait for the launches


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        status, *results = function(*arguments)
    except RuntimeError as error:  # there is no driver, or it lacks this function
        raise AnnealabError(f"CUDA's driver cannot be used: {str(error).splitlines()[0]}") from None
    if status != driver.CUresult.CUDA_SUCCESS:
        raise AnnealabError(f"the GPU failed in {function.__name__}: {status.name}")
    return results[0] if results else None


class Buffer:
    """A copy of an array in the GPU's memory."""

    def __init__(self, card: Card, array: np.ndarray) -> None:
        self._call, self._shape, self._dtype = card.call, array.shape, array.dtype
        self.address = card.call(driver.cuMemAllocAsync, array.nbytes, DEFAULT_STREAM)
        weakref.finalize(self, card.call, driver.cuMemFreeAsync, self.address, DEFAULT_STREAM).atexit = False
        self.overwrite(array)

    def overwrite(self, array: np.ndarray) -> None:
        """Its first bytes."""
        self._call(driver.cuMemcpyHtoD, self.address, array.ctypes.data, array.nbytes)
        self._call(driver.cuStreamSynchronize, DEFAULT_STREAM)

    def download(self) -> np.ndarray:
        array = np.empty(self._shape, self._dtype)
        self._call(driver.cuMemcpyDtoH, array.ctypes.data, self.address, array.nbytes)
        return array


class Card:
    """The first GPU that CUDA shows."""

    def __init__(self) -> None:
        _call(driver.cuInit, 0)
        device, names = _call(driver.cuDeviceGet, 0), driver.CUdevice_attribute
        major, minor, self.shared_limit, self._processors = (
            _call(driver.cuDeviceGetAttribute, name, device)
            for name in (
                names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                names.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                names.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                names.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )
        )
        if major < 8:
            raise AnnealabError(f"the GPU has compute capability {major}.{minor}, and the kernels need 8.0")
        self._capability, self._context = (major, minor), _call(driver.cuDevicePrimaryCtxRetain, device)
        self._busy, self._turn = 0, threading.Condition()
        self._kernels: dict[bytes, Any] = {}

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """From any thread."""
        _call(driver.cuCtxSetCurrent, self._context)
        return _call(function, *arguments)

    def upload(self, array: np.ndarray) -> Buffer:
        return Buffer(self, array)

    def load(self, program: Program) -> Any:
        if (code := program.machine_code(self._capability)) not in self._kernels:
            (kernel,) = self.call(driver.cuModuleEnumerateFunctions, 1, self.call(driver.cuModuleLoadData, code))
            self.call(driver.cuFuncLoad, kernel)
            limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            self.call(driver.cuFuncSetAttribute, kernel, limit, self.shared_limit)
            self._kernels[code] = kernel
        return self._kernels[code]

    @contextmanager
    def _room_for(self, blocks: int) -> Iterator[None]:
        """Wait until each block has a multiprocessor to itself, so that a launch's time is its own."""
        with self._turn:
            self._turn.wait_for(lambda: not self._busy or self._busy + blocks <= self._processors)
            self._busy += blocks
        try:
            yield
        finally:
            with self._turn:
                self._busy -= blocks
                self._turn.notify_all()

    def launch(self, kernel: Any, blocks: int, shared_bytes: int, arguments: Sequence[Buffer | np.generic]) -> float:
        """Returns the seconds that it took, once it has ended."""
        values = [np.array(int(each.address) if isinstance(each, Buffer) else each) for each in arguments]
        pointers = np.array([value.ctypes.data for value in values], np.uint64)
        sizes = (blocks, 1, 1, THREADS, 1, 1)
        with ExitStack() as stack:
            stream = self.call(driver.cuStreamCreate, driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
            stack.callback(driver.cuStreamDestroy, stream)
            start, end = (_call(driver.cuEventCreate, driver.CUevent_flags.CU_EVENT_BLOCKING_SYNC) for _ in range(2))
            stack.callback(driver.cuEventDestroy, start)
            stack.callback(driver.cuEventDestroy, end)
            stack.enter_context(self._room_for(blocks))
            _call(driver.cuEventRecord, start, stream)
            _call(driver.cuLaunchKernel, kernel, *sizes, shared_bytes, stream, pointers.ctypes.data, 0)
            _call(driver.cuEventRecord, end, stream)
            _call(driver.cuEventSynchronize, end)
            return _call(driver.cuEventElapsedTime, start, end) / 1000


_opening = threading.Lock()
_card = cache(Card)


def open_card() -> Card:
    with _opening:
        return _card()
