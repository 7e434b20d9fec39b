"""cuDNN's ops, as a table over ours."""

from hipdnn_py.cudnn import attention, layouts
from hipdnn_py.cudnn.enums import data_type
from hipdnn_py.cudnn.errors import supported_if
from hipdnn_py.cudnn.norms import NORMS
from hipdnn_py.cudnn.translation import Call, Op, Options, Translation
from hipdnn_py.ir.segments import OffsetKind
from hipdnn_py.ops.attention.backward import SdpaBwdNode
from hipdnn_py.ops.attention.forward import SdpaFwdNode
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.ops.block_scale import BlockScaleDequantizeNode, BlockScaleQuantizeNode
from hipdnn_py.ops.concatenate import ConcatenateNode
from hipdnn_py.ops.convolution import (
    ConvolutionDgradNode,
    ConvolutionFpropNode,
    ConvolutionWgradNode,
)
from hipdnn_py.ops.grouped_matmul import MoeGroupedMatmulBwdNode, MoeGroupedMatmulNode
from hipdnn_py.ops.matmul import MatmulNode
from hipdnn_py.ops.methods import POINTWISE_METHODS, pointwise_parameters
from hipdnn_py.ops.pointwise import PointwiseNode
from hipdnn_py.ops.reduction import ReductionNode
from hipdnn_py.ops.rope import RopeBackwardNode, RopeNode
from hipdnn_py.ops.views import ReshapeNode, SliceNode, TransposeNode

# Calling one of these raises `cudnnGraphNotSupportedError`.
ABSENT = [
    *("sdpa_mxfp8", "sdpa_mxfp8_backward", "custom_reduction"),
    *(
        f"{linear_attention}{form}"
        for linear_attention in ("gdn", "gdn2", "gdp", "kda", "mamba2")
        for form in ("", "_bwd", "_summary", "_summary_bwd")
    ),
]

_COMMON = "compute_data_type name"
_RELU = f"negative_slope lower_clip upper_clip {_COMMON}"
_ROPE = f"output_scale rope_dim {_COMMON}"
_POINTWISE_OPTIONS = {
    "relu": _RELU,
    "relu_backward": _RELU,
    "swish": f"swish_beta {_COMMON}",
    "swish_backward": "compute_data_type swish_beta name",
}
_LENGTHS = "use_alibi_mask=alibi_mask use_padding_mask=padding_mask seq_len_q seq_len_kv"
_CAUSAL = "use_causal_mask=causal_mask use_causal_mask_bottom_right=causal_mask_bottom_right"
_BAND = (
    "sliding_window_length diagonal_alignment diagonal_band_left_bound diagonal_band_right_bound"
)
_PAGES = "paged_attention_k_table paged_attention_v_table paged_attention_max_seq_len_kv"


def _pointwise(name: str) -> Op:
    mode, _ = POINTWISE_METHODS[name]

    def prepare(options: Options) -> None:
        options["mode"] = mode
        if options["compute_data_type"] in (data_type.HALF, data_type.BFLOAT16):
            options["compute_data_type"] = data_type.FLOAT

    positional, _ = pointwise_parameters(name)
    return Op(
        PointwiseNode,
        " ".join(f"{key}={parameter.keyword}" for key, parameter in positional.items()),
        _POINTWISE_OPTIONS.get(name, _COMMON),
        layouts.like_last_operand,
        operand_suffixes=("IN_0", "IN_1", "IN_2"),
        prepare=prepare,
        ours=name,
    )


def _convolution(node: type[AnyNode], operands: str, suffixes: tuple[str, str]) -> list[Op]:
    options = f"stride dilation convolution_mode {_COMMON}"
    return [
        Op(node, operands, f"{padding} {options}", layouts.channels_last, operand_suffixes=suffixes)
        for padding in ("padding", "pre_padding post_padding")
    ]


def _add_reduction(to: Translation, call: Call) -> None:
    """If its result has no dims, it reduces no axis."""
    to.add_call(call, axis=None if to.layout_of(call.options["y"]).dim else ())


def _prepare_concatenate(options: Options) -> None:
    supported_if(options.pop("in_place_index") is None, "in_place_index is not implemented")


def _add_rope(to: Translation, call: Call) -> None:
    """cuDNN's angles are `[S, 1, 1, D]`, and it is the last elements of a head that turn."""
    name, head_dim = call.options["name"], to.layout_of(call.options["x"]).dim[-1]
    freqs = to.add("transpose", call.options["freqs"], [1, 2, 0, 3], name=name)
    to.add_call(call, freqs=freqs, rope_offset=head_dim - (call.options["rope_dim"] or head_dim))


def _add_grouped(to: Translation, call: Call) -> None:
    """With one offset more than there are experts, the last is an end."""
    weight = call.options.get("weight") or call.options["dweight"]
    experts, offsets = (to.layout_of(one).dim[:1] for one in (weight, call.operands[2]))
    has_end = bool(experts) and [experts[0] + 1] == list(offsets)
    to.add_call(call, offset_kind=OffsetKind.BOUNDS if has_end else OffsetKind.STARTS)


# A list holds the overloads of one method.
OPS: dict[str, Op | list[Op]] = {
    **{name: _pointwise(name) for name in POINTWISE_METHODS if name != "silu"},
    "matmul": Op(
        MatmulNode,
        "A=a B=b",
        "compute_data_type padding name",
        operand_suffixes=("A", "B"),
        without_effect=("padding",),  # It fills what cuDNN's Python frontend never cuts.
    ),
    "moe_grouped_matmul": Op(
        MoeGroupedMatmulNode,
        "token weight first_token_offset",
        "token_index token_ks mode compute_data_type top_k name top_k_scores",
        results={"output": "Output"},
        add=_add_grouped,
    ),
    "moe_grouped_matmul_bwd": Op(
        MoeGroupedMatmulBwdNode,
        "doutput token first_token_offset",
        _COMMON,
        layouts.column_major,
        results={"dweight": "DWeight"},
        add=_add_grouped,
    ),
    "conv_fprop": _convolution(ConvolutionFpropNode, "image=x weight=w", ("X", "W")),
    "conv_dgrad": _convolution(ConvolutionDgradNode, "loss=dy filter=w", ("DY", "W")),
    "conv_wgrad": _convolution(ConvolutionWgradNode, "image=x loss=dy", ("X", "DY")),
    "reduction": Op(
        ReductionNode, "input=x mode", _COMMON, layouts.channels_last, add=_add_reduction
    ),
    "reshape": Op(
        ReshapeNode, "input=x", "name reshape_mode", layouts.channels_last, add=layouts.add_reshape
    ),
    "transpose": Op(TransposeNode, "input=x permutation", _COMMON, layouts.transposed),
    "slice": Op(SliceNode, "input=x", f"slices {_COMMON}", layouts.sliced),
    **NORMS,
    "concatenate": Op(
        ConcatenateNode,
        "inputs axis",
        "in_place_index name",
        layouts.like_first_operand,
        prepare=_prepare_concatenate,
    ),
    "rope": Op(RopeNode, "input=x freqs", _ROPE, layouts.like_first_operand, add=_add_rope),
    "rope_backward": Op(
        RopeBackwardNode, "dY=x freqs", _ROPE, layouts.like_first_operand, add=_add_rope
    ),
    "block_scale_quantize": Op(
        BlockScaleQuantizeNode,
        "input=x block_size",
        f"axis transpose {_COMMON}",
        layouts.block_scaled,
        results={"y": "Y", "scale": "scale"},
        add=layouts.add_quantize,
    ),
    "block_scale_dequantize": Op(
        BlockScaleDequantizeNode,
        "input=x descale=scale block_size",
        f"is_negative_scale {_COMMON}",
        layouts.block_scaled,
        without_effect=("is_negative_scale",),  # It permits them, and here they always are.
        add=layouts.add_dequantize,
    ),
    "sdpa": Op(
        SdpaFwdNode,
        "q k v",
        f"is_inference attn_scale bias block_mask {_LENGTHS} {_CAUSAL} {_BAND} dropout rng_dump "
        f"{_PAGES} {_COMMON} score_mod generate_stats implementation score_max=max score_sum_exp "
        "sink_token unfuse_fma cu_seq_len_q cu_seq_len_kv max_total_seq_len_q max_total_seq_len_kv "
        "stats_use_log2 kv_mask descale_k descale_v softmax_precision",
        results={"o": "O", "stats": "Stats"},
        # One chooses between two of cuDNN's own engines, and one only permits less precision.
        without_effect=("implementation", "softmax_precision"),
        prepare=attention.prepare_forward,
        add=attention.add_attention,
    ),
    "sdpa_fp8": Op(
        SdpaFwdNode,
        "q k v descale_q descale_k descale_v descale_s scale_s scale_o",
        f"is_inference attn_scale bias {_LENGTHS} {_CAUSAL} sliding_window=sliding_window_length "
        "diagonal_alignment left_bound=diagonal_band_left_bound "
        f"right_bound=diagonal_band_right_bound dropout rng_dump {_PAGES} {_COMMON} fn=score_mod "
        "generate_stats score_max=max score_sum_exp sink_token",
        results={"o": "O", "stats": "Stats", "amax_s": "Amax_S", "amax_o": "Amax_O"},
        prepare=attention.prepare_fp8,
        add=attention.add_attention,
    ),
    "sdpa_backward": Op(
        SdpaBwdNode,
        "q k v o dO=do stats",
        f"attn_scale bias dBias=dbias {_LENGTHS} max_total_seq_len_q max_total_seq_len_kv "
        f"{_CAUSAL} {_BAND} dropout rng_dump use_deterministic_algorithm=deterministic_algorithm "
        f"{_COMMON} score_mod score_mod_bprop sink_token dSink_token=dsink_token",
        prepare=attention.prepare,
        add=attention.add_attention,
    ),
    "sdpa_fp8_backward": Op(
        SdpaBwdNode,
        "q k v o dO=do stats descale_q descale_k descale_v descale_o descale_dO=descale_do "
        "descale_s descale_dP=descale_dp scale_s scale_dQ=scale_dq scale_dK=scale_dk "
        "scale_dV=scale_dv scale_dP=scale_dp",
        f"attn_scale use_padding_mask=padding_mask seq_len_q seq_len_kv {_CAUSAL} "
        "diagonal_alignment left_bound=diagonal_band_left_bound "
        "right_bound=diagonal_band_right_bound use_deterministic_algorithm=deterministic_algorithm "
        f"dropout {_COMMON} sink_token dSink_token=dsink_token",
        results={"dq": "dQ", "dk": "dK", "dv": "dV"}
        | {f"amax_d{letter.lower()}": f"Amax_d{letter}" for letter in "QKVP"},
        prepare=attention.prepare,
        add=attention.add_attention,
    ),
}
OPS["scaled_dot_product_flash_attention"] = OPS["sdpa"]
OPS["scaled_dot_product_flash_attention_backward"] = OPS["sdpa_backward"]
