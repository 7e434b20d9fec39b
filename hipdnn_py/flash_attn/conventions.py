"""FlashAttention's keywords and layouts, in our terms."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import torch

from hipdnn_py.errors import require
from hipdnn_py.flash_attn.extra_operands import ExtraOperands
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch.attending import attend_with
from hipdnn_py.pytorch.operands import require_understood
from hipdnn_py.pytorch.plans import Inputs
from hipdnn_py.pytorch.recording import Recorded, Recorder


class Keywords(NamedTuple):
    dropout_p: float
    softmax_scale: float | None
    causal: bool
    window_size: Sequence[int]
    softcap: float
    alibi_slopes: torch.Tensor | None
    deterministic: bool = False
    attention_chunk: int = 0

    def attend(
        self, inputs: Inputs, extra: ExtraOperands, with_lse: bool
    ) -> tuple[torch.Tensor, torch.Tensor | None]:
        """O and the log-sum-exp, both with the heads before the tokens."""
        require(len(self.window_size) == 2, "window_size must be (left, right)")
        mask_mod = None
        if self.attention_chunk:
            mask_mod = functools.partial(_in_own_chunk, self.attention_chunk, _diagonals(inputs))
        results = attend_with(
            extra.applied_to(inputs),
            self.dropout_p,
            self.causal,
            self.softmax_scale,
            (self.window_size[0], self.window_size[1]),
            DiagonalAlignment.BOTTOM_RIGHT,
            False if self.alibi_slopes is None else self.alibi_slopes,
            self.softcap,
            with_stats=with_lse,
            mask_mod=mask_mod,
            deterministic=self.deterministic,
            allows_mixed_types=True,
        )
        o = extra.descaled(results[0], inputs)
        if not with_lse:
            return o, None
        lse = results[1][..., 0]
        return o, lse.masked_fill(lse.isneginf(), torch.inf)


def _diagonals(inputs: Inputs) -> torch.Tensor | int:
    """Each sequence's count of keys, less its count of queries."""

    def lengths(
        given: torch.Tensor | None, starts: torch.Tensor | None, rows: int
    ) -> torch.Tensor | int:
        if given is not None:
            return given
        return rows if starts is None else starts.diff().view(-1, 1, 1, 1)

    keys = lengths(inputs.seq_len_kv, inputs.cu_seq_len_kv, inputs.k.shape[2])
    return keys - lengths(inputs.seq_len_q, inputs.cu_seq_len_q, inputs.q.shape[2])


def _in_own_chunk(
    size: int, diagonals: torch.Tensor | int, graph: Recorder, scores: Recorded
) -> Recorded:
    position = graph.add(graph.gen_index(scores, 2), diagonals)
    return graph.cmp_eq(position // size, graph.gen_index(scores, 3) // size)


def heads_first(rank: int, **tensors: torch.Tensor) -> list[torch.Tensor]:
    """From `[batch, tokens, heads, head dim]`, or with a rank of 3 from packed tokens."""
    for name, tensor in tensors.items():
        require_understood(tensor, name)
        require(tensor.dim() == rank, f"{name} has dims {list(tensor.shape)}; it needs {rank}")
    return [(one if rank == 4 else one[None]).transpose(1, 2) for one in tensors.values()]


def unpacked(name: str, tensor: torch.Tensor, count: int) -> Sequence[torch.Tensor]:
    require(
        tensor.dim() >= 3 and tensor.shape[-3] == count,
        f"{name} has dims {list(tensor.shape)}; the third last must be {count}",
    )
    return tensor.unbind(-3)
