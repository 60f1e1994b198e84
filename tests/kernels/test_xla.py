"""The offsets into XLA's structures, against jaxlib's header and against call frames with other layouts."""

import ctypes
import subprocess

import jax
import numpy as np
import pytest

from annealab.kernels import xla
from annealab.kernels.xla import view


def test_offsets_equal_those_of_jaxlib_header():
    word_offsets = {
        "CallFrame, extension_start": xla._EXTENSION,
        "CallFrame, api": xla._API,
        "CallFrame, args": xla._OPERAND_LIST,
        "CallFrame, rets": xla._RESULT_LIST,
        "Args, size": xla._COUNT,
        "Args, args": xla._BUFFERS,
        "Rets, size": xla._COUNT,
        "Rets, rets": xla._BUFFERS,
        "Buffer, data": xla._DATA,
        "Buffer, dims": xla._DIMENSIONS,
        "Metadata_Extension, extension_base.type": xla._KIND,
        "Metadata_Extension, metadata": xla._METADATA,
        "Metadata, api_version.major_version": xla._VERSION,
        "Api, XLA_FFI_Error_Create": xla._ERROR_CREATE,
        "Error_Create_Args, message": 2,
        "Error_Create_Args, errc": 3,
    }
    conditions = [f"offsetof(XLA_FFI_{field}) == {8 * offset}" for field, offset in word_offsets.items()]
    conditions += [
        f"sizeof(XLA_FFI_Args) == {8 * xla._LIST_WORDS}",
        f"XLA_FFI_Extension_Metadata == {xla._QUERY}",
        f"XLA_FFI_Error_Code_FAILED_PRECONDITION == {xla._FAILED_PRECONDITION}",
        f"XLA_FFI_API_MAJOR == {xla._MAJOR} && XLA_FFI_API_MINOR >= {xla._MINOR}",
    ]
    lines = ['#include "xla/ffi/api/c_api.h"', *(f'_Static_assert({text}, "{text}");' for text in conditions)]
    command = ["cc", "-fsyntax-only", "-x", "c", "-I", jax.ffi.include_dir(), "-"]
    result = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    assert result.returncode == 0, result.stderr


def write_marker(call):
    view(call, 0, (1,))[0] = 7


@pytest.fixture(scope="module")
def handler():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(write_marker, "__module__", xla.__name__)  # the cache directory is named after a module's code
        return xla.handler(write_marker)


@pytest.mark.parametrize(
    ("frame_size", "list_size", "buffer_size", "is_supported"),
    [(168, 40, 48, True), (176, 40, 56, True), (112, 40, 48, False), (176, 48, 48, False), (168, 40, 40, False)],
)
def test_handler_returns_error_for_unsupported_struct_size(handler, frame_size, list_size, buffer_size, is_supported):
    messages = []

    @ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.POINTER(ctypes.c_int64))
    def create_error(arguments):
        messages.append(ctypes.string_at(arguments[2]).decode())
        return 1234

    output = np.zeros(1, np.float32)
    buffer = np.array([buffer_size, 0, 0, output.ctypes.data, 1, 0])
    buffers = np.array([buffer.ctypes.data])
    api = np.array([0] * 6 + [ctypes.cast(create_error, ctypes.c_void_p).value])
    operands, results = [list_size, 0, 0, 0, 0], [40, 0, 1, 0, buffers.ctypes.data]
    frame = np.array([frame_size, 0, api.ctypes.data, 0, 0, *operands, *results])
    expected = (0, 7, []) if is_supported else (1234, 0, [xla._LAYOUT_ERROR])
    assert (handler.ctypes(frame.ctypes.data), output[0], messages) == expected
