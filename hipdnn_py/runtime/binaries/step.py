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
from hipdnn_py.ir.sizes import Ratio, Size
from hipdnn_py.ir.sizes.programs import Code, call_of
from hipdnn_py.runtime.binaries import driver

# As `struct` spells them, in 8 bytes each. GPUs and their hosts are little-endian, so a kernel
# finds a narrower integer at the same address.
_FORMATS = {CType.INTEGER: "q", CType.FLOAT: "f4x", CType.DOUBLE: "d"}


_ByPosition = dict[int, Parameter | TensorMap]


class _Values:
    """Memory for some of a launch's parameters."""

    def __init__(self, parameters: _ByPosition) -> None:
        formats = [*map(_format_of, parameters.values())]
        packer = struct.Struct("<" + "".join(formats))
        self._memory = ctypes.create_string_buffer(packer.size)
        sizes = (struct.calcsize("<" + one) for one in formats)
        starts = itertools.accumulate(sizes, initial=ctypes.addressof(self._memory))
        self.addresses = dict(zip(parameters, starts, strict=False))
        self.fill = functools.partial(packer.pack_into, self._memory, 0)


class LaunchMemory(threading.local):
    """One launch's parameters, where the driver reads them. Each thread has its own.

    Most parameters never change, so they are written only once. `fill` takes the others.
    """

    def __init__(self, launch: BinaryLaunch, gpu: int) -> None:
        self.binary, self.kernel = launch.binary, driver.loaded(launch.binary, gpu)
        fixed, varying = _fixed_and_varying(launch)
        self._fixed, self._varying = _Values(fixed), _Values(varying)
        self._fixed.fill(*map(_value_of, fixed.values()))
        addresses = self._fixed.addresses | self._varying.addresses
        self.pointers = (ctypes.c_void_p * len(addresses))(*map(addresses.get, sorted(addresses)))
        self.fill = self._varying.fill
        self._start = driver.launcher(self.binary, self.kernel, self.pointers)

    def launch(self, stream: int, blocks: int, *values: object) -> None:
        if blocks:
            self.fill(*values)
            self._start(blocks, stream)


def _fixed_and_varying(launch: BinaryLaunch) -> tuple[_ByPosition, _ByPosition]:
    fixed, varying = _ByPosition(), _ByPosition()
    for position, parameter in enumerate(launch.parameters):
        match parameter:
            case Parameter(Source.CONSTANT, number) if not isinstance(number, Size | Ratio):
                fixed[position] = parameter
            case _:
                varying[position] = parameter
    return fixed, varying


def _format_of(parameter: Parameter | TensorMap) -> str:
    if isinstance(parameter, TensorMap):
        return f"{driver.TENSOR_MAP_BYTES}s"
    return _FORMATS[parameter.c_type]


def numbers_of(launch: BinaryLaunch) -> tuple[object, ...]:
    """Code for its count of blocks, and then for the value of each parameter that varies."""
    _, varying = _fixed_and_varying(launch)
    return grid_of(launch.blocks, launch.is_persistent), *map(_value_of, varying.values())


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
