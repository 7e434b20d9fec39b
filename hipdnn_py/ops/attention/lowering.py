"""From a validated node's attributes to the fields that both passes' problems have."""

from collections.abc import Mapping
from typing import Any

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.attention import (
    MASK_BLOCK,
    Band,
    MaskDropout,
    RandomDropout,
    ResultScaling,
    Scaling,
    Side,
)
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attention.attributes import CommonSdpaAttributes, DiagonalAlignment
from hipdnn_py.ops.attention.rules import HEAD_DIM, LENGTH

Specs = Mapping[str, TensorSpec]

# The ports that have an element for each score.
SCORE_PORTS = ("bias", "attn_mask", "dropout_mask")
BLOCK_MASKS = ("block_mask", "full_block_mask")
SCORE_FACTORS, _O_FACTORS = ("descale_q", "descale_k"), ("descale_v", "scale_s", "descale_s")
FACTOR_PORTS = (*SCORE_FACTORS, *_O_FACTORS, "scale_o")  # Of the forward pass.


def common_fields(attributes: CommonSdpaAttributes, specs: Specs, batch: int) -> dict[str, Any]:
    scores = {port: specs[port].with_rank(4) for port in SCORE_PORTS if port in specs}
    masks = [scores["attn_mask"]] if "attn_mask" in scores else []
    if "bias" in scores and scores["bias"].data_type is DataType.BOOLEAN:
        masks.append(scores.pop("bias"))
    slopes = specs.get("alibi_slopes")
    query_side = _side("q", attributes, specs, batch)
    key_side = _side("kv", attributes, specs, batch)
    return {
        **{port: specs[port] for port in "qkvo"},
        "batch": batch,
        "query_side": query_side,
        "key_side": key_side,
        "scale": _scale(attributes, specs),
        "band": _band(attributes, query_side.max_length + key_side.max_length),
        **{port: specs.get(port) for port in BLOCK_MASKS},
        "bias": scores.get("bias"),
        "alibi": attributes.alibi_mask or slopes is not None,
        "alibi_slopes": slopes and slopes.with_rank(2),
        "masks": tuple(masks),
        "sink": specs.get("sink_token"),
        "dropout": _dropout(attributes, specs),
        "compute_type": attributes.compute_data_type,
    }


def present(specs: Specs, *ports: str) -> tuple[TensorSpec, ...]:
    return tuple(specs[port] for port in ports if port in specs)


def forward_scaling(specs: Specs) -> Scaling:
    of_o = present(specs, *_O_FACTORS)
    return Scaling(
        of_scores=present(specs, *SCORE_FACTORS),
        o=ResultScaling(of_o, specs.get("amax_o"), present(specs, "scale_o")),
        amax_s=specs.get("amax_s"),
    )


def _side(side: str, attributes: CommonSdpaAttributes, specs: Specs, batch: int) -> Side:
    axis, mask_unit = (2, MASK_BLOCK) if side == "q" else (3, 8 * MASK_BLOCK)
    starts = specs.get(f"cu_seq_len_{side}")
    max_total = getattr(attributes, f"max_total_seq_len_{side}")
    unpaged = [specs[port].dims[LENGTH] for port in side if f"page_table_{port}" not in specs]
    tabled = [
        getattr(attributes, "max_seq_len_kv", None) or table.dims[LENGTH] * specs[port].dims[LENGTH]
        for port in side
        if (table := specs.get(f"page_table_{port}"))
    ]
    rows = unpaged[0] if unpaged else min(tabled) * (batch if starts else 1)
    # With packed sequences, a tensor that is indexed within a sequence bounds their length.
    sizes = [specs[port].with_rank(4).dims[axis] for port in SCORE_PORTS if port in specs]
    limits = [rows, *tabled, *(size for size in sizes if size > 1)]
    limits += [specs[port].dims[axis] * mask_unit for port in BLOCK_MASKS if port in specs]
    total = min(rows if starts else batch * rows, batch * min(limits))
    total = total if max_total is None else min(total, int(max_total))
    lengths = specs.get(f"seq_len_{side}")
    return Side(rows, min(*limits, max(total, 1)), total, lengths, starts)


def _scale(attributes: CommonSdpaAttributes, specs: Specs) -> float | TensorSpec:
    if scale := specs.get("attn_scale"):
        return scale if scale.constant is None else float(scale.constant)
    value = attributes.attn_scale_value
    return float(specs["q"].dims[HEAD_DIM] ** -0.5 if value is None else value)


def _band(attributes: CommonSdpaAttributes, widest: int) -> Band:
    """The keys that every one of the node's bounds leaves visible."""
    window_left, window_right = attributes.window or (None, None)
    keys_kept = attributes.diagonal_band_left_bound
    causal = attributes.causal_mask or attributes.causal_mask_bottom_right
    left = _tightest(window_left, None if keys_kept is None else keys_kept - 1)
    right = _tightest(window_right, attributes.diagonal_band_right_bound, 0 if causal else None)
    return Band(
        # A wider bound hides nothing more, and could overflow an index.
        left=left and min(left, widest),
        right=right and min(right, widest),
        bottom_right=attributes.causal_mask_bottom_right
        or attributes.diagonal_alignment is DiagonalAlignment.BOTTOM_RIGHT
        or (left is None and right is None),  # Where ALiBi is anchored.
    )


def _tightest(*bounds: int | None) -> int | None:
    """The smallest bound, where None and negative numbers stand for no bound."""
    stated = [int(bound) for bound in bounds if bound is not None and bound >= 0]
    return min(stated, default=None)


def _dropout(attributes: CommonSdpaAttributes, specs: Specs) -> RandomDropout | MaskDropout | None:
    if mask := specs.get("dropout_mask"):
        return MaskDropout(mask, specs["dropout_scale"], specs.get("dropout_scale_inv"))
    probability, dump = float(attributes.dropout_probability or 0), specs.get("rng_dump")
    if probability or dump:
        return RandomDropout(probability, specs["seed"], specs["offset"], dump)
    return None
