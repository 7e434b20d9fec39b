"""Giving a kernel's arguments their values at execute.

The values are code, for the function that launches the kernel.
"""

import triton.language as tl

from hipdnn_py.dispatch.gpu_step import SCRATCH_ADDRESS, address_of, buffer_of, capacity_of
from hipdnn_py.ir.sizes.programs import Code, call_of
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


def constant_value(argument: Leaf) -> object:
    """The value of an argument that no buffer decides."""
    return argument.value if isinstance(argument, Integer | tl.constexpr) else argument


def value_of(argument: Leaf) -> object:
    """A number, a size or code. A descriptor gives its address."""
    match argument:
        case Pointer(ScratchTensor(offset=offset)):
            return Code("{} + {}", SCRATCH_ADDRESS, offset)
        case Pointer(tensor):
            return address_of(tensor.uid)
        case HostScalar(uid, as_bits=True):
            return call_of(bits_of, buffer_of(uid))
        case HostScalar(uid, is_float):
            return call_of(float if is_float else int, buffer_of(uid))
        case Capacity(uid):
            return capacity_of(uid)
        case Descriptor(tensor):
            return value_of(Pointer(tensor))
    return constant_value(argument)
