"""Graphs that are declared for a length `n`, which is a `Size` or an integer."""

import torch

from hipdnn_py import Graph, ReductionMode, Size
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.ir.sizes import at_sizes
from tests.support.memory import DEVICE


class Model:
    def __init__(self, declare, n, dtype=torch.float16):
        self.graph, self._dtype, self._fillers = Graph(io_data_type=dtype), dtype, {}
        self.outputs = [output.set_output(True) for output in declare(self, self.graph, n)]

    def normal(self, *dims, order=None, dtype=None):
        """`order` has the axes as they lie in memory, the outermost first."""
        strides, step = [0] * len(dims), 1
        for axis in reversed(order or range(len(dims))):
            strides[axis], step = step, step * dims[axis]
        tensor = self.graph.tensor(dim=dims, stride=strides, data_type=dtype or self._dtype)
        self._fillers[tensor] = lambda buffer, n: buffer.copy_(torch.randn(buffer.shape) / 2)
        return tensor

    def integers(self, *dims, low=0, high):
        tensor = self.graph.tensor(dim=dims, data_type=torch.int32)
        self._fillers[tensor] = lambda buffer, n: buffer.random_(low, at_sizes(high, {"n": n}))
        return tensor

    def buffers(self, n):
        """For its inputs, in the order of their declaration."""
        torch.manual_seed(n)
        buffers = []
        for tensor, fill in self._fillers.items():
            dims, strides = at_sizes((tensor.dim, tensor.stride), {"n": n})
            dtype = TORCH_TYPES[tensor.data_type]
            if strides:
                buffer = torch.empty_strided(dims, strides, dtype=dtype, device=DEVICE)
            else:
                buffer = torch.empty(dims, dtype=dtype, device=DEVICE)
            buffers.append(fill(buffer, n))
        return buffers

    def pack(self, buffers):
        return dict(zip(self._fillers, buffers, strict=True))

    def run(self, buffers):
        results = self.graph.execute(self.pack(buffers))
        return [results[output] for output in self.outputs]


def with_size(declare, hint=20, **limits):
    return Model(declare, Size("n", hint, **limits))


_BSHD, _CHANNELS_LAST = (0, 2, 1, 3), (0, 2, 3, 1)


def _with_gradients(m, graph, y, variables):
    return [y, *graph.gradients(y, variables, m.normal(*y.shape))]


def pointwise(m, graph, n):
    x = m.normal(n, 24)
    return [graph.gelu(x + m.normal(24)), m.normal(3, n) * m.normal(3, 1)]


def reductions(m, graph, n):
    x = m.normal(n, 24)
    mean = graph.reduction(x, mode=ReductionMode.AVG).set_dim([1, 24])
    return [mean, graph.reduction(m.normal(5, n), mode=ReductionMode.MAX).set_dim([5, 1])]


def views(m, graph, n):
    x = m.normal(n + 1, 2, 8)
    joined = graph.concatenate([x[1:], m.normal(2 * n, 2, 8)], 0)
    flat = graph.reshape(joined, [-1, 16])
    return _with_gradients(m, graph, graph.tanh(flat[::2]) * x[-1, 0, :1], [x])


def size_as_a_number(m, graph, n):
    x = m.normal(n, 8)
    return [x / n + graph.gen_index(x, axis=0) / (n + 1)]


def linear(m, graph, n):
    x, w = m.normal(n, 64), m.normal(64, 72, order=(1, 0))
    return _with_gradients(m, graph, graph.relu(x @ w + m.normal(72)), [x, w])


def norms(m, graph, n):
    x, scale = m.normal(2, n, 48), m.normal(48)
    y = graph.rmsnorm(graph.layernorm(x, scale, scale)[0], scale)[0]
    return _with_gradients(m, graph, y, [x, scale])


def softmax_over_the_size(m, graph, n):
    x = m.normal(6, n)
    return _with_gradients(m, graph, graph.softmax(x, axis=-1), [x])


def language_loss(m, graph, n):
    table, w = m.normal(50, 32), m.normal(32, 56)
    logits = graph.embedding(table, m.integers(n, high=50)) @ w
    loss = graph.cross_entropy(logits, m.integers(n, high=56))
    return [loss, *graph.gradients(loss, [table, w])]


def convolution_by_batch(m, graph, n):
    x, w = m.normal(n, 16, 4, 4, order=_CHANNELS_LAST), m.normal(16, 16, 3, 3, order=_CHANNELS_LAST)
    y = graph.relu(graph.batchnorm(graph.conv_fprop(x, w, padding=1))[0])
    return _with_gradients(m, graph, y, [x, w])


def convolution_by_height(m, graph, n):
    x, w = m.normal(2, 8, n, 5, order=_CHANNELS_LAST), m.normal(16, 8, 3, 3, order=_CHANNELS_LAST)
    y = graph.max_pool(graph.conv_fprop(x, w, padding=1, stride=2), [3, 3], stride=2, padding=1)
    return _with_gradients(m, graph, y, [x, w])


def _attention(m, graph, n, **options):
    q, k, v = (m.normal(2, heads, n, 64, order=_BSHD) for heads in (2, 1, 1))
    return _with_gradients(m, graph, graph.sdpa(q, k, v, **options)[0], [q, k, v])


def causal_attention(m, graph, n):
    return _attention(m, graph, n, causal_mask=True)


def padded_attention(m, graph, n):
    lengths = m.integers(2, 1, 1, 1, low=1, high=n + 1)
    return _attention(m, graph, n, seq_len_q=lengths, seq_len_kv=lengths, dropout=(0.1, 1, 2))


def attention_with_a_bias(m, graph, n):
    return _attention(m, graph, n, bias=m.normal(2, 1, n, n), window=(40, 3))


def modified_scores(m, graph, n):
    def by_distance(inner, scores):
        distance = inner.gen_index(scores, axis=2) - inner.gen_index(scores, axis=3)
        return scores + distance / n

    return _attention(m, graph, n, score_mod=by_distance)


def decode(m, graph, n):
    q, k, v = m.normal(2, 4, 1, 64), m.normal(2, 2, n, 64), m.normal(2, 2, n, 64)
    return graph.sdpa(q, k, v, causal_mask_bottom_right=True)[:1]


def transformer_block(m, graph, n):
    x, scale, angles = m.normal(n, 128), m.normal(128), m.normal(n, 1, 32)

    def heads(rotate):
        split = graph.reshape(normed @ m.normal(128, 128) / 8, [n, 2, 64])
        turned = graph.rope(split, cos=angles, sin=angles) if rotate else split
        return graph.transpose(graph.reshape(turned, [1, n, 2, 64]), _BSHD)

    normed = graph.rmsnorm(x, scale)[0]
    attended = graph.sdpa(heads(True), heads(True), heads(False), causal_mask=True)[0]
    x = x + graph.reshape(graph.transpose(attended, _BSHD), [n, 128]) @ m.normal(128, 128) / 8
    gated = graph.silu(x @ m.normal(128, 64) / 8) * (x @ m.normal(128, 64) / 8)
    return [x + gated @ m.normal(64, 128) / 8]


MODELS = (
    *(pointwise, reductions, views, size_as_a_number, linear, norms, softmax_over_the_size),
    *(language_loss, convolution_by_batch, convolution_by_height, causal_attention),
    *(padded_attention, attention_with_a_bias, modified_scores, decode, transformer_block),
)
