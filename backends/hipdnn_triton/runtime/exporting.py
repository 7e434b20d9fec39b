"""A compiled kernel and its arguments as data, in the order of the machine code's parameters."""

from collections.abc import Iterator

import triton.language as tl
from triton.compiler import CompiledKernel

from hipdnn_py.dispatch.launches import Binary, CType, Parameter, Source, TensorMap
from hipdnn_py.errors import require
from hipdnn_py.ir.sizes import Ratio
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.runtime import triton_internals
from hipdnn_triton.runtime.arguments import (
    Argument,
    Capacity,
    Descriptor,
    HostScalar,
    Integer,
    Leaf,
    Pointer,
    ScratchTensor,
    leaves,
)

# Triton gives every kernel two more pointers, to scratch memory that ours never use.
_UNUSED_POINTERS = (Parameter(Source.CONSTANT, 0),) * 2


def binary_of(kernel: CompiledKernel) -> Binary:
    metadata = kernel.metadata
    require(
        not triton_internals.needs_wrapper(kernel),
        f"{kernel.name} was compiled with Triton's instrumentation, and runs only under Triton",
    )
    threads = metadata.num_warps * metadata.target.warp_size
    starts_early = getattr(metadata, "launch_pdl", False)
    return Binary(kernel.name, kernel.kernel, threads, metadata.shared, starts_early)


def parameters_of(
    kernel: CompiledKernel, arguments: tuple[Argument, ...]
) -> Iterator[Parameter | TensorMap]:
    shared_layouts = iter(getattr(kernel.metadata, "tensordesc_meta", None) or ())
    for _, argument in leaves(arguments):
        if isinstance(argument, Descriptor):
            how = triton_internals.tensor_map_format(next(shared_layouts))
            yield TensorMap(_address(argument.tensor), argument.shape, argument.strides, *how)
            yield from (Parameter(Source.CONSTANT, n) for n in argument.shape + argument.strides)
        elif not isinstance(argument, tl.constexpr | None):
            yield _parameter(argument)
    yield from _UNUSED_POINTERS


def _parameter(argument: Leaf) -> Parameter:
    match argument:
        case Pointer(tensor):
            return _address(tensor)
        case HostScalar(uid, as_bits=True):
            return Parameter(Source.HOST_SCALAR, uid, CType.DOUBLE)
        case HostScalar(uid, is_float):
            return Parameter(Source.HOST_SCALAR, uid, CType.FLOAT if is_float else CType.INTEGER)
        case Capacity(uid):
            return Parameter(Source.CAPACITY, uid)
        case Integer(value):
            return Parameter(Source.CONSTANT, value)
        case float() | Ratio():
            return Parameter(Source.CONSTANT, argument, CType.FLOAT)
    return Parameter(Source.CONSTANT, argument)  # type: ignore[arg-type]


def _address(tensor: TensorSpec) -> Parameter:
    if isinstance(tensor, ScratchTensor):
        return Parameter(Source.SCRATCH, tensor.offset)
    return Parameter(Source.BUFFER, tensor.uid)
