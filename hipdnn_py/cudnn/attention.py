"""Where cuDNN's attention means something else than ours: its scale, masks and score modifiers."""

import math

from hipdnn_py.cudnn.enums import data_type
from hipdnn_py.cudnn.errors import supported_if
from hipdnn_py.cudnn.tensors import tensor
from hipdnn_py.cudnn.translation import Call, Options, Translation
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.tensor import TensorAttributes

_LEFT, _RIGHT = "diagonal_band_left_bound", "diagonal_band_right_bound"
_EXCLUSIVE_PAIRS = (
    ("causal_mask", "causal_mask_bottom_right"),
    ("causal_mask", _RIGHT),
    ("causal_mask_bottom_right", _RIGHT),
    ("sliding_window_length", _LEFT),
)


def prepare(options: Options) -> None:
    """A causal flag sets the alignment, and an explicit bound wins over a flag or a window."""
    if options["compute_data_type"] is not data_type.DOUBLE:
        options["compute_data_type"] = data_type.FLOAT
    left, right = options.pop("sliding_window_length", None), None
    if options.pop("causal_mask"):
        options["diagonal_alignment"], right = DiagonalAlignment.TOP_LEFT, 0
    if options.pop("causal_mask_bottom_right"):
        options["diagonal_alignment"], right = DiagonalAlignment.BOTTOM_RIGHT, 0
    for key, implied, least in ((_LEFT, left, 1), (_RIGHT, right, 0)):
        bound = options[key] = implied if options[key] is None else options[key]
        require(bound is None or bound >= least, f"{key} is {bound}; it must be at least {least}")


def prepare_forward(options: Options) -> None:
    is_inference, has_stats = options.pop("is_inference"), options.pop("generate_stats")
    require(
        isinstance(has_stats if is_inference is None else is_inference, bool)
        and None in (is_inference, has_stats),
        "give exactly one of generate_stats and is_inference, as a bool",
    )
    if is_inference or has_stats is False:
        options["stats"] = None
    for pair in _EXCLUSIVE_PAIRS:
        names = " and ".join(pair).replace("causal_mask", "use_causal_mask")
        is_unset = [options[key] is None or options[key] is False for key in pair]
        require(any(is_unset), f"{names} are both set; choose one")
    prepare(options)


def prepare_fp8(options: Options) -> None:
    """With no pages to limit, cuDNN drops their limit here, though `sdpa` refuses it."""
    if options["paged_attention_k_table"] is None and options["paged_attention_v_table"] is None:
        del options["paged_attention_max_seq_len_kv"]
    prepare_forward(options)


def add_attention(to: Translation, call: Call) -> None:
    """Our scale must be on the host, so one on the device joins the score modifiers.

    cuDNN differentiates nothing: without `score_mod_bprop`, the gradient passes unchanged.
    """
    scale, forward = call.options["attn_scale"], call.options.get("score_mod")
    bprop = call.options.get("score_mod_bprop")
    in_log2 = call.options.get("stats_use_log2") and call.options["stats"]
    natural = TensorAttributes(is_virtual=True)
    is_on_device = isinstance(scale, tensor) and not scale.is_pass_by_value

    def scaled(values: TensorAttributes) -> TensorAttributes:
        return values * to.native(scale) if is_on_device else values

    def score_mod(graph: PointwiseGraph, scores: TensorAttributes) -> TensorAttributes:
        return to.add_score_mod(forward, graph, scaled(scores))

    def score_mod_bprop(graph: PointwiseGraph, gradient: TensorAttributes) -> TensorAttributes:
        return scaled(to.add_score_mod(bprop, graph, gradient))

    supported_if(
        not (is_on_device and "amax_dp" in call.options), "in FP8, attn_scale must be on the host"
    )
    to.add_call(
        call,
        **_lengths(to, call),
        **_key_mask(call),
        stats_use_log2=None,
        **({"stats": natural} if in_log2 else {}),
        attn_scale=1.0 if scale is None or is_on_device else scale,
        score_mod=score_mod if forward or is_on_device else None,
        score_mod_bprop=score_mod_bprop if "dq" in call.options and (bprop or forward) else None,
    )
    if in_log2:
        stats = call.options["stats"]
        supported_if(not stats.ragged_offset, "stats_use_log2 takes no ragged stats")
        if stats.data_type is data_type.NOT_SET:
            to.native(stats).set_data_type(DataType.FLOAT)
        to.add("mul", natural, math.log2(math.e), output_0=stats)


def _lengths(to: Translation, call: Call) -> Options:
    """cuDNN's prefix sums only tell the lengths. Its ragged offsets say where sequences lie."""
    changes: Options = {}
    for port in ("seq_len_q", "seq_len_kv"):
        lengths, sums = call.options[port], call.options.get(f"cu_{port}")
        require(not (lengths and sums), f"{port} and cu_{port} are both set; choose one")
        if sums:
            sums = to.add("reshape", sums, [-1, 1, 1, 1])
            ends, starts = (to.add("slice", sums, [part]) for part in (slice(1, None), slice(-1)))
            changes |= {port: to.step("sub", ends, starts, to=DataType.INT32), f"cu_{port}": None}
        elif lengths and len(lengths.dim) == 1:
            changes[port] = to.add("reshape", lengths, [-1, 1, 1, 1])
    return changes


def _key_mask(call: Call) -> Options:
    if not (mask := call.options.get("kv_mask")):
        return {}
    if mask.data_type is data_type.BOOLEAN:
        return {"kv_mask": None, "attn_mask": mask}
    supported_if(not call.options["bias"], "an additive kv_mask takes no bias beside it")
    return {"kv_mask": None, "bias": mask}
