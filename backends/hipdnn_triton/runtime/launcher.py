"""Loading a compiled kernel and calling Triton's launcher, whose form differs between releases.

Triton wraps a launcher written in C in Python that encodes every TMA descriptor at every launch,
which would double our host time. So we call the C function itself wherever we know its arguments.
"""

import functools
from collections.abc import Callable, Sequence

import torch
import triton
import triton.language as tl
from triton.compiler import CompiledKernel

from hipdnn_py.dispatch.gpu_step import DESCRIPTORS_KEPT, STREAM, grid_of, make_context_current
from hipdnn_py.ir.sizes import Size
from hipdnn_py.ir.sizes.programs import Code, Variable, call_of
from hipdnn_triton.runtime import triton_internals
from hipdnn_triton.runtime.arguments import Argument, Descriptor, Leaf, leaves
from hipdnn_triton.runtime.binding import value_of
from hipdnn_triton.runtime.triton_internals import RELEASE, placed

_NEWEST_KNOWN_RELEASE = (3, 9)
_RUNTIME_KNOBS = triton.knobs.runtime

# By hash and GPU. Freeing one would unload its code, which a captured CUDA graph may still run.
_loaded_kernels: dict[tuple[str, int], CompiledKernel] = {}


def has_launch_hook() -> bool:
    """Whether a profiler wants to see each launch. A hook is a chain, a function or None."""
    enter, leave = _RUNTIME_KNOBS.launch_enter_hook, _RUNTIME_KNOBS.launch_exit_hook
    return bool(getattr(enter, "calls", enter) or getattr(leave, "calls", leave))


_HAS_HOOK = Variable("has a launch hook", call_of(has_launch_hook))
_IN_CONTEXT = Variable("has a CUDA context", call_of(make_context_current))


def launch_call(
    compiled: CompiledKernel, arguments: tuple[Argument, ...], blocks: int, is_persistent: bool
) -> Code:
    """Loads the kernel on the current GPU."""
    kernel = _loaded(compiled)
    grid = grid_of(blocks, is_persistent)
    passed = [leaf for _, leaf in leaves(arguments) if not isinstance(leaf, tl.constexpr | None)]
    call = _wrapper_call(kernel, grid, passed)
    if c_launcher := _usable_c_launcher(kernel):
        direct = _direct_call(c_launcher, kernel, grid, passed)
        call = Code("{} if {} else {}", call, _HAS_HOOK, direct)
    return call


def _direct_call(
    c_launcher: Callable[..., None], kernel: CompiledKernel, blocks: object, passed: Sequence[Leaf]
) -> Code:
    shared_layouts = iter(getattr(kernel.metadata, "tensordesc_meta", None) or ())
    values: list[object] = []
    for argument in passed:
        if isinstance(argument, Descriptor):
            values.append(_encoded(argument, next(shared_layouts)))
            values += [*argument.shape, *argument.strides]
        else:
            values.append(value_of(argument))

    wrapper, grid = kernel.run, (blocks, 1, 1)
    where = *grid, STREAM, kernel.function, wrapper.launch_cooperative_grid, wrapper.launch_pdl
    no_scratch, no_hooks = (None, None), (None, None, None)
    if RELEASE == (3, 6):
        rest = *no_scratch, kernel.packed_metadata, *no_hooks, *values
    else:
        types = wrapper.arg_annotations, wrapper.kernel_signature
        rest = kernel.packed_metadata, *no_hooks, *no_scratch, *types, tuple(values)
    return call_of(c_launcher, *where, *rest)


def _wrapper_call(kernel: CompiledKernel, blocks: object, passed: Sequence[Leaf]) -> Code:
    """The slow way, through Triton's own Python."""
    values = [
        call_of(placed, one, value_of(one), one.shape, one.strides)
        if isinstance(one, Descriptor)
        else value_of(one)
        for one in passed
    ]
    return call_of(_through_wrapper, kernel, blocks, STREAM, values)


def _through_wrapper(
    kernel: CompiledKernel, blocks: int, stream: int, values: Sequence[object]
) -> None:
    make_context_current()
    kernel[blocks, 1, 1](*values, stream=stream)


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


def _encoded(descriptor: Descriptor, shared_layout: dict[str, object]) -> Code:
    """The descriptor as the kernel takes it."""
    address, dims, strides = value_of(descriptor), descriptor.shape, descriptor.strides
    encode, middle, last = triton_internals.tensor_map_encoder(shared_layout)
    if any(isinstance(number, Size) for number in (*dims, *strides)):
        # To look it up by all of its numbers would take about as long as to encode it.
        # `_IN_CONTEXT` is None, and is named only so that the context is made current first.
        return Code("{} or {}", _IN_CONTEXT, call_of(encode, address, *middle, dims, strides, last))

    @functools.lru_cache(DESCRIPTORS_KEPT)
    def encoded(address: int) -> object:
        make_context_current()
        return encode(address, *middle, dims, strides, last)

    return call_of(encoded, address)
