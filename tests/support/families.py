"""A graph for each family of kernels, over buffers of exactly the declared sizes.

As a program it runs each once, for a sanitizer to watch.
"""

import torch

from hipdnn_py import DataType, Graph, ReductionMode, Tensor
from tests.support.memory import DEVICE


class Family:
    def __init__(self, declare):
        self.graph, self.pack = Graph(io_data_type=torch.bfloat16), {}
        for output in declare(self, self.graph):
            output.set_output(True)

    def given(self, buffer):
        self.pack[tensor := self.graph.tensor_like(buffer)] = buffer
        return tensor

    def normal(self, *dims, dense_axis=-1, dtype=torch.bfloat16):
        values = torch.randn(dims).movedim(dense_axis, -1).contiguous().movedim(-1, dense_axis)
        return self.given(values.to(DEVICE, dtype))

    def integers(self, values, *dims):
        return self.given(
            torch.tensor(values, dtype=torch.int32, device=DEVICE).view(dims or (-1, 1, 1, 1))
        )


def _both_passes(f, graph, dim, heads=4, length=150, backward=None, **options):
    q, k, v, do = (f.normal(2, count, length, dim) for count in (heads, 1, 1, heads))
    o, stats = graph.sdpa(q, k, v, generate_stats=True, **options)
    options.pop("rng_dump", None)
    return [o, *graph.sdpa_backward(q, k, v, o, do, stats, **options, **backward or {})]


def attention(f, graph):
    return _both_passes(f, graph, 64, heads=40, causal_mask=True)


def attention_with_options(f, graph):
    lengths = dict.fromkeys(("seq_len_q", "seq_len_kv"), f.integers([150, 9]))
    extras = {
        "bias": f.normal(1, 1, 1, 150),
        "sink_token": f.normal(1, 4, 1, 1, dtype=torch.float32),
    }
    backward = {"dbias": Tensor(), "dsink_token": Tensor(), "deterministic_algorithm": True}
    return _both_passes(
        f,
        graph,
        128,
        backward=backward,
        dropout=(0.1, 1, 2),
        rng_dump=Tensor(),
        **lengths,
        **extras,
    )


def portable_attention(f, graph):
    return _both_passes(f, graph, 21, window=(40, 3))


def paged_attention(f, graph):
    q, cache = f.normal(1, 4, 101, 64), f.normal(80, 1, 16, 64)
    tables = dict.fromkeys(("page_table_k", "page_table_v"), f.integers(range(80), 2, 1, 40, 1))
    lengths = {"cu_seqlens_q": f.integers([0, 100, 101]), "seq_len_kv": f.integers([333, 640])}
    return graph.sdpa(q, cache, cache, causal_mask_bottom_right=True, **tables, **lengths)[:1]


def fp8_attention(f, graph):
    q, k, v = (f.normal(1, 2, 150, 128, dtype=torch.float8_e4m3fn) for _ in "qkv")
    return graph.sdpa(q, k, v, descale_q=0.5, amax_o=Tensor())[:1]


def long_fp8_attention(f, graph):
    heads, length = (48, 3100) if DEVICE == "cuda" else (1, 20)
    q, k, v = (f.normal(1, n, length, 64, dtype=torch.float8_e4m3fn) for n in (heads, 1, 1))
    return graph.sdpa(q, k, v, causal_mask=True)[:1]


def long_narrow_attention(f, graph):
    heads, length = (48, 4100) if DEVICE == "cuda" else (1, 20)
    q, k, v = (f.normal(1, n, length, 64) for n in (heads, 1, 1))
    return graph.sdpa(q, k, v, causal_mask=True)[:1]


def latent_attention(f, graph):
    cache = f.normal(2, 1, 150, 576)
    return graph.sdpa(f.normal(2, 16, 1, 576), cache, cache[..., :512])[:1]


def experts(f, graph):
    tokens, offsets = f.normal(1, 300, 136), f.integers([0, 7, 7, 200], 4)
    y = graph.moe_grouped_matmul(tokens, f.normal(4, 136, 72), offsets)
    return [y, graph.moe_grouped_matmul_bwd(f.normal(1, 300, 72), tokens, offsets)]


def matmuls(f, graph):
    shapes = (300, 264, 136), (16, 72, 8192), (33, 17, 9)
    return [
        graph.gelu(graph.matmul(f.normal(m, k), f.normal(k, n, dense_axis=0))) for m, n, k in shapes
    ]


def narrow_matmul(f, graph):
    values, scales = graph.block_scale_quantize(
        f.normal(512, 200, dense_axis=0), block_size=32, axis=0
    )
    weights = graph.block_scale_dequantize(
        values.set_data_type(DataType.FP4_E2M1), scales, block_size=[32, 1]
    )
    return [graph.matmul(f.normal(16, 512), weights)]


def convolutions(f, graph):
    results = []
    for per_group, stride in (64, 1), (4, 2), (1, 1):
        x, w = f.normal(3, 64, 13, 13, dense_axis=1), f.normal(64, per_group, 3, 3, dense_axis=1)
        dy = f.normal(3, 64, 12 // stride + 1, 12 // stride + 1, dense_axis=1)
        window = {"padding": 1, "stride": stride}
        results.append(graph.conv_fprop(x, w, **window))
        results.append(graph.conv_dgrad(dy, w, **window).set_dim(x.dim))
        results.append(graph.conv_wgrad(dy, x, **window).set_dim(w.dim))
    return results


def epilogues(f, graph):
    x, cos = f.normal(300, 136), f.normal(300, 1, 32)
    q = graph.reshape(x @ f.normal(136, 192), [300, 3, 64])
    y = graph.conv_fprop(
        *(f.normal(n, 64, size, size, dense_axis=1) for n, size in ((3, 21), (72, 3)))
    )
    gated = graph.silu(x @ f.normal(136, 200)) * (x @ f.normal(136, 200))
    return [gated, graph.rope(q, cos=cos, sin=cos), graph.batchnorm(y)[0]]


def pointwise_and_reduction(f, graph):
    norms = graph.reduction(f.normal(7, 3001), mode=ReductionMode.NORM2).set_dim([7, 1])
    return [norms, graph.tanh(f.normal(1001))]


def row_regions(f, graph):
    x, scale = f.normal(301, 1001), f.normal(1001)
    results = graph.gradients(graph.layernorm(x, scale, scale)[0], [x, scale], f.normal(301, 1001))
    results.append(graph.cross_entropy(f.normal(3, 20001), f.integers([0, 20000, -100], 3)))
    results.append(graph.batchnorm(f.normal(9, 24, 21, 21, dense_axis=1))[0])
    return results


def sampled_and_gathered(f, graph):
    image, table, indices = (
        f.normal(2, 24, 9, 9, dense_axis=1),
        f.normal(9, 33),
        f.integers([8, 0], 2),
    )
    pooled, rows = (
        graph.max_pool(image, [3, 3], stride=2, padding=1),
        graph.embedding(table, indices),
    )
    turned = graph.rope(f.normal(3, 5, 24), f.normal(5, 12, dtype=torch.float32))
    return [
        graph.dropout(graph.concatenate([turned, f.normal(3, 5, 7)], 2), 0.1, seed=1, offset=2),
        *graph.gradients(pooled, [image], f.normal(2, 24, 5, 5)),
        *graph.gradients(rows, [table], rows),
        graph.scatter_add(table, f.integers([8, 8], 2, 1), rows, is_deterministic=True),
    ]


FAMILIES = (
    *(attention, attention_with_options, portable_attention, paged_attention, fp8_attention),
    *(long_fp8_attention, long_narrow_attention, matmuls, narrow_matmul, convolutions),
    *(epilogues, pointwise_and_reduction, row_regions, sampled_and_gathered),
    *(latent_attention, experts),
)


def built():
    families = [Family(declare) for declare in FAMILIES]
    for family in families:
        family.graph.build(DEVICE)
    return families


if __name__ == "__main__":
    for family in built():
        assert all(
            result.float().isfinite().all() for result in family.graph.execute(family.pack).values()
        )
