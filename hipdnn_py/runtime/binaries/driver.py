"""The functions of the driver that load and launch a kernel. The names are those of `cuda.h`."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int, c_uint, c_uint32, c_uint64, c_void_p
from typing import TypeAlias

import torch

from hipdnn_py.dispatch.gpu_step import make_context_current
from hipdnn_py.dispatch.launches import Binary, TensorMap
from hipdnn_py.errors import ErrorCode, refuse

Call = Callable[[], object]
Pointers: TypeAlias = "ctypes.Array[c_void_p]"  # To the value of each parameter.

_IS_AMD = torch.version.hip is not None
_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
_SHARED_BYTES_WITHOUT_ASKING = 48 * 2**10
_PROGRAMMATIC_STREAM_SERIALIZATION = 6
_L2_PROMOTION_128B = 2
_INTERLEAVE_NONE = _OOB_FILL_NONE = 0
_TENSOR_MAP_WORDS, _TENSOR_MAP_ALIGNMENT = 16, 128
# Drivers up to this one set a bit in the map of a small tensor that lets TMA read past its end.
# CUTLASS and Triton clear it too.
_LAST_DRIVER_WITH_WRONG_BIT = 13010
_SMALL_TENSOR_BYTES = 128 * 2**10
_WRONG_WORD, _WRONG_BIT = 1, 1 << 21


class _LaunchAttribute(ctypes.Structure):
    _fields_ = (("id", c_int), ("value", c_uint64 * 8))


class _LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(_LaunchAttribute)),
        ("attribute_count", c_uint),
    )


_STARTS_EARLY = ctypes.pointer(_LaunchAttribute(_PROGRAMMATIC_STREAM_SERIALIZATION, (1,)))


@functools.cache
def function(name: str) -> Callable[..., None]:
    """It raises if the driver reports a failure. A bare integer is passed as a C `int`."""
    # PyTorch brings its own copy of AMD's library, and has made its names global.
    library = ctypes.CDLL(None if _IS_AMD else "libcuda.so.1")
    in_c = library[name]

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


def launch_call(
    binary: Binary, kernel: c_void_p, blocks: int, pointers: Pointers, stream: int
) -> Call:
    grid, block = (blocks, 1, 1), (binary.threads, 1, 1)
    arguments: tuple[object, ...]
    if _IS_AMD:
        launch = function("hipModuleLaunchKernel")
        arguments = (kernel, *grid, *block, binary.shared_bytes, c_void_p(stream), pointers, None)
    else:
        launch = function("cuLaunchKernelEx")
        attributes = (_STARTS_EARLY, 1) if binary.starts_early else (None, 0)
        config = _LaunchConfig(grid, block, binary.shared_bytes, stream, *attributes)
        arguments = (byref(config), kernel, pointers, None)
    return functools.partial(launch, *arguments) if blocks else lambda: None


def encoded(
    tensor_map: TensorMap, address: int, dims: Sequence[int], strides: Sequence[int]
) -> "ctypes.Array[c_uint64]":
    """The `CUtensorMap`. The driver counts axes from the innermost, and strides in bytes."""
    rank, element_bytes = len(dims), tensor_map.element_bytes
    memory = ctypes.create_string_buffer(8 * _TENSOR_MAP_WORDS + _TENSOR_MAP_ALIGNMENT)
    start = -ctypes.addressof(memory) % _TENSOR_MAP_ALIGNMENT
    words = (c_uint64 * _TENSOR_MAP_WORDS).from_buffer(memory, start)
    outer_strides = [stride * element_bytes for stride in strides[:-1]]
    function("cuTensorMapEncodeTiled")(
        words,
        tensor_map.element_type,
        rank,
        c_void_p(address),
        (c_uint64 * rank)(*reversed(dims)),
        (c_uint64 * rank)(*reversed(outer_strides)),
        (c_uint32 * rank)(*reversed(tensor_map.box)),
        (c_uint32 * rank)(*[1] * rank),
        _INTERLEAVE_NONE,
        tensor_map.swizzle,
        _L2_PROMOTION_128B,
        _OOB_FILL_NONE,
    )
    last_element = sum((size - 1) * stride for size, stride in zip(dims, strides, strict=True))
    is_small = last_element * element_bytes + 1 < _SMALL_TENSOR_BYTES
    if is_small and _version() <= _LAST_DRIVER_WITH_WRONG_BIT:
        words[_WRONG_WORD] &= ~_WRONG_BIT
    return words


@functools.cache
def _version() -> int:
    version = c_int()
    function("cuDriverGetVersion")(byref(version))
    return version.value
