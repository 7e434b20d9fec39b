"""A step that runs from launches that are data."""

import ctypes
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dispatch.gpu_step import GpuStep
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.launches import BinaryLaunch, CType, Parameter, Source, TensorMap
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir import layout
from hipdnn_py.ir.sizes import Sizes, function_of
from hipdnn_py.runtime.binaries import driver

_CALLS_KEPT = 128  # PyTorch's allocator gives each layer of a model the same addresses again.
# GPUs and their hosts are little-endian, so a kernel finds a narrower integer at the same address.
_C_TYPES: dict[CType, Callable[[float], "ctypes._CData"]] = {
    CType.INTEGER: lambda number: ctypes.c_int64(int(number)),
    CType.FLOAT: ctypes.c_float,
    CType.DOUBLE: ctypes.c_double,
}


class Arguments(NamedTuple):
    """Of one launch, as the driver takes them."""

    blocks: int
    pointers: driver.Pointers


class BinaryLauncher:
    def __init__(self, launch: BinaryLaunch, gpu: int) -> None:
        self.binary, self.kernel = launch.binary, driver.loaded(launch.binary, gpu)
        self._launch, self._uids = launch, _addressed_uids(launch)
        self._calls: dict[Hashable, driver.Call] = {}
        numbers = [
            (one.address.number, one.dims, one.strides)
            if isinstance(one, TensorMap)
            else (one.number, (), ())
            for one in launch.parameters
        ]
        self._numbers_at = function_of((launch.blocks, numbers))

    def arguments(
        self, sizes: Sizes, sm_count: int, buffers: Buffers, scratch_address: int
    ) -> Arguments:
        blocks, numbers = self._numbers_at(sizes)
        if self._launch.is_persistent:
            blocks = min(blocks, max(sm_count, 1))
        values: list[ctypes._CData] = []
        for one, (number, dims, strides) in zip(self._launch.parameters, numbers, strict=True):
            if isinstance(one, TensorMap):
                address = _value(one.address.source, number, buffers, scratch_address)
                values.append(driver.encoded(one, int(address), dims, strides))
            else:
                value = _value(one.source, number, buffers, scratch_address)
                values.append(_C_TYPES[one.c_type](value))
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        vars(pointers)["values"] = values  # An address keeps nothing alive.
        return Arguments(blocks, pointers)

    def __call__(
        self, sizes: Sizes, sm_count: int, buffers: Buffers, scratch_address: int, stream: int
    ) -> None:
        """Making C's arguments is slow, so calls are kept by all that they depend on."""
        addresses = [buffers[uid].data_ptr() for uid in self._uids or ()]
        key = stream, scratch_address, sm_count, *sizes.items(), *addresses
        if (call := self._calls.get(key)) is None:
            arguments = self.arguments(sizes, sm_count, buffers, scratch_address)
            call = driver.launch_call(self.binary, self.kernel, *arguments, stream)
            if len(self._calls) >= _CALLS_KEPT:
                self._calls.clear()
            if self._uids is not None:
                self._calls[key] = call
        call()


def _value(source: Source, number: float, buffers: Buffers, scratch_address: int) -> float:
    if source is Source.CONSTANT:
        return number
    if source is Source.SCRATCH:
        return scratch_address + number
    given = buffers[int(number)]
    if source is Source.HOST_SCALAR:
        return given  # type: ignore[no-any-return]
    if source is Source.CAPACITY:
        return layout.span(given.shape, given.stride())
    return int(given.data_ptr())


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
            self.launchers = [BinaryLauncher(launch, target.device.index) for launch in launches]

    def binary_launches(self) -> Sequence[BinaryLaunch]:
        return self._launches


def _addressed_uids(launch: BinaryLaunch) -> list[int] | None:
    """The buffers whose addresses decide its arguments. None if something else does too."""
    parameters: list[Parameter] = [
        one.address if isinstance(one, TensorMap) else one for one in launch.parameters
    ]
    if any(one.source in (Source.HOST_SCALAR, Source.CAPACITY) for one in parameters):
        return None
    return list({int(one.number) for one in parameters if one.source is Source.BUFFER})
