"""A gradient penalty through an unchanged layer, which needs attention's second derivative."""

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from hipdnn_py.pytorch import activate

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

critic = nn.TransformerEncoderLayer(64, 2, 128, dropout=0, batch_first=True, norm_first=True)
critic.to(DEVICE)
x = torch.randn(4, 50, 64, device=DEVICE, requires_grad=True)


def gradient_of_penalty() -> torch.Tensor:
    (slopes,) = torch.autograd.grad(critic(x).mean((1, 2)).sum(), x, create_graph=True)
    penalty = (slopes.flatten(1).norm(dim=1) - 1).square().mean()
    return torch.autograd.grad(penalty, critic.self_attn.in_proj_weight)[0]


with activate():
    found = gradient_of_penalty()
with sdpa_kernel(SDPBackend.MATH):  # PyTorch's fused kernels have no second derivative.
    expected = gradient_of_penalty()

error = float((found - expected).norm() / expected.norm())
assert error < 1e-4
print(f"Relative error: {error:.1e}")
