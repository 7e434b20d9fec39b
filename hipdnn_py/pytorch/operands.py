"""What a tensor can carry beside its memory, and what our functions do about it."""

import sys
from collections.abc import Sequence

import torch

from hipdnn_py.common import buffers
from hipdnn_py.common.buffers import PLAIN_CLASSES
from hipdnn_py.common.torch_internals import is_any_autocast_enabled
from hipdnn_py.errors import refuse
from hipdnn_py.ops.attention.attributes import DiagonalAlignment


def are_plain(tensors: Sequence[torch.Tensor | None]) -> bool:
    """Whether kernels can read them as they lie. PyTorch resolves the others for a custom op."""
    try:
        for tensor in tensors:
            if tensor is not None and (
                type(tensor) not in PLAIN_CLASSES or tensor.is_neg() or not tensor.data_ptr()
            ):
                return False
    except RuntimeError:  # Sparse and batched tensors have no address to ask for.
        return False
    return True


def require_understood(tensor: object, what: str) -> None:
    """Refuses what a custom op would misread."""
    if not isinstance(tensor, torch.Tensor):
        refuse(f"{what} is of type {type(tensor).__name__}; it must be a torch tensor")
    if tensor.is_nested or tensor.layout != torch.strided:
        refuse(f"{what} is sparse or nested; it must be dense")
    kind = type(tensor)
    if kind in PLAIN_CLASSES or buffers.overrides_ops(kind):
        return
    if buffers.overrides_functions(kind):
        refuse(buffers.unknown_subclass(tensor, what))


def autocast(*tensors: torch.Tensor) -> Sequence[torch.Tensor]:
    """As autocast treats the operands of PyTorch's own attention and linear layers."""
    if not is_any_autocast_enabled():
        return tensors
    kind = tensors[0].device.type
    if kind == "meta" or not torch.is_autocast_enabled(kind):
        return tensors
    dtype, stay = torch.get_autocast_dtype(kind), (torch.bool, torch.float64)
    return [
        t.to(dtype) if isinstance(t, torch.Tensor) and t.dtype not in stay else t for t in tensors
    ]


def causal_bias_alignment(
    mask: object, query: torch.Tensor, key: torch.Tensor
) -> DiagonalAlignment | None:
    """The corner of one of PyTorch's `CausalBias` objects, whose memory means nothing."""
    module = sys.modules.get("torch.nn.attention.bias")  # It is slow to import.
    if module is None or not isinstance(mask, module.CausalBias):
        return None
    if not hasattr(mask, "variant"):
        refuse("attn_mask is a copy or a view of a CausalBias, and has lost its meaning")
    sizes = mask.seq_len_q, mask.seq_len_kv
    # PyTorch takes these two for `is_causal=True`, whatever their sizes.
    if mask.variant == module.CausalVariant.UPPER_LEFT or sizes[0] == sizes[1]:
        return DiagonalAlignment.TOP_LEFT
    if sizes != (query.shape[-2], key.shape[-2]):
        refuse(
            f"attn_mask is a CausalBias for {sizes[0]} queries and {sizes[1]} keys; there are "
            f"{query.shape[-2]} and {key.shape[-2]}"
        )
    return DiagonalAlignment.BOTTOM_RIGHT
