"""Attention over a sequence that is split across ranks.

K and V travel round a ring while the ranks compute. The sequence is cut into twice as many chunks
as there are ranks, and each rank has one from either end, so that a causal mask leaves all of them
the same work at every step.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
import torch.distributed as distributed

from hipdnn_py.errors import require
from hipdnn_py.pytorch import plans
from hipdnn_py.pytorch.attention import autocast, new_seed
from hipdnn_py.pytorch.plans import Inputs, Options

_ROWS = 2


def shard_sequence(tensor: torch.Tensor, dim: int, group: Any = None) -> torch.Tensor:
    """This rank's share of a whole sequence."""
    rank, ranks = distributed.get_rank(group), distributed.get_world_size(group)
    require(
        tensor.shape[dim] % (2 * ranks) == 0,
        f"there are {tensor.shape[dim]} tokens; {ranks} ranks need a multiple of {2 * ranks}",
    )
    chunks = tensor.tensor_split(2 * ranks, dim)
    return torch.cat([chunks[rank], chunks[-1 - rank]], dim)


def gather_sequence(tensor: torch.Tensor, dim: int, group: Any = None) -> torch.Tensor:
    """The whole sequence, from every rank's share. It has no gradient."""
    own = tensor.detach().contiguous()
    shares = [torch.empty_like(own) for _ in range(distributed.get_world_size(group))]
    distributed.all_gather(shares, own, group)
    early, late = zip(*(share.tensor_split(2, dim) for share in shares), strict=True)
    return torch.cat([*early, *reversed(late)], dim)


# The public form imports Dynamo at once, which takes seconds.
@torch._disable_dynamo  # type: ignore[attr-defined]
def context_parallel_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    group: Any = None,
) -> torch.Tensor:
    """On `[batch, heads, tokens, head dim]`, where the tokens are from `shard_sequence`."""
    dims = [list(tensor.shape) for tensor in (query, key, value)]
    require(all(len(sizes) == 4 for sizes in dims), f"the dims are {dims}; each needs 4")
    require(
        not is_causal or (dims[0][_ROWS] == dims[1][_ROWS] and dims[0][_ROWS] % 2 == 0),
        f"the dims are {dims}; a causal mask needs one even count of queries and of keys",
    )
    ring = _Ring(group, is_causal, Options(scale, dropout=dropout_p), dropout_p and new_seed(query))
    o: torch.Tensor = _RingAttention.apply(ring, *autocast(query, key, value))  # type: ignore[no-untyped-call]
    return o


class _Meeting(NamedTuple):
    """Of some of this rank's queries with some keys of another's."""

    rows: tuple[slice, ...]
    columns: tuple[slice, ...]
    inputs: Inputs
    options: Options


class _Ring(NamedTuple):
    group: Any
    is_causal: bool
    options: Options
    seed: Any

    def start_passing(self, tensors: Sequence[torch.Tensor]) -> Iterator[torch.Tensor]:
        """Sends them to the next rank. Reading the result waits for the previous rank's."""
        rank, ranks = distributed.get_rank(self.group), distributed.get_world_size(self.group)
        if ranks == 1:
            return iter(tensors)
        sent = [tensor.contiguous() for tensor in tensors]
        received = [torch.empty_like(tensor) for tensor in sent]
        moves = (distributed.isend, sent, rank + 1), (distributed.irecv, received, rank - 1)
        requests = distributed.batch_isend_irecv(
            [
                distributed.P2POp(move, tensor, group=self.group, group_peer=peer % ranks)
                for move, moved, peer in moves
                for tensor in moved
            ]
        )

        def arrived() -> Iterator[torch.Tensor]:
            for request in requests:
                request.wait()
            sent.clear()  # Kept until here.
            yield from received

        return arrived()

    def meetings(self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Iterator[_Meeting]:
        rank, ranks = distributed.get_rank(self.group), distributed.get_world_size(self.group)
        every, half = slice(None), q.shape[_ROWS] // 2
        for step in range(ranks):
            coming = self.start_passing([k, v]) if step + 1 < ranks else (k, v)
            source, rows, columns, options = (rank - step) % ranks, every, every, self.options
            if self.is_causal and source == rank:
                options = options._replace(right=0)
            elif self.is_causal:
                early, late = slice(half), slice(half, None)
                rows, columns = (every, early) if source < rank else (late, every)
            seed = self.seed + rank * ranks + source if options.dropout else None
            inputs = Inputs(q[:, :, rows], k[:, :, columns], v[:, :, columns], seed=seed)
            yield _Meeting((every, every, rows), (every, every, columns), inputs, options)
            k, v = coming


def _new_total(like: torch.Tensor) -> torch.Tensor:
    return like.new_zeros(like.shape, dtype=torch.promote_types(like.dtype, torch.float32))


class _RingAttention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, ring: _Ring, q: Any, k: Any, v: Any) -> Any:
        o, stats = plans.new_results(q, v)
        total = _new_total(o)
        stats.fill_(-torch.inf)
        for rows, _, inputs, options in ring.meetings(q, k, v):
            part, part_stats = plans.forward(inputs, options)
            joined = torch.logaddexp(stats[rows], part_stats)
            total[rows].mul_((stats[rows] - joined).exp()).addcmul_(
                part, (part_stats - joined).exp()
            )
            stats[rows] = joined
        context.ring = ring
        context.save_for_backward(q, k, v, o.copy_(total), stats)
        return o

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, do: Any) -> Any:
        q, k, v, o, stats = context.saved_tensors
        dq, coming = _new_total(q), iter([_new_total(k), _new_total(v)])
        # The sums of dK and dV follow their keys, and one more step brings them home.
        for rows, columns, inputs, options in context.ring.meetings(q, k, v):
            results = o[rows], stats[rows], do[rows], None
            parts = plans.backward(inputs, options, results, (False, False))
            dk, dv = coming
            for total, part in zip((dq[rows], dk[columns], dv[columns]), parts, strict=True):
                total += part
            coming = context.ring.start_passing([dk, dv])
        return None, *(total.to(q.dtype) for total in (dq, *coming))
