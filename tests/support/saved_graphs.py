"""A small graph for each op. tests/data/graph_format_1 holds them as version 1 saved them."""

import math
import random

import torch

import hipdnn_py as hipdnn
from hipdnn_py import DataType, DiagonalAlignment, NormFwdPhase, ReductionMode, Tensor
from hipdnn_py.dtypes import TORCH_TYPES


def _qkv(graph):
    return [
        graph.tensor([2, heads, 5, 8], name=name)
        for name, heads in zip("qkv", (2, 1, 1), strict=True)
    ]


def _modifiers(graph):
    cap, seen = graph.tensor([1], name="cap").set_as_runtime_parameter(), {}

    def score_mod(inner, scores):
        seen["scaled"] = inner.div(scores, cap)
        is_kept = inner.cmp_neq(inner.gen_index(scores, 3), 3)
        return inner.binary_select(inner.mul(inner.tanh(seen["scaled"]), cap), -math.inf, is_kept)

    return score_mod, lambda inner, gradient: inner.tanh_backward(gradient, seen["scaled"])


def sdpa_fwd(graph):
    options = {"window": (3, None), "diagonal_alignment": DiagonalAlignment.BOTTOM_RIGHT}
    options |= {"bias": graph.tensor([5, 5], name="bias"), "dropout": (0.25, 2**63 + 1, 7)}
    return graph.sdpa(*_qkv(graph), generate_stats=True, score_mod=_modifiers(graph)[0], **options)


def sdpa_ragged(graph):
    q, k, v = _qkv(graph)
    q.set_stride([80, 8, 16, 1]).set_ragged_offset_multiplier(16)
    q.set_ragged_offset(graph.tensor([3], data_type=torch.int64, name="starts"))
    lengths = graph.tensor([2, 1, 1, 1], data_type=torch.int32, name="lengths")
    return graph.sdpa(q, k, v, seq_len_q=lengths, attn_scale=0.0)[:1]


def sdpa_bwd(graph):
    q, k, v = _qkv(graph)
    o, do = (graph.tensor(q.dim, name=name) for name in ("o", "do"))
    stats, dbias = graph.tensor([2, 2, 5, 1], name="stats"), Tensor(name="dbias")
    score_mod, bprop = _modifiers(graph)
    options = {"score_mod": score_mod, "score_mod_bprop": bprop, "deterministic_algorithm": True}
    bias = graph.tensor([5, 5], name="bias")
    return [*graph.sdpa_backward(q, k, v, o, do, stats, bias=bias, dbias=dbias, **options), dbias]


def sdpa_lookup(graph):
    q, k, v = _qkv(graph)
    table, slopes = graph.tensor([2, 9], name="table"), graph.tensor([2], name="slopes")

    def score_mod(inner, scores):
        head, query, key = (inner.gen_index(scores, axis) for axis in (1, 2, 3))
        return scores + table[head, query - key]

    def mask_mod(inner, scores):
        return inner.gen_index(scores, 2) // 2 >= inner.gen_index(scores, 3) // 2

    options = {"score_mod": score_mod, "mask_mod": mask_mod, "alibi_slopes": slopes}
    o, stats = graph.sdpa(q, k, v, generate_stats=True, **options)
    wanted = {"captured": [table], "dcaptured": [Tensor()], "dalibi_slopes": Tensor()}
    dq, _, _ = graph.sdpa_backward(q, k, v, o, q, stats, **options, **wanted)
    return [dq, *wanted["dcaptured"], wanted["dalibi_slopes"]]


def sdpa_tangents(graph):
    q, k, v = _qkv(graph)
    o, stats = graph.sdpa(q, k, v, generate_stats=True, causal_mask=True)
    tangents = graph.sdpa_tangent(q, k, v, o, q, v, k, causal_mask=True)
    second = graph.sdpa_backward_tangent(q, k, v, o, q, stats, q, v, k, *tangents, causal_mask=True)
    return [*tangents, *second]


def matmul(graph):
    a, b = graph.tensor([2, 3, 4], name="a", uid=70), graph.tensor([1, 4, 5], [20, 1, 4], name="b")
    return [graph.matmul(a.set_alignment(4), b, allow_tf32=True).set_data_type(torch.float16)]


def moe_grouped_matmul(graph):
    token, weight = graph.tensor([1, 6, 4], name="token"), graph.tensor([3, 4, 5], name="weight")
    rows, ends = graph.gen_index(token[:, :, :1], 1), graph.tensor_like(FIXED["starts"], "starts")
    routing = {"token_index": rows // 2, "token_ks": 1 - graph.mod(rows, 2), "top_k": 2}
    routing["top_k_scores"] = graph.tensor([1, 3, 2], name="scores")
    mode = hipdnn.MoeGroupedMatmulMode.COMBINE
    return [
        graph.moe_grouped_matmul(
            token, weight, ends, mode=mode, offset_kind=hipdnn.OffsetKind.ENDS, **routing
        ),
        graph.moe_grouped_matmul_bwd(token, token, ends),
    ]


def pointwise(graph):
    x = graph.add(
        graph.tensor([3, 4], name='"x" é\n'), 2**40, compute_data_type=torch.float64
    ).set_data_type(torch.float64)
    x = graph.sub(x, 2.0**40).set_data_type(torch.float32)
    return [graph.relu(x, negative_slope=0.1, upper_clip=math.inf)]


def reduction(graph):
    return [
        graph.reduction(graph.tensor([3, 4], name="x"), mode=ReductionMode.AMAX).set_dim([1, 4])
    ]


def _convolution(graph, op, dims, **operands):
    options = {"pre_padding": [1, 0], "post_padding": 1, "stride": (2, 1), "dilation": [1, 2]}
    options["convolution_mode"] = hipdnn.ConvolutionMode.CONVOLUTION
    tensors = {port: graph.tensor(dims, name=port) for port, dims in operands.items()}
    return [getattr(graph, op)(**tensors, **options).set_dim(dims)]


X, W, Y = [1, 4, 5, 6], [2, 2, 3, 2], [1, 2, 3, 5]


def convolution_fprop(graph):
    return _convolution(graph, "conv_fprop", Y, x=X, w=W)


def convolution_dgrad(graph):
    return _convolution(graph, "conv_dgrad", X, dy=Y, w=W)


def convolution_wgrad(graph):
    return _convolution(graph, "conv_wgrad", W, dy=Y, x=X)


def block_scale_quantize(graph):
    x = graph.tensor([8, 2], name="x")
    y, scale = graph.block_scale_quantize(
        x, block_size=4, axis=0, transpose=True, round_scale_down=True
    )
    return y.set_data_type(DataType.FP4_E2M1), scale


def block_scale_dequantize(graph):
    x, scale = graph.tensor([2, 8], name="x"), graph.tensor([2, 2], name="scale")
    return [graph.block_scale_dequantize(x, scale, block_size=[1, 4], is_negative_scale=True)]


def reshape(graph):
    return [graph.reshape(graph.tensor([3, 4], [1, 3], name="x"), [2, -1])]


def transpose(graph):
    return [graph.transpose(graph.tensor([2, 3, 4], name="x"), (2, 0, -2))]


def slices(graph):
    return [graph.slice(graph.tensor([5, 4], name="x"), [slice(1, None, 2), slice(-3, 3)])]


def softmax(graph):
    x = graph.tensor([3, 4], name="x")
    return [graph.softmax(x), graph.log_softmax(x, axis=0)]


def gradients(graph):
    x, w = graph.tensor([2, 3, 4], name="x"), graph.tensor([4, 2], name="w")
    total = graph.reduction(graph.tanh(x @ w), mode=ReductionMode.ADD, axis=(0, -1))
    return graph.gradients(total, [x, w], graph.tensor([3, 1], name="weights"))


def _named(graph, **dims):
    return [graph.tensor(one, name=name) for name, one in dims.items()]


def norms_of_rows(graph):
    x, dy, scale, each = _named(graph, x=[2, 3, 4], dy=[2, 3, 4], scale=[4], each=[2, 1, 4])
    phase = {"forward_phase": NormFwdPhase.TRAINING}
    y, mean, inverse = graph.layernorm(x, scale, scale, epsilon=0.5, **phase)
    rms, inverse_rms = graph.rmsnorm(x, scale, **phase)
    return [
        *(y, rms, graph.adalayernorm(x, each, each)[0]),
        *graph.layernorm_backward(dy, x, scale, mean=mean, inv_variance=inverse),
        *graph.rmsnorm_backward(dy, x, scale, inverse_rms, compute_dbias=True),
        *graph.adalayernorm_backward(dy, x, each),
    ]


def norms_of_channels(graph):
    x, dy, scale, mean = _named(graph, x=[2, 4, 3], dy=[2, 4, 3], scale=[4], mean=[4])
    variance = graph.abs(mean)
    running = {"prev_running_mean": mean, "prev_running_variance": variance, "momentum": 0.25}
    return [
        *graph.batchnorm(x, scale, scale, **running),
        *graph.batchnorm_backward(dy, x, scale),
        graph.batchnorm_inference(x, mean, variance, scale, scale),
        graph.batchnorm_inference_variance_ext(x, mean, variance, scale, scale, 0.5),
        graph.instancenorm(x, scale, scale)[0],
        *graph.instancenorm_backward(dy, x, scale),
        graph.groupnorm(x, scale, scale, groups=2)[0],
        *graph.genstats(x),
    ]


def indexing(graph):
    x, updates, weight = _named(graph, x=[3, 4], updates=[3, 4], weight=[4])
    labels = graph.tensor([3], data_type=torch.int64, name="labels")
    column = graph.reshape(labels, [3, 1])
    options = {"weight": graph.abs(weight), "ignore_index": 2, "label_smoothing": 0.25}
    return [
        graph.gather(x, column, 1),
        graph.embedding(x, labels),
        graph.scatter_add(x, column, updates, is_deterministic=True),
        graph.cross_entropy(x, labels, **options),
    ]


def rearranging(graph):
    x, freqs = _named(graph, x=[2, 6], freqs=[2, 2])
    return [
        graph.pad(x, [0, 1], [2, 0], value=-1.5),
        graph.concatenate([x, freqs], 1),
        graph.rope(x, freqs, rope_dim=4, rope_offset=2, interleaved=True),
        graph.rope_backward(x, freqs, rope_dim=4, output_scale=0.5),
        graph.dropout(x, 0.25, seed=2**63 + 1, offset=7),
    ]


def pooling(graph):
    x = graph.tensor([1, 2, 5, 4], name="x")
    options = {"window": [2, 2], "stride": [2, 1], "resample_mode": hipdnn.ResampleMode.MAXPOOL}
    options["padding_mode"] = hipdnn.PaddingMode.NEG_INF_PAD
    y, index = graph.resample(x, generate_index=True, **options)
    return [
        graph.max_pool(x, [3, 2], padding=1, ceil_mode=True),
        graph.avg_pool(x, [2, 3], stride=1, padding=1, count_include_pad=False),
        graph.resample_fwd(x, **options),
        graph.resample_bwd(y, index=index, **options).set_dim(x.dim),
    ]


EXAMPLES = {
    declare.__name__: declare
    for declare in (
        *(
            sdpa_fwd,
            sdpa_ragged,
            sdpa_bwd,
            sdpa_lookup,
            sdpa_tangents,
            matmul,
            moe_grouped_matmul,
            pointwise,
            reduction,
            reshape,
            transpose,
            slices,
        ),
        *(convolution_fprop, convolution_dgrad, convolution_wgrad),
        *(block_scale_quantize, block_scale_dequantize, softmax, gradients),
        *(norms_of_rows, norms_of_channels, indexing, rearranging, pooling),
    )
}
FIXED = {
    "cap": 1.5,
    "labels": torch.tensor([1, 2, 0]),
    "starts": torch.tensor([0, 2, 5]),
    "lengths": torch.tensor([2, 3]).int().view(2, 1, 1, 1),
}


def example(name):
    graph = hipdnn.Graph(name=name, io_data_type=torch.float32)
    for output in EXAMPLES[name](graph):
        output.set_output(True)
    return graph


def _input_for(tensor):
    """Python's generator draws the same numbers in every release, and PyTorch's may not."""
    if tensor.name in FIXED:
        return FIXED[tensor.name]
    draw, dtype = random.Random(tensor.uid).random, TORCH_TYPES[tensor.data_type]
    largest = 2 if dtype.is_floating_point else 2**26
    values = [largest * (2 * draw() - 1) for _ in range(tensor.get_volume())]
    buffer = torch.empty_strided(tensor.dim, tensor.stride, dtype=dtype)
    return buffer.copy_(torch.tensor(values, dtype=torch.float64).view(tensor.dim))


def outputs_of(graph, device="cpu"):
    """Those of a built graph, by uid, on inputs that depend only on their uids."""
    pack = {}
    for tensor in graph.tensors:
        if "::" not in tensor.name and tensor.name != "dbias":
            value = _input_for(tensor)
            pack[tensor.name] = value.to(device) if torch.is_tensor(value) else value
    return {tensor.uid: buffer.cpu() for tensor, buffer in graph.execute(pack).items()}


def results_of(graph):
    """The bytes of each output on the reference backend."""
    graph.build("cpu", "reference")
    outputs = outputs_of(graph).items()
    return {uid: buffer.reshape(-1).view(torch.uint8).tolist() for uid, buffer in outputs}
