"""The rules and inference of matmul, convolution, reduction, views and block scaling."""

import pytest
import torch

import hipdnn_py as hipdnn
from hipdnn_py import DataType, ErrorCode, Graph, HipdnnError, ReductionMode

INVALID, NOT_SET = ErrorCode.INVALID_VALUE, ErrorCode.ATTRIBUTE_NOT_SET
ADD, FP4 = ReductionMode.ADD, DataType.FP4_E2M1


def t(*dims, **fields):
    return Graph.tensor(dims, **fields)


def quantize(graph, x, y_type=DataType.FP8_E4M3, scale_type=DataType.FP8_E8M0, **options):
    y, scale = graph.block_scale_quantize(x, **options)
    return y.set_data_type(y_type), scale.set_data_type(scale_type)


@pytest.mark.parametrize(
    ("ops", "code", "cause"),
    [
        (lambda g: g.matmul(t(4), t(4, 2)), INVALID, "rank of at least 2"),
        (lambda g: g.set_strict_hipdnn(True).matmul(t(3, 2, 4), t(4, 2)), INVALID, "same rank"),
        (lambda g: g.matmul(t(2, 4), t(5, 2)), INVALID, "a's columns"),
        (lambda g: g.matmul(t(4, 2, 4), t(6, 4, 2)), INVALID, "must divide"),
        (lambda g: g.matmul(t(2, 4), t(4, 3)).set_dim([2, 4]), INVALID, "give [2, 3]"),
        (lambda g: g.matmul(t(2, 4), t(4, 3)).set_stride([1, 1]), INVALID, "overlap"),
        (lambda g: g.matmul(t(2, 4), None), NOT_SET, "b is not set"),
        (lambda g: g.conv_fprop(t(2, 4), t(2, 4)), INVALID, "rank of at least 3"),
        (lambda g: g.conv_fprop(t(1, 4, 8), t(2, 4, 3, 3)), INVALID, "same rank"),
        (lambda g: g.conv_fprop(t(1, 4, 8), t(2, 3, 3)), INVALID, "divide the image's"),
        (lambda g: g.conv_fprop(t(1, 4, 8), t(3, 2, 3)), INVALID, "2 groups must divide"),
        (lambda g: g.conv_fprop(t(1, 4, 2, 2), t(2, 4, 3, 3), stride=2), INVALID, "spans 3"),
        (lambda g: g.conv_fprop(t(1, 4, 8), t(2, 4, 3), stride=0), INVALID, "stride is 0"),
        (lambda g: g.conv_fprop(t(1, 4, 8), t(2, 4, 3), padding=[1, 1]), INVALID, "1 spatial"),
        (lambda g: g.conv_fprop(t(1, 4, 8), t(2, 4, 3), dilation=[1.5]), INVALID, "dilation"),
        (lambda g: g.conv_fprop(t(1, 4, 8), t(2, 4, 3)).set_dim([1, 2, 8]), INVALID, "give [6]"),
        (lambda g: g.conv_dgrad(t(1, 2, 3), t(2, 4, 3), stride=2), NOT_SET, "set the dims of dx"),
        (lambda g: g.conv_dgrad(t(1, 3, 3), t(2, 4, 3)), INVALID, "makes one channel"),
        (lambda g: g.conv_wgrad(t(2, 2, 6), t(1, 4, 8)), INVALID, "batch sizes"),
        (lambda g: g.conv_wgrad(t(1, 2, 9), t(1, 4, 8)), INVALID, "no dw fits"),
        (lambda g: g.reduction(t(2, 4), t(2, 1)), NOT_SET, "mode is not set"),
        (lambda g: g.reduction(t(2, 4), mode=ADD), NOT_SET, "1 on each axis to reduce"),
        (lambda g: g.reduction(t(2, 4), t(2), mode=ADD), INVALID, "same rank"),
        (lambda g: g.reduction(t(2, 4), t(2, 2), mode=ADD), INVALID, "x's or 1"),
        (lambda g: g.reshape(t(2, 4)), NOT_SET, "dims are not set"),
        (lambda g: g.reshape(t(2, 4), [3, -1]), INVALID, "do not fill"),
        (lambda g: g.reshape(t(2, 4), [2, 2]), INVALID, "do not fill"),
        (lambda g: g.reshape(t(2, 4), [-1, -1]), INVALID, "one may be -1"),
        (lambda g: g.transpose(t(2, 4), [0, 0]), INVALID, "each axis"),
        (lambda g: g.transpose(t(2, 4), [1, 0]).set_dim([2, 4]), INVALID, "gives [4, 2]"),
        (lambda g: g.set_strict_hipdnn(True).slice(t(2, 4), [slice(2, 9)]), INVALID, "positive"),
        (lambda g: g.slice(t(2, 4), [slice(None, None, -1)]), INVALID, "positive step"),
        (lambda g: g.slice(t(2, 4), [1]), INVALID, "needs a slice"),
        (lambda g: g.slice(t(2), [slice(1)] * 2), INVALID, "there are 2 slices"),
        (lambda g: g.slice(t(4, data_type=FP4), [slice(1, 3)]), INVALID, "must not part"),
        (lambda g: g.neg(t(2, 3, stride=[3, 1], data_type=FP4)), INVALID, "the others even"),
        (lambda g: quantize(g, t(2, 64)), NOT_SET, "block_size is not set"),
        (lambda g: quantize(g, t(2, 64), block_size=0), INVALID, "must be positive"),
        (lambda g: quantize(g, t(2, 64), block_size=32, axis=2), INVALID, "axis is 2"),
        (lambda g: quantize(g, t(2, 64), FP4, block_size=3), INVALID, "must be even"),
        (lambda g: quantize(g, t(2, 64), block_size=32)[0].set_dim([2, 2]), INVALID, "needs x's"),
        (
            lambda g: quantize(g, t(2, 64), block_size=32)[1].set_dim([2, 1]),
            INVALID,
            "needs [2, 2]",
        ),
        (
            lambda g: quantize(g, t(64), FP4, torch.half, block_size=32, round_scale_down=True),
            INVALID,
            "rule for FP8_E8M0",
        ),
        (lambda g: g.block_scale_dequantize(t(64), t(2)), NOT_SET, "block_size is not set"),
        (lambda g: g.block_scale_dequantize(t(64), t(2), block_size=[0]), INVALID, "positive"),
        (lambda g: g.block_scale_dequantize(t(64), t(2), block_size=[1, 32]), INVALID, "has dims"),
        (lambda g: g.block_scale_dequantize(t(65), t(2), block_size=32), INVALID, "needs [3]"),
        (
            lambda g: g.block_scale_dequantize(t(64, 8), t(2, 8), block_size=32),
            INVALID,
            "needs [64, 1]",
        ),
    ],
)
def test_a_broken_rule_is_named(ops, code, cause):
    graph = Graph(io_data_type=torch.float16)
    ops(graph)
    error = graph.validate()
    assert (error.code, cause in error.err_msg) == (code, True), error.err_msg


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        (lambda g: g.reduction(t(2, 4), t(2, 4), mode=ADD), "must shrink"),
        (lambda g: quantize(g, t(2, 48), block_size=32), "multiple of 32"),
        (lambda g: quantize(g, t(2, 64), block_size=32, axis=-1), "axis is -1"),
        (
            lambda g: g.block_scale_dequantize(t(64), t(2), block_size=32).set_output(True),
            "virtual",
        ),
    ],
)
def test_what_only_hipdnn_refuses(ops, cause):
    for strict_hipdnn in (False, True):
        graph = Graph(io_data_type=torch.float16, strict_hipdnn=strict_hipdnn)
        ops(graph)
        assert (cause in graph.validate().err_msg) == strict_hipdnn


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        (lambda g: g.neg(t(4, data_type=DataType.FP6_E2M3)), "of type FP6_E2M3"),
        (lambda g: g.neg(t(4)).set_data_type(FP4), "writing FP4_E2M1"),
        (lambda g: g.neg(t(1, 1, 2, 2, ragged_offset=t(2, data_type=torch.int32))), "ragged"),
        (lambda g: quantize(g, t(64), torch.half, block_size=32), "y of type HALF"),
        (lambda g: quantize(g, t(64), block_size=2**15), "above 2^14"),
    ],
)
def test_what_is_valid_but_not_implemented(ops, cause):
    graph = Graph(io_data_type=torch.float16)
    ops(graph)
    assert graph.validate().is_good()
    error = graph.check_support()
    assert (error.code, cause in error.err_msg) == (ErrorCode.GRAPH_NOT_SUPPORTED, True)


def test_inference_and_names():
    graph = Graph(io_data_type=torch.float16)
    c = graph.matmul(t(2, 1, 5, 4), t(6, 3, 4, 7, stride=[1, 6, 18, 72]), hipdnn.MatmulAttributes())
    y = graph.reduction(c, hipdnn.ReductionAttributes().set_mode(ADD)).set_dim([6, 1, 5, 1])
    values, scale = graph.block_scale_quantize(t(40, 3), block_size=32, axis=0, transpose=True)
    flat = graph.reshape(c).set_dim([18, 35])
    assert graph.validate().is_good()
    assert (c.name, c.dim, c.stride) == ("Matmul_0::C", [6, 3, 5, 7], [105, 35, 7, 1])
    assert (y.name, y.stride, flat.stride) == ("Reduction_1::Y", [5, 5, 1, 1], [35, 1])
    assert (values.data_type, values.stride) == (DataType.FP8_E4M3, [1, 40])
    assert (scale.data_type, scale.dim, scale.stride) == (DataType.FP8_E8M0, [8, 32], [1, 8])
    assert t(3, 5, data_type=FP4).stride == [6, 1]


def test_nodes_stand_alone():
    attributes = hipdnn.MatmulAttributes().set_a(hipdnn.Tensor().set_dim([2, 4]))
    attributes.set_b(hipdnn.Tensor().set_dim([4, 3])).set_c(hipdnn.Tensor())
    node = hipdnn.MatmulNode(attributes, hipdnn.GraphAttributes())
    assert node.get_node_type() is hipdnn.NodeType.MATMUL
    assert node.pre_validate_node().is_good()
    assert node.infer_properties_node().is_good()
    assert attributes.get_c().get_dim() == [2, 3]


def test_a_packed_buffer_of_the_wrong_size_says_what_is_needed():
    graph = Graph(io_data_type=torch.float32)
    graph.neg(t(2, 8, data_type=FP4, name="w"))
    graph.build("cpu")
    with pytest.raises(HipdnnError, match=r"two elements in a byte is \[2, 4\]"):
        graph.execute({"w": torch.zeros(2, 8, dtype=torch.uint8)})


def test_convolutions_infer_dims_and_follow_their_input_s_layout():
    graph, options = Graph(io_data_type=torch.float16), {"padding": [1, 0], "dilation": [1, 2]}
    x, w = t(2, 8, 5, 9, stride=[360, 1, 72, 8]), t(6, 8, 3, 2)
    y = graph.conv_fprop(x, w, **options)
    dx, dw = graph.conv_dgrad(y, w, **options), graph.conv_wgrad(y, x, **options)
    assert graph.validate().is_good()
    assert (y.dim, y.stride) == ([2, 6, 5, 7], [210, 1, 42, 6])
    assert (dx.dim, dx.stride, dw.dim, dw.stride) == (x.dim, x.stride, w.dim, [48, 1, 16, 8])


def test_hipdnn_has_no_defaults_for_a_convolution():
    graph = Graph(io_data_type=torch.float16, strict_hipdnn=True)
    graph.conv_fprop(t(1, 4, 8), t(2, 4, 3), padding=0, stride=1)
    assert "dilation is not set" in graph.validate().err_msg
