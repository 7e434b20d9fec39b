"""Attention, with cuDNN's signatures and conventions."""

from collections.abc import Callable
from typing import Any

from hipdnn_py.cudnn import enums, score_mods
from hipdnn_py.cudnn.enums import as_type, attention_implementation, member
from hipdnn_py.cudnn.ops import Ops
from hipdnn_py.cudnn.recorder import NOT_SET, Tensor, Type, new_output
from hipdnn_py.cudnn.score_mods import ScoreMod
from hipdnn_py.cudnn.translation import Translation
from hipdnn_py.errors import require
from hipdnn_py.ir import layout
from hipdnn_py.ops.attention.attributes import DiagonalAlignment

_TOP_LEFT = enums.diagonal_alignment.TOP_LEFT
Callback = Callable[..., Tensor] | None
Maybe = Tensor | None

# Our options, by the keywords that differ from them.
_OURS = {
    "dO": "do",
    "dBias": "dbias",
    "dSink_token": "dsink_token",
    "score_max": "max",
    "use_alibi_mask": "alibi_mask",
    "use_padding_mask": "padding_mask",
    "use_deterministic_algorithm": "deterministic_algorithm",
    "sliding_window": "sliding_window_length",
    "left_bound": "diagonal_band_left_bound",
    "right_bound": "diagonal_band_right_bound",
    "fn": "score_mod",
}


class AttentionOps(Ops):
    def sdpa(
        self,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        is_inference: bool | None = None,
        attn_scale: float | Maybe = None,
        bias: Maybe = None,
        block_mask: Maybe = None,
        use_alibi_mask: bool = False,
        use_padding_mask: bool = False,
        seq_len_q: Maybe = None,
        seq_len_kv: Maybe = None,
        use_causal_mask: bool = False,
        use_causal_mask_bottom_right: bool = False,
        sliding_window_length: int | None = None,
        diagonal_alignment: enums.diagonal_alignment = _TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        dropout: tuple[Any, ...] | None = None,
        rng_dump: Maybe = None,
        paged_attention_k_table: Maybe = None,
        paged_attention_v_table: Maybe = None,
        paged_attention_max_seq_len_kv: int | None = None,
        compute_data_type: Type = NOT_SET,
        name: str = "",
        score_mod: Callback = None,
        generate_stats: bool | None = None,
        implementation: attention_implementation = attention_implementation.AUTO,
        score_max: Maybe = None,
        score_sum_exp: Maybe = None,
        sink_token: Maybe = None,
        unfuse_fma: bool = False,
    ) -> list[Any]:
        """O, and the stats or None."""
        options = _options(locals())
        # It chooses between two of cuDNN's engines, which compute the same.
        member(attention_implementation, options.pop("implementation"))
        return self._forward(options, {})

    def sdpa_fp8(
        self,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        descale_q: Tensor,
        descale_k: Tensor,
        descale_v: Tensor,
        descale_s: Tensor,
        scale_s: Tensor,
        scale_o: Tensor,
        is_inference: bool | None = None,
        attn_scale: float | Maybe = None,
        bias: Maybe = None,
        use_alibi_mask: bool = False,
        use_padding_mask: bool = False,
        seq_len_q: Maybe = None,
        seq_len_kv: Maybe = None,
        use_causal_mask: bool = False,
        use_causal_mask_bottom_right: bool = False,
        sliding_window: int | None = None,
        diagonal_alignment: enums.diagonal_alignment = _TOP_LEFT,
        left_bound: int | None = None,
        right_bound: int | None = None,
        dropout: tuple[Any, ...] | None = None,
        rng_dump: Maybe = None,
        paged_attention_k_table: Maybe = None,
        paged_attention_v_table: Maybe = None,
        paged_attention_max_seq_len_kv: int | None = None,
        compute_data_type: Type = NOT_SET,
        name: str = "",
        fn: Callback = None,
        generate_stats: bool | None = None,
        score_max: Maybe = None,
        score_sum_exp: Maybe = None,
        sink_token: Maybe = None,
    ) -> list[Any]:
        """O, the stats or None, and the largest magnitudes of the weights and of O."""
        options = _options(locals())
        if paged_attention_k_table is None and paged_attention_v_table is None:
            # With no pages to limit, cuDNN drops it here, though `sdpa` refuses it.
            del options["paged_attention_max_seq_len_kv"]
        return self._forward(options, {"amax_s": "Amax_S", "amax_o": "Amax_O"})

    def sdpa_backward(
        self,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        o: Tensor,
        dO: Tensor,
        stats: Tensor,
        attn_scale: float | Maybe = None,
        bias: Maybe = None,
        dBias: Maybe = None,
        use_alibi_mask: bool = False,
        use_padding_mask: bool = False,
        seq_len_q: Maybe = None,
        seq_len_kv: Maybe = None,
        max_total_seq_len_q: int | None = None,
        max_total_seq_len_kv: int | None = None,
        use_causal_mask: bool = False,
        use_causal_mask_bottom_right: bool = False,
        sliding_window_length: int | None = None,
        diagonal_alignment: enums.diagonal_alignment = _TOP_LEFT,
        diagonal_band_left_bound: int | None = None,
        diagonal_band_right_bound: int | None = None,
        dropout: tuple[Any, ...] | None = None,
        rng_dump: Maybe = None,
        use_deterministic_algorithm: bool = False,
        compute_data_type: Type = NOT_SET,
        name: str = "",
        score_mod: Callback = None,
        score_mod_bprop: Callback = None,
        sink_token: Maybe = None,
        dSink_token: Maybe = None,
    ) -> list[Tensor]:
        """dQ, dK and dV."""
        return self._attention(
            "sdpa_backward", _options(locals()), {"dq": "dQ", "dk": "dK", "dv": "dV"}
        )

    scaled_dot_product_flash_attention = sdpa
    scaled_dot_product_flash_attention_backward = sdpa_backward

    def _forward(self, options: dict[str, Any], amaxes: dict[str, str]) -> list[Any]:
        is_inference, has_stats = options.pop("is_inference"), options.pop("generate_stats")
        require(
            isinstance(has_stats if is_inference is None else is_inference, bool)
            and None in (is_inference, has_stats),
            "give exactly one of generate_stats and is_inference, as a bool",
        )
        for first, second in (
            ("use_causal_mask", "use_causal_mask_bottom_right"),
            ("use_causal_mask", "diagonal_band_right_bound"),
            ("use_causal_mask_bottom_right", "diagonal_band_right_bound"),
            ("sliding_window_length", "diagonal_band_left_bound"),
        ):
            is_unset = [options[key] is None or options[key] is False for key in (first, second)]
            require(any(is_unset), f"{first} and {second} are both set; choose one")
        if has_stats or is_inference is False:
            return self._attention("sdpa", options, {"o": "O", "stats": "Stats", **amaxes})
        o, *others = self._attention("sdpa", options, {"o": "O", **amaxes})
        return [o, None, *others]

    def _attention(
        self, op: str, options: dict[str, Any], suffixes: dict[str, str]
    ) -> list[Tensor]:
        options["name"] = self._named(options["name"], *(options[port] for port in "qkv"))
        outputs = {port: new_output(options["name"], suffix) for port, suffix in suffixes.items()}
        _state_the_band(options)
        scale, forward = options.pop("attn_scale"), ScoreMod(options.pop("score_mod"))
        bprop = ScoreMod(options.pop("score_mod_bprop")) if op == "sdpa_backward" else None

        def call(to: Translation) -> None:
            own = score_mods.options_for(to, scale, forward, bprop)
            if bprop is not None and to.variant.is_deterministic:
                own["deterministic_algorithm"] = True
            to.add(op, **options | outputs | own)
            for output in outputs.values():
                to.settle(output, layout.row_major)

        self._record(call)
        return [*outputs.values()]


def _options(arguments: dict[str, Any]) -> dict[str, Any]:
    options = {_OURS.get(key, key): value for key, value in arguments.items() if key != "self"}
    kind = as_type(options["compute_data_type"])
    options["compute_data_type"] = kind if kind is enums.data_type.DOUBLE else enums.data_type.FLOAT
    return options


def _state_the_band(options: dict[str, Any]) -> None:
    """A causal flag sets the alignment, and an explicit bound wins over a flag or a window."""
    alignment = member(enums.diagonal_alignment, options["diagonal_alignment"]).name
    left, right = options.pop("sliding_window_length"), None
    for flag, corner in (
        ("use_causal_mask", "TOP_LEFT"),
        ("use_causal_mask_bottom_right", "BOTTOM_RIGHT"),
    ):
        if options.pop(flag):
            alignment, right = corner, 0
    options["diagonal_alignment"] = DiagonalAlignment[alignment]
    for key, implied, least in (
        ("diagonal_band_left_bound", left, 1),
        ("diagonal_band_right_bound", right, 0),
    ):
        bound = options[key] = implied if options[key] is None else options[key]
        require(bound is None or bound >= least, f"{key} is {bound}; it must be at least {least}")
