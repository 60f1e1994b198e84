"""The interpreter computes what the PTX manual specifies, and detects the errors that it claims to."""

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

from ptx.block import KernelError
from ptx.device import Buffer, run_kernel
from ptx.parser import parse_ptx

# %r1 is the thread's index, %rd1 the buffer's address, and %rd2 the address of the thread's own word.
KERNEL_TEMPLATE = """
.entry example(.param .u64 buffer) {{
    ld.param.u64 %rd1, [buffer];
    mov.u32 %r1, %tid.x;
    mad.wide.u32 %rd2, %r1, 4, %rd1;
    {body}
    ret;
}}
"""


def run_statements(body):
    buffer = Buffer(np.zeros(64, np.int32))
    run_kernel(parse_ptx(KERNEL_TEMPLATE.format(body=body)), 1, 64, 0, [buffer])
    return buffer.download().view(np.int32).tolist()


def test_warp_instructions_stay_within_each_warp():
    store = "st.u32 [%rd2], %r2;"
    assert run_statements(f"redux.sync.add.s32 %r2, %r1, -1; {store}") == [496] * 32 + [1520] * 32
    assert run_statements(f"shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1; {store}") == [index ^ 1 for index in range(64)]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("st.u32 [%rd2+4], %r1;", "out of bounds"),
        ("ld.u32 %r2, [%rd1+2];", "misaligned"),
        ("st.u32 [%rd2], %r1; ld.u32 %r2, [%rd1+4];", "race"),
        ("setp.lt.u32 %p1, %r1, 32; @%p1 bra other; bar.sync 0; ret; other: bar.sync 0;", "different barriers"),
        ("sin.approx.f32 %f1, %f2;", "not supported"),
    ],
)
def test_invalid_kernel_raises_error(body, message):
    with pytest.raises(KernelError, match=message):
        run_statements(body)
