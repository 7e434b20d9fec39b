"""The ports and options of attention. docs/guides/attention.md gives their meaning."""

import enum
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import attrs

from hipdnn_py.dtypes import DataType, as_data_type
from hipdnn_py.errors import require
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.tensor import TensorAttributes

Self = TypeVar("Self", bound="CommonSdpaAttributes")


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
    """What the forward and backward passes share."""

    _aliases: ClassVar[Mapping[str, str]] = {
        "left_bound": "diagonal_band_left_bound",
        "right_bound": "diagonal_band_right_bound",
        "sliding_window_length": "diagonal_band_left_bound",
        "cu_seqlens_q": "cu_seq_len_q",
        "cu_seqlens_kv": "cu_seq_len_kv",
    }
    _tuple_options: ClassVar[Mapping[str, str]] = {
        "dropout": "(probability, seed, offset) or (mask, scale)"
    }
    _ports_that_take_numbers: ClassVar[tuple[str, ...]] = (
        *("attn_scale", "seed", "offset", "dropout_scale"),
        *("descale_q", "descale_k", "descale_v", "descale_s", "scale_s", "scale_o"),
    )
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
    seed: Input = None
    offset: Input = None
    dropout_mask: Input = None
    dropout_scale: Input = None
    rng_dump: Output = None

    def __attrs_post_init__(self) -> None:
        self.set_attn_scale(self.attn_scale).set_seed(self.seed).set_offset(self.offset)
        self.set_dropout_scale(self.dropout_scale)

    def set_attn_scale(self: Self, scale: Any) -> Self:
        """Set the scale to a number, or to a pass-by-value tensor."""
        if isinstance(scale, numbers.Real):
            self.attn_scale, self.attn_scale_value = None, float(scale)
        else:
            self.attn_scale = scale
        return self

    def set_seed(self: Self, seed: Any) -> Self:
        self.seed = _tensor_for(seed)
        return self

    def set_offset(self: Self, offset: Any) -> Self:
        self.offset = _tensor_for(offset)
        return self

    def set_dropout_scale(self: Self, scale: Any) -> Self:
        self.dropout_scale = _tensor_for(scale)
        return self

    def set_dropout(self: Self, probability_or_mask: Any, second: Any, third: Any = None) -> Self:
        """Takes (probability, seed, offset), (mask, scale) or (mask, scale, inverse scale)."""
        if not isinstance(probability_or_mask, TensorAttributes):
            self.dropout_probability = probability_or_mask
            return self.set_seed(second).set_offset(third)
        self.dropout_mask = probability_or_mask
        if third is not None:
            require(hasattr(self, "dropout_scale_inv"), "only backward takes an inverse scale")
            setattr(self, "dropout_scale_inv", _tensor_for(third))  # noqa: B010
        return self.set_dropout_scale(second)


def _tensor_for(value: Any) -> Any:
    """A number becomes a constant. Unsigned 64-bit integers keep their bits."""
    if isinstance(value, numbers.Integral):
        require(-(2**63) <= int(value) < 2**64, f"{value} does not fit 64 bits")
        return TensorAttributes().set_value((int(value) + 2**63) % 2**64 - 2**63)
    return TensorAttributes().set_value(float(value)) if isinstance(value, numbers.Real) else value


@attrs.define(kw_only=True)
class SdpaAttributes(CommonSdpaAttributes):
    """The forward pass."""

    _aliases: ClassVar[Mapping[str, str]] = {
        **CommonSdpaAttributes._aliases,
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

    descale_q: Input = attrs.field(default=None, converter=_tensor_for)
    descale_k: Input = attrs.field(default=None, converter=_tensor_for)
    descale_v: Input = attrs.field(default=None, converter=_tensor_for)
    descale_s: Input = attrs.field(default=None, converter=_tensor_for)
    scale_s: Input = attrs.field(default=None, converter=_tensor_for)
    scale_o: Input = attrs.field(default=None, converter=_tensor_for)
    amax_s: Output = None
    amax_o: Output = None

    mma_core_mode: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    implementation: AttentionImplementation = AttentionImplementation.AUTO
    unfuse_fma_hint: bool = False


@attrs.define(kw_only=True)
class SdpaBackwardAttributes(CommonSdpaAttributes):
    """The backward pass. Its scale and masks must be those of the forward pass."""

    o: Input = None
    do: Input = None
    stats: Input = None
    dq: Output = None
    dk: Output = None
    dv: Output = None

    dstats: Input = None
    dbias: Output = None
    dsink_token: Output = None
    dropout_scale_inv: Input = None
    score_mod_bprop: Callable[..., TensorAttributes] | None = None
    deterministic_algorithm: bool = False
