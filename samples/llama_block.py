"""A Llama block and its loss as one graph, with gradients that are derived from it."""

import torch
from torch.nn import functional

import hipdnn_py as hipdnn
from hipdnn_py import Tensor

if torch.cuda.is_available():
    DEVICE, BATCH, LENGTH, HEADS, HEAD_DIM, CLASSES = "cuda", 4, 1024, 16, 128, 32000
else:
    DEVICE, BATCH, LENGTH, HEADS, HEAD_DIM, CLASSES = "cpu", 2, 16, 4, 16, 100
KV_HEADS, WIDTH = HEADS // 4, HEADS * HEAD_DIM
HIDDEN, TURNED_HEADS = 3 * WIDTH, HEADS + KV_HEADS
ALL = slice(None)


def random_tensor(*dims: int, scale: float = 1.0) -> torch.Tensor:
    return torch.randn(dims, dtype=torch.bfloat16, device=DEVICE) * scale


def weight(outputs: int, inputs: int) -> torch.Tensor:
    return random_tensor(outputs, inputs, scale=inputs**-0.5)


parameters = {
    "x": random_tensor(BATCH, LENGTH, WIDTH),
    "attention_scale": 1 + random_tensor(WIDTH, scale=0.1),
    "qkv": weight((TURNED_HEADS + KV_HEADS) * HEAD_DIM, WIDTH),
    "out": weight(WIDTH, WIDTH),
    "mlp_scale": 1 + random_tensor(WIDTH, scale=0.1),
    "gate": weight(HIDDEN, WIDTH),
    "up": weight(HIDDEN, WIDTH),
    "down": weight(WIDTH, HIDDEN),
    "head": weight(CLASSES, WIDTH),
}
frequencies = 10000.0 ** -torch.arange(0, 1, 2 / HEAD_DIM, device=DEVICE)
angles = torch.arange(LENGTH, device=DEVICE)[:, None] * frequencies
constants = {
    "cos": angles.cos(),
    "sin": angles.sin(),
    "labels": torch.randint(CLASSES, (BATCH, LENGTH), device=DEVICE),
}


def block(graph: hipdnn.Graph, t: dict[str, Tensor]) -> Tensor:
    normalized, _ = graph.rmsnorm(t["x"], t["attention_scale"])
    qkv = graph.reshape(normalized @ t["qkv"].mT, [BATCH, LENGTH, -1, HEAD_DIM])
    qkv = graph.transpose(qkv, [0, 2, 1, 3])
    qk = graph.rope(graph.slice(qkv, [ALL, slice(TURNED_HEADS)]), cos=t["cos"], sin=t["sin"])
    q, k = graph.slice(qk, [ALL, slice(HEADS)]), graph.slice(qk, [ALL, slice(HEADS, None)])
    v = graph.slice(qkv, [ALL, slice(TURNED_HEADS, None)])
    o, _ = graph.sdpa(q, k, v, causal_mask=True)
    o = graph.reshape(graph.transpose(o, [0, 2, 1, 3]), [BATCH, LENGTH, WIDTH])
    x = t["x"] + o @ t["out"].mT

    normalized, _ = graph.rmsnorm(x, t["mlp_scale"])
    hidden = graph.silu(normalized @ t["gate"].mT) * (normalized @ t["up"].mT)
    return x + hidden @ t["down"].mT


def loss_in_pytorch(t: dict[str, torch.Tensor]) -> torch.Tensor:
    normalized = functional.rms_norm(t["x"], [WIDTH], t["attention_scale"], 1e-5)
    qkv = (normalized @ t["qkv"].mT).view(BATCH, LENGTH, -1, HEAD_DIM).transpose(1, 2)
    qk, v = qkv[:, :TURNED_HEADS], qkv[:, TURNED_HEADS:]
    first, second = qk.chunk(2, -1)
    qk = torch.cat([first * t["cos"] - second * t["sin"], second * t["cos"] + first * t["sin"]], -1)
    q, k = qk[:, :HEADS], qk[:, HEADS:]
    o = functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
    x = t["x"] + o.transpose(1, 2).flatten(2) @ t["out"].mT

    normalized = functional.rms_norm(x, [WIDTH], t["mlp_scale"], 1e-5)
    hidden = functional.silu(normalized @ t["gate"].mT) * (normalized @ t["up"].mT)
    logits = (x + hidden @ t["down"].mT) @ t["head"].mT
    return functional.cross_entropy(logits.flatten(0, 1), t["labels"].flatten())


buffers = parameters | constants
graph = hipdnn.Graph(io_data_type=torch.bfloat16, intermediate_data_type=torch.bfloat16)
tensors = {name: graph.tensor_like(buffer, name) for name, buffer in buffers.items()}
loss = graph.cross_entropy(block(graph, tensors) @ tensors["head"].mT, tensors["labels"])
outputs = [loss, *graph.gradients(loss, [tensors[name] for name in parameters])]
for output in outputs:
    output.set_output(True)
graph.build()
results = graph.execute(buffers)

leaves = {name: buffer.float().requires_grad_() for name, buffer in parameters.items()}
exact_loss = loss_in_pytorch(leaves | constants)
expected = [exact_loss.detach(), *torch.autograd.grad(exact_loss, list(leaves.values()))]
pairs = zip(outputs, expected, strict=True)
error = max(float((results[output] - right).norm() / right.norm()) for output, right in pairs)
print(f"Relative error of the loss and its gradients: {error:.1e}")
assert error < 2e-2
