"""Execute one thread block, with warps, shuffles and integer tensor instructions.

It raises `KernelError` at an access that is out of bounds or misaligned, at a barrier that not all threads reach, at
most data races within the block, and at an unknown instruction.
"""

import re

import numpy as np

from ptx.parser import TYPES, split_vector

U64 = np.uint64
COMPARE = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "lo": np.less,
    "ls": np.less_equal,
    "hi": np.greater,
    "hs": np.greater_equal,
}
ELEMENTWISE = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.fmin,
    "max": np.fmax,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "rcp": np.reciprocal,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "ex2": np.exp2,
    "lg2": np.log2,
    "tanh": np.tanh,
    "popc": np.bitwise_count,
    "copysign": lambda a, b: np.copysign(b, a),
}
ROUND = {"rzi": np.trunc, "rni": np.rint, "rmi": np.floor, "rpi": np.ceil}
WARP_WIDE = ("shfl", "vote", "redux", "mma")


class KernelError(Exception):
    pass


def to_bits(values):
    """Return the bits of `values` in 64-bit words. Signed integers are sign-extended."""
    return (values.view(f"u{values.itemsize}") if values.dtype.kind == "f" else values).astype(U64)


def from_bits(bits, dtype):
    return bits.astype(f"u{dtype.itemsize}").view(dtype) if dtype.kind == "f" else bits.astype(dtype)


class Block:
    def __init__(self, program, memory, symbols, threads):
        self.code, self.labels = program
        self.memory, self.threads = memory, threads
        self.registers = {name: np.broadcast_to(np.asarray(value, U64), threads) for name, value in symbols.items()}
        self.barrier, self.warp_barrier = memory.clock, np.zeros(threads // 32, np.int64)

    def read_bits(self, operand):
        if operand not in self.registers:
            if operand[0] == "!":
                return self.read_bits(operand[1:]) ^ U64(1)
            if number := re.fullmatch(r"0[fd]([0-9A-F]+)|(-?(?:0x[0-9a-fA-F]+|\d+))U?", operand):
                value = int(number[1], 16) if number[1] else int(number[2], 0) % 2**64
            elif re.fullmatch(r"%(p|r|rs|rd|f|fd)\d+|\w{1,8}", operand):
                value = 0xDEADBEEFDEADBEEF  # never written
            else:
                raise KernelError(f"unknown operand {operand}")
            self.registers[operand] = np.full(self.threads, value, U64)
        return self.registers[operand]

    def read_operand(self, operand, dtype):
        return from_bits(self.read_bits(operand), dtype)

    def write_operand(self, operand, values):
        if operand != "_":
            values = to_bits(np.broadcast_to(values, self.threads))
            self.registers[operand] = (
                values if self.all_active else np.where(self.mask, values, self.read_bits(operand))
            )

    def run(self):
        counters, waiting = np.zeros(self.threads, np.int64), np.zeros(self.threads, bool)
        while (alive := counters < len(self.code)).any():
            if not (alive & ~waiting).any():
                if len(set(counters[alive])) > 1 or not self.is_barrier(self.code[counters[alive][0]]):
                    raise KernelError(
                        f"threads wait at different barriers: {[self.code[k].text for k in set(counters[alive])]}"
                    )
                counters[alive], waiting[:], self.barrier = counters[alive] + 1, False, self.memory.clock
                continue
            pc = counters[alive & ~waiting].min()
            group, others = counters == pc, set(counters[alive].tolist())
            while True:
                op = self.code[pc]
                if self.is_barrier(op):
                    counters[group], waiting[group] = pc, True
                    break
                if op.name in WARP_WIDE or op.opcode == "bar.warp.sync":
                    converged = (group | ~alive).reshape(-1, 32).all(1).repeat(32)
                    counters[group], waiting[group] = pc, ~converged[group]
                    if not (group := group & converged).any():
                        break
                self.mask = group & (self.read_bits(op.guard) & U64(1) != 0) if op.guard else group
                self.all_active = self.mask.all()
                if op.name in ("bra", "ret", "exit"):
                    counters[group], counters[self.mask] = (
                        pc + 1,
                        self.labels[op.operands[0]] if op.operands else len(self.code),
                    )
                    break
                if self.mask.any():
                    try:
                        self.execute_instruction(op)
                    except KernelError as error:
                        raise KernelError(f"{error}: {op.text}") from None
                if (pc := pc + 1) in others or pc == len(self.code):
                    counters[group] = pc
                    break

    @staticmethod
    def is_barrier(op):
        return op.name in ("bar", "barrier") and "sync" in op.parts and "warp" not in op.parts

    def check_access(self, operand, size, kind, changed=True):
        """Return the byte indices that the active threads address, after checking bounds, alignment and races.

        `kind` is "read", "write", or None for an atomic access. A write passes its bytes as `changed`, since storing
        the value that is already there is no race.
        """
        base, _, offset = operand.strip("[] ").partition("+")
        memory, threads = self.memory, np.flatnonzero(self.mask)
        address = self.read_bits(base.strip())[threads].astype(np.int64) + int(offset or "0", 0)
        if (address % size).any():
            raise KernelError("misaligned access")
        index = address[:, None] + np.arange(size)
        if index.min() < 0 or index.max() >= memory.end or not memory.valid[index].all():
            raise KernelError("access out of bounds")
        if kind:
            memory.clock += 1
            if kind == "write":
                changed = memory.bytes[index] != changed
            for earlier in {"write", "read" if kind == "write" else "write"}:
                time, thread = memory.last_access[earlier][:, index]
                ordered = (thread >> 5 == threads[:, None] >> 5) & (time <= self.warp_barrier[thread >> 5])
                if ((time > self.barrier) & (thread != threads[:, None]) & ~ordered & changed).any():
                    raise KernelError(f"race: a {kind} after another thread's {earlier}, with no barrier between")
            memory.last_access[kind][0, index], memory.last_access[kind][1, index] = memory.clock, threads[:, None]
        return index

    def execute_instruction(self, op):
        name, parts, (output, *inputs) = op.name, op.parts, op.operands or [None]
        dtype = op.types[-1] if op.types else None
        if name == "ld" and "param" in parts:
            self.write_operand(output, self.read_operand(inputs[0].strip("[] "), dtype))
        elif name == "ld":
            names = split_vector(output)
            values = np.zeros((self.threads, len(names)), dtype)
            values[self.mask] = self.memory.bytes[self.check_access(inputs[0], values[0].nbytes, "read")].view(dtype)
            for item, column in zip(names, values.T.copy(), strict=True):
                self.write_operand(item, column)
        elif name == "st":
            content = np.stack([self.read_operand(item, dtype)[self.mask] for item in split_vector(inputs[0])], 1).view(
                np.uint8
            )
            self.memory.bytes[self.check_access(output, content.shape[1], "write", content)] = content
        elif name in ("atom", "red"):
            target, value = op.operands[-2:]
            combine = next(ELEMENTWISE[part] for part in parts if part in ELEMENTWISE)
            cells, old = self.memory.bytes.view(dtype), np.zeros(self.threads, dtype)
            indices, values = (
                self.check_access(target, dtype.itemsize, None)[:, 0] // dtype.itemsize,
                self.read_operand(value, dtype),
            )
            for thread, index in zip(np.flatnonzero(self.mask), indices, strict=True):
                old[thread], cells[index] = cells[index], combine(cells[index], values[thread])
            self.write_operand(output if name == "atom" else "_", old)
        elif name == "bar" and "warp" in parts:
            self.warp_barrier[self.mask.reshape(-1, 32).any(1)] = self.memory.clock
        elif name == "mov" and "{" in output + inputs[0]:
            names = split_vector(output if "{" in output else inputs[0])
            width = 8 * dtype.itemsize // len(names)
            if "{" in output:
                for k, item in enumerate(names):
                    self.write_operand(item, self.read_bits(inputs[0]) >> U64(k * width) & U64(2**width - 1))
            else:
                self.write_operand(
                    output,
                    sum((self.read_bits(item) & U64(2**width - 1)) << U64(k * width) for k, item in enumerate(names)),
                )
        elif name == "mma":
            self.execute_mma(op)
        elif name in WARP_WIDE:
            self.execute_warp_instruction(op, output, inputs)
        elif name not in ("membar", "fence", "prefetch", "nanosleep"):
            self.write_operand(output, self.compute_result(op, dtype, inputs))

    def compute_result(self, op, dtype, inputs):
        name, parts = op.name, op.parts
        if dtype is None or "cc" in parts or ("sat" in parts and dtype.kind != "f") or "f16" in op.opcode:
            raise KernelError("not supported")
        if dtype.kind == "b":
            a, b, c = ([self.read_bits(item) & U64(1) != 0 for item in inputs] + [None] * 2)[:3]
        else:
            a, b, c = ([self.read_operand(item, dtype) for item in inputs] + [None] * 2)[:3]
        width, u32 = 8 * dtype.itemsize, lambda k: self.read_bits(inputs[k]) & U64(0xFFFFFFFF)
        if name in ("mov", "cvta"):
            return a
        if name in ELEMENTWISE:
            return ELEMENTWISE[name](*(item for item in (a, b) if item is not None))
        if name in ("mul", "mad", "fma"):
            if dtype.kind == "f":
                return a * b if c is None else (a.astype(np.longdouble) * b + c).astype(dtype)
            if "wide" in parts:
                dtype = np.dtype(f"{dtype.kind}{2 * dtype.itemsize}")
            if "hi" in parts:
                product = (a.astype(object) * b.astype(object) >> width).astype(dtype)
            else:
                product = a.astype(dtype) * b.astype(dtype)
            return product if c is None else product + self.read_operand(inputs[2], dtype)
        if name in ("div", "rem"):
            if dtype.kind == "f":
                return a / b
            b = np.where(b == 0, 1, b).astype(dtype)
            return np.fmod(a, b) if name == "rem" else (a - np.fmod(a, b)) // b
        if name in ("shl", "shr"):
            return (np.left_shift if name == "shl" else np.right_shift)(a, np.minimum(u32(1), width).astype(dtype))
        if name == "shf":
            pair, by = u32(1) << U64(32) | u32(0), u32(2) & U64(31) if "wrap" in parts else np.minimum(u32(2), 32)
            return (pair << by >> U64(32) if "l" in parts else pair >> by).astype(np.uint32)
        if name == "setp" and len(inputs) == 2:
            unordered = (a != a) | (b != b)
            if parts[0] in ("nan", "num"):
                return unordered ^ (parts[0] == "num")
            return np.where(unordered, len(parts[0]) == 3, COMPARE[parts[0][:2]](a, b))
        if name == "selp":
            return np.where(self.read_bits(inputs[2]) & U64(1), a, b)
        if name == "cvt":
            for part in set(parts) & set(ROUND):
                a = ROUND[part](a)
            return (np.clip(a, 0, 1) if "sat" in parts else a).astype(op.types[0])
        if name == "sad":
            return c + np.where(a < b, b - a, a - b)
        if name in ("dp4a", "dp2a"):
            left = u32(0).astype("u4").view(f"{op.types[0].kind}{1 if name == 'dp4a' else 2}").reshape(self.threads, -1)
            right = u32(1).astype("u4").view(f"{dtype.kind}1").reshape(self.threads, 4)
            right = right if name == "dp4a" else right[:, 2:] if "hi" in parts else right[:, :2]
            return (c + (left.astype(np.int64) * right).sum(1)).astype(np.int32)
        if name == "bfe":
            start, length = u32(1) & U64(255), u32(2) & U64(255)
            top = (to_bits(a) << U64(64) - start - length).astype(f"{dtype.kind}8")
            return np.where(length, top >> (64 - length).astype(top.dtype), 0).astype(dtype)
        if name == "bfi":
            field = (U64(1) << (u32(3) & U64(255))) - U64(1) << (u32(2) & U64(255))
            return (to_bits(b) & ~field | to_bits(a) << (u32(2) & U64(255)) & field).astype(dtype)
        if name == "prmt" and len(parts) == 1:
            result, pair = U64(0), u32(1) << U64(32) | u32(0)
            for k in range(4):
                pick = u32(2) >> U64(4 * k)
                byte = pair >> U64(8) * (pick & U64(7)) & U64(255)
                result = result | np.where(pick & U64(8), U64(255) * (byte >> U64(7)), byte) << U64(8 * k)
            return result
        if name == "lop3":
            terms = [(a if k & 4 else ~a) & (b if k & 2 else ~b) & (c if k & 1 else ~c) for k in range(8)]
            return np.bitwise_or.reduce([0 * a] + [term for k, term in enumerate(terms) if int(inputs[3], 0) >> k & 1])
        if name == "clz":
            return np.array([width - int(item).bit_length() for item in a])
        if name == "brev":
            return np.array([int(f"{int(item):0{width}b}"[::-1], 2) for item in a], dtype)
        raise KernelError("not supported")

    def execute_warp_instruction(self, op, output, inputs):
        if (self.read_operand(inputs[-1], TYPES["u32"])[self.mask] != 0xFFFFFFFF).any():
            raise KernelError("only whole warps are supported")
        lane, kind = np.arange(self.threads) % 32, op.parts[1]
        if op.name == "shfl":
            offset, bounds = (self.read_operand(item, TYPES["s32"]).astype(np.int64) for item in inputs[1:3])
            offset, segment = offset & 31, bounds >> 8 & 31
            edge = lane & segment | bounds & 31 & ~segment
            source = {
                "bfly": lane ^ offset,
                "down": lane + offset,
                "up": lane - offset,
                "idx": lane & segment | offset & ~segment,
            }[kind]
            inside = source >= edge if kind == "up" else source <= edge
            value = self.read_bits(inputs[0])[np.arange(self.threads) - lane + np.where(inside, source, lane)]
            for item, result in zip(output.split("|"), (value, inside), strict=False):
                self.write_operand(item.strip(), result)
        elif op.name == "vote":
            votes = (
                ((self.read_bits(inputs[0]) & U64(1)) * self.mask << lane.astype(U64)).reshape(-1, 32).sum(1).repeat(32)
            )
            self.write_operand(output, {"ballot": votes, "any": votes != 0, "all": votes == 0xFFFFFFFF}[kind])
        else:
            values = self.read_operand(inputs[0], op.types[-1]).reshape(-1, 32)
            self.write_operand(output, ELEMENTWISE[kind].reduce(values, axis=1, dtype=values.dtype).repeat(32))

    def execute_mma(self, op):
        """Integer and one-bit shapes. Lane 4g + t holds row g (and g + 8) of A and C, and column g of B."""
        kinds = [part for part in op.parts if re.fullmatch(r"[su]8|b1", part)]
        if len(kinds) != 2 or "satfinite" in op.parts:
            raise KernelError("not supported")
        outputs, a, b, c = map(split_vector, op.operands)
        halves = len(outputs) // 2

        def gather_rows(names, kind):  # (warp, g, k), in an order of k that A and B share
            content = np.stack([self.read_operand(item, TYPES["u32"]) for item in names], 1).reshape(
                -1, 8, 4 * len(names)
            )
            content = content.view(np.int8 if kind == "s8" else np.uint8)
            return (np.unpackbits(content, axis=2) if kind == "b1" else content).astype(np.int64)

        right, results = gather_rows(b, kinds[1]), []
        for half in range(halves):
            left = gather_rows(a[half::halves], kinds[0])
            product = left @ right.swapaxes(1, 2)
            if "xor" in op.parts:
                product = left.sum(2)[:, :, None] + right.sum(2)[:, None, :] - 2 * product
            results += list(product.reshape(self.threads, 2).T)
        sums = [
            (self.read_operand(item, TYPES["s32"]) + result).astype(np.int32)
            for item, result in zip(c, results, strict=True)
        ]
        for item, result in zip(outputs, sums, strict=True):
            self.write_operand(item, result)
