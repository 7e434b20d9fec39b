"""Loading a compiled kernel and calling Triton's launcher, whose form differs between releases.

Triton wraps a launcher written in C in Python that encodes every TMA descriptor at every launch,
which would double our host time. So we call the C function itself wherever we know its arguments.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from triton.compiler import CompiledKernel

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dispatch.gpu_step import Call, make_context_current
from hipdnn_py.ir import sizes as symbolic
from hipdnn_py.ir.sizes import Sizes
from hipdnn_triton.runtime import triton_internals
from hipdnn_triton.runtime.arguments import Argument, Descriptor, Leaf, ScratchTensor, leaves
from hipdnn_triton.runtime.binding import Binder, binder, constant_value
from hipdnn_triton.runtime.triton_internals import RELEASE, placed

_NEWEST_KNOWN_RELEASE = (3, 9)
_DESCRIPTORS_KEPT = 64  # For each argument, by address and layout.
_RUNTIME_KNOBS = triton.knobs.runtime

# By hash and GPU. Freeing one would unload its code, which a captured CUDA graph may still run.
_loaded_kernels: dict[tuple[str, int], CompiledKernel] = {}


def has_launch_hook() -> bool:
    """Whether a profiler wants to see each launch. A hook is a chain, a function or None."""
    enter, leave = _RUNTIME_KNOBS.launch_enter_hook, _RUNTIME_KNOBS.launch_exit_hook
    return bool(getattr(enter, "calls", enter) or getattr(leave, "calls", leave))


class Launcher:
    """One kernel with its arguments, loaded on the current GPU."""

    def __init__(
        self,
        kernel: CompiledKernel,
        arguments: tuple[Argument, ...],
        blocks: int,
        is_persistent: bool,
    ) -> None:
        self._kernel, self._is_persistent = _loaded(kernel), is_persistent
        self._arguments = [
            leaf for _, leaf in leaves(arguments) if not isinstance(leaf, tl.constexpr | None)
        ]
        self._c_launcher = _usable_c_launcher(self._kernel)

        # The C launcher's arguments. An address in scratch memory starts as its offset.
        numbers: list[object] = []
        self._binders: list[tuple[int, Binder]] = []
        self._in_scratch: list[int] = []
        self._encoders: list[tuple[slice, Callable[..., object]]] = []
        shared_layouts = iter(getattr(kernel.metadata, "tensordesc_meta", None) or ())
        for argument in self._arguments if self._c_launcher else ():
            position, tensor = len(numbers), getattr(argument, "tensor", None)
            if isinstance(tensor, ScratchTensor):
                self._in_scratch.append(position)
            elif bind := binder(argument):
                self._binders.append((position, bind))
            numbers.append(getattr(tensor, "offset", None) if tensor else constant_value(argument))
            if isinstance(argument, Descriptor):
                numbers += [*argument.shape, *argument.strides]
                encode = _encoder(argument, next(shared_layouts))
                self._encoders.append((slice(position, len(numbers)), encode))
        self._numbers_at: Callable[[Sizes], tuple[int, list[Any]]] = (
            symbolic.function_of((blocks, numbers))
            if symbolic.is_tracing()
            else lambda _: (blocks, numbers.copy())
        )

    def bind(
        self, sizes: Sizes, sm_count: int, buffers: Buffers, scratch_address: int, stream: int
    ) -> Call:
        blocks, values = self._numbers_at(sizes)
        if self._is_persistent:
            blocks = min(blocks, max(sm_count, 1))
        if self._c_launcher is None or has_launch_hook():
            arguments = symbolic.at_sizes(self._arguments, sizes) if sizes else self._arguments
            return self._bind_wrapper(arguments, blocks, buffers, scratch_address, stream)
        for position, bind in self._binders:
            values[position] = bind(buffers, scratch_address)
        for position in self._in_scratch:
            values[position] += scratch_address
        for places, encode in self._encoders:
            values[places.start] = encode(*values[places])

        kernel, wrapper = self._kernel, self._kernel.run
        grid = blocks, 1, 1
        where = *grid, stream, kernel.function, wrapper.launch_cooperative_grid, wrapper.launch_pdl
        no_scratch, no_hooks = (None, None), (None, None, None)
        if RELEASE == (3, 6):
            rest = *no_scratch, kernel.packed_metadata, *no_hooks, *values
        else:
            types = wrapper.arg_annotations, wrapper.kernel_signature
            rest = kernel.packed_metadata, *no_hooks, *no_scratch, *types, values
        return functools.partial(self._c_launcher, *where, *rest)

    def _bind_wrapper(
        self,
        arguments: Sequence[Leaf],
        blocks: int,
        buffers: Buffers,
        scratch_address: int,
        stream: int,
    ) -> Call:
        """The slow way, through Triton's own Python."""
        values = []
        for argument in arguments:
            bind = binder(argument)
            value = bind(buffers, scratch_address) if bind else constant_value(argument)
            if isinstance(argument, Descriptor):
                value = placed(argument, value, argument.shape, argument.strides)
            values.append(value)
        launch = self._kernel[blocks, 1, 1]

        def call() -> None:
            make_context_current()
            launch(*values, stream=stream)

        return call


def _loaded(kernel: CompiledKernel) -> CompiledKernel:
    """Triton loads each object on one GPU only, so each GPU gets a copy."""
    key = kernel.hash, torch.cuda.current_device()
    if key in _loaded_kernels:
        return _loaded_kernels[key]
    return _loaded_kernels.setdefault(key, triton_internals.loaded_copy(kernel))


def _usable_c_launcher(kernel: CompiledKernel) -> Callable[..., None] | None:
    """None if the launch needs something that only Triton's wrapper does."""
    if kernel.metadata.target.backend != "cuda" or RELEASE > _NEWEST_KNOWN_RELEASE:
        return None
    return None if triton_internals.needs_wrapper(kernel) else triton_internals.c_launcher(kernel)


def _encoder(descriptor: Descriptor, shared_layout: dict[str, object]) -> Callable[..., object]:
    """From an address, the dims and the strides, to the descriptor as the kernel takes it."""
    encode = triton_internals.tensor_map_encoder(descriptor, shared_layout)
    rank = len(descriptor.shape)

    @functools.lru_cache(_DESCRIPTORS_KEPT)
    def encoded(address: int, *layout: int) -> object:
        make_context_current()
        return encode(address, layout[:rank], layout[rank:])

    return encoded
