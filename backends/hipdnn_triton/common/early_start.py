"""Programmatic dependent launch: a kernel starts before the one ahead of it has ended.

Such a kernel is compiled with `launch_pdl`. It must wait before it touches memory that the one
ahead reads or writes. Only Hopper and later GPUs of NVIDIA's have this.
"""

import triton
import triton.language as tl


@triton.jit
def let_next_kernel_start() -> None:
    """It starts once every block has called this, or has ended."""
    LET_START: tl.constexpr = "griddepcontrol.launch_dependents;"
    tl.inline_asm_elementwise(LET_START, "=r", [], tl.int32, is_pure=False, pack=1)


@triton.jit
def wait_for_kernel_before() -> None:
    """Until it has ended, and all that it wrote can be read."""
    tl.inline_asm_elementwise("griddepcontrol.wait;", "=r", [], tl.int32, is_pure=False, pack=1)
