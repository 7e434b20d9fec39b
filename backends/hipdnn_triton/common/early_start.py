"""Programmatic dependent launch: a kernel starts before the one ahead of it has ended.

Such a kernel must wait before it touches memory that the one ahead reads or writes, and at the
latest before it ends. Even if it waits at once, it saves most of the gap between two launches.
Only Hopper and later GPUs of NVIDIA's have this. Elsewhere these functions do nothing.
"""

import attrs
import triton
import triton.language as tl

from hipdnn_py.dispatch.target import Target
from hipdnn_triton.common.support import can_start_early
from hipdnn_triton.runtime.compat import IS_COMPILED
from hipdnn_triton.runtime.launch import Launch
from hipdnn_triton.runtime.triton_internals import compiles_for


def started_early(launch: Launch, target: Target) -> Launch:
    options = {"launch_pdl": True} if can_start_early(target) else {}
    return attrs.evolve(launch, options=launch.options | options)


@triton.jit
def let_next_kernel_start() -> None:
    """It starts once every block has called this, or has ended."""
    _issue("griddepcontrol.launch_dependents;")


@triton.jit
def wait_for_kernel_before() -> None:
    """Until it has ended, and all that it wrote can be read."""
    _issue("griddepcontrol.wait;")


@triton.jit
def _issue(INSTRUCTION: tl.constexpr) -> None:
    if IS_COMPILED and compiles_for("sm") and not compiles_for("sm8"):
        tl.inline_asm_elementwise(INSTRUCTION, "=r", [], tl.int32, is_pure=False, pack=1)
