"""Trains a small transformer under torch.compile with our backend, and again in eager mode."""

import copy

import torch
from torch import nn
from torch.nn import functional

import hipdnn_py.pytorch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
VOCABULARY, WIDTH = 64, 64

torch.manual_seed(0)
layer = nn.TransformerEncoderLayer(WIDTH, nhead=2, dim_feedforward=128, dropout=0, batch_first=True)
model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), layer, nn.Linear(WIDTH, VOCABULARY))
model = model.to(DEVICE)
batches = torch.randint(VOCABULARY, (5, 4, 16), device=DEVICE)


def losses_of(network: nn.Module) -> torch.Tensor:
    """The model learns to copy its tokens."""
    optimizer, losses = torch.optim.SGD(network.parameters(), lr=0.5), []
    for tokens in batches:
        loss = functional.cross_entropy(network(tokens).flatten(0, 1), tokens.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


hipdnn_py.pytorch.explain(model, batches[0])
expected = losses_of(copy.deepcopy(model))
found = losses_of(torch.compile(model, backend="hipdnn"))

print("Losses:", *(f"{loss:.3f}" for loss in found))
error = float((found - expected).norm() / expected.norm())
assert error < 1e-4
print(f"Relative error: {error:.1e}")
