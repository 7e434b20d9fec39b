"""Attention from its definition, in float64."""

import math
from collections.abc import Sequence

import torch

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.attention import (
    Attention,
    AttentionBackward,
    AttentionForward,
    MaskDropout,
    RandomDropout,
    ResultScaling,
)
from hipdnn_py.ir.values import TensorSpec
from hipdnn_reference.attention_scores import (
    KEY,
    dropout_factor,
    evaluate,
    is_kept,
    logits_of,
    past_diagonal,
    places_in,
    product_of,
    value_of,
)
from hipdnn_reference.chunks import Chunk, fill_rows, split_into_chunks
from hipdnn_reference.derivatives import derivative
from hipdnn_reference.formats import rounded


def forward(problem: AttentionForward, buffers: Buffers) -> None:
    sequences = split_into_chunks(problem, buffers)
    empty = {problem.o: 0, problem.stats: -torch.inf, problem.max: -torch.inf, problem.sum_exp: 0}
    scaling = problem.scaling
    empty |= {scaling.amax_s: 0, scaling.o.amax: 0}
    fill_rows({tensor: value for tensor, value in empty.items() if tensor}, buffers)
    _dump_dropout(problem, buffers)
    for chunks in sequences:
        k, v = map(chunks[0].keys_or_values, "kv")
        for chunk in chunks:
            logits, _ = logits_of(chunk, chunk.query_rows(problem.q).double() @ k.mT)
            # The sink is one more column, which has no value. Without one its probability is 0.
            sink = logits.new_full((*logits.shape[:3], 1), -torch.inf)
            if problem.sink is not None:
                sink.copy_(buffers[problem.sink.uid])
            logits = torch.cat([logits, sink], KEY)
            row_max = logits.amax(KEY, keepdim=True)
            p = (logits - row_max).exp().masked_fill(row_max.isneginf(), 0)
            row_sum = p.sum(KEY, keepdim=True)
            p = p[..., :-1] / row_sum.masked_fill(row_sum == 0, 1)
            o = p * dropout_factor(chunk) @ v
            _raise_amax(scaling.amax_s, p, buffers)
            results = {
                problem.o: _scaled_and_rounded(o, scaling.o, problem.o, buffers),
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
    for amax in problem.scaling.amaxes:
        buffers[amax.uid].zero_()
    accumulators = {
        tensor: torch.zeros_like(buffers[tensor.uid], dtype=torch.float64)
        for tensor in (
            problem.dbias,
            problem.dsink,
            problem.dalibi_slopes,
            *dict(problem.dcaptured).values(),
        )
        if tensor is not None
    }
    for chunks in sequences:
        k, v = map(chunks[0].keys_or_values, "kv")
        dk, dv = torch.zeros_like(k), torch.zeros_like(v)
        for chunk in chunks:
            _add_gradients(problem, chunk, k, v, dk, dv, accumulators)
        for tensor, gradient, scaling in (
            (problem.dk, dk, problem.scaling.dk),
            (problem.dv, dv, problem.scaling.dv),
        ):
            total = torch.unflatten(gradient, 1, (tensor.dims[1], -1)).sum(2)
            chunks[0].key_rows(tensor).copy_(_scaled_and_rounded(total, scaling, tensor, buffers))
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
    delta = (do * o).sum(-1, keepdim=True) * product_of(problem.scaling.of_delta, chunk.buffers)
    dropout = problem.dropout
    if isinstance(dropout, MaskDropout) and dropout.inverse_scale is not None:
        delta *= value_of(dropout.scale, chunk.buffers) * value_of(
            dropout.inverse_scale, chunk.buffers
        )
    if problem.dstats is not None:
        delta -= chunk.query_rows(problem.dstats)

    logits, values = logits_of(chunk, q @ k.mT)
    p, factor = (logits - stats).exp(), dropout_factor(chunk)
    sink = -torch.inf if problem.sink is None else chunk.buffers[problem.sink.uid]
    sink_p = (sink - stats).exp()
    excess = rounding_excess(chunk, stats, p.sum(KEY, keepdim=True) + sink_p)
    p, sink_p = p / excess, sink_p / excess
    ds = p * (do @ v.mT * factor - delta)
    if problem.dbias is not None:
        dbias = chunk.score_block(problem.dbias, accumulators[problem.dbias])
        dbias += ds.sum_to_size(dbias.shape)
    if problem.dsink is not None:
        accumulators[problem.dsink] -= (sink_p * delta).sum_to_size(problem.dsink.dims)
    if (dslopes := problem.dalibi_slopes) is not None:
        by_head = accumulators[dslopes].view(*dslopes.dims, 1, 1)
        by_head = by_head[chunk.batch.start : chunk.batch.stop] if len(by_head) > 1 else by_head
        by_head -= (ds * past_diagonal(chunk).abs()).sum_to_size(by_head.shape)
    for tensor, gradient in problem.dcaptured:
        _add_captured_gradient(chunk, tensor, accumulators[gradient], values, ds)
    if problem.score_mod_bprop is not None:
        ds = evaluate(problem.score_mod_bprop, chunk, ds).result
    elif problem.score_mod is not None:
        ds = ds * derivative(problem.score_mod, values)
    ds = ds.masked_fill(logits.isneginf(), 0)
    _raise_amax(problem.scaling.amax_ds, ds, chunk.buffers)
    ds = ds * value_of(problem.scale, chunk.buffers)
    dq = _scaled_and_rounded(ds @ k, problem.scaling.dq, problem.dq, chunk.buffers)
    chunk.query_rows(problem.dq).copy_(dq)
    dk += ds.mT @ q
    dv += (p * factor).mT @ do


def _add_captured_gradient(
    chunk: Chunk,
    tensor: TensorSpec,
    total: torch.Tensor,
    values: Sequence[torch.Tensor],
    dlogits: torch.Tensor,
) -> None:
    chain = chunk.problem.score_mod
    assert chain
    first_result = len(values) - len(chain.instructions)
    for position in chain.positions_of(tensor.uid):
        terms = (dlogits * derivative(chain, values, position)).where(dlogits != 0, 0)
        if position < first_result:
            block = chunk.score_block(tensor.with_rank(4), total)
            block += terms.sum_to_size(block.shape)
        else:
            operands = chain.instructions[position - first_result].operands
            places, inside = places_in(tensor, [values[operand] for operand in operands])
            spread = tuple(place.expand_as(terms) for place in places)
            total.view(tensor.dims).index_put_(spread, terms.where(inside, 0), accumulate=True)


def rounding_excess(chunk: Chunk, stats: torch.Tensor, row_sums: torch.Tensor) -> torch.Tensor:
    """P's row sums where the rounding of the stats explains that they are not 1, and else 1.

    A sum may also fall short because the stats cover more keys than this call has, as in a ring.
    """
    is_double = chunk.problem.tensors["stats"].data_type is DataType.DOUBLE
    eps = torch.finfo(torch.float64 if is_double else torch.float32).eps
    most = (2 * eps * stats.abs()).clamp(max=math.log(chunk.keys + 2))
    return row_sums.where(row_sums.log().abs() <= most, 1.0)


def _scaled_and_rounded(
    values: torch.Tensor, scaling: ResultScaling, result: TensorSpec, buffers: Buffers
) -> torch.Tensor:
    """It also raises the result's amax."""
    values = values * product_of(scaling.before_amax, buffers)
    _raise_amax(scaling.amax, values, buffers)
    return rounded(values * product_of(scaling.after_amax, buffers), result.data_type)


def _raise_amax(amax: TensorSpec | None, values: torch.Tensor, buffers: Buffers) -> None:
    if amax is not None and values.numel():
        buffers[amax.uid].copy_(torch.maximum(buffers[amax.uid], values.abs().max()))


def _dump_dropout(problem: Attention, buffers: Buffers) -> None:
    dropout = problem.dropout
    if isinstance(dropout, RandomDropout) and dropout.dump is not None:
        dump = buffers[dropout.dump.uid]
        axes = [torch.arange(size, device=dump.device) for size in dump.shape]
        indices = [axis.view(-1, *[1] * (3 - n)) for n, axis in enumerate(axes)]
        dump.copy_(is_kept(dropout, buffers, indices))
