"""Giving a kernel's arguments their values at execute. This is the hot path."""

import copy
import functools
import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
import triton
import triton.language as tl

from hipdnn_py import layout
from hipdnn_py.dispatch.engine import Buffers
from hipdnn_triton.arguments import (
    Capacity,
    Descriptor,
    HostScalar,
    Integer,
    Pointer,
    ScratchTensor,
    bits_of,
)
from hipdnn_triton.compiler import leaves, map_leaves

# Gives an argument's value from the buffers and the scratch memory's address.
_Binder = Callable[[Buffers, int], Any]
# From the buffers, the scratch memory's address and a stream, a call that launches.
SavedLaunch = Callable[[Buffers, int, int], Callable[[], None]]

_DESCRIPTORS_KEPT = 64  # For each argument, by address.


def saved_launch(kernel: Any, blocks: int, arguments: tuple[Any, ...]) -> SavedLaunch:
    """Loads a compiled kernel on the current GPU."""
    metadata, device = kernel.metadata, torch.cuda.current_device()
    is_direct = (
        triton.__version__.startswith("3.6.")
        and metadata.target.backend == "cuda"
        and not (metadata.global_scratch_size or metadata.profile_scratch_size)
        and not triton.knobs.runtime.launch_enter_hook.calls  # A profiler's.
    )
    if is_direct:
        return _direct_launch(_loaded(kernel, device, True), blocks, arguments)
    launcher = _loaded(kernel, device, False)[blocks, 1, 1]
    fill: Any = _tuple_binder(arguments)
    return lambda buffers, scratch, stream: functools.partial(
        launcher, *fill(buffers, scratch), stream=stream
    )


@functools.cache
def _loaded(kernel: Any, device: int, is_flat: bool) -> Any:
    """Triton loads each object on one GPU only, so each GPU gets a copy."""
    loaded = copy.copy(kernel)
    if is_flat:  # Parsing nested tuples and constants would be most of a launch's time.
        loaded.src = SimpleNamespace(signature=flat_signature(kernel))
    loaded._init_handles()
    return loaded


def flat_signature(kernel: Any) -> dict[int, str]:
    types = leaves(tuple(kernel.src.signature.values()))
    return dict(enumerate(kind for _, kind in types if kind != "constexpr"))


def _direct_launch(kernel: Any, blocks: int, arguments: tuple[Any, ...]) -> SavedLaunch:
    """Triton 3.6 wraps its C launcher in Python that encodes every descriptor at every launch."""
    launcher, layouts = kernel.run.launch, iter(kernel.metadata.tensordesc_meta or ())
    if inspect.isfunction(launcher):
        launcher = inspect.getclosurevars(launcher).nonlocals["launcher"]
    flags = kernel.run.launch_cooperative_grid, kernel.run.launch_pdl
    fixed = [blocks, 1, 1, None, kernel.function, *flags, None, None, kernel.packed_metadata]
    fixed += [None] * 3  # What a profiler's hooks would get, and the hooks.
    gaps = []
    for _, argument in leaves(arguments):
        if isinstance(argument, Descriptor):
            gaps.append((len(fixed), _encoded_once(argument, next(layouts))))
            fixed += [None, *argument.template.shape, *argument.template.strides]
        elif not isinstance(argument, tl.constexpr | None):
            gaps += [(len(fixed), bind)] if (bind := binder(argument)) else []
            fixed.append(constant_of(argument))

    def launch(buffers: Buffers, scratch: int, stream: int) -> Callable[[], None]:
        values = fixed.copy()
        values[3] = stream
        for index, bind in gaps:
            values[index] = bind(buffers, scratch)
        return functools.partial(launcher, *values)

    return launch


def _encoded_once(descriptor: Descriptor, shared_layout: Any) -> _Binder:
    from triton.backends.nvidia.driver import make_tensordesc_arg

    @functools.lru_cache(_DESCRIPTORS_KEPT)
    def encoded(address: int) -> Any:
        # Encoding needs a context, which a thread such as autograd's has only after this.
        torch.cuda.set_device(torch.cuda.current_device())
        return make_tensordesc_arg(_placed(descriptor, address), shared_layout)[0]

    address: Any = binder(Pointer(descriptor.tensor))
    return lambda buffers, scratch: encoded(address(buffers, scratch))


def _placed(descriptor: Descriptor, address: int) -> Any:
    """What Triton's encoder needs of a descriptor."""
    base = SimpleNamespace(data_ptr=address.__int__)
    return SimpleNamespace(**vars(descriptor.template) | {"base": base})


def addressed_uids(arguments: tuple[Any, ...]) -> list[int] | None:
    """The buffers whose addresses decide these arguments. None if something else does too."""
    found = [leaf for _, leaf in leaves(arguments)]
    if any(isinstance(leaf, HostScalar | Capacity) for leaf in found):
        return None
    tensors = [leaf.tensor for leaf in found if isinstance(leaf, Pointer | Descriptor)]
    return [*{tensor.uid for tensor in tensors if not isinstance(tensor, ScratchTensor)}]


def constant_of(argument: Any) -> Any:
    return argument.value if isinstance(argument, Integer | tl.constexpr) else argument


def binder(argument: Any) -> _Binder | None:
    """None for an argument that is the same in every launch."""
    match argument:
        case Pointer(ScratchTensor(offset=offset)):
            return lambda buffers, scratch: scratch + offset
        case Pointer(tensor):
            uid = tensor.uid
            return lambda buffers, scratch: buffers[uid].data_ptr()
        case HostScalar(uid, as_bits=True):
            return lambda buffers, scratch: bits_of(buffers[uid])
        case HostScalar(uid, is_float):
            return lambda buffers, scratch: (float if is_float else int)(buffers[uid])
        case Capacity(uid):
            return lambda buffers, scratch: layout.span(buffers[uid].shape, buffers[uid].stride())
        case Descriptor(tensor):
            address: Any = binder(Pointer(tensor))
            return lambda buffers, scratch: _placed(argument, address(buffers, scratch))
        case tuple():
            return _tuple_binder(argument)
    return None


def _tuple_binder(members: tuple[Any, ...]) -> _Binder | None:
    constants = list(map_leaves(constant_of, members))
    gaps = [(index, bind) for index, member in enumerate(members) if (bind := binder(member))]

    def fill(buffers: Buffers, scratch: int) -> tuple[Any, ...]:
        values = constants.copy()
        for index, bind in gaps:
            values[index] = bind(buffers, scratch)
        return tuple(values)

    return fill if gaps else None
