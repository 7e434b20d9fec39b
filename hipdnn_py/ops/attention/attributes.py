"""The ports and options of attention. docs/guides/attention.md gives their meaning."""

import enum
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

import attrs
from typing_extensions import Self

from hipdnn_py.dtypes import DataType, as_data_type
from hipdnn_py.errors import refuse
from hipdnn_py.ops.attributes import Input, Inputs, OpAttributes, Output, Outputs, as_constant
from hipdnn_py.tensor import TensorAttributes

Number = TensorAttributes | float | None


class DiagonalAlignment(enum.Enum):
    """The corner of the scores from which causal masks and windows count."""

    TOP_LEFT = 0
    BOTTOM_RIGHT = 1


class AttentionImplementation(enum.Enum):
    """hipDNN's choice of how attention is lowered."""

    AUTO = 0
    COMPOSITE = 1
    UNIFIED = 2


@attrs.define(kw_only=True)
class CommonSdpaAttributes(OpAttributes):
    """What the forward and backward passes share.

    Attributes:
        q: The queries, `[B, Hq, Sq, D]`. Strides express other layouts, such as BSHD.
        k: The keys, `[B, Hk, Skv, D]`. `Hk` must divide `Hq`.
        v: The values, `[B, Hv, Skv, Dv]`. `Hv` must divide `Hq`.
        attn_scale: The factor of the scores, as a number or a host scalar. Unset, `1 / sqrt(D)`.
        attn_scale_value: Where `attn_scale` is kept if it is a number.
        causal_mask: Whether to hide the keys after the diagonal.
        causal_mask_bottom_right: The same, with the diagonal aligned to the bottom right.
        diagonal_alignment: The corner of the scores from which the diagonal starts.
        diagonal_band_left_bound: A query sees so many keys up to the diagonal, which counts as one.
        diagonal_band_right_bound: A query sees so many keys after the diagonal.
        window: A query sees `(left, right)` keys around the diagonal. `None` leaves a side open.
        bias: It is added to the scaled scores, to which it broadcasts. A boolean one is a mask.
        attn_mask: A boolean tensor that broadcasts to the scores. False hides a score.
        block_mask: A bit for each block of 128 by 128 scores, in `UINT8`. A 0 skips the block.
        full_block_mask: Bits like those. A 1 spares its block `attn_mask` and `mask_mod`.
        mask_mod: A function of `(graph, scores)` that returns a mask, from indices and tensors.
        alibi_mask: Whether to add ALiBi's bias, with the standard slopes.
        alibi_slopes: Other slopes for ALiBi, `[Hq]` or `[B, Hq]`.
        score_mod: A function of `(graph, scores)` that adds pointwise nodes and returns new scores.
        sink_token: For each head, a logit that joins each row's sum: `FLOAT [1, Hq, 1, 1]`.
        padding_mask: Whether to demand sequence lengths. They apply whenever they are given.
        seq_len_q: How many queries each sequence has, `INT32 [B, 1, 1, 1]`.
        seq_len_kv: How many keys each sequence has, `INT32 [B, 1, 1, 1]`.
        cu_seq_len_q: For sequences packed into one batch entry, `B + 1` prefix sums of the queries.
        cu_seq_len_kv: The same for the keys.
        max_total_seq_len_q: A promised bound on the count of queries, which shrinks the workspace.
        max_total_seq_len_kv: The same for the keys.
        dropout_probability: The chance that a weight is dropped.
        seed: The seed of random dropout, as an integer or a tensor of one element.
        offset: Its offset. Each other offset gives an unrelated mask.
        dropout_mask: In place of random dropout, a factor for each weight.
        dropout_scale: The factor of all weights that goes with `dropout_mask`.
        rng_dump: A tensor to receive the mask of random dropout, with 1 for a kept weight.
    """

    aliases: ClassVar[Mapping[str, str]] = {
        "left_bound": "diagonal_band_left_bound",
        "right_bound": "diagonal_band_right_bound",
        "sliding_window_length": "diagonal_band_left_bound",
        "cu_seqlens_q": "cu_seq_len_q",
        "cu_seqlens_kv": "cu_seq_len_kv",
    }
    _tuple_options: ClassVar[Mapping[str, str]] = {
        "dropout": "(probability, seed, offset) or (mask, scale)"
    }
    _hints: ClassVar[Mapping[str, str]] = {
        "scale": "attn_scale",
        "softmax_scale": "attn_scale",
        "is_causal": "causal_mask",
        "dropout_p": "dropout",
    }

    q: Input = None
    k: Input = None
    v: Input = None

    attn_scale: Input = None
    attn_scale_value: float | None = None

    causal_mask: bool = False
    causal_mask_bottom_right: bool = False
    diagonal_alignment: DiagonalAlignment = DiagonalAlignment.TOP_LEFT
    diagonal_band_left_bound: int | None = None
    diagonal_band_right_bound: int | None = None
    window: Sequence[int | None] | None = attrs.field(
        default=None, metadata={"form": "(left, right)"}
    )

    bias: Input = None
    attn_mask: Input = None
    block_mask: Input = None
    full_block_mask: Input = None
    mask_mod: Callable[..., TensorAttributes] | None = None
    alibi_mask: bool = False
    alibi_slopes: Input = None
    score_mod: Callable[..., TensorAttributes] | None = None
    sink_token: Input = None

    padding_mask: bool = False
    seq_len_q: Input = None
    seq_len_kv: Input = None
    cu_seq_len_q: Input = None
    cu_seq_len_kv: Input = None
    max_total_seq_len_q: int | None = None
    max_total_seq_len_kv: int | None = None

    dropout_probability: float | None = None
    seed: Input = attrs.field(default=None, converter=as_constant)
    offset: Input = attrs.field(default=None, converter=as_constant)
    dropout_mask: Input = None
    dropout_scale: Input = attrs.field(default=None, converter=as_constant)
    rng_dump: Output = None

    def __attrs_post_init__(self) -> None:
        self.set_attn_scale(self.attn_scale)

    def set_attn_scale(self, scale: Number) -> Self:
        """Sets the scale to a number or a pass-by-value tensor, and returns self."""
        if isinstance(scale, float | int | numbers.Real):
            self.attn_scale, self.attn_scale_value = None, float(scale)
        else:
            self.attn_scale = scale
        return self

    def set_dropout(self, first: Number, second: Number, third: Number = None) -> Self:
        """Takes (probability, seed, offset), (mask, scale) or (mask, scale, inverse scale)."""
        if not isinstance(first, TensorAttributes):
            self.dropout_probability = first
            self.seed, self.offset = as_constant(second), as_constant(third)
            return self
        self.dropout_mask, self.dropout_scale = first, as_constant(second)
        if third is not None:
            if not isinstance(self, SdpaBackwardAttributes):
                refuse("only backward takes an inverse scale")
            self.dropout_scale_inv = as_constant(third)
        return self


@attrs.define(kw_only=True)
class SdpaAttributes(CommonSdpaAttributes):
    """The ports and options of `Graph.sdpa`.

    Attributes:
        o: The result, `[B, Hq, Sq, Dv]`.
        stats: Each row's log-sum-exp, `[B, Hq, Sq, 1]`, which the backward pass needs.
        generate_stats: Whether to compute `stats`.
        max: A tensor to receive each row's largest logit.
        sum_exp: A tensor to receive each row's sum of `exp(logit - max)`.
        page_table_k: Each sequence's pages, `INT32 [B, 1, pages, 1]`. K then has a page per entry.
        page_table_v: The same for V.
        max_seq_len_kv: The most keys that a paged sequence has.
        descale_q: For FP8, the factor that gives Q its true magnitude.
        descale_k: The same for K.
        descale_v: The same for V.
        descale_s: For FP8, the inverse of `scale_s`.
        scale_s: For FP8, a factor of the weights.
        scale_o: For FP8, a factor that O gets before it is stored.
        amax_s: A tensor to receive the largest weight.
        amax_o: A tensor to receive the largest magnitude of O, before `scale_o`.
        mma_core_mode: hipDNN's type for the products. A graph that sets it is refused.
        implementation: hipDNN's choice of lowering. `COMPOSITE` is refused.
        unfuse_fma_hint: Whether to scale the scores in a step of its own, outside the exponential.
    """

    aliases: ClassVar[Mapping[str, str]] = {
        **CommonSdpaAttributes.aliases,
        "paged_attention_k_table": "page_table_k",
        "paged_attention_v_table": "page_table_v",
        "paged_attention_max_seq_len_kv": "max_seq_len_kv",
        "logit_max": "max",
        "score_sum_exp": "sum_exp",
        "unfuse_fma": "unfuse_fma_hint",
    }

    o: Output = None
    stats: Output = None
    generate_stats: bool | None = None
    max: Output = None
    sum_exp: Output = None

    page_table_k: Input = None
    page_table_v: Input = None
    max_seq_len_kv: int | None = None

    descale_q: Input = attrs.field(default=None, converter=as_constant)
    descale_k: Input = attrs.field(default=None, converter=as_constant)
    descale_v: Input = attrs.field(default=None, converter=as_constant)
    descale_s: Input = attrs.field(default=None, converter=as_constant)
    scale_s: Input = attrs.field(default=None, converter=as_constant)
    scale_o: Input = attrs.field(default=None, converter=as_constant)
    amax_s: Output = None
    amax_o: Output = None

    mma_core_mode: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    implementation: AttentionImplementation = AttentionImplementation.AUTO
    unfuse_fma_hint: bool = False


@attrs.define(kw_only=True)
class SdpaBackwardAttributes(CommonSdpaAttributes):
    """The ports and options of `Graph.sdpa_backward`.

    Attributes:
        o: The result of the forward pass.
        do: The gradient of `o`.
        stats: The stats of the forward pass.
        dq: The gradient of `q`.
        dk: The gradient of `k`.
        dv: The gradient of `v`.
        dstats: The gradient of `stats`, if the loss depends on them.
        dbias: A tensor to receive the gradient of `bias`.
        dsink_token: A tensor to receive the gradient of `sink_token`.
        dalibi_slopes: A tensor to receive the gradient of `alibi_slopes`.
        captured: Tensors that `score_mod` reads, and whose gradients are wanted.
        dcaptured: A tensor to receive each of those gradients.
        dropout_scale_inv: The inverse of `dropout_scale`, which cuDNN takes too.
        score_mod_bprop: A function of `(graph, dscores)`, in place of `score_mod`'s derivative.
        deterministic_algorithm: Whether dQ must have the same bits on every run, which is slower.
        descale_q: For FP8, the factor that gives Q its true magnitude.
        descale_k: The same for K.
        descale_v: The same for V.
        descale_o: The same for O.
        descale_do: The same for dO.
        scale_s: For FP8, a factor of the weights, and so of dV.
        descale_s: Its inverse.
        scale_dp: For FP8, a factor of the scores' gradient, and so of dQ and dK.
        descale_dp: Its inverse.
        scale_dq: For FP8, a factor that dQ gets before it is stored.
        scale_dk: The same for dK.
        scale_dv: The same for dV.
        amax_dq: A tensor to receive the largest magnitude of dQ, before `scale_dq`.
        amax_dk: The same for dK.
        amax_dv: The same for dV.
        amax_dp: The same for the gradient of the unscaled scores.
    """

    o: Input = None
    do: Input = None
    stats: Input = None
    dq: Output = None
    dk: Output = None
    dv: Output = None

    dstats: Input = None
    dbias: Output = None
    dsink_token: Output = None
    dalibi_slopes: Output = None
    captured: Inputs = ()
    dcaptured: Outputs = ()
    dropout_scale_inv: Input = attrs.field(default=None, converter=as_constant)
    score_mod_bprop: Callable[..., TensorAttributes] | None = None
    deterministic_algorithm: bool = False

    descale_q: Input = attrs.field(default=None, converter=as_constant)
    descale_k: Input = attrs.field(default=None, converter=as_constant)
    descale_v: Input = attrs.field(default=None, converter=as_constant)
    descale_o: Input = attrs.field(default=None, converter=as_constant)
    descale_do: Input = attrs.field(default=None, converter=as_constant)
    scale_s: Input = attrs.field(default=None, converter=as_constant)
    descale_s: Input = attrs.field(default=None, converter=as_constant)
    scale_dp: Input = attrs.field(default=None, converter=as_constant)
    descale_dp: Input = attrs.field(default=None, converter=as_constant)
    scale_dq: Input = attrs.field(default=None, converter=as_constant)
    scale_dk: Input = attrs.field(default=None, converter=as_constant)
    scale_dv: Input = attrs.field(default=None, converter=as_constant)
    amax_dq: Output = None
    amax_dk: Output = None
    amax_dv: Output = None
    amax_dp: Output = None
