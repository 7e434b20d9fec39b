"""From the keywords that all our attention functions share, to one call of the op."""

from collections.abc import Callable, Sequence

import torch

from hipdnn_py.errors import refuse, require
from hipdnn_py.ops.attention.attributes import DiagonalAlignment
from hipdnn_py.pytorch import arguments, sharding
from hipdnn_py.pytorch.operands import require_understood
from hipdnn_py.pytorch.ops import attend
from hipdnn_py.pytorch.plans import Inputs, Options
from hipdnn_py.pytorch.recording import Recorded, Recorder

Window = tuple[int | None, int | None]
SEED_LIMIT = 2**62


def new_seed(like: torch.Tensor) -> torch.Tensor:
    """From the device's generator, which CUDA graphs and checkpointing know how to replay."""
    return torch.randint(SEED_LIMIT, (1,), device=like.device)


def attend_with(
    given: Inputs,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    window: Window | None = None,
    alignment: DiagonalAlignment = DiagonalAlignment.TOP_LEFT,
    alibi: bool | torch.Tensor = False,
    soft_cap: float | None = None,
    sinks: torch.Tensor | None = None,
    score_mod: Callable[..., Recorded] | None = None,
    with_stats: bool = False,
    *,
    mask_mod: Callable[..., Recorded] | None = None,
    deterministic: bool = False,
    batch_invariant: bool = False,
    with_max: bool = False,
    allows_mixed_types: bool = False,
) -> Sequence[torch.Tensor]:
    """O, and the stats at least if they are asked for. `with_max` adds each row's largest logit."""
    q, k, v = given.q, given.k, given.v
    if not (q.dtype == k.dtype == v.dtype or allows_mixed_types):
        refuse(f"query, key and value are {q.dtype}, {k.dtype} and {v.dtype}; use one type")
    if not isinstance(alignment, DiagonalAlignment):
        refuse(f"alignment is {alignment!r}; it must be a DiagonalAlignment")
    if with_stats and not v.shape[-1]:
        refuse("return_lse needs a value whose head dim is at least 1")
    left, right = -1, -1
    if window is not None:
        if not isinstance(window, (tuple, list)) or len(window) != 2:
            refuse(f"window is {window!r}; it must be (left, right), with None for no bound")
        left, right = (-1 if side is None else side for side in window)
    slopes = alibi if isinstance(alibi, torch.Tensor) else None
    if slopes is not None:
        require_understood(slopes, "alibi")
    if sinks is not None:
        require_understood(sinks, "sinks")
        sinks = sinks.float().reshape(1, -1, 1, 1)
    seed = new_seed(q) if dropout_p else None
    inputs = Inputs(q, k, v, given.bias, sinks, slopes, seed, *given[7:])
    options = Options(
        scale=scale,
        left=left,
        right=0 if is_causal else right,
        bottom_right=alignment == DiagonalAlignment.BOTTOM_RIGHT,
        alibi=slopes is None and bool(alibi),
        dropout=dropout_p,
        deterministic=deterministic,
        batch_invariant=batch_invariant,
    )
    captured: Sequence[torch.Tensor] = ()
    indexed_axes: Sequence[int] = ()
    if soft_cap or score_mod is not None or mask_mod is not None:
        record = Recorder(q, k, given.cu_seq_len_q)
        program, mask_program = record.program(score_mod, soft_cap), record.program(mask_mod)
        options = Options._make(
            [*options[:-4], program, mask_program, tuple(record.integers), tuple(record.floats)]
        )
        captured, indexed_axes = record.tensors, record.indexed_axes
    if sharding.has_dtensor((*inputs, *captured)):
        require(not with_max, "the largest scores of DTensors are not implemented")
        return sharding.attend_to_dtensors(inputs, captured, options, indexed_axes)
    results = attend(inputs, captured, options, with_stats)
    if with_max:  # The usual op has no such result, so this takes a second pass.
        fixed = [None if one is None else one.detach() for one in (*inputs, *captured)]
        op = torch.ops.hipdnn.attention_pass
        return *results, op(*arguments.joined(fixed, options), [], "sdpa", "o max")[1]
    return results
