"""The attention function that the layers of Transformers call."""

import importlib
from typing import cast

import torch

from hipdnn_py.errors import ErrorCode, refuse
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch.attention import scaled_dot_product_attention
from hipdnn_py.pytorch.hugging_face.loading import EAGER_ONLY_SOURCES
from hipdnn_py.pytorch.hugging_face.masks import LazyMask, Window

# Models hand every keyword down to every layer. These tensors are known to add nothing to the mask.
_TENSORS_FOR_OTHERS = frozenset(
    {
        # What FlashAttention takes in place of a mask.
        *("position_ids", "cu_seq_lens_q", "cu_seq_lens_k", "max_length_q", "max_length_k"),
        # For the loss.
        *("labels", "shift_labels", "num_items_in_batch"),
        # For embeddings, caches and other kinds of layer.
        *("input_ids", "token_type_ids", "mm_token_type_ids", "cache_position", "seq_idx"),
    }
)


def attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    s_aux: torch.Tensor | None = None,
    sinks: torch.Tensor | None = None,
    position_bias: torch.Tensor | None = None,
    output_attentions: bool | None = False,
    **others: object,
) -> tuple[torch.Tensor, None]:
    """`s_aux` is a sink for each head, and `sinks` has one for each head or for each query."""
    if attention_mask is not None:
        others.pop("indices", None)  # Sparse layers put the keys that they chose in the mask too.
    _refuse_unknown_tensors(module, others)
    if output_attentions:
        _warn_of_no_weights()

    mask, window = _mask_and_window(attention_mask, query.shape[2], key.shape[2])
    if attention_mask is None:
        is_causal = _says_it_is_causal(module) if is_causal is None else is_causal
        window = (None, 0) if is_causal else None
    if position_bias is not None:
        mask = _with_bias(mask, position_bias)

    result = scaled_dot_product_attention(
        query,
        key,
        value,
        mask,
        dropout,
        scale=scaling,
        enable_gqa=True,
        window=window,
        alignment=DiagonalAlignment.BOTTOM_RIGHT,
        soft_cap=softcap,
        sinks=s_aux,
        return_lse=sinks is not None,
    )
    if sinks is not None:
        result = _share_with_sinks(result[0], result[1], sinks)
    return cast(torch.Tensor, result).transpose(1, 2).contiguous(), None


def _refuse_unknown_tensors(module: torch.nn.Module, keywords: dict[str, object]) -> None:
    for name, value in keywords.items():
        if name not in _TENSORS_FOR_OTHERS and _holds_tensor(value):
            refuse(
                f"{type(module).__name__} gave its attention the tensor {name!r}, which we do not "
                "know how to apply. If it is an input that the model does not need, leave it out; "
                "otherwise use another attn_implementation",
                ErrorCode.GRAPH_NOT_SUPPORTED,
            )


def _holds_tensor(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return any(_holds_tensor(item) for item in value)
    return isinstance(value, torch.Tensor)


def _warn_of_no_weights() -> None:
    logger = importlib.import_module("transformers").logging.get_logger()
    logger.warning_once(
        "`hipdnn` attention never stores its weights, so `output_attentions=True` returns none. "
        'Load the model with `attn_implementation="eager"` to get them.'
    )


def _says_it_is_causal(layer: torch.nn.Module) -> bool:
    """This is all there is to go by when the model has asked for no mask."""
    return getattr(layer, "is_causal", False) and type(layer).__module__ not in EAGER_ONLY_SOURCES


def _mask_and_window(
    mask: torch.Tensor | None, queries: int, keys: int
) -> tuple[torch.Tensor | None, Window | None]:
    if not isinstance(mask, LazyMask):
        return mask, None
    # A window lies on the diagonal of the mask, which a layer with other lengths does not share.
    fits = mask.window is None or mask.lengths == (queries, keys)
    if fits and mask.written_out is None:
        return mask.visible, mask.window
    return mask.write_out(), None


def _with_bias(mask: torch.Tensor | None, bias: torch.Tensor) -> torch.Tensor:
    if mask is None:
        return bias
    return bias.where(mask, -torch.inf) if mask.dtype == torch.bool else bias + mask


def _share_with_sinks(output: torch.Tensor, lse: torch.Tensor, sinks: torch.Tensor) -> torch.Tensor:
    """The kernels take a sink for each head only. Any sink just takes a share of its row's sum."""
    if sinks.dim() == 1:
        sinks = sinks[:, None, None]
    elif sinks.dim() != 4 or sinks.shape[3] != 1:
        refuse(f"sinks is {list(sinks.shape)}; it must be [heads] or [batch, heads, queries, 1]")
    return (output * torch.sigmoid(lse[..., None] - sinks)).to(output.dtype)
