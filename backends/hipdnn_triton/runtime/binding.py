"""Giving a kernel's arguments their values at execute. This is the hot path."""

from collections.abc import Callable

import triton.language as tl

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.ir import layout
from hipdnn_triton.runtime.arguments import (
    Argument,
    Capacity,
    Descriptor,
    HostScalar,
    Integer,
    Leaf,
    Pointer,
    ScratchTensor,
    bits_of,
    leaves,
)

# Gives an argument's value from the buffers and the scratch memory's address.
Binder = Callable[[Buffers, int], object]


def addressed_uids(arguments: tuple[Argument, ...]) -> list[int] | None:
    """The buffers whose addresses decide these arguments. None if something else does too."""
    found = [leaf for _, leaf in leaves(arguments)]
    if any(isinstance(leaf, HostScalar | Capacity) for leaf in found):
        return None
    tensors = [leaf.tensor for leaf in found if isinstance(leaf, Pointer | Descriptor)]
    return list({tensor.uid for tensor in tensors if not isinstance(tensor, ScratchTensor)})


def constant_value(argument: Leaf) -> object:
    """The value of an argument that has no binder."""
    return argument.value if isinstance(argument, Integer | tl.constexpr) else argument


def binder(argument: Leaf) -> Binder | None:
    """None for an argument that is the same in every launch. A descriptor gives its address."""
    match argument:
        case Pointer(ScratchTensor(offset=offset)):
            return lambda buffers, scratch: scratch + offset
        case Pointer(tensor):
            uid = tensor.uid
            return lambda buffers, scratch: buffers[uid].data_ptr()
        case HostScalar(uid, as_bits=True):
            return lambda buffers, scratch: bits_of(buffers[uid])
        case HostScalar(uid, is_float):
            return lambda buffers, scratch: (float if is_float else int)(buffers[uid])
        case Capacity(uid):
            return lambda buffers, scratch: layout.span(buffers[uid].shape, buffers[uid].stride())
        case Descriptor(tensor):
            return binder(Pointer(tensor))
    return None
