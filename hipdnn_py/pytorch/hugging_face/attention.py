"""The attention function that the layers of Transformers call."""

import importlib
from collections.abc import Mapping
from typing import cast

import torch

from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch.attending import Window, attend_with
from hipdnn_py.pytorch.attention import scaled_dot_product_attention
from hipdnn_py.pytorch.hugging_face import batching, packing
from hipdnn_py.pytorch.hugging_face.loading import EAGER_ONLY_SOURCES
from hipdnn_py.pytorch.hugging_face.masks import CAUSAL, LazyMask
from hipdnn_py.pytorch.operands import autocast
from hipdnn_py.pytorch.plans import Inputs

# Models hand every keyword down to every layer. These tensors are known to add nothing to the mask.
_TENSORS_FOR_OTHERS = frozenset(
    {
        # What FlashAttention takes in place of a mask.
        *("position_ids", "cu_seq_lens_q", "cu_seq_lens_k", "max_length_q", "max_length_k"),
        # For the loss.
        *("labels", "shift_labels", "num_items_in_batch"),
        # For embeddings, caches and other kinds of layer.
        *("input_ids", "token_type_ids", "mm_token_type_ids", "cache_position", "seq_idx"),
        # Of `generate_batch`.
        *("block_table", "k_cache", "v_cache", "read_index", "write_index"),
        *("logits_indices", "logits_processor_args"),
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

    if isinstance(attention_mask, LazyMask):
        _look_for_documents(attention_mask, others.get("position_ids"))
    takes_lengths = position_bias is None and sinks is None
    mask, window = _mask_and_window(attention_mask, query.shape[2], key.shape[2], takes_lengths)
    if attention_mask is None:
        is_causal = _says_it_is_causal(module) if is_causal is None else is_causal
        window = CAUSAL if is_causal else None
    if position_bias is not None:
        mask = _with_bias(mask, position_bias)

    inputs: Inputs | None
    if batching.is_continuous(others):
        require(
            takes_lengths and mask is None, "generate_batch takes no bias or mask of a model's own"
        )
        inputs, window = batching.inputs_and_window(Inputs(query, key, value), others)
    else:
        inputs = _with_lengths(Inputs(query, key, value, mask), attention_mask, others)
    if inputs is not None:
        require(sinks is None, "packed sequences take no sink for each query")
        q, k, v = autocast(*inputs[:3])
        options = (
            dropout,
            False,
            scaling,
            window,
            DiagonalAlignment.BOTTOM_RIGHT,
            False,
            softcap,
            s_aux,
        )
        o = attend_with(Inputs(q, k, v, *inputs[3:]), *options)[0].transpose(1, 2)
        return o.reshape(query.shape[0], query.shape[2], *o.shape[2:]).contiguous(), None

    # One causal query sees every key. With default options, the call takes the least host time.
    if window == CAUSAL and query.shape[2] == 1:
        window = None
    alignment = DiagonalAlignment.BOTTOM_RIGHT if window else DiagonalAlignment.TOP_LEFT
    result = scaled_dot_product_attention(
        query,
        key,
        value,
        mask,
        dropout,
        scale=scaling,
        enable_gqa=True,
        window=window,
        alignment=alignment,
        soft_cap=softcap,
        sinks=s_aux,
        return_lse=sinks is not None,
    )
    if sinks is not None:
        result = _share_with_sinks(result[0], result[1], sinks)
    return cast(torch.Tensor, result).transpose(1, 2).contiguous(), None


def _look_for_documents(mask: LazyMask, positions: object) -> None:
    """The first layer does so for all."""
    if mask.may_be_packed and isinstance(positions, torch.Tensor) and packing.can_look_at_values():
        batch, fits = mask.shape[0], positions.dim() == 2 and positions.shape[1] == mask.lengths[0]
        if fits and len(positions) in (1, batch) and mask.written_out is None:
            mask.keep_apart(packing.documents_by(positions.expand(batch, -1)))


def _with_lengths(
    inputs: Inputs, given_mask: torch.Tensor | None, keywords: Mapping[str, object]
) -> Inputs | None:
    """None for a plain batch. A flattened one may come with FlashAttention's keywords."""
    q, k, v, mask = inputs.q, inputs.k, inputs.v, inputs.bias
    starts = keywords.get("cu_seq_lens_q")
    # Most calls have no starts, and need not spend host time on reading the shapes.
    if starts is not None and (len(q) > 1 or q.shape[2] != k.shape[2]):
        starts = None
    if isinstance(given_mask, LazyMask) and given_mask.written_out is None:
        if given_mask.used_keys is not None:
            return inputs._replace(seq_len_kv=given_mask.used_keys)
        starts = starts if given_mask.starts is None else given_mask.starts
    if not isinstance(starts, torch.Tensor):
        return None
    q, k, v = (one.transpose(1, 2).flatten(0, 1)[None].transpose(1, 2) for one in (q, k, v))
    return Inputs(q, k, v, mask, cu_seq_len_q=starts.int(), cu_seq_len_kv=starts.int())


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
    mask: torch.Tensor | None, queries: int, keys: int, takes_lengths: bool
) -> tuple[torch.Tensor | None, Window | None]:
    if not isinstance(mask, LazyMask):
        return mask, None
    # A window lies on the diagonal of the mask, which a layer with other lengths does not share.
    fits = mask.window is None or mask.lengths == (queries, keys)
    has_lengths = mask.used_keys is not None or mask.documents is not None
    if fits and mask.written_out is None and (takes_lengths or not has_lengths):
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
