"""Launches: described by an engine, compiled at build, and given addresses at execute."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import attrs
import numpy as np
import torch
import triton.language as tl

from hipdnn_py import layout
from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dispatch.key import KernelKey, KeyPart
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError
from hipdnn_triton.arguments import (
    Capacity,
    Descriptor,
    HostScalar,
    Integer,
    Pointer,
    ScratchTensor,
)
from hipdnn_triton.compat import INTERPRETED
from hipdnn_triton.compiler import compile_kernel, map_leaves

# Gives an argument's value from the buffers and the scratch memory's address.
_Binder = Callable[[Buffers, int], Any]

# The interpreter patches Triton's language module while a kernel runs.
_INTERPRETER_LOCK = threading.Lock()


@attrs.frozen
class Launch:
    kernel: Any
    signature: KeyPart
    algorithm: KeyPart
    blocks: int  # Grids have one axis, since the other two stop at 65,535.
    arguments: Mapping[str, Any]
    options: dict[str, int]

    @property
    def ordered_arguments(self) -> tuple[Any, ...]:
        return tuple(self.arguments[name] for name in self.kernel.arg_names)


def first_that_fits(candidates: Iterable[Launch], target: Target) -> Launch:
    """The first launch whose kernel fits the target's shared memory."""
    for launch in candidates:
        if INTERPRETED:
            return launch
        needed = compiled(launch, target).metadata.shared
        if needed <= target.shared_memory_bytes:
            return launch
    raise HipdnnError(
        ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED,
        f"{launch.kernel.__name__} needs {needed} bytes of shared memory with its smallest tile; "
        f"{target.arch} has {target.shared_memory_bytes}",
    )


def compiled(launch: Launch, target: Target) -> Any:
    return compile_kernel(launch.kernel, launch.ordered_arguments, launch.options, target)


class TritonStep:
    """The launches that solve one problem, in order."""

    def __init__(self, launches: Sequence[Launch], scratch_bytes: int, target: Target) -> None:
        self.launches = tuple(launches)
        self.scratch_bytes = scratch_bytes
        self.kernels = tuple(
            KernelKey("triton", launch.signature, launch.algorithm, target.arch)
            for launch in launches
        )
        self._device_index = target.device.index
        if not INTERPRETED:
            self._saved = [_SavedLaunch(launch, target) for launch in launches]

    def run(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        if INTERPRETED:
            for launch in self.launches:
                _interpret(launch, buffers, scratch)
            return
        scratch_address = 0 if scratch is None else scratch.data_ptr()
        with torch.cuda._DeviceGuard(self._device_index):
            stream = torch._C._cuda_getCurrentRawStream(self._device_index)
            for saved in self._saved:
                saved.run(buffers, scratch_address, stream)


class _SavedLaunch:
    """A compiled kernel, and its arguments with gaps for what each execute brings."""

    def __init__(self, launch: Launch, target: Target) -> None:
        kernel = compiled(launch, target)
        # A kernel for an absent GPU can be compiled and inspected, but not loaded.
        if target.is_gpu:
            with torch.cuda.device(target.device):
                self._launcher = kernel[launch.blocks, 1, 1]
        self._fill: Any = _tuple_binder(launch.ordered_arguments)

    def run(self, buffers: Buffers, scratch_address: int, stream: int) -> None:
        self._launcher(*self._fill(buffers, scratch_address), stream=stream)


class _Address(int):
    """What Triton's descriptor encoder needs of a tensor."""

    data_ptr = int.__int__


def _constant(argument: Any) -> Any:
    return argument.value if isinstance(argument, Integer | tl.constexpr) else argument


def _binder(argument: Any) -> _Binder | None:
    """None for an argument that is the same in every launch."""
    match argument:
        case Pointer(ScratchTensor(offset=offset)):
            return lambda buffers, scratch: scratch + offset
        case Pointer(tensor):
            uid = tensor.uid
            return lambda buffers, scratch: buffers[uid].data_ptr()
        case HostScalar(uid, is_float):
            return lambda buffers, scratch: (float if is_float else int)(buffers[uid])
        case Capacity(uid):
            return lambda buffers, scratch: layout.span(buffers[uid].shape, buffers[uid].stride())
        case Descriptor(tensor, template):
            address: Any = _binder(Pointer(tensor))
            fields = {name: value for name, value in vars(template).items() if name != "base"}
            return lambda buffers, scratch: SimpleNamespace(
                base=_Address(address(buffers, scratch)), **fields
            )
        case tuple():
            return _tuple_binder(argument)
    return None


def _tuple_binder(members: tuple[Any, ...]) -> _Binder | None:
    constants = list(map_leaves(_constant, members))
    gaps = [(index, bind) for index, member in enumerate(members) if (bind := _binder(member))]

    def fill(buffers: Buffers, scratch: int) -> tuple[Any, ...]:
        values = constants.copy()
        for index, bind in gaps:
            values[index] = bind(buffers, scratch)
        return tuple(values)

    return fill if gaps else None


def _interpret(launch: Launch, buffers: Buffers, scratch: Any) -> None:
    def value_of(argument: Any) -> Any:
        match argument:
            case Pointer(ScratchTensor() as tensor):
                return tensor.view_of(scratch, tensor.offset)
            case Pointer(tensor):
                return buffers[tensor.uid].detach()
            case HostScalar() | Capacity():
                bind: Any = _binder(argument)
                return bind(buffers, 0)
            case tl.constexpr(value=bool()):  # The interpreter cannot take a bare one in a tuple.
                return argument
        return _constant(argument)

    # Kernels make infinities on purpose, and NumPy would warn of each.
    with _INTERPRETER_LOCK, np.errstate(all="ignore"):
        launch.kernel[(launch.blocks,)](*map_leaves(value_of, launch.ordered_arguments))
