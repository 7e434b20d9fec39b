"""The attention nodes' rules and inference, on nodes that stand alone."""

import pytest
import torch

import hipdnn_py as hipdnn
from hipdnn_py import DataType, ErrorCode, GraphAttributes, Tensor

OK, INVALID, NOT_SET = ErrorCode.OK, ErrorCode.INVALID_VALUE, ErrorCode.ATTRIBUTE_NOT_SET
QKV = {"q": [2, 8, 16, 64], "k": [2, 8, 32, 64], "v": [2, 8, 32, 64]}


def identity(graph, scores):
    return scores


def filled(attributes, fields):
    """A list stands for a tensor with those dims and nothing else; None detaches a port."""
    for name, value in fields.items():
        getattr(attributes, f"set_{name}")(Tensor(dim=value) if isinstance(value, list) else value)
    return attributes


def backward_node(changes, **context):
    blanks = {port: [] for port in ("o", "do", "stats", "dq", "dk", "dv")}
    attributes = filled(hipdnn.SdpaBackwardAttributes(), QKV | blanks | changes)
    return hipdnn.SdpaBwdNode(attributes, GraphAttributes(**context))


def forward_node(changes, **context):
    attributes = filled(hipdnn.SdpaAttributes(), QKV | {"o": []} | changes)
    return hipdnn.SdpaFwdNode(attributes, GraphAttributes(**context))


def int32(*dims):
    return Tensor(dim=dims, data_type=torch.int32)


# The cases of hipDNN's own test of its backward node, as changes to the minimal node.
HIPDNN_CASES = {
    "minimal": (OK, {}),
    "grouped_query": (OK, {"k": [2, 2, 32, 64], "v": [2, 2, 32, 64]}),
    "multi_query": (OK, {"k": [2, 1, 32, 64], "v": [2, 1, 32, 64]}),
    "k_has_zero_heads": (INVALID, {"k": [2, 0, 32, 64]}),
    "v_has_zero_heads": (INVALID, {"v": [2, 0, 32, 64]}),
    "k_heads_do_not_divide_q_heads": (INVALID, {"k": [2, 3, 32, 64], "v": [2, 4, 32, 64]}),
    "q_missing": (NOT_SET, {"q": None}),
    "k_missing": (NOT_SET, {"k": None}),
    "v_missing": (NOT_SET, {"v": None}),
    "do_missing": (NOT_SET, {"do": None}),
    "stats_missing": (NOT_SET, {"stats": None}),
    "dq_missing": (NOT_SET, {"dq": None}),
    "q_rank_3": (INVALID, {"q": [2, 8, 64]}),
    "k_rank_5": (INVALID, {"k": [1, 2, 8, 32, 64]}),
    "k_batch_differs": (INVALID, {"k": [4, 8, 32, 64]}),
    "v_batch_differs": (INVALID, {"v": [4, 8, 32, 64]}),
    "k_head_dim_differs": (INVALID, {"k": [2, 8, 32, 32]}),
    "v_length_differs_from_k": (INVALID, {"v": [2, 8, 16, 64]}),
    "k_and_v_head_counts_differ": (OK, {"k": [2, 2, 32, 64], "v": [2, 4, 32, 64]}),
    "v_heads_do_not_divide_q_heads": (INVALID, {"k": [2, 2, 32, 64], "v": [2, 3, 32, 64]}),
    "kv_heads_do_not_divide_q_heads": (INVALID, {"k": [2, 3, 32, 64], "v": [2, 3, 32, 64]}),
    "do_matches_o": (OK, {"o": [2, 8, 16, 64], "do": [2, 8, 16, 64]}),
    "do_differs_from_o": (INVALID, {"o": [2, 8, 16, 64], "do": [2, 8, 16, 99]}),
    "dropout_mask_full": (OK, {"dropout_mask": [2, 8, 16, 32]}),
    "dropout_mask_shared_by_batch": (OK, {"dropout_mask": [1, 8, 16, 32]}),
    "dropout_mask_shared_by_heads": (OK, {"dropout_mask": [2, 1, 16, 32]}),
    "dropout_mask_shared_by_both": (OK, {"dropout_mask": [1, 1, 16, 32]}),
    "dropout_mask_rank_3": (INVALID, {"dropout_mask": [8, 16, 32]}),
    "dropout_mask_bad_batch": (INVALID, {"dropout_mask": [3, 8, 16, 32]}),
    "dropout_mask_bad_heads": (INVALID, {"dropout_mask": [2, 4, 16, 32]}),
    "dropout_mask_bad_seq_q": (INVALID, {"dropout_mask": [2, 8, 8, 32]}),
    "dropout_mask_bad_seq_kv": (INVALID, {"dropout_mask": [2, 8, 16, 16]}),
    "padding_mask_with_lengths": (
        OK,
        {
            "seq_len_q": Tensor(dim=[2, 1, 1, 1], data_type=torch.int32),
            "seq_len_kv": Tensor(dim=[2, 1, 1, 1], data_type=torch.int32),
            "padding_mask": True,
        },
    ),
    "no_padding_mask_no_lengths": (OK, {}),
    "padding_mask_without_seq_len_q": (
        NOT_SET,
        {"seq_len_kv": Tensor(dim=[2, 1, 1, 1], data_type=torch.int32), "padding_mask": True},
    ),
    "padding_mask_without_seq_len_kv": (
        NOT_SET,
        {"seq_len_q": Tensor(dim=[2, 1, 1, 1], data_type=torch.int32), "padding_mask": True},
    ),
    "seq_len_q_rank_1": (
        INVALID,
        {
            "seq_len_q": Tensor(dim=[2], data_type=torch.int32),
            "seq_len_kv": Tensor(dim=[2, 1, 1, 1], data_type=torch.int32),
            "padding_mask": True,
        },
    ),
    "seq_len_q_bad_batch": (
        INVALID,
        {
            "seq_len_q": Tensor(dim=[4, 1, 1, 1], data_type=torch.int32),
            "seq_len_kv": Tensor(dim=[2, 1, 1, 1], data_type=torch.int32),
            "padding_mask": True,
        },
    ),
    "seq_len_q_extra_extent": (
        INVALID,
        {
            "seq_len_q": Tensor(dim=[2, 8, 1, 1], data_type=torch.int32),
            "seq_len_kv": Tensor(dim=[2, 1, 1, 1], data_type=torch.int32),
            "padding_mask": True,
        },
    ),
    "seq_len_q_float32": (
        INVALID,
        {
            "seq_len_q": Tensor(dim=[2, 1, 1, 1], data_type=torch.float32),
            "seq_len_kv": Tensor(dim=[2, 1, 1, 1], data_type=torch.int32),
            "padding_mask": True,
        },
    ),
    "seq_len_kv_float16": (
        INVALID,
        {
            "seq_len_q": Tensor(dim=[2, 1, 1, 1], data_type=torch.int32),
            "seq_len_kv": Tensor(dim=[2, 1, 1, 1], data_type=torch.float16),
            "padding_mask": True,
        },
    ),
    "scale_given_twice": (
        INVALID,
        {"attn_scale": Tensor(dim=[1], is_pass_by_value=True), "attn_scale_value": 1.0},
    ),
}
REFUSED_BY_HIPDNN = {
    "deterministic_refused": ("Deterministic", {"deterministic_algorithm": True}),
    "unsupported_option_reported_before_bad_rank": (
        "Deterministic",
        {"q": [2, 8, 16], "deterministic_algorithm": True},
    ),
    "unsupported_score_mod": ("score modifier", {"score_mod": identity}),
    "unsupported_score_mod_bprop": ("score-modifier backprop", {"score_mod_bprop": identity}),
    "unsupported_max_total_seq_len_q": ("max_total_seq_len_q", {"max_total_seq_len_q": 128}),
    "unsupported_max_total_seq_len_kv": ("max_total_seq_len_kv", {"max_total_seq_len_kv": 128}),
    "unsupported_deterministic_algorithm": ("Deterministic", {"deterministic_algorithm": True}),
    "unsupported_rng_dump": ("RNG dump", {"rng_dump": []}),
    "unsupported_sink_token": ("sink token", {"sink_token": []}),
    "unsupported_dsink_token": ("sink-token gradient", {"dsink_token": []}),
}


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("name", HIPDNN_CASES)
def test_hipdnn_rules(name, strict):
    code, changes = HIPDNN_CASES[name]
    assert backward_node(changes, strict_hipdnn=strict).pre_validate_node().code is code


@pytest.mark.parametrize("name", REFUSED_BY_HIPDNN)
def test_only_strict_mode_refuses_what_hipdnn_lacks(name):
    fragment, changes = REFUSED_BY_HIPDNN[name]
    strict = backward_node(changes, strict_hipdnn=True).pre_validate_node()
    assert strict.code is INVALID
    assert fragment in strict.err_msg
    assert "rank" not in strict.err_msg
    relaxed = backward_node(changes).pre_validate_node()
    assert "rank" in relaxed.err_msg if "q" in changes else relaxed.is_good()


@pytest.mark.parametrize(
    ("changes", "port", "dims", "strides"),
    [
        ({}, "dq", [2, 8, 16, 64], [8192, 1024, 64, 1]),
        ({"k": [2, 4, 32, 64], "v": [2, 4, 32, 64]}, "dk", [2, 4, 32, 64], [8192, 2048, 64, 1]),
        ({"v": [2, 8, 32, 32]}, "dv", [2, 8, 32, 32], [8192, 1024, 32, 1]),
        ({"bias": [8, 1, 32], "dbias": []}, "dbias", [8, 1, 32], [32, 32, 1]),
    ],
)
def test_backward_inference(changes, port, dims, strides):
    node = backward_node(changes)
    assert node.infer_properties_node().is_good()
    tensor = getattr(node.attributes, port)
    assert (tensor.get_dim(), tensor.get_stride()) == (dims, strides)


@pytest.mark.parametrize("strides", [[8192, 1024, 64, 1], [8192, 64, 512, 1]])
def test_inference_keeps_what_is_set(strides):
    dq = Tensor(dim=[2, 8, 16, 64], stride=strides)
    assert backward_node({"dq": dq}).infer_properties_node().is_good()
    assert (dq.get_dim(), dq.get_stride()) == ([2, 8, 16, 64], strides)


def test_forward_inference():
    types = {"io_data_type": DataType.HALF, "compute_data_type": DataType.FLOAT}
    node = forward_node({"v": [2, 8, 32, 24], "stats": []}, **types)
    assert node.infer_properties_node().is_good()
    assert node.post_validate_node().is_good()
    o, stats = node.attributes.o, node.attributes.stats
    assert (o.dim, o.stride, o.data_type) == ([2, 8, 16, 24], [3072, 384, 24, 1], DataType.HALF)
    assert (stats.dim, stats.data_type) == ([2, 8, 16, 1], DataType.FLOAT)


def test_node_types():
    bare = hipdnn.SdpaBwdNode(hipdnn.SdpaBackwardAttributes(), GraphAttributes())
    assert bare.get_node_type() is hipdnn.NodeType.SDPA_BWD
    assert bare.infer_properties_node().code is NOT_SET
    assert forward_node({}).get_node_type() is hipdnn.NodeType.SDPA_FWD


@pytest.mark.parametrize("make_node", [forward_node, backward_node])
@pytest.mark.parametrize(
    ("changes", "code", "fragment"),
    [
        ({"stats": [2, 8, 16, 1]}, OK, ""),
        ({"stats": [2, 8, 16]}, INVALID, "needs [2, 8, 16, 1]"),
        ({"o": [2, 8, 32, 64]}, INVALID, "needs [2, 8, 16, 64]"),
        ({"bias": [32]}, OK, ""),
        ({"bias": [1, 8, 1, 32]}, OK, ""),
        ({"bias": [3, 8, 16, 32]}, INVALID, "broadcast"),
        ({"bias": [2, 4, 16, 32]}, INVALID, "broadcast"),
        ({"bias": [16, 31]}, INVALID, "broadcast"),
        ({"bias": [1, 2, 8, 16, 32]}, INVALID, "broadcast"),
        ({"left_bound": -1, "right_bound": -1}, OK, ""),
        ({"left_bound": 0}, INVALID, "diagonal_band_left_bound is 0"),
        ({"right_bound": -2}, INVALID, "diagonal_band_right_bound is -2"),
        ({"right_bound": 1.5}, INVALID, "of type float"),
        ({"window": (1, 2, 3)}, INVALID, "(left, right)"),
        ({"window": (-2, 0)}, INVALID, "(left, right)"),
        ({"causal_mask": True, "causal_mask_bottom_right": True}, INVALID, "choose one"),
        ({"causal_mask": "no"}, INVALID, "of type str"),
        ({"attn_scale": float("nan")}, INVALID, "finite"),
        ({"attn_scale": []}, NOT_SET, "attn_scale has no dims"),
        ({"attn_scale": Tensor(dim=[2], is_pass_by_value=True)}, INVALID, "one element"),
        ({"attn_scale": [1]}, INVALID, "host scalar"),
        ({"q": torch.zeros(2, 8, 16, 64)}, INVALID, "graph.tensor_like"),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_rules_of_both_passes(make_node, changes, code, fragment):
    error = make_node(changes).pre_validate_node()
    assert error.code is code
    assert fragment in error.err_msg


@pytest.mark.parametrize("port", ["dq", "dk", "dv", "do"])
def test_preset_gradient_of_the_wrong_shape(port):
    error = backward_node({port: [2, 8, 7, 64]}).pre_validate_node()
    assert error.code is INVALID
    assert f"{port} has dims [2, 8, 7, 64]" in error.err_msg


LENGTHS = {"seq_len_q": int32(2, 1, 1, 1), "seq_len_kv": int32(2, 1, 1, 1)}
PAGED_K = {"k": [50, 8, 8, 64], "page_table_k": int32(2, 1, 4, 1)}


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        (PAGED_K | LENGTHS, OK),
        (PAGED_K | LENGTHS | {"max_seq_len_kv": 25}, OK),
        (PAGED_K | LENGTHS | {"max_seq_len_kv": 24}, INVALID),
        (PAGED_K | LENGTHS | {"max_seq_len_kv": 0}, INVALID),
        (PAGED_K | LENGTHS | {"page_table_k": int32(3, 1, 4, 1)}, INVALID),
        (PAGED_K | LENGTHS | {"page_table_k": [2, 1, 4, 1]}, INVALID),
        (PAGED_K, NOT_SET),
        ({"max_seq_len_kv": 32}, INVALID),
        ({"seq_len_q": int32(2)}, INVALID),
        ({"sink_token": Tensor(dim=[1, 8, 1, 1], data_type=torch.float32)}, OK),
        ({"sink_token": Tensor(dim=[1, 8, 1, 1], data_type=torch.float16)}, INVALID),
        ({"o": None}, NOT_SET),
    ],
)
def test_forward_rules(changes, code):
    assert forward_node(changes).pre_validate_node().code is code


@pytest.mark.parametrize(
    ("strides", "overlaps"),
    [([0, 0, 0, 0], True), ([8192, 1024, 32, 1], True), ([8192, 64, 512, 1], False)],
)
def test_output_strides_must_not_overlap(strides, overlaps):
    types = {"io_data_type": DataType.HALF, "compute_data_type": DataType.FLOAT}
    node = forward_node({"o": Tensor(stride=strides)}, **types)
    assert node.infer_properties_node().is_good()
    assert ("overlap" in node.post_validate_node().err_msg) == overlaps


def test_compute_type_is_needed():
    node = forward_node({}, io_data_type=DataType.HALF)
    assert node.infer_properties_node().is_good()
    assert node.post_validate_node().code is NOT_SET


def test_setters_chain_and_aliases_share_a_field():
    attributes = hipdnn.SdpaAttributes()
    assert attributes.set_diagonal_band_left_bound(5).set_attn_scale(2) is attributes
    assert (attributes.left_bound, attributes.attn_scale_value) == (5, 2.0)
    assert attributes.get_attn_scale() is None
    table = Tensor()
    assert attributes.set_paged_attention_k_table(table).get_page_table_k() is table
    assert hipdnn.SdpaBackwardAttributes(attn_scale=0.0).attn_scale_value == 0.0
