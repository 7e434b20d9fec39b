"""The functions of the driver that load and launch a kernel. The names are those of `cuda.h`."""

import ctypes
import functools
import operator
import struct
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_uint, c_uint8, c_uint32, c_uint64, c_void_p
from typing import TypeAlias

import torch

from hipdnn_py.dispatch.gpu_step import make_context_current
from hipdnn_py.dispatch.launches import Binary, TensorMap
from hipdnn_py.errors import ErrorCode, refuse
from hipdnn_py.ir.sizes import Dims

Pointers: TypeAlias = "ctypes.Array[c_void_p]"  # To the value of each parameter.

_IS_AMD = torch.version.hip is not None
_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
_SHARED_BYTES_WITHOUT_ASKING = 48 * 2**10
_PROGRAMMATIC_STREAM_SERIALIZATION = 6
_L2_PROMOTION_128B = 2
_INTERLEAVE_NONE = _OOB_FILL_NONE = 0
TENSOR_MAP_BYTES = 128
_TensorMapMemory = c_uint8 * (2 * TENSOR_MAP_BYTES)  # The driver wants it aligned to its size.
# Drivers up to this one set a bit in the map of a small tensor that lets TMA read past its end.
# CUTLASS and Triton clear it too.
_LAST_DRIVER_WITH_WRONG_BIT = 13010
_SMALL_TENSOR_BYTES = 128 * 2**10
_WRONG_BYTE, _WRONG_BIT = 10, 1 << 5


class _LaunchAttribute(ctypes.Structure):
    _fields_ = (("id", c_int), ("value", c_uint64 * 8))


class _LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("blocks", c_uint),
        ("rest_of_grid", c_uint * 2),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(_LaunchAttribute)),
        ("attribute_count", c_uint),
    )


_STARTS_EARLY = ctypes.pointer(_LaunchAttribute(_PROGRAMMATIC_STREAM_SERIALIZATION, (1,)))


@functools.cache
def _unchecked(name: str) -> Callable[..., int]:
    """It returns the driver's status. A bare integer is passed as a C `int`."""
    # PyTorch brings its own copy of AMD's library, and has made its names global.
    return ctypes.CDLL(None if _IS_AMD else "libcuda.so.1")[name]


@functools.cache
def function(name: str) -> Callable[..., None]:
    """It raises if the driver reports a failure."""
    in_c = _unchecked(name)

    def checked(*arguments: object) -> None:
        if not in_c(*arguments):
            return
        make_context_current()  # That is too slow to do before each call.
        if status := in_c(*arguments):
            refuse(f"{name} failed with error {status}", ErrorCode.HIPDNN_BACKEND_ERROR)

    return checked


@functools.cache
def loaded(binary: Binary, gpu: int) -> c_void_p:
    """The kernel's handle. It is never unloaded, since a captured CUDA graph may still run it."""
    module, kernel, prefix = c_void_p(), c_void_p(), "hip" if _IS_AMD else "cu"
    with torch.cuda.device(gpu):
        make_context_current()
        function(f"{prefix}ModuleLoadData")(byref(module), c_char_p(binary.code))
        function(f"{prefix}ModuleGetFunction")(byref(kernel), module, binary.name.encode())
        if binary.shared_bytes > _SHARED_BYTES_WITHOUT_ASKING and not _IS_AMD:
            limit = _MAX_DYNAMIC_SHARED_SIZE_BYTES, binary.shared_bytes
            function("cuFuncSetAttribute")(kernel, *limit)
    return kernel


def launcher(binary: Binary, kernel: c_void_p, pointers: Pointers) -> Callable[[int, int], None]:
    """For one thread. It takes the count of blocks and the stream."""
    block = binary.threads, 1, 1

    def on_amd(blocks: int, stream: int) -> None:
        where = blocks, 1, 1, *block, binary.shared_bytes, c_void_p(stream)
        function("hipModuleLaunchKernel")(kernel, *where, pointers, None)

    if _IS_AMD:
        return on_amd
    attributes = (_STARTS_EARLY, 1) if binary.starts_early else (None, 0)
    config = _LaunchConfig(0, (1, 1), block, binary.shared_bytes, None, *attributes)
    arguments = byref(config), kernel, pointers, None
    launch = functools.partial(_unchecked("cuLaunchKernelEx"), *arguments)

    def on_nvidia(blocks: int, stream: int) -> None:
        config.blocks, config.stream = blocks, stream
        if launch():
            function("cuLaunchKernelEx")(*arguments)  # It recovers, or it raises.

    return on_nvidia


def encoder_of(tensor_map: TensorMap) -> Callable[[int, Dims, Dims], bytes]:
    """From an address, dims and strides to the `CUtensorMap`.

    The driver counts axes from the innermost, and strides in bytes.
    """
    rank, element_bytes = len(tensor_map.box), tensor_map.element_bytes
    box, steps = (c_uint32 * rank)(*reversed(tensor_map.box)), (c_uint32 * rank)(*[1] * rank)
    options = _INTERLEAVE_NONE, tensor_map.swizzle, _L2_PROMOTION_128B, _OOB_FILL_NONE
    packed = struct.Struct(f"{rank}Q").pack

    def encoded(address: int, dims: Dims, strides: Dims) -> bytes:
        memory = _TensorMapMemory()
        start = -ctypes.addressof(memory) % TENSOR_MAP_BYTES
        byte_strides = [stride * element_bytes for stride in strides[-2::-1]]
        function("cuTensorMapEncodeTiled")(
            byref(memory, start),
            tensor_map.element_type,
            rank,
            c_void_p(address),
            packed(*dims[::-1]),
            packed(*byte_strides, 0),
            box,
            steps,
            *options,
        )
        last_element = sum(map(operator.mul, dims, strides)) - sum(strides)
        is_small = last_element * element_bytes + 1 < _SMALL_TENSOR_BYTES
        if is_small and _version() <= _LAST_DRIVER_WITH_WRONG_BIT:
            memory[start + _WRONG_BYTE] &= ~_WRONG_BIT
        return bytes(memory)[start : start + TENSOR_MAP_BYTES]

    return encoded


@functools.cache
def _version() -> int:
    version = c_int()
    function("cuDriverGetVersion")(byref(version))
    return version.value
