"""Our attention inside the models of Hugging Face Transformers.

A mask's rank says what it leaves out. One of rank 4 is complete. With none, the layer says if it is
causal. Ours have only the padding: at rank 3 for a causal mask, and at 5 for the model's window.
"""

import functools
import importlib
from typing import Any

import torch

from hipdnn_py.nodes.sdpa.attributes import DiagonalAlignment
from hipdnn_py.pytorch.attention import scaled_dot_product_attention

_NAME = "hipdnn"
_CAUSAL_RANK, _WINDOW_RANK = 3, 5


def register_with_transformers() -> None:
    """Makes `attn_implementation="hipdnn"` available."""
    transformers = importlib.import_module("transformers")
    masking = importlib.import_module("transformers.masking_utils")
    transformers.AttentionInterface.register(_NAME, _attention)
    transformers.AttentionMaskInterface.register(_NAME, functools.partial(_mask, masking))


def _mask(masking: Any, **given: Any) -> Any:
    if (made := given.get("attention_mask")) is not None and made.dim() != 2:
        return made  # For a static cache, `generate` passes our own result back in.
    keys, first_key = given["kv_length"], given.get("kv_offset", 0)
    padding = masking.prepare_padding_mask(given.get("attention_mask"), keys, first_key)
    function = given.get("mask_function", masking.causal_mask_function)
    is_full = function is masking.bidirectional_mask_function
    first_query, window = given.get("q_offset", 0), given.get("local_size")
    config = given.get("config")
    has_window = (
        window is not None
        and window == getattr(config, "sliding_window", None)
        and getattr(config, "attention_chunk_size", None) is None
    )
    is_causal = (
        given.get("allow_is_causal_skip", True)
        and (function is masking.causal_mask_function or has_window)
        and not isinstance(first_query, torch.Tensor)
        and first_query + given["q_length"] == first_key + keys  # Not so in a static cache.
    )
    if not (is_causal or (is_full and given.get("allow_is_bidirectional_skip"))):
        return masking.sdpa_mask(**given | {"allow_is_causal_skip": False})
    if padding is not None:
        padding = padding[:, first_key : first_key + keys]
        padding = None if not torch.compiler.is_compiling() and padding.all() else padding
    if is_causal and has_window and window < keys:
        everything = torch.ones(1, keys, dtype=torch.bool, device=given.get("device"))
        return (everything if padding is None else padding)[:, None, None, None]
    if padding is None:
        return None
    return padding[:, None, None] if is_full else padding[:, None]


def _attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    s_aux: torch.Tensor | None = None,
    position_bias: torch.Tensor | None = None,
    **for_other_layers: Any,
) -> tuple[torch.Tensor, None]:
    mask, window = attention_mask, None
    if is_causal is None:
        is_causal = getattr(module, "is_causal", True)
    if mask is not None:
        is_causal = mask.dim() in (_CAUSAL_RANK, _WINDOW_RANK)
        window = (module.config.sliding_window - 1, 0) if mask.dim() == _WINDOW_RANK else None
        mask = mask.reshape(len(mask), 1, 1, -1) if is_causal else mask
    if position_bias is not None and mask is not None:
        is_boolean = mask.dtype == torch.bool
        mask = position_bias.where(mask, -torch.inf) if is_boolean else position_bias + mask
    o = scaled_dot_product_attention(
        *(query, key, value, position_bias if mask is None else mask, dropout, is_causal),
        scale=scaling,
        enable_gqa=True,
        window=window,
        alignment=DiagonalAlignment.BOTTOM_RIGHT,
        soft_cap=softcap,
        sinks=s_aux,
    )
    return o.transpose(1, 2).contiguous(), None
