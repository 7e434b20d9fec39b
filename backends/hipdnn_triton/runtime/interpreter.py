"""Running a kernel in Triton's interpreter."""

import dataclasses
import threading
from typing import Any
from unittest import mock

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle, interpreter_builder

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_triton.runtime.arguments import Capacity, HostScalar, Pointer, ScratchTensor
from hipdnn_triton.runtime.binding import binder, constant_of
from hipdnn_triton.runtime.compiler import map_leaves

# The interpreter patches Triton's language module while a kernel runs.
_INTERPRETER_LOCK = threading.Lock()


def _splats_keeping_booleans() -> Any:
    """It gives a comparison its operands' type, and Triton 3.9 refuses a mask spread from that."""
    usual = interpreter_builder.create_splat

    def splat(block_type: Any, scalar: Any) -> Any:
        is_boolean = scalar.data.dtype == np.bool_
        return usual(block_type, TensorHandle(scalar.data, tl.int1) if is_boolean else scalar)

    return mock.patch.object(interpreter_builder, "create_splat", splat)


def _without_overflow_checks() -> Any:
    """They are a quarter of its time, and nothing reads their results."""
    options = dataclasses.replace(interpreter_builder.options, sanitize_overflow=False)
    return mock.patch.object(interpreter_builder, "options", options)


def interpret(
    kernel: Any, blocks: int, arguments: tuple[Any, ...], buffers: Buffers, scratch: Any
) -> None:
    def value_of(argument: Any) -> Any:
        match argument:
            case Pointer(ScratchTensor() as tensor):
                return tensor.seen_in_bytes(scratch, tensor.offset)
            case Pointer(tensor):
                return buffers[tensor.uid].detach().view(tensor.torch_type)
            case HostScalar() | Capacity():
                bind: Any = binder(argument)
                return bind(buffers, 0)
            case tl.constexpr(value=int()):  # In a tuple, a bare one would become a tensor.
                return argument
        return constant_of(argument)

    # Kernels make infinities on purpose, and NumPy would warn of each.
    with (
        _INTERPRETER_LOCK,
        np.errstate(all="ignore"),
        _splats_keeping_booleans(),
        _without_overflow_checks(),
    ):
        kernel[(blocks,)](*map_leaves(value_of, arguments))
