"""What differs between versions of Gluon."""

from typing import Any

from triton._C.libtriton import ir
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language._core import builtin
from triton.experimental.gluon.language.nvidia.hopper import tma

# Renamed after Triton 3.6.
tma_load = getattr(tma, "async_load", None) or tma.async_copy_global_to_shared
tma_store = getattr(tma, "async_store", None) or tma.async_copy_shared_to_global
warpgroup_barrier = getattr(gl, "barrier", None) or gl.thread_barrier
_SHARED = gl.shared_memory_descriptor
reinterpret = getattr(_SHARED, "reinterpret", None) or _SHARED._reinterpret
keep_alive = _SHARED._keep_alive


@builtin
def tma_add(
    tensor: tma.tensor_descriptor,
    corner: list[gl.tensor],
    source: gl.shared_memory_descriptor,
    _semantic: Any = None,
) -> None:
    """As `tma_store`, but it adds atomically. Triton 3.6 has the op, and no function for it."""
    coordinates = _semantic._convert_to_ir_values(corner, require_i64=False)
    add = ir.DESCRIPTOR_REDUCE_KIND.ADD
    _semantic.builder.create_async_tma_reduce(add, tensor.handle, coordinates, source.handle)
