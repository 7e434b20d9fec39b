"""Giving a kernel's arguments their values at execute.

This is the hot path, so each launch gets a generated function. Its parameters are named here.
"""

import torch
import triton.language as tl

from hipdnn_py.dispatch.gpu_step import Launcher
from hipdnn_py.ir import layout
from hipdnn_py.ir.sizes.programs import Code, call_of, function_of_code
from hipdnn_triton.runtime.arguments import (
    Capacity,
    Descriptor,
    HostScalar,
    Integer,
    Leaf,
    Pointer,
    ScratchTensor,
    bits_of,
)

SM_COUNT, STREAM = Code("sm_count"), Code("stream")


def launcher_of(call: object) -> Launcher:
    return function_of_code(call, "sm_count", "buffers", "scratch_address", "stream")


def constant_value(argument: Leaf) -> object:
    """The value of an argument that no buffer decides."""
    return argument.value if isinstance(argument, Integer | tl.constexpr) else argument


def value_of(argument: Leaf) -> object:
    """A number, a size or code. A descriptor gives its address."""
    match argument:
        case Pointer(ScratchTensor(offset=offset)):
            return Code("scratch_address + {}", offset)
        case Pointer(tensor):
            return Code("{}.data_ptr()", _buffer(tensor.uid))
        case HostScalar(uid, as_bits=True):
            return call_of(bits_of, _buffer(uid))
        case HostScalar(uid, is_float):
            return call_of(float if is_float else int, _buffer(uid))
        case Capacity(uid):
            return call_of(_span, _buffer(uid))
        case Descriptor(tensor):
            return value_of(Pointer(tensor))
    return constant_value(argument)


def _buffer(uid: int) -> Code:
    return Code("buffers[{}]", uid)


def _span(buffer: torch.Tensor) -> int:
    return layout.span(buffer.shape, buffer.stride())
