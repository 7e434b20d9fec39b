"""Three score modifiers, compiled into the kernels and differentiated automatically."""

import math
from collections.abc import Callable

import torch

import hipdnn_py as hipdnn

device = "cuda" if torch.cuda.is_available() else "cpu"
HEADS, TOKENS, HEAD_DIM, CAP = 4, 512, 64, 5.0
position = torch.arange(TOKENS, device=device)
document_of_token = (position // 200).int()

# What the modifiers read beside the scores: any tensors that broadcast to [B, H, queries, keys].
buffers = {
    "prefix": torch.tensor([100], dtype=torch.int32, device=device),
    "query_document": document_of_token[:, None],
    "key_document": document_of_token[None, :],
}
tensors = {name: hipdnn.Graph.tensor_like(buffer, name) for name, buffer in buffers.items()}


def soft_cap(graph: hipdnn.Graph, scores: hipdnn.Tensor) -> hipdnn.Tensor:
    return graph.mul(graph.tanh(graph.div(scores, CAP)), CAP)


def prefix_lm(graph: hipdnn.Graph, scores: hipdnn.Tensor) -> hipdnn.Tensor:
    """Every query sees the prefix. After it, attention is causal."""
    query, key = graph.gen_index(scores, axis=2), graph.gen_index(scores, axis=3)
    is_visible = graph.logical_or(graph.cmp_lt(key, tensors["prefix"]), graph.cmp_le(key, query))
    return graph.binary_select(scores, -math.inf, is_visible)


def document_mask(graph: hipdnn.Graph, scores: hipdnn.Tensor) -> hipdnn.Tensor:
    is_visible = graph.cmp_eq(tensors["query_document"], tensors["key_document"])
    return graph.binary_select(scores, -math.inf, is_visible)


def check(
    score_mod: Callable[[hipdnn.Graph, hipdnn.Tensor], hipdnn.Tensor],
    reads: list[str],
    in_pytorch: Callable[[torch.Tensor], torch.Tensor],
) -> None:
    inputs = torch.randn(4, 1, HEADS, TOKENS, HEAD_DIM, dtype=torch.bfloat16, device=device)
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    pack = {graph.tensor_like(buffer): buffer for buffer in inputs}
    q, k, v, do = pack
    o, stats = graph.sdpa(q, k, v, score_mod=score_mod, generate_stats=True)
    gradients = graph.sdpa_backward(q, k, v, o, do, stats, score_mod=score_mod)
    outputs = [tensor.set_output(True) for tensor in (o, *gradients)]
    graph.build()
    results = graph.execute(pack | {name: buffers[name] for name in reads})

    q32, k32, v32 = (buffer.float().requires_grad_() for buffer in inputs[:3])
    o32 = in_pytorch(q32 @ k32.mT / HEAD_DIM**0.5).softmax(-1) @ v32
    expected = [o32.detach(), *torch.autograd.grad(o32, (q32, k32, v32), inputs[3].float())]
    pairs = zip(outputs, expected, strict=True)
    error = max((results[tensor] - wanted).norm() / wanted.norm() for tensor, wanted in pairs)
    print(f"{score_mod.__name__} on {device}: O, dQ, dK and dV are within {error:.1e} of float32")
    assert error < 5e-3


after_prefix = (position > position[:, None]) & (position >= buffers["prefix"])
other_document = buffers["query_document"] != buffers["key_document"]
check(soft_cap, [], lambda scores: CAP * torch.tanh(scores / CAP))
check(prefix_lm, ["prefix"], lambda scores: scores.masked_fill(after_prefix, -math.inf))
check(
    document_mask,
    ["query_document", "key_document"],
    lambda scores: scores.masked_fill(other_document, -math.inf),
)
