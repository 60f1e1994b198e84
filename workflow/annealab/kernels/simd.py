"""Explicit vectors for CPU kernels.

LLVM splits a vector of any length into the registers that the processor has, so the same kernel is correct
everywhere. Arithmetic wraps, and never widens.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from annealab.kernels.numba_internals import cgutils
from annealab.kernels.processor import LANES, SDOT, VNNI

Typed = tuple[Any, Callable[..., Any]]  # a signature, and the code generator for it


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), vector.lanes))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _suffix(kind: Any) -> str:
    if isinstance(kind, Vector):
        return f"v{kind.lanes}{_suffix(kind.dtype)}"
    return f"{'f' if isinstance(kind, types.Float) else 'i'}{kind.bitwidth}"


def _vector(dtype: Any, lanes: Any) -> Vector:
    """The type of a vector with so many lanes. None fills one register."""
    return Vector(dtype, 32 * LANES // dtype.bitwidth if lanes == types.none else lanes.literal_value)


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes)))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any, vector: Vector) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    pairs = zip(cgutils.unpack_tuple(builder, arguments[1]), signature.args[1], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    pointer = cgutils.get_item_pointer(context, builder, signature.args[0], array, index)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Typed:
    """`lanes` neighbouring values from `array[index]` on. The index is a tuple, and `lanes` a constant."""
    vector = _vector(array.dtype, lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments, vector), align=1)

    return vector(array, index, lanes), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Vector) -> Typed:
    assert array.dtype == vector.dtype

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments, vector), align=1)

    return types.void(array, index, vector), generate


def _first_lanes(builder: Any, count: Any, vector: Vector) -> Any:
    kind = ir.VectorType(ir.IntType(32), vector.lanes)
    first = builder.insert_element(ir.Constant(kind, None), builder.trunc(count, kind.element), kind.element(0))
    limits = _shuffle(builder, first, first, [0] * vector.lanes)
    return builder.icmp_signed("<", ir.Constant(kind, list(range(vector.lanes))), limits)


@intrinsic
def load_first(_: Any, array: Any, index: Any, count: Any) -> Typed:
    """A register with `count` values from `array[index]` on, and zeros after them. Nothing more is read."""
    vector = _vector(array.dtype, types.none)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, zeros = _pointer(context, builder, signature, arguments, vector), context.get_constant_null(vector)
        mask, name = _first_lanes(builder, arguments[2], vector), f"llvm.masked.load.{_suffix(vector)}.p0"
        return _call(builder, name, zeros.type, pointer, ir.IntType(32)(1), mask, zeros)

    return vector(array, index, types.int64), generate


@intrinsic
def store_first(_: Any, array: Any, index: Any, count: Any, vector: Vector) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, signature, arguments, vector)
        mask, name = _first_lanes(builder, arguments[2], vector), f"llvm.masked.store.{_suffix(vector)}.p0"
        _call(builder, name, ir.VoidType(), arguments[3], pointer, ir.IntType(32)(1), mask)

    return types.void(array, index, types.int64, vector), generate


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, lanes: Any) -> Typed:
    """`value` in each of `lanes` lanes."""
    vector = _vector(types.unliteral(value), lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
        first = builder.insert_element(empty, arguments[0], ir.IntType(32)(0))
        return _shuffle(builder, first, empty, [0] * vector.lanes)

    return vector(vector.dtype, lanes), generate


@intrinsic
def widen(_: Any, vector: Vector, dtype: Any) -> Typed:
    """The same integers in a wider type. An unsigned `dtype` reads the lanes as unsigned."""
    wide = Vector(dtype.instance_type, vector.lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        extend = builder.sext if wide.dtype.signed else builder.zext
        return extend(arguments[0], context.get_value_type(wide))

    return wide(vector, dtype), generate


@intrinsic
def to_float(_: Any, vector: Vector) -> Typed:
    floats = Vector(types.float32, vector.lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(floats))

    return floats(vector), generate


def _define(operation: Callable[..., Any], on_integers: str, on_floats: str = "") -> None:
    @intrinsic
    def apply(_: Any, left: Vector, right: Vector) -> Typed:
        instruction = on_floats if isinstance(left.dtype, types.Float) else on_integers
        return left(left, right), lambda context, builder, signature, pair: getattr(builder, instruction)(*pair)

    @overload(operation, jit_options={"forceinline": True})
    def select(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) and left == right:

            def implementation(left: Any, right: Any) -> Any:
                return apply(left, right)

            return implementation


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.and_, "and_")
_define(operator.xor, "xor")


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Typed:
    """left * right + addend, of vectors or of scalars. Floats are rounded once, on every processor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if "f" in _suffix(left):
            return _call(builder, f"llvm.fma.{_suffix(left)}", arguments[0].type, *arguments)
        return builder.add(builder.mul(arguments[0], arguments[1]), arguments[2])

    return left(left, right, addend), generate


@intrinsic
def absolute(_: Any, vector: Vector) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.abs.{_suffix(vector)}", arguments[0].type, arguments[0], cgutils.false_bit)

    return vector(vector), generate


@intrinsic
def count_ones(_: Any, vector: Any) -> Typed:
    """The number of set bits, in a scalar or in each lane of a vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.ctpop.{_suffix(vector)}", arguments[0].type, arguments[0])

    return vector(vector), generate


@intrinsic
def sum_lanes(_: Any, vector: Vector) -> Typed:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.vector.reduce.add.{_suffix(vector)}", arguments[0].type.element, arguments[0])

    return vector.dtype(vector), generate


@intrinsic
def lanes(_: Any, array: Any) -> Typed:
    """How many of the array's values fill a register."""
    count = _vector(array.dtype, types.none).lanes
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def lane(_: Any, vector: Vector, index: Any) -> Typed:
    return vector.dtype(vector, index), lambda context, builder, signature, pair: builder.extract_element(*pair)


@intrinsic
def sign_bits(_: Any, vector: Vector) -> Typed:
    """An int64 whose bit i is set where lane i is negative."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        negative = builder.icmp_signed("<", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.zext(builder.bitcast(negative, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.int64(vector), generate


def _comparison(symbol: str) -> Any:
    """Of vectors of floats. It gives an int64 whose bit i is set where it holds in lane i, and never for NaN."""

    @intrinsic
    def compare(_: Any, left: Vector, right: Vector) -> Typed:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            holds = builder.fcmp_ordered(symbol, *arguments)
            return builder.zext(builder.bitcast(holds, ir.IntType(left.lanes)), ir.IntType(64))

        return types.int64(left, right), generate

    return compare


greater, unequal = _comparison(">"), _comparison("!=")


@intrinsic
def choose(_: Any, bits: Any, if_set: Vector, if_clear: Vector) -> Typed:
    """Lane i of one vector or of the other, by bit i."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.trunc(arguments[0], ir.IntType(if_set.lanes))
        return builder.select(builder.bitcast(mask, ir.VectorType(ir.IntType(1), if_set.lanes)), *arguments[1:])

    return if_set(types.int64, if_set, if_clear), generate


@intrinsic
def multiply_high(_: Any, left: Vector, right: Vector) -> Typed:
    """left * right >> 16, of 16-bit lanes that are read as unsigned."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ints = ir.VectorType(ir.IntType(32), left.lanes)
        products = builder.mul(*(builder.zext(argument, ints) for argument in arguments))
        return builder.trunc(builder.lshr(products, ir.Constant(ints, [16] * left.lanes)), arguments[0].type)

    return left(left, right), generate


@intrinsic
def count_trailing_zeros(_: Any, bits: Any) -> Typed:
    return bits(bits), lambda context, builder, signature, arguments: builder.cttz(arguments[0], cgutils.false_bit)


def _add_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """Of 16-bit values, in pairs: the pattern of pmaddwd and smlal."""
    lanes = left.type.count
    ints = ir.VectorType(ir.IntType(32), lanes)
    products = builder.mul(builder.sext(left, ints), builder.sext(right, ints))
    even, odd = (_shuffle(builder, products, products, range(first, lanes, 2)) for first in (0, 1))
    return builder.add(total, builder.add(even, odd))


def _add_byte_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """In fours, a register at a time."""
    lanes = total.type.count
    if SDOT and lanes == 4:
        return _call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", total.type, total, left, right)
    if VNNI and lanes == LANES:
        return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * LANES}", total.type, total, left, right)

    def half(vector: Any, which: int) -> Any:
        length = vector.type.count // 2
        return _shuffle(builder, vector, vector, range(which * length, (which + 1) * length))

    low, high = (_add_byte_products(builder, *(half(v, which) for v in (total, left, right))) for which in (0, 1))
    return _shuffle(builder, low, high, range(lanes))


@intrinsic
def dot(_: Any, total: Vector, left: Vector, right: Vector) -> Typed:
    """`total` plus, in each int32 lane, the dot product of two int16 values with two others.

    With SDOT or VNNI it takes four int8 values too. VNNI reads the left ones as unsigned.
    """
    generate = {types.int16: _add_products, types.int8: _add_byte_products}[left.dtype]
    return total(total, left, right), lambda context, builder, signature, arguments: generate(builder, *arguments)


@intrinsic(prefer_literal=True)
def tile(_: Any, piece: Vector, times: Any) -> Typed:
    """So many copies of a vector of 32 bits, end to end."""
    tiled = Vector(piece.dtype, piece.lanes * times.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(32), 1))
        return builder.bitcast(_shuffle(builder, word, word, [0] * times.literal_value), context.get_value_type(tiled))

    return tiled(piece, times), generate
