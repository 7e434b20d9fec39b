"""A diffusion transformer (Peebles and Xie, 2023), which neither Transformers nor timm has."""

import torch
from torch import nn
from torch.nn import functional


def _modulated(x: torch.Tensor, shift: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(x, x.shape[-1:], eps=1e-6) * (1 + scale) + shift


class _Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.modulation = nn.Sequential(nn.SiLU(), nn.Linear(width, 6 * width))
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor, condition: torch.Tensor) -> torch.Tensor:
        factors = self.modulation(condition)[:, None].chunk(6, -1)
        heads = self.qkv(_modulated(x, factors[0], factors[1])).unflatten(-1, (3, self.heads, -1))
        o = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4))
        x = x + factors[2] * self.out(o.transpose(1, 2).flatten(2))
        return torch.add(x, factors[5] * self.mlp(_modulated(x, factors[3], factors[4])))


class DiffusionTransformer(nn.Module):
    """It predicts the noise in each patch of four pixels, from latents with four channels."""

    def __init__(self, layers: int, width: int, heads: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(4, width, 2, stride=2)
        self.blocks = nn.ModuleList(_Block(width, heads) for _ in range(layers))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 16))

    def forward(self, latents: torch.Tensor, condition: torch.Tensor) -> torch.Tensor:
        x = self.patches(latents).flatten(2).transpose(1, 2)
        for block in self.blocks:
            x = block(x, condition)
        noise: torch.Tensor = self.head(x)
        return noise
