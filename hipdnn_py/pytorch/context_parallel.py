"""Attention over a sequence that is split across ranks.

K and V travel round a ring while the ranks compute. The sequence is cut into twice as many chunks
as there are ranks, and each rank has one from either end, so that a causal mask leaves all of them
the same work at every step.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
import torch.distributed as distributed

from hipdnn_py.common.buffers import as_memory, is_dtensor, require_address
from hipdnn_py.common.torch_internals import is_lazy_zero, never_compiled
from hipdnn_py.errors import refuse, require
from hipdnn_py.pytorch import plans, sharding
from hipdnn_py.pytorch.attending import new_seed
from hipdnn_py.pytorch.forward_mode import refuse_tangents
from hipdnn_py.pytorch.operands import are_plain, autocast, require_understood
from hipdnn_py.pytorch.plans import Inputs, Options

Group = distributed.ProcessGroup | None

_ROWS = 2
_DESCRIPTION_BYTES = 256


def shard_sequence(tensor: torch.Tensor, dim: int, group: Group = None) -> torch.Tensor:
    """This rank's share of a whole sequence: a chunk from either end.

    Args:
        tensor: The whole. Its count of tokens must be a multiple of twice the ranks.
        dim: The axis of the tokens.
        group: The ranks that share the sequence, which default to all.
    """
    rank, ranks = distributed.get_rank(group), distributed.get_world_size(group)
    require(
        tensor.shape[dim] % (2 * ranks) == 0,
        f"there are {tensor.shape[dim]} tokens; {ranks} ranks need a multiple of {2 * ranks}",
    )
    chunks = tensor.tensor_split(2 * ranks, dim)
    return torch.cat([chunks[rank], chunks[-1 - rank]], dim)


def gather_sequence(tensor: torch.Tensor, dim: int, group: Group = None) -> torch.Tensor:
    """The inverse of `shard_sequence`: the whole, from every rank's share. It has no gradient."""
    own = _readable(tensor.detach(), "the tensor").contiguous()
    _require_ranks_agree(f"{list(own.shape)} of {own.dtype}", own.device, group)
    shares = [torch.empty_like(own) for _ in range(distributed.get_world_size(group))]
    distributed.all_gather(shares, own, group)
    early, late = zip(*(share.tensor_split(2, dim) for share in shares), strict=True)
    return torch.cat([*early, *reversed(late)], dim)


@never_compiled
def context_parallel_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    group: Group = None,
) -> torch.Tensor:
    """Attention over a sequence that is split across the ranks of `group`.

    Each rank gives its shares from `shard_sequence`, as `[batch, heads, tokens, head dim]`, and
    gets its share of the result. The other keywords are those of `scaled_dot_product_attention`.
    """
    for name, tensor in (("query", query), ("key", key), ("value", value)):
        require_understood(tensor, name)
        require(
            not sharding.is_sharded_by_token(tensor),
            f"{name} is a DTensor that is sharded by token; the ring takes shard_sequence's shares",
        )
    q, k, v = autocast(*map(sharding.gathered, (query, key, value)))
    refuse_tangents([q, k, v])
    # Once the ranks agree, a fault in the dims is an error on all of them, so none hangs.
    _require_ranks_agree(_description(q, k, v, is_causal), q.device, group)
    dims = [list(tensor.shape) for tensor in (q, k, v)]
    require(all(len(sizes) == 4 for sizes in dims), f"the dims are {dims}; each needs 4")
    require(
        not is_causal or (dims[0][_ROWS] == dims[1][_ROWS] and dims[0][_ROWS] % 2 == 0),
        f"the dims are {dims}; a causal mask needs one even count of queries and of keys",
    )
    seed = new_seed(q) if dropout_p else None
    ring = _Ring(group, is_causal, Options(scale, dropout=dropout_p), seed)
    o: torch.Tensor = _RingAttention.apply(ring, q, k, v)  # type: ignore[no-untyped-call]
    if is_dtensor(query):
        return type(query).from_local(o, query.device_mesh, run_check=False)
    return o


def _readable(tensor: torch.Tensor, what: str) -> torch.Tensor:
    """The ring launches and sends with no op in between, where PyTorch would resolve a tensor."""
    if are_plain([tensor]):
        return tensor
    memory = as_memory(tensor.resolve_neg(), what)
    if is_lazy_zero(memory):
        return torch.zeros_like(memory)
    require_address(memory, what)
    return memory


def _description(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, is_causal: bool) -> str:
    """What all ranks must have in common. With no mask, each may have any count of queries."""
    sizes = [
        "any" if axis == _ROWS and not is_causal else str(size) for axis, size in enumerate(q.shape)
    ]
    return (
        f"query [{', '.join(sizes)}] of {q.dtype}, key {list(k.shape)} of {k.dtype}, "
        f"value {list(v.shape)} of {v.dtype} and is_causal={bool(is_causal)}"
    )


def _require_ranks_agree(description: str, device: torch.device, group: Group) -> None:
    """A message of an unexpected size would hang, or be misread."""
    if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
        return  # Nothing can be read back now. The call that warmed up has made the check.
    text = description.encode()[:_DESCRIPTION_BYTES].ljust(_DESCRIPTION_BYTES)
    own = torch.frombuffer(bytearray(text), dtype=torch.uint8).to(device)
    of_ranks = own.new_empty(distributed.get_world_size(group), _DESCRIPTION_BYTES)
    distributed.all_gather(list(of_ranks), own, group)
    first, *others = (row.tobytes().decode().rstrip() for row in of_ranks.cpu().numpy())
    for rank, other in enumerate(others, 1):
        if other != first:
            refuse(f"the ranks must agree, but rank 0 has {first}, and rank {rank} has {other}")


def start_exchange(
    tensors: Sequence[torch.Tensor], to: int, source: int, group: Group
) -> Iterator[torch.Tensor]:
    """Sends them to one rank. Reading the result waits for the like from the rank `source`."""
    sent = [tensor.contiguous() for tensor in tensors]
    received = [torch.empty_like(tensor) for tensor in sent]
    moves = (distributed.isend, sent, to), (distributed.irecv, received, source)
    requests = distributed.batch_isend_irecv(
        [
            distributed.P2POp(move, tensor, group=group, group_peer=peer)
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


class _Meeting(NamedTuple):
    """Of some of this rank's queries with some keys of another's."""

    rows: tuple[slice, ...]
    columns: tuple[slice, ...]
    inputs: Inputs
    options: Options


class _Ring(NamedTuple):
    group: Group
    is_causal: bool
    options: Options
    seed: torch.Tensor | None

    def start_passing(self, tensors: Sequence[torch.Tensor]) -> Iterator[torch.Tensor]:
        """Sends them to the next rank. Reading the result waits for the previous rank's."""
        rank, ranks = distributed.get_rank(self.group), distributed.get_world_size(self.group)
        if ranks == 1:
            return iter(tensors)
        return start_exchange(tensors, (rank + 1) % ranks, (rank - 1) % ranks, self.group)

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
            seed = None if self.seed is None else self.seed + rank * ranks + source
            inputs = Inputs(q[:, :, rows], k[:, :, columns], v[:, :, columns], seed=seed)
            yield _Meeting((every, every, rows), (every, every, columns), inputs, options)
            k, v = coming


def _new_total(like: torch.Tensor) -> torch.Tensor:
    return like.new_zeros(like.shape, dtype=torch.promote_types(like.dtype, torch.float32))


class _RingAttention(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, ring: _Ring, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor
    ) -> torch.Tensor:
        q, k, v = _readable(q, "query"), _readable(k, "key"), _readable(v, "value")
        o, stats = plans.new_outputs(Inputs(q, k, v), plans.WITH_STATS)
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
    @never_compiled
    @torch.autograd.function.once_differentiable
    def backward(context: Any, do: torch.Tensor) -> plans.Tensors:
        refuse_tangents([do])
        q, k, v, o, stats = context.saved_tensors
        do = _readable(do, "the gradient of the result")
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
