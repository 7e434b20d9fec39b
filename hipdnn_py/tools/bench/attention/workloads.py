"""The attention problems that the benchmark runs."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import attrs
import torch

from hipdnn_py.tools.bench import zoo

DEVICE = torch.device("cuda")

# One pass, ready to run. It returns O, or dQ, dK and dV.
Pass = Callable[[], Sequence[torch.Tensor]]


class Inputs(NamedTuple):
    q: torch.Tensor
    k: torch.Tensor
    v: torch.Tensor
    do: torch.Tensor
    bias: torch.Tensor | None


@attrs.frozen
class Workload:
    batch: int
    heads: int
    length: int
    head_dim: int
    causal: bool
    kv_heads: int = attrs.Factory(lambda self: self.heads, takes_self=True)
    v_dim: int = attrs.Factory(lambda self: self.head_dim, takes_self=True)
    keys: int = attrs.Factory(lambda self: self.length, takes_self=True)
    layout: str = "bhsd"
    packed: tuple[int, ...] = ()  # Lengths that add up to `length`, in a batch of 1.
    window: int | None = None  # The keys that a causal query sees, its own included.
    bias: bool = False
    alibi: bool = False
    dropout: float = 0.0
    soft_cap: float | None = None
    deterministic: bool = False
    dtype: str = "bfloat16"
    tier: str | None = None
    model: str = ""

    @property
    def label(self) -> str:
        heads = self.heads if self.kv_heads == self.heads else f"{self.heads}/{self.kv_heads}"
        dims = self.head_dim if self.v_dim == self.head_dim else f"{self.head_dim}/{self.v_dim}"
        words = {
            f"B{self.batch} H{heads} S{self.length} D{dims}": True,
            f"{self.keys} keys": self.keys != self.length,
            "causal" if self.causal else "full": True,
            f"{len(self.packed)} packed": self.packed,
            f"window {self.window}": self.window,
            "bias": self.bias,
            "ALiBi": self.alibi,
            f"dropout {self.dropout}": self.dropout,
            f"soft cap {self.soft_cap}": self.soft_cap,
        }
        shape = " ".join(word for word, applies in words.items() if applies)
        return shape + zoo.origin(self.model, self.dtype)

    @property
    def lengths(self) -> tuple[int, ...]:
        return self.packed or (self.length,) * self.batch

    @property
    def starts(self) -> list[int]:
        return [0, *itertools.accumulate(self.lengths)]

    def operations(self, backward: bool) -> float:
        """Floating-point operations on visible scores."""
        scores = 0.0
        for length in self.lengths:
            keys = length if self.packed else self.keys
            reach = min(self.window or keys, keys)
            scores += length * reach - (reach * (reach - 1) / 2 if self.causal else 0)
        return (5 if backward else 2) * self.heads * scores * (self.head_dim + self.v_dim)

    def random_inputs(self) -> Inputs:
        dtype = getattr(torch, self.dtype)

        def normal(*dims: int, layout: str = self.layout) -> torch.Tensor:
            order = [*map("bhsd".index, layout)]
            return torch.empty_permuted(dims, order, dtype=dtype, device=DEVICE).normal_()

        scores = 1, self.heads, self.length, self.keys
        return Inputs(
            q=normal(self.batch, self.heads, self.length, self.head_dim),
            k=normal(self.batch, self.kv_heads, self.keys, self.head_dim),
            v=normal(self.batch, self.kv_heads, self.keys, self.v_dim),
            do=normal(self.batch, self.heads, self.length, self.v_dim),
            bias=normal(*scores, layout="bhsd") if self.bias else None,
        )


# 16k tokens of a model 2,048 wide.
_STANDARD = [
    Workload(16384 // length, 2048 // head_dim, length, head_dim, causal)
    for head_dim in (64, 128)
    for length in (1024, 4096, 16384)
    for causal in (False, True)
]
_LAYER = Workload(4, 16, 4096, 128, causal=True)
_DOCUMENTS = (1500, 310, 4096, 77, 2650, 900, 3333, 128, 1890, 620, 45, 835)
_MODELS = [
    Workload(2, 32, 8192, 128, True, kv_heads=8),
    Workload(8, 32, 2048, 128, True, kv_heads=8),
    Workload(5, 16, 3001, 128, True),
    Workload(16, 32, 1100, 64, True),
    Workload(4, 32, 4096, 96, True),
    Workload(4, 8, 4096, 256, True),
    Workload(4, 16, 4096, 192, True, v_dim=128),
    Workload(1, 32, sum(_DOCUMENTS), 128, True, kv_heads=8, packed=_DOCUMENTS),
]

SUITES = {
    "standard": _STANDARD,
    "models": [attrs.evolve(workload, layout="bshd") for workload in _MODELS],
    "dropout": [attrs.evolve(_LAYER, dropout=0.1)],
    "bias": [attrs.evolve(_LAYER, bias=True, causal=False)],
    "alibi": [attrs.evolve(_LAYER, alibi=True)],
    "window": [attrs.evolve(_LAYER, window=1024)],
    "softcap": [attrs.evolve(_LAYER, soft_cap=30.0)],
    "deterministic": [attrs.evolve(workload, deterministic=True) for workload in _STANDARD],
    "long": [Workload(1, 4, 1024 * thousands, 128, True) for thousands in (16, 32, 64, 128)],
    "short": [
        Workload(2048, 6, 49, 32, False, layout="bshd"),
        Workload(1024, 12, 64, 32, False, layout="bshd", bias=True),
        Workload(1, 32, 300, 128, True, kv_heads=8, layout="bshd"),
    ],
    "wide": [Workload(4, 4, 4096, 512, False)],
    "float32": [Workload(4, 16, 2048, head_dim, False, dtype="float32") for head_dim in (64, 128)],
    "portable": [attrs.evolve(workload, tier="portable") for workload in _STANDARD],
    "zoo": zoo.layers("attention", Workload),
}
