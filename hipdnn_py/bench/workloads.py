"""The attention shapes that the benchmark runs."""

import attrs
import torch


@attrs.frozen
class Workload:
    batch: int
    heads: int
    length: int
    head_dim: int
    causal: bool

    @property
    def label(self) -> str:
        mask = "causal" if self.causal else "full"
        return f"B{self.batch} H{self.heads} S{self.length} D{self.head_dim} {mask}"

    def operations(self, backward: bool) -> float:
        """Floating-point operations on visible scores."""
        scores = self.length * ((self.length + 1) / 2 if self.causal else self.length)
        return (10 if backward else 4) * self.batch * self.heads * scores * self.head_dim

    def random_inputs(self) -> list[torch.Tensor]:
        """Q, K, V and dO."""
        dims = (self.batch, self.heads, self.length, self.head_dim)
        return [torch.randn(dims, dtype=torch.bfloat16, device="cuda") for _ in range(4)]


SUITES = {
    # 16k tokens of a model 2,048 wide.
    "standard": [
        Workload(16384 // length, 2048 // head_dim, length, head_dim, causal)
        for head_dim in (64, 128)
        for length in (1024, 4096, 16384)
        for causal in (False, True)
    ],
    "long": [Workload(1, 4, 1024 * thousands, 128, True) for thousands in (16, 32, 64, 128)],
}
