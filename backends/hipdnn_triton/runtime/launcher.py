"""Loading a compiled kernel and calling Triton's launcher, whose form differs between releases.

Triton wraps a launcher written in C in Python that encodes every TMA descriptor at every launch,
which would double our host time. So we call the C function itself wherever we know its arguments.
"""

import copy
import functools
import inspect
from collections.abc import Callable
from types import SimpleNamespace

import torch
import triton
import triton.language as tl
from triton.compiler import CompiledKernel

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_triton.runtime.arguments import Descriptor
from hipdnn_triton.runtime.binding import Binder, binder, constant_of
from hipdnn_triton.runtime.compiler import leaves

Call = Callable[[], None]

_RELEASE = tuple(int(number) for number in triton.__version__.split(".")[:2])
_NEWEST_KNOWN_RELEASE = (3, 9)
_DESCRIPTORS_KEPT = 64  # For each argument, by address.
_RUNTIME_KNOBS = triton.knobs.runtime

# By hash and GPU. Freeing one would unload its code, which a captured CUDA graph may still run.
_loaded_kernels: dict[tuple[str, int], CompiledKernel] = {}


def has_launch_hook() -> bool:
    """Whether a profiler wants to see each launch. A hook is a chain, a function or None."""
    enter, leave = _RUNTIME_KNOBS.launch_enter_hook, _RUNTIME_KNOBS.launch_exit_hook
    return bool(getattr(enter, "calls", enter) or getattr(leave, "calls", leave))


class Launcher:
    """One kernel with its arguments, loaded on the current GPU."""

    def __init__(self, kernel: CompiledKernel, arguments: tuple[object, ...]) -> None:
        self._kernel = _loaded(kernel)
        self._arguments = [
            leaf for _, leaf in leaves(arguments) if not isinstance(leaf, tl.constexpr | None)
        ]
        self._c_launcher = _c_launcher_of(self._kernel)

        # The C launcher's arguments: the constant ones, and where the others go.
        self._constants: list[object] = []
        self._binders: list[tuple[int, Binder]] = []
        shared_layouts = iter(getattr(kernel.metadata, "tensordesc_meta", None) or ())
        for argument in self._arguments if self._c_launcher else ():
            position = len(self._constants)
            if isinstance(argument, Descriptor):
                self._binders.append((position, _encoder(argument, next(shared_layouts))))
                self._constants += [None, *argument.template.shape, *argument.template.strides]
            else:
                if bind := binder(argument):
                    self._binders.append((position, bind))
                self._constants.append(constant_of(argument))

    def bind(self, blocks: int, buffers: Buffers, scratch_address: int, stream: int) -> Call:
        """A call that launches the kernel on these buffers."""
        if self._c_launcher is None or has_launch_hook():
            return self._bind_wrapper(blocks, buffers, scratch_address, stream)
        values = self._constants.copy()
        for position, bind in self._binders:
            values[position] = bind(buffers, scratch_address)

        kernel, wrapper = self._kernel, self._kernel.run
        grid = blocks, 1, 1
        where = *grid, stream, kernel.function, wrapper.launch_cooperative_grid, wrapper.launch_pdl
        no_scratch, no_hooks = (None, None), (None, None, None)
        if _RELEASE == (3, 6):
            rest = *no_scratch, kernel.packed_metadata, *no_hooks, *values
        else:
            types = wrapper.arg_annotations, wrapper.kernel_signature
            rest = kernel.packed_metadata, *no_hooks, *no_scratch, *types, values
        return functools.partial(self._c_launcher, *where, *rest)

    def _bind_wrapper(
        self, blocks: int, buffers: Buffers, scratch_address: int, stream: int
    ) -> Call:
        values = []
        for argument in self._arguments:
            bind = binder(argument)
            value = bind(buffers, scratch_address) if bind else constant_of(argument)
            values.append(_placed(argument, value) if isinstance(argument, Descriptor) else value)
        launch = self._kernel[blocks, 1, 1]

        def call() -> None:
            _make_context_current()
            launch(*values, stream=stream)

        return call


def _loaded(kernel: CompiledKernel) -> CompiledKernel:
    """Triton loads each object on one GPU only, so each GPU gets a copy."""
    key = kernel.hash, torch.cuda.current_device()
    if key in _loaded_kernels:
        return _loaded_kernels[key]
    loaded = copy.copy(kernel)
    # Parsing nested tuples and constants would be most of a launch's time.
    types = [kind for _, kind in leaves(tuple(kernel.src.signature.values()))]
    flat_types = [kind for kind in types if kind != "constexpr"]
    loaded.src = SimpleNamespace(signature=dict(enumerate(flat_types)))
    loaded._init_handles()
    loaded.asm = loaded.kernel = None  # The driver has the code now.
    return _loaded_kernels.setdefault(key, loaded)


def _c_launcher_of(kernel: CompiledKernel) -> Callable[..., None] | None:
    """None if the launch needs something that only Triton's wrapper does."""
    metadata = kernel.metadata
    if metadata.target.backend != "cuda" or _RELEASE > _NEWEST_KNOWN_RELEASE:
        return None
    if metadata.global_scratch_size or metadata.profile_scratch_size:
        return None
    if metadata.instrumentation_mode:
        return None
    launch = kernel.run.launch
    has_descriptors = inspect.isfunction(launch)
    return inspect.getclosurevars(launch).nonlocals["launcher"] if has_descriptors else launch


def _make_context_current() -> None:
    """Encoding a descriptor needs a CUDA context, and a new thread, as autograd's, has none."""
    torch.cuda.set_device(torch.cuda.current_device())


def _encoder(descriptor: Descriptor, shared_layout: dict[str, object]) -> Binder:
    """Gives the descriptor as the kernel takes it, and encodes it once for each address."""
    from triton.backends.nvidia.driver import make_tensordesc_arg

    address_of = binder(descriptor)
    assert address_of is not None
    unused = (None,) if _RELEASE >= (3, 8) else ()

    @functools.lru_cache(_DESCRIPTORS_KEPT)
    def encoded(address: int) -> object:
        _make_context_current()
        return make_tensordesc_arg(_placed(descriptor, address), shared_layout, *unused)[0]

    return lambda buffers, scratch_address: encoded(address_of(buffers, scratch_address))


def _placed(descriptor: Descriptor, address: object) -> SimpleNamespace:
    """What Triton's encoder reads of a descriptor."""
    base = SimpleNamespace(data_ptr=lambda: address)
    return SimpleNamespace(**vars(descriptor.template) | {"base": base})
