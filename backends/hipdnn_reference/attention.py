"""Attention from its definition, in float64, a few rows at a time to keep memory linear."""

from collections.abc import Iterator

import torch

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dtypes import DataType
from hipdnn_py.nodes.sdpa.problem import Attention, AttentionBackward, AttentionForward

_SCORES_AT_ONCE = 2**24


def forward(problem: AttentionForward, buffers: Buffers) -> None:
    q, k, v = _operands(problem, buffers)
    for rows in _row_chunks(problem):
        scores = _scores(problem, buffers, q, k, rows)
        # A row with no visible key has NaN weights, and must give zeros.
        is_empty = scores.isneginf().all(-1, keepdim=True)
        buffers[problem.o.uid][:, :, rows] = scores.softmax(-1).masked_fill(is_empty, 0) @ v
        if problem.stats is not None:
            buffers[problem.stats.uid][:, :, rows] = scores.logsumexp(-1, keepdim=True)


def backward(problem: AttentionBackward, buffers: Buffers) -> None:
    q, k, v = _operands(problem, buffers)
    scale = _scale(problem, buffers)
    dk, dv = torch.zeros_like(k), torch.zeros_like(v)
    for rows in _row_chunks(problem):
        o, do, stats = (
            buffers[spec.uid][:, :, rows].double()
            for spec in (problem.o, problem.do, problem.stats)
        )
        scores = _scores(problem, buffers, q, k, rows)
        p = (scores - stats).exp().masked_fill(stats.isneginf(), 0)
        ds = scale * p * (do @ v.mT - (do * o).sum(-1, keepdim=True))
        buffers[problem.dq.uid][:, :, rows] = ds @ k
        dk += ds.mT @ q[:, :, rows]
        dv += p.mT @ do
    buffers[problem.dk.uid].copy_(torch.unflatten(dk, 1, (-1, problem.heads_per_k)).sum(2))
    buffers[problem.dv.uid].copy_(torch.unflatten(dv, 1, (-1, problem.heads_per_v)).sum(2))


def _operands(
    problem: Attention, buffers: Buffers
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Q, K and V in float64, with one K and V head for each query head."""
    q, k, v = (buffers[spec.uid].double() for spec in (problem.q, problem.k, problem.v))
    return (
        q,
        k.repeat_interleave(problem.heads_per_k, dim=1),
        v.repeat_interleave(problem.heads_per_v, dim=1),
    )


def _row_chunks(problem: Attention) -> Iterator[slice]:
    size = max(1, _SCORES_AT_ONCE // (problem.batch * problem.heads * problem.keys))
    for start in range(0, problem.queries, size):
        yield slice(start, min(start + size, problem.queries))


def _scale(problem: Attention, buffers: Buffers) -> float:
    scale = problem.scale
    return scale if isinstance(scale, float) else float(buffers[scale.uid])


def _scores(
    problem: Attention, buffers: Buffers, q: torch.Tensor, k: torch.Tensor, rows: slice
) -> torch.Tensor:
    scores = q[:, :, rows] @ k.mT * _scale(problem, buffers)
    if DataType.DOUBLE not in (problem.compute_type, problem.q.data_type):
        # Rounded as the stats are, or the largest of huge scores would not cancel against them.
        scores = scores.float().double()
    band = problem.band
    diagonal = torch.arange(rows.start, rows.stop, device=q.device)[:, None]
    if band.bottom_right:
        diagonal += problem.keys - problem.queries
    past_diagonal = torch.arange(problem.keys, device=q.device) - diagonal
    if band.left is not None:
        scores.masked_fill_(past_diagonal < -band.left, -torch.inf)
    if band.right is not None:
        scores.masked_fill_(past_diagonal > band.right, -torch.inf)
    return scores
