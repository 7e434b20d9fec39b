"""The private names of PyTorch that are in use.

Dynamo's two only save host time, and everything works without them.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch.autograd import forward_ad
from torch.nn import functional
from torch.utils import _python_dispatch, _pytree

F = TypeVar("F", bound=Callable[..., object])
Allocator = Callable[[Sequence[int], Sequence[int], torch.dtype], torch.Tensor]

_GUARDS = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
_TensorGuards = getattr(_GUARDS, "TensorGuards", None)
_empty_strided_cuda: Allocator | None = getattr(_GUARDS, "_empty_strided_cuda", None)


# Memory and streams


def likeness_check(
    tensors: Sequence[torch.Tensor], in_layout: bool = True
) -> Callable[..., bool] | None:
    """One quick call that says if other tensors have these classes, types, devices and layouts."""
    if _TensorGuards is None:
        return None

    def guards_of(*some: torch.Tensor) -> Any:
        free = None if in_layout else [[None] * tensor.dim() for tensor in some]
        return _TensorGuards(*some, dynamic_dims_sizes=free, dynamic_dims_strides=free)

    if len(set(map(id, tensors))) == len(tensors):
        return guards_of(*tensors).check  # type: ignore[no-any-return]
    # One set of guards fails any call that has a tensor twice.
    check, each = _TensorGuards.check, [*map(guards_of, tensors)]
    return lambda *others: all(map(check, each, others))


def allocator_for(device: torch.device) -> Callable[[], Allocator]:
    """Gives the quickest `empty_strided` for the device. That depends on the current GPU."""

    def usual(dims: Sequence[int], strides: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        return torch.empty_strided(dims, strides, dtype=dtype, device=device)

    quick, index = _empty_strided_cuda, device.index
    if quick is None or device.type != "cuda":
        return lambda: usual
    return lambda: quick if current_gpu() == index else usual


def is_sole_owner(tensor: torch.Tensor) -> bool:
    """Whether no other tensor has its storage, and PyTorch allocated that."""
    storage = tensor.untyped_storage()
    holders = torch._C._storage_Use_Count(storage._cdata)
    return holders == 2 and storage.resizable()  # The variable `storage` is the second.


def bytes_at(address: int, size: int, device: torch.device) -> torch.Tensor:
    """A tensor that does not own its memory."""
    storage = torch._C._construct_storage_from_data_pointer(address, device, size)
    return torch.empty(0, dtype=torch.uint8, device=device).set_(storage)


# Each launch calls these three, so they are PyTorch's own functions and not wrappers. The public
# forms of the first two initialize CUDA and make Python objects, which takes microseconds.
if torch._C._has_cuda:  # True for ROCm as well.
    current_gpu = torch._C._cuda_getDevice
    current_stream_address = torch._C._cuda_getCurrentRawStream
reserved_sms = torch._C._get_sm_carveout_experimental  # Those kept free for NCCL, or None.


# Autograd and tracing

tree_map = _pytree.tree_map
# What `torch.autograd.graph.increment_version` calls, without its Python.
increment_versions = torch._C._increment_version


def is_any_autocast_enabled() -> bool:
    return torch._C._is_any_autocast_enabled()


def is_forward_mode() -> bool:
    """Whether tensors can have tangents now, as under `torch.func.jvp`."""
    return forward_ad._current_level >= 0


def is_transformed() -> bool:
    """Whether forward mode, or any transform of `torch.func`, is active."""
    return torch._C._are_functorch_transforms_active() or is_forward_mode()


def is_eager() -> bool:
    """Whether no tracer, dispatch mode or transform needs to see each op."""
    return not (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._get_tracing_state()
        or forward_ad._current_level >= 0
    )


def needs_gradient(*tensors: torch.Tensor | None) -> bool:
    return torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors)


def version_of(tensor: torch.Tensor) -> int:
    """It grows with each change in place."""
    return tensor._version


def is_lazy_zero(tensor: torch.Tensor) -> bool:
    """Autograd gives some gradients that are all 0 no memory."""
    return tensor._is_zerotensor()


def quick_apply(function: type[torch.autograd.Function]) -> Callable[..., Any]:
    """Its `apply`, past the Python that only `torch.func` needs."""
    apply: Callable[..., Any] = super(torch.autograd.Function, function).apply  # type: ignore[misc]
    return apply


def never_compiled(function: F) -> F:
    """As `torch.compiler.disable`, which imports Dynamo at once. That takes seconds."""
    disabled: F = torch._disable_dynamo(function)  # type: ignore[attr-defined, assignment]
    return disabled


def active_flop_formulas() -> list[dict[object, Callable[..., int]]]:
    """Those of each `FlopCounterMode` that is counting, by op."""
    modes = _python_dispatch._get_current_dispatch_mode_stack()
    counters = [getattr(mode, "counter", None) for mode in modes]
    return [one.flop_registry for one in counters if one and hasattr(one, "flop_registry")]


def call_composite(op: torch._ops.OpOverload, *arguments: object, **keywords: object) -> object:
    """PyTorch's implementation of the op in other ops, past any that overrides it."""
    return op._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *arguments, **keywords)


def remove_kernels(library: torch.library.Library) -> None:
    library._destroy()  # type: ignore[no-untyped-call]


# Distributed


def waited_for(tensor: torch.Tensor) -> torch.Tensor:
    """The plain result of a functional collective. Any other tensor stays as it is."""
    collectives = sys.modules.get("torch.distributed._functional_collectives")
    if collectives is not None and isinstance(tensor, collectives.AsyncCollectiveTensor):
        tensor = tensor.trigger_wait()
    return tensor


def is_attention_wrapped_for_ring() -> bool:
    """Whether PyTorch's `context_parallel` context has replaced its attention function."""
    function = functional.scaled_dot_product_attention
    if function is torch._C._nn.scaled_dot_product_attention:
        return False
    return function.__module__.startswith("torch.distributed.")


def has_context_parallel_dispatch() -> bool:
    """Whether PyTorch takes a DTensor that is sharded by token for a part of its own ring."""
    from torch.distributed.tensor import DTensor

    attention = torch.ops.aten._scaled_dot_product_flash_attention.default
    return attention in DTensor._op_dispatcher._custom_op_handlers


def hint_of(size: int | torch.SymInt) -> int:
    """The value that a tracer's symbolic integer has in its example. Asking adds no guard."""
    hint = size.node.hint if isinstance(size, torch.SymInt) else size
    return int(size if hint is None else hint)
