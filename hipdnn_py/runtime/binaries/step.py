"""A step that runs from launches that are data."""

import ctypes
import functools
import itertools
import struct
import threading
from collections.abc import Callable, Sequence

from hipdnn_py.dispatch.gpu_step import (
    DESCRIPTORS_KEPT,
    SCRATCH_ADDRESS,
    STREAM,
    GpuStep,
    address_of,
    buffer_of,
    capacity_of,
    grid_of,
)
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.launches import BinaryLaunch, CType, Parameter, Source, TensorMap
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.sizes.programs import Code, call_of
from hipdnn_py.runtime.binaries import driver

# As `struct` spells them, in 8 bytes each. GPUs and their hosts are little-endian, so a kernel
# finds a narrower integer at the same address.
_FORMATS = {CType.INTEGER: "q", CType.FLOAT: "f4x", CType.DOUBLE: "d"}


class LaunchMemory(threading.local):
    """One launch's parameters, where the driver reads them. Each thread has its own."""

    def __init__(self, launch: BinaryLaunch, gpu: int) -> None:
        self.binary, self.kernel = launch.binary, driver.loaded(launch.binary, gpu)
        formats = [*map(_format_of, launch.parameters)]
        packer = struct.Struct("<" + "".join(formats))
        self._values = ctypes.create_string_buffer(packer.size)
        sizes = (struct.calcsize("<" + one) for one in formats[:-1])
        starts = itertools.accumulate(sizes, initial=ctypes.addressof(self._values))
        self.pointers = (ctypes.c_void_p * len(formats))(*starts)
        self.fill = functools.partial(packer.pack_into, self._values, 0)
        self._start = driver.launcher(self.binary, self.kernel, self.pointers)

    def launch(self, stream: int, blocks: int, *values: object) -> None:
        if blocks:
            self.fill(*values)
            self._start(blocks, stream)


def _format_of(parameter: Parameter | TensorMap) -> str:
    if isinstance(parameter, TensorMap):
        return f"{driver.TENSOR_MAP_BYTES}s"
    return _FORMATS[parameter.c_type]


def numbers_of(launch: BinaryLaunch) -> tuple[object, ...]:
    """Code for its count of blocks, and then for the value of each parameter."""
    return grid_of(launch.blocks, launch.is_persistent), *map(_value_of, launch.parameters)


def _value_of(parameter: Parameter | TensorMap) -> object:
    match parameter:
        case TensorMap(address, dims, strides):
            encoded = functools.lru_cache(DESCRIPTORS_KEPT)(driver.encoder_of(parameter))
            return call_of(encoded, _value_of(address), dims, strides)
        case Parameter(Source.SCRATCH, offset):
            return Code("{} + {}", SCRATCH_ADDRESS, offset)
        case Parameter(Source.BUFFER, uid):
            return address_of(int(uid))
        case Parameter(Source.CAPACITY, uid):
            return capacity_of(int(uid))
        case Parameter(Source.HOST_SCALAR, uid, c_type):
            return call_of(_CONVERTERS[c_type], buffer_of(int(uid)))
        case Parameter(_, float(number), c_type):
            return _CONVERTERS[c_type](number)
    return parameter.number


def _as_float32(number: float) -> float:
    """`struct` refuses a number that is too large, where C makes it infinite."""
    return ctypes.c_float(number).value


_CONVERTERS: dict[CType, Callable[[float], float]] = {
    CType.INTEGER: int,
    CType.FLOAT: _as_float32,
    CType.DOUBLE: float,
}


class BinaryStep(GpuStep):
    def __init__(
        self,
        launches: Sequence[BinaryLaunch],
        kernels: tuple[KernelKey, ...],
        scratch_bytes: int,
        generated_source: str,
        target: Target,
    ) -> None:
        super().__init__(target)
        self.kernels, self.scratch_bytes = kernels, scratch_bytes
        self.generated_source, self._launches = generated_source, launches
        if target.is_gpu:
            self.calls = [
                call_of(LaunchMemory(one, target.device.index).launch, STREAM, *numbers_of(one))
                for one in launches
            ]

    def binary_launches(self) -> Sequence[BinaryLaunch]:
        return self._launches
