"""Running a kernel in Triton's interpreter."""

import dataclasses
import threading
from contextlib import AbstractContextManager
from unittest import mock

import numpy as np
import torch
import triton.language as tl
from triton.runtime import KernelInterface
from triton.runtime.interpreter import TensorHandle, interpreter_builder

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.ir.sizes.programs import Program
from hipdnn_triton.runtime import binding
from hipdnn_triton.runtime.arguments import (
    Argument,
    Capacity,
    HostScalar,
    Leaf,
    Pointer,
    ScratchTensor,
    map_leaves,
)

# The interpreter patches Triton's language module while a kernel runs.
_INTERPRETER_LOCK = threading.Lock()


def _splats_keeping_booleans() -> AbstractContextManager[object]:
    """The interpreter types a comparison as its operands, and 3.9 refuses a mask made of that."""
    usual = interpreter_builder.create_splat

    def splat(block_type: tl.block_type, scalar: TensorHandle) -> TensorHandle:
        is_boolean = scalar.data.dtype == np.bool_
        return usual(block_type, TensorHandle(scalar.data, tl.int1) if is_boolean else scalar)

    return mock.patch.object(interpreter_builder, "create_splat", splat)


def _without_overflow_checks() -> AbstractContextManager[object]:
    """The checks take a quarter of the interpreter's time, and nothing reads their results."""
    options = dataclasses.replace(interpreter_builder.options, sanitize_overflow=False)
    return mock.patch.object(interpreter_builder, "options", options)


def interpret(
    kernel: KernelInterface,
    blocks: int,
    arguments: tuple[Argument, ...],
    buffers: Buffers,
    scratch: torch.Tensor | None,
) -> None:
    def value_of(argument: Leaf) -> object:
        match argument:
            case Pointer(ScratchTensor() as tensor):
                assert scratch is not None
                return tensor.seen_in_bytes(scratch, tensor.offset)
            case Pointer(tensor):
                return buffers[tensor.uid].detach().view(tensor.torch_type)
            case tl.constexpr(value=int()):  # In a tuple, a bare one would become a tensor.
                return argument
            case HostScalar() | Capacity():
                return Program("buffers").returning(binding.value_of(argument))(buffers)
        return binding.constant_value(argument)

    # Kernels make infinities on purpose, and NumPy would warn of each.
    with (
        _INTERPRETER_LOCK,
        np.errstate(all="ignore"),
        _splats_keeping_booleans(),
        _without_overflow_checks(),
    ):
        kernel[(blocks,)](*(map_leaves(value_of, argument) for argument in arguments))
