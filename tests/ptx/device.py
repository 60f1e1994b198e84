"""A replacement for the GPU driver that interprets each launch. Blocks run one after another."""

import numpy as np

from annealab.kernels.gpu.team import THREADS
from ptx.block import Block, to_bits
from ptx.memory import Memory
from ptx.parser import parse_ptx


class Buffer:
    def __init__(self, array):
        self.bytes = array.ravel().view(np.uint8).copy()

    def overwrite(self, array):
        self.bytes[: array.size] = array.ravel()

    def download(self):
        return self.bytes.copy()


class EmulatedDevice:
    """Has the interface of `annealab.kernels.gpu.driver.Card`."""

    upload = Buffer

    def __init__(self, compute_capability, shared_limit):
        self.compute_capability, self.shared_limit = compute_capability, shared_limit

    def load(self, program):
        return parse_ptx(program.compile(self.compute_capability, "ptx").decode().rstrip("\0"))

    def launch(self, kernel, blocks, shared_bytes, arguments):
        run_kernel(kernel, blocks, THREADS, shared_bytes, arguments)
        return 0.0


def run_kernel(kernel, block_count, thread_count, shared_bytes, arguments):
    """Interpret the result of `parse_ptx`. Each argument is a NumPy scalar, or a `Buffer`, which changes in place."""
    parameter_names, declarations, *program = kernel
    memory, thread_indices = Memory(), np.arange(thread_count)
    addresses = {argument: memory.allocate(argument.bytes) for argument in arguments if isinstance(argument, Buffer)}
    values = [addresses[item] if isinstance(item, Buffer) else to_bits(np.array([item]))[0] for item in arguments]
    symbols = dict(zip(parameter_names, values, strict=True))
    symbols |= {"%tid.x": thread_indices, "%laneid": thread_indices % 32, "WARP_SZ": 32}
    symbols |= {"%ntid.x": thread_count, "%nctaid.x": block_count, "%dynamic_smem_size": shared_bytes}
    symbols |= {f"%{name}.{axis}": int(name[0] == "n") for name in ("tid", "ctaid", "ntid", "nctaid") for axis in "yz"}

    rng = np.random.default_rng(0)  # uninitialized memory holds random bytes
    dynamic_address = memory.allocate(rng.integers(256, size=shared_bytes))
    for space, name, size, initializer in declarations:
        if space == "local":
            stride = -(-int(size) // 16) * 16
            symbols[name] = memory.allocate(rng.integers(256, size=stride * thread_count)) + stride * thread_indices
        elif space == "shared":
            symbols[name] = memory.allocate(rng.integers(256, size=int(size))) if size else dynamic_address
        else:
            content = [int(byte) for byte in initializer.split(",") if byte]
            symbols[name] = memory.allocate(np.array(content + [0] * (int(size) - len(content))))
    memory.finalize_layout()

    with np.errstate(all="ignore"):
        for block_index in range(block_count):
            Block(program, memory, symbols | {"%ctaid.x": block_index}, thread_count).run()
    for buffer, address in addresses.items():
        buffer.bytes[:] = memory.bytes[address : address + len(buffer.bytes)]
