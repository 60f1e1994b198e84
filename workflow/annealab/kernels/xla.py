"""CPU kernels that JAX's compiled code calls directly, with no copy and no GIL.

XLA passes a call frame, whose layout is the stable C interface in jaxlib's `xla/ffi/api/c_api.h`.
"""

from collections.abc import Callable
from functools import wraps
from itertools import accumulate
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from annealab.kernels.jit import Array, Compiled, callback, helper
from annealab.kernels.numba_internals import cgutils
from annealab.kernels.simd import Typed

Call = int  # the address of a call frame

# Offsets into XLA's structures, in words of 64 bits. Each structure starts with its `struct_size` in bytes.
_EXTENSION, _API, _OPERAND_LIST, _RESULT_LIST = 1, 2, 5, 10  # XLA_FFI_CallFrame, which embeds the two lists
_COUNT, _BUFFERS, _LIST_WORDS = 2, 4, 5  # XLA_FFI_Args and XLA_FFI_Rets
_DATA, _DIMENSIONS = 3, 5  # XLA_FFI_Buffer
_KIND, _METADATA = 1, 3  # XLA_FFI_Metadata_Extension
_VERSION = 3  # XLA_FFI_Metadata
_ERROR_CREATE = 6  # XLA_FFI_Api
_QUERY = 1  # XLA_FFI_Extension_Metadata
_FAILED_PRECONDITION = 9  # XLA_FFI_Error_Code
_MAJOR, _MINOR = 0, 3  # the version of the interface that these offsets are from
_LAYOUT_ERROR = "annealab does not support the call frame layout of this jaxlib; install the jax that annealab requires"


@intrinsic
def _array_at(_: Any, address: Any, shape: Any, dtype: Any) -> Typed:
    """Like `numba.carray`, which needs numba's runtime."""
    kind = types.Array(dtype.instance_type, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, lengths = context.make_array(kind)(context, builder), cgutils.unpack_tuple(builder, arguments[1])
        size = context.get_constant(types.intp, kind.dtype.bitwidth // 8)
        strides = list(accumulate(lengths[:0:-1], builder.mul, initial=size))[::-1]
        data = builder.inttoptr(arguments[0], array.data.type)
        context.populate_array(array, data=data, shape=lengths, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(types.int64, types.UniTuple(types.intp, len(shape)), dtype), generate


@intrinsic
def _create_layout_error(_: Any, function_address: Any) -> Typed:
    """Call XLA_FFI_Error_Create at that address with `_LAYOUT_ERROR`, and return the address of the error."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        message = builder.ptrtoint(context.insert_const_string(builder.module, _LAYOUT_ERROR), word)
        fields = cgutils.pack_array(builder, [word(32), word(0), message, word(_FAILED_PRECONDITION)])
        structure = builder.ptrtoint(cgutils.alloca_once_value(builder, fields), word)
        return builder.call(builder.inttoptr(arguments[0], ir.FunctionType(word, [word]).as_pointer()), [structure])

    return types.int64(types.int64), generate


@helper
def _word(structure: int, offset: int) -> int:
    return _array_at(structure, (offset + 1,), np.int64)[offset]


@helper
def _has_word(structure: int, offset: int) -> bool:
    """Return whether the structure's `struct_size` covers the word at `offset`."""
    return _word(structure, 0) >= 8 * (offset + 1)


@helper
def _has_expected_layout(call: Call) -> bool:
    """Return whether every `struct_size` fits the offsets. An embedded list that grew would move later fields."""
    if not _has_word(call, _RESULT_LIST + _BUFFERS):
        return False
    for start in (_OPERAND_LIST, _RESULT_LIST):
        if _word(call, start) != 8 * _LIST_WORDS:
            return False
        for index in range(_word(call, start + _COUNT)):
            if not _has_word(_word(_word(call, start + _BUFFERS), index), _DIMENSIONS):
                return False
    return True


@helper
def _buffer(call: Call, index: int) -> int:
    operand_count = _word(call, _OPERAND_LIST + _COUNT)
    if index < operand_count:
        return _word(_word(call, _OPERAND_LIST + _BUFFERS), index)
    return _word(_word(call, _RESULT_LIST + _BUFFERS), index - operand_count)


@helper
def extent(call: Call, index: int, axis: int) -> int:
    """The length of one axis of an array. The operands are counted first, and then the results."""
    return _word(_word(_buffer(call, index), _DIMENSIONS), axis)


@njit(inline="always")  # without the runtime, a compiled function cannot return an array
def view(call: Call, index: int, shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
    """An operand or a result. Constants in `shape` give constant strides, and so faster code."""
    return _array_at(_word(_buffer(call, index), _DATA), shape, dtype)


def handler(function: Callable[[Call], None]) -> Compiled:
    """A C function to register with `jax.ffi`."""
    body = helper(function)

    @wraps(function)
    def handle(call: Call) -> int:
        extension = _word(call, _EXTENSION)
        if extension and _array_at(extension + 8 * _KIND, (1,), np.int32)[0] == _QUERY:
            if _has_word(extension, _METADATA) and _has_word(_word(extension, _METADATA), _VERSION):
                version = _array_at(_word(extension, _METADATA) + 8 * _VERSION, (2,), np.int32)
                version[0], version[1] = _MAJOR, _MINOR
                return 0  # no error
        elif _has_expected_layout(call):
            body(call)
            return 0
        return _create_layout_error(_word(_word(call, _API), _ERROR_CREATE))

    return callback(handle, types.int64(types.int64), cached_as=function)
