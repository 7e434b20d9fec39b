"""Attention from its definition, in float64."""

import math
from collections.abc import Sequence

import torch

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.attention import (
    MASK_BLOCK,
    Attention,
    AttentionBackward,
    AttentionForward,
    MaskDropout,
    RandomDropout,
)
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.values import TensorSpec
from hipdnn_reference import pointwise
from hipdnn_reference.chunks import Chunk, fill_rows, split_into_chunks
from hipdnn_reference.derivatives import derivative
from hipdnn_reference.dropout import random_bits
from hipdnn_reference.formats import rounded

BATCH, HEAD, QUERY, KEY = range(-4, 0)


def forward(problem: AttentionForward, buffers: Buffers) -> None:
    sequences = split_into_chunks(problem, buffers)
    empty = {problem.o: 0, problem.stats: -torch.inf, problem.max: -torch.inf, problem.sum_exp: 0}
    scaling = problem.scaling
    empty |= {scaling.amax_s: 0, scaling.amax_o: 0}
    fill_rows({tensor: value for tensor, value in empty.items() if tensor}, buffers)
    _dump_dropout(problem, buffers)
    for chunks in sequences:
        k, v = map(chunks[0].keys_or_values, "kv")
        for chunk in chunks:
            logits, _ = _logits(chunk, chunk.query_rows(problem.q).double() @ k.mT)
            # The sink is one more column, which has no value. Without one its probability is 0.
            sink = logits.new_full((*logits.shape[:3], 1), -torch.inf)
            if problem.sink is not None:
                sink.copy_(buffers[problem.sink.uid])
            logits = torch.cat([logits, sink], KEY)
            row_max = logits.amax(KEY, keepdim=True)
            p = (logits - row_max).exp().masked_fill(row_max.isneginf(), 0)
            row_sum = p.sum(KEY, keepdim=True)
            p = p[..., :-1] / row_sum.masked_fill(row_sum == 0, 1)
            o = p * _dropout_factor(chunk) @ v * _product(scaling.of_output, buffers)
            _raise_amax(scaling.amax_s, p, buffers)
            _raise_amax(scaling.amax_o, o, buffers)
            results = {
                problem.o: rounded(o * _product(scaling.after_amax, buffers), problem.o.data_type),
                problem.stats: row_max + row_sum.log(),
                problem.max: row_max,
                problem.sum_exp: row_sum,
            }
            for tensor, result in results.items():
                if tensor is not None:
                    chunk.query_rows(tensor).copy_(result)


def backward(problem: AttentionBackward, buffers: Buffers) -> None:
    sequences = split_into_chunks(problem, buffers)
    fill_rows(dict.fromkeys((problem.dq, problem.dk, problem.dv), 0), buffers)
    _dump_dropout(problem, buffers)
    accumulators = {
        tensor: torch.zeros_like(buffers[tensor.uid], dtype=torch.float64)
        for tensor in (problem.dbias, problem.dsink)
        if tensor is not None
    }
    for chunks in sequences:
        k, v = map(chunks[0].keys_or_values, "kv")
        dk, dv = torch.zeros_like(k), torch.zeros_like(v)
        for chunk in chunks:
            _add_gradients(problem, chunk, k, v, dk, dv, accumulators)
        for tensor, gradient in ((problem.dk, dk), (problem.dv, dv)):
            by_group = torch.unflatten(gradient, 1, (tensor.dims[1], -1))
            chunks[0].key_rows(tensor).copy_(by_group.sum(2))
    for tensor, total in accumulators.items():
        buffers[tensor.uid].copy_(total)


def _add_gradients(
    problem: AttentionBackward,
    chunk: Chunk,
    k: torch.Tensor,
    v: torch.Tensor,
    dk: torch.Tensor,
    dv: torch.Tensor,
    accumulators: dict[TensorSpec, torch.Tensor],
) -> None:
    q, o, do, stats = (
        chunk.query_rows(tensor).double()
        for tensor in (problem.q, problem.o, problem.do, problem.stats)
    )
    stats = stats.masked_fill(stats.isneginf(), torch.inf)
    delta = (do * o).sum(-1, keepdim=True)
    dropout = problem.dropout
    if isinstance(dropout, MaskDropout) and dropout.inverse_scale is not None:
        delta *= _value(dropout.scale, chunk.buffers) * _value(dropout.inverse_scale, chunk.buffers)
    if problem.dstats is not None:
        delta -= chunk.query_rows(problem.dstats)

    logits, by_scores = _logits(chunk, q @ k.mT)
    p, factor = (logits - stats).exp(), _dropout_factor(chunk)
    sink = -torch.inf if problem.sink is None else chunk.buffers[problem.sink.uid]
    sink_p = (sink - stats).exp()
    excess = _rounding_excess(chunk, stats, p.sum(KEY, keepdim=True) + sink_p)
    p, sink_p = p / excess, sink_p / excess
    ds = p * (do @ v.mT * factor - delta)
    if problem.dbias is not None:
        dbias = chunk.score_block(problem.dbias, accumulators[problem.dbias])
        dbias += ds.sum_to_size(dbias.shape)
    if problem.dsink is not None:
        accumulators[problem.dsink] -= (sink_p * delta).sum_to_size(problem.dsink.dims)
    if problem.score_mod_bprop is not None:
        bprop = problem.score_mod_bprop
        ds = _evaluate(bprop, chunk, ds)[bprop.results[0]].double().expand_as(ds)
    else:
        ds = ds * by_scores
    ds = ds.masked_fill(logits.isneginf(), 0) * _value(problem.scale, chunk.buffers)
    chunk.query_rows(problem.dq).copy_(ds @ k)
    dk += ds.mT @ q
    dv += (p * factor).mT @ do


def _rounding_excess(chunk: Chunk, stats: torch.Tensor, row_sums: torch.Tensor) -> torch.Tensor:
    """P's row sums where the rounding of the stats explains that they are not 1, and else 1.

    A sum may also fall short because the stats cover more keys than this call has, as in a ring.
    """
    is_double = chunk.problem.tensors["stats"].data_type is DataType.DOUBLE
    eps = torch.finfo(torch.float64 if is_double else torch.float32).eps
    most = (2 * eps * stats.abs()).clamp(max=math.log(chunk.keys + 2))
    return row_sums.where(row_sums.log().abs() <= most, 1.0)


def _value(scalar: float | TensorSpec, buffers: Buffers) -> torch.Tensor | float:
    """A number, or a tensor of one element if that is on the device."""
    if isinstance(scalar, float):
        return scalar
    value: torch.Tensor | float = (
        buffers[scalar.uid] if scalar.constant is None else scalar.constant
    )
    return value


def _product(factors: Sequence[TensorSpec], buffers: Buffers) -> torch.Tensor | float:
    return math.prod(
        torch.as_tensor(_value(f, buffers), dtype=torch.float64).sum() for f in factors
    )


def _raise_amax(amax: TensorSpec | None, values: torch.Tensor, buffers: Buffers) -> None:
    if amax is not None and values.numel():
        buffers[amax.uid].copy_(torch.maximum(buffers[amax.uid], values.abs().max()))


def _evaluate(chain: Chain, chunk: Chunk, scores: torch.Tensor) -> list[torch.Tensor]:
    """Every value of a score modifier. Attention in float64 keeps all its digits through one."""

    def load(tensor: TensorSpec) -> torch.Tensor:
        if tensor.is_pass_by_value:
            return pointwise.as_tensor(_value(tensor, chunk.buffers), scores.device)
        return chunk.score_block(tensor)

    # A chain that states its own gradient is linear in the incoming one, so 1 gives the derivative.
    arguments = [scores, scores.new_ones(())][: chain.argument_count]
    given = [*arguments, *(load(read.tensor) for read in chain.reads)]
    return pointwise.evaluate(chain, given, chunk.index, keeps_digits=True)


def _logits(chunk: Chunk, products: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """What enters the softmax, and for the backward pass the score modifier's derivative."""
    problem, band = chunk.problem, chunk.problem.band
    scale = _value(problem.scale, chunk.buffers) * _product(
        problem.scaling.of_scores, chunk.buffers
    )
    logits, by_scores = products * scale, products.new_ones(())
    if problem.score_mod is not None:
        values = _evaluate(problem.score_mod, chunk, logits)
        logits = values[problem.score_mod.results[0]].double().expand_as(logits)
        if isinstance(problem, AttentionBackward) and problem.score_mod_bprop is None:
            by_scores = derivative(problem.score_mod, values)
    if problem.bias is not None:
        logits = logits + chunk.score_block(problem.bias)
    diagonal = chunk.index(QUERY) + band.bottom_right * (chunk.keys - chunk.queries)
    past_diagonal = chunk.index(KEY) - diagonal
    if problem.alibi:
        logits = logits - _alibi_slopes(chunk) * past_diagonal.abs()
    if DataType.DOUBLE not in (problem.compute_type, problem.q.data_type):
        # Rounded as the stats are, or the largest of huge scores would not cancel against them.
        logits = logits.float().double()

    visible = [chunk.score_block(mask) for mask in problem.masks]
    if band.left is not None:
        visible.append(past_diagonal >= -band.left)
    if band.right is not None:
        visible.append(past_diagonal <= band.right)
    if problem.block_mask is not None:
        blocks = chunk.buffers[problem.block_mask.uid].expand(problem.batch, problem.heads, -1, -1)
        row, column = chunk.index(QUERY) // MASK_BLOCK, chunk.index(KEY) // MASK_BLOCK
        byte = blocks[chunk.index(BATCH), chunk.index(HEAD), row, column // 8]
        visible.append(byte >> column % 8 & 1 != 0)
    for mask in visible:
        logits = logits.masked_fill(~mask, -torch.inf)
    return logits, by_scores


def _alibi_slopes(chunk: Chunk) -> torch.Tensor:
    problem, head = chunk.problem, chunk.index(HEAD)
    if problem.alibi_slopes is not None:
        slopes = chunk.buffers[problem.alibi_slopes.uid].expand(problem.batch, problem.heads)
        return torch.as_tensor(slopes[chunk.index(BATCH), head]).double()
    power = 1 << problem.heads.bit_length() - 1
    steps = torch.where(head < power, head + 1, head.double() - power + 0.5)
    return torch.exp2(-8 * steps / power)


def _kept(dropout: RandomDropout, buffers: Buffers, indices: list[torch.Tensor]) -> torch.Tensor:
    seed, offset = (
        pointwise.as_tensor(_value(scalar, buffers), indices[0].device).long().view(())
        for scalar in (dropout.seed, dropout.offset)
    )
    return random_bits(seed, offset, *indices) >= dropout.threshold


def _dropout_factor(chunk: Chunk) -> torch.Tensor | float:
    dropout = chunk.problem.dropout
    if dropout is None:
        return 1.0
    if isinstance(dropout, MaskDropout):
        mask = chunk.score_block(dropout.mask)
    else:
        mask = _kept(dropout, chunk.buffers, [chunk.index(axis) for axis in range(-4, 0)])
    return mask.double() * _value(dropout.scale, chunk.buffers)


def _dump_dropout(problem: Attention, buffers: Buffers) -> None:
    dropout = problem.dropout
    if isinstance(dropout, RandomDropout) and dropout.dump is not None:
        dump = buffers[dropout.dump.uid]
        axes = [torch.arange(size, device=dump.device) for size in dump.shape]
        indices = [axis.view(-1, *[1] * (3 - n)) for n, axis in enumerate(axes)]
        dump.copy_(_kept(dropout, buffers, indices))
