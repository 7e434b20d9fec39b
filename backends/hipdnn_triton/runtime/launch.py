"""Launches: described by an engine, compiled at build, and given addresses at execute."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

import attrs
import torch
import triton.language as tl
from triton.compiler import CompiledKernel
from triton.runtime import JITFunction

from hipdnn_py.dispatch.deferring import ATTEMPT, Deferred
from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dispatch.gpu_step import GpuStep
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.launches import BinaryLaunch
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import ErrorCode, HipdnnError
from hipdnn_py.ir import sizes as symbolic
from hipdnn_triton.runtime.arguments import Argument, Leaf, leaves, map_leaves
from hipdnn_triton.runtime.binding import constant_value
from hipdnn_triton.runtime.compat import INTERPRETED
from hipdnn_triton.runtime.compiler import Compiling, start_compiling, wait_for
from hipdnn_triton.runtime.exporting import binary_of, parameters_of
from hipdnn_triton.runtime.launcher import launch_call

if INTERPRETED:
    from hipdnn_triton.runtime.interpreter import interpret


class KeyRecord(Protocol):
    """A signature or a tiling: a frozen attrs record that makes one half of a `KernelKey`."""

    @property
    def identifier(self) -> str: ...


def kernel_key(signature: KeyRecord, tiling: KeyRecord, target: Target) -> KernelKey:
    return KernelKey("triton", signature, tiling, target.arch)


def _with_constants_fixed(arguments: Mapping[str, Argument]) -> Mapping[str, Argument]:
    """What is compiled into a kernel holds for one value of a size only."""

    def fixed(leaf: Leaf) -> Leaf:
        is_compiled_in = isinstance(leaf, tl.constexpr)
        return tl.constexpr(symbolic.fixed(leaf.value)) if is_compiled_in else leaf  # type: ignore[union-attr]

    if not symbolic.is_tracing():
        return arguments
    return {name: map_leaves(fixed, argument) for name, argument in arguments.items()}


@attrs.frozen
class Launch:
    kernel: JITFunction
    signature: KeyRecord
    algorithm: KeyRecord
    blocks: int  # Grids have one axis, since the other two stop at 65,535.
    arguments: Mapping[str, Argument] = attrs.field(converter=_with_constants_fixed)
    options: dict[str, int]  # For Triton's compiler, such as `num_warps`.
    is_persistent: bool = False  # Its blocks loop over the work, so fewer would do it too.

    @property
    def ordered_arguments(self) -> tuple[Argument, ...]:
        return tuple(self.arguments[name] for name in self.kernel.arg_names)


class TooLarge(HipdnnError):
    """A kernel needs more shared memory than the target has."""

    @classmethod
    def for_kernel(cls, kernel: CompiledKernel, target: Target) -> "TooLarge":
        return cls(
            ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED,
            f"{kernel.name} needs {kernel.metadata.shared} bytes of shared memory; "
            f"{target.arch} has {target.shared_memory_bytes}",
        )


def first_that_fits(candidates: Iterable[Launch], target: Target) -> Launch:
    """The first launch whose kernel fits the target's shared memory."""
    for launch in candidates:
        if INTERPRETED or _defers([compiling := _started(launch, target)]):
            return launch
        kernel = wait_for(launch.kernel, compiling)
        if kernel.metadata.shared <= target.shared_memory_bytes:
            return launch
    raise TooLarge.for_kernel(kernel, target)


def compiled(launch: Launch, target: Target) -> CompiledKernel:
    return wait_for(launch.kernel, _started(launch, target))


def _started(launch: Launch, target: Target) -> Compiling:
    return start_compiling(launch.kernel, launch.ordered_arguments, launch.options, target)


def _defers(compiling: Sequence[Compiling]) -> bool:
    """Whether the step is left for a second round, because some kernel of it is not ready."""
    attempt = ATTEMPT.get()
    if attempt is not None and not all(one.done() for one in compiling):
        attempt.is_waiting = True
    return attempt is not None and attempt.is_waiting


class TritonStep(GpuStep):
    """The launches that solve one problem, in order. Making one compiles and loads them."""

    def __init__(self, launches: Sequence[Launch], scratch_bytes: int, target: Target) -> None:
        super().__init__(target)
        self.launches = tuple(launches)
        self.scratch_bytes = scratch_bytes
        self.kernels = tuple(kernel_key(one.signature, one.algorithm, target) for one in launches)
        started = [] if INTERPRETED else [_started(launch, target) for launch in launches]
        if _defers(started):
            raise Deferred
        kernels = [
            wait_for(launch.kernel, one) for launch, one in zip(launches, started, strict=False)
        ]
        for kernel in kernels:
            if kernel.metadata.shared > target.shared_memory_bytes:
                raise TooLarge.for_kernel(kernel, target)
        # A kernel for an absent GPU can be compiled and inspected, but not loaded.
        if kernels and target.is_gpu:
            with torch.cuda.device(target.device):
                self.calls = [
                    launch_call(kernel, one.ordered_arguments, one.blocks, one.is_persistent)
                    for kernel, one in zip(kernels, launches, strict=True)
                ]

    @property
    def generated_source(self) -> str:
        """The source of each generated hook among the arguments, once."""
        found = (leaf for one in self.launches for _, leaf in leaves(one.ordered_arguments))
        sources = (getattr(constant_value(leaf), "generated", "") for leaf in found)
        return "".join(dict.fromkeys(sources))

    if INTERPRETED:

        def run_at(
            self, sizes: symbolic.Sizes, buffers: Buffers, scratch: torch.Tensor | None
        ) -> None:
            for launch in self.launches:
                numbers = launch.blocks, launch.ordered_arguments
                if sizes:
                    numbers = symbolic.at_sizes(numbers, sizes)
                interpret(launch.kernel, *numbers, buffers, scratch)

    else:

        def binary_launches(self) -> Iterator[BinaryLaunch]:
            for launch in self.launches:
                kernel = compiled(launch, self.target)
                parameters = tuple(parameters_of(kernel, launch.ordered_arguments))
                grid = launch.blocks, launch.is_persistent
                yield BinaryLaunch(binary_of(kernel), *grid, parameters)
