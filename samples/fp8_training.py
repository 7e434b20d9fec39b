"""Trains a small language model twice, on bfloat16 and on FP8 attention, and compares the losses.

The text is the bytes of this library's manual. `--steps` makes the run longer.
"""

import argparse
from pathlib import Path

import torch

from hipdnn_py.pytorch import fp8_attention, scaled_dot_product_attention
from hipdnn_py.tools.bench.llama import Attention, Llama, trainer

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH, LENGTH = 8, 128

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=3)
steps = parser.parse_known_args()[0].steps

pages = sorted((Path(__file__).parents[1] / "docs").rglob("*.md"))
text = torch.tensor([byte for page in pages for byte in page.read_bytes()], device=DEVICE)
passages = text.unfold(0, LENGTH + 1, 1)


def in_fp8(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, **_: bool) -> torch.Tensor:
    return fp8_attention(q, k, v, is_causal=True)


def final_loss(attention: Attention) -> float:
    """The mean over the last tenth of the steps. Both runs get the same weights and passages."""
    torch.manual_seed(0)
    step = trainer(Llama(layers=2, heads=4, head_dim=32, vocabulary=256).to(DEVICE), rate=2e-3)
    batches = (passages[torch.randint(len(passages), [BATCH])] for _ in range(steps))
    losses = torch.stack([step(batch, attention) for batch in batches])
    return float(losses[-max(steps // 10, 1) :].mean())


in_16_bits, in_8_bits = final_loss(scaled_dot_product_attention), final_loss(in_fp8)
print(f"After {steps} steps, the loss is {in_16_bits:.4f} in bfloat16 and {in_8_bits:.4f} in FP8")
error = abs(in_8_bits / in_16_bits - 1)
print(f"Relative error: {error:.1e}")
assert error < 2e-2
