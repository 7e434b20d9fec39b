"""Three score modifiers, which are compiled into the kernels and differentiated automatically."""

from collections.abc import Callable

import torch

import hipdnn_py as hipdnn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HEADS, TOKENS, HEAD_DIM = 4, 512, 64
positions = torch.arange(TOKENS, device=DEVICE)


def check(
    score_mod: Callable[[hipdnn.Graph, hipdnn.Tensor], hipdnn.Tensor],
    in_pytorch: Callable[[torch.Tensor], torch.Tensor],
    extra_inputs: dict[hipdnn.Tensor, torch.Tensor],
) -> None:
    """Runs both passes with a modifier. `extra_inputs` has the other tensors that it reads."""
    buffers = torch.randn(4, 1, HEADS, TOKENS, HEAD_DIM, dtype=torch.bfloat16, device=DEVICE)
    q_data, k_data, v_data, do_data = buffers

    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    q, k, v, do = (graph.tensor_like(buffer) for buffer in buffers)
    o, stats = graph.sdpa(q, k, v, score_mod=score_mod, generate_stats=True)
    dq, dk, dv = graph.sdpa_backward(q, k, v, o, do, stats, score_mod=score_mod)
    for tensor in (o, dq, dk, dv):
        tensor.set_output(True)
    graph.build()
    outputs = graph.execute({q: q_data, k: k_data, v: v_data, do: do_data, **extra_inputs})

    q32, k32, v32 = (buffer.float().requires_grad_() for buffer in (q_data, k_data, v_data))
    o32 = in_pytorch(q32 @ k32.mT / HEAD_DIM**0.5).softmax(-1) @ v32
    o32.backward(do_data.float())
    expected = {o: o32.detach(), dq: q32.grad, dk: k32.grad, dv: v32.grad}

    errors = [(outputs[tensor] - exact).norm() / exact.norm() for tensor, exact in expected.items()]
    print(f"Relative error of O, dQ, dK and dV with {score_mod.__name__}: {max(errors):.1e}")
    assert max(errors) < 5e-3


# A soft cap keeps every score between -CAP and CAP.
CAP = 5.0


def soft_cap(graph: hipdnn.Graph, scores: hipdnn.Tensor) -> hipdnn.Tensor:
    return graph.tanh(scores / CAP) * CAP


check(soft_cap, lambda scores: torch.tanh(scores / CAP) * CAP, extra_inputs={})

# In a prefix LM, every query sees the prefix, and attention is causal after it.
prefix_length_data = torch.tensor([100], dtype=torch.int32, device=DEVICE)
prefix_length = hipdnn.Graph.tensor_like(prefix_length_data)


def prefix_lm(graph: hipdnn.Graph, scores: hipdnn.Tensor) -> hipdnn.Tensor:
    query, key = graph.gen_index(scores, axis=2), graph.gen_index(scores, axis=3)
    is_visible = (key < prefix_length) | (key <= query)
    return graph.binary_select(scores, -torch.inf, is_visible)


def prefix_lm_in_pytorch(scores: torch.Tensor) -> torch.Tensor:
    query, key = positions[:, None], positions[None, :]
    is_visible = (key < prefix_length_data) | (key <= query)
    return torch.where(is_visible, scores, -torch.inf)


check(prefix_lm, prefix_lm_in_pytorch, extra_inputs={prefix_length: prefix_length_data})

# With a document mask, a query sees only the keys of its own document.
documents = (positions // 200).int()
query_document_data, key_document_data = documents[:, None], documents[None, :]
query_document = hipdnn.Graph.tensor_like(query_document_data)
key_document = hipdnn.Graph.tensor_like(key_document_data)


def document_mask(graph: hipdnn.Graph, scores: hipdnn.Tensor) -> hipdnn.Tensor:
    return graph.binary_select(scores, -torch.inf, graph.cmp_eq(query_document, key_document))


def document_mask_in_pytorch(scores: torch.Tensor) -> torch.Tensor:
    return torch.where(query_document_data == key_document_data, scores, -torch.inf)


check(
    document_mask,
    document_mask_in_pytorch,
    extra_inputs={query_document: query_document_data, key_document: key_document_data},
)
