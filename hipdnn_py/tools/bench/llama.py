"""A small model in Llama's manner, which takes its attention function as an argument."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

Attention = Callable[..., torch.Tensor]
_GROUP = 4  # The query heads of one K and V head.


def _rotated(x: torch.Tensor) -> torch.Tensor:
    """Rotary positions, on [batch, tokens, heads, head dim]."""
    places, pairs = (torch.arange(n, device=x.device) for n in (x.shape[1], x.shape[3] // 2))
    angles = places[:, None, None] * 1e4 ** (-pairs / len(pairs))
    cos, sin, (low, high) = angles.cos().to(x), angles.sin().to(x), x.chunk(2, 3)
    return torch.cat([low * cos - high * sin, high * cos + low * sin], 3)


class _Layer(nn.Module):
    def __init__(self, heads: int, head_dim: int) -> None:
        super().__init__()
        width, self.heads = heads * head_dim, [heads, heads // _GROUP, heads // _GROUP]
        self.norms = nn.ModuleList(nn.RMSNorm(width) for _ in range(2))
        self.qkv = nn.Linear(width, sum(self.heads) * head_dim, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, 6 * width, bias=False)
        self.down = nn.Linear(3 * width, width, bias=False)

    def forward(self, x: torch.Tensor, attention: Attention) -> torch.Tensor:
        heads = self.qkv(self.norms[0](x)).unflatten(2, (sum(self.heads), -1))
        q, k, v = heads.split(self.heads, 2)
        q, k, v = (tensor.transpose(1, 2) for tensor in (_rotated(q), _rotated(k), v))
        o = attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + self.out(o.transpose(1, 2).flatten(2))
        gate, value = self.up(self.norms[1](x)).chunk(2, 2)
        return torch.add(x, self.down(functional.silu(gate) * value))


class Llama(nn.Module):
    def __init__(self, layers: int, heads: int, head_dim: int, vocabulary: int) -> None:
        super().__init__()
        width = heads * head_dim
        self.embedding = nn.Embedding(vocabulary, width)
        self.layers = nn.ModuleList(_Layer(heads, head_dim) for _ in range(layers))
        self.head = nn.Sequential(nn.RMSNorm(width), nn.Linear(width, vocabulary, bias=False))

    def forward(self, tokens: torch.Tensor, attention: Attention) -> torch.Tensor:
        """The loss of predicting each token but the first."""
        x = self.embedding(tokens[:, :-1])
        for layer in self.layers:
            x = layer(x, attention)
        return functional.cross_entropy(self.head(x).flatten(0, 1), tokens[:, 1:].flatten())


def trainer(model: Llama, rate: float) -> Callable[[torch.Tensor, Attention], torch.Tensor]:
    """A step of AdamW in mixed precision, which returns its loss."""
    optimizer = torch.optim.AdamW(model.parameters(), rate, fused=True)

    def step(tokens: torch.Tensor, attention: Attention) -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast(tokens.device.type, torch.bfloat16):
            loss: torch.Tensor = model(tokens, attention)
        torch.autograd.backward(loss)
        optimizer.step()
        return loss.detach()

    return step
