"""The memory of an interpreted launch."""

import numpy as np


class Memory:
    """One address space for global, shared and local memory, with a gap after each allocation."""

    def __init__(self):
        self.allocations, self.end = [], 4096

    def allocate(self, content):
        address, self.end = self.end, self.end + -(-len(content) // 256) * 256 + 4096
        self.allocations.append((address, content))
        return address

    def finalize_layout(self):
        self.bytes, self.valid = np.zeros(self.end, np.uint8), np.zeros(self.end, bool)
        for address, content in self.allocations:
            self.bytes[address : address + len(content)], self.valid[address : address + len(content)] = content, True
        self.last_access = {kind: np.zeros((2, self.end), np.int32) for kind in ("read", "write")}  # time, thread
        self.clock = 0
