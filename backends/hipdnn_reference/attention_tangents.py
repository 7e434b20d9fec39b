"""The tangents of attention's two passes, by the product rule, in float64."""

import torch

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.ir.attention import AttentionBackwardTangent, AttentionTangent
from hipdnn_reference.attention import rounding_excess
from hipdnn_reference.attention_scores import KEY, dropout_factor, logits_of, value_of
from hipdnn_reference.chunks import Chunk, fill_rows, split_into_chunks


def _logits_and_tangents(
    problem: AttentionTangent | AttentionBackwardTangent, chunk: Chunk
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each with one more column, which is the sink's."""
    q, q_tangent = (chunk.query_rows(one).double() for one in (problem.q, problem.q_tangent))
    k, k_tangent = map(chunk.keys_or_values, ("k", "k_tangent"))
    logits, _ = logits_of(chunk, q @ k.mT)
    tangents = (q_tangent @ k.mT + q @ k_tangent.mT) * value_of(problem.scale, chunk.buffers)
    if problem.bias_tangent is not None:
        tangents += chunk.score_block(problem.bias_tangent)
    sink = logits.new_full((*logits.shape[:3], 1), -torch.inf)
    if problem.sink is not None:
        sink.copy_(chunk.buffers[problem.sink.uid])
    return torch.cat([logits, sink], KEY), tangents.masked_fill(logits.isneginf(), 0)


def forward(problem: AttentionTangent, buffers: Buffers) -> None:
    sequences = split_into_chunks(problem, buffers)
    fill_rows({problem.o_tangent: 0, problem.stats_tangent: 0}, buffers)
    for chunk in (chunk for chunks in sequences for chunk in chunks):
        logits, tangents = _logits_and_tangents(problem, chunk)
        p = logits.softmax(KEY).masked_fill(logits.isneginf(), 0)[..., :-1]
        stats_tangent = (p * tangents).sum(KEY, keepdim=True)
        v, v_tangent = map(chunk.keys_or_values, ("v", "v_tangent"))
        kept = p * dropout_factor(chunk)
        o_tangent = kept * (tangents - stats_tangent) @ v + kept @ v_tangent
        chunk.query_rows(problem.o_tangent).copy_(o_tangent)
        chunk.query_rows(problem.stats_tangent).copy_(stats_tangent)


def backward(problem: AttentionBackwardTangent, buffers: Buffers) -> None:
    sequences = split_into_chunks(problem, buffers)
    fill_rows(dict.fromkeys((problem.dq, problem.dk, problem.dv), 0), buffers)
    dbias = (
        torch.zeros_like(buffers[problem.dbias.uid], dtype=torch.float64) if problem.dbias else None
    )
    for chunks in sequences:
        dk, dv = (torch.zeros_like(chunks[0].keys_or_values(port)) for port in "kv")
        for chunk in chunks:
            ds_tangent = _add_tangents(problem, chunk, dk, dv)
            if problem.dbias is not None:
                block = chunk.score_block(problem.dbias, dbias)
                block += ds_tangent.sum_to_size(block.shape)
        for tensor, total in ((problem.dk, dk), (problem.dv, dv)):
            chunks[0].key_rows(tensor).copy_(torch.unflatten(total, 1, (tensor.dims[1], -1)).sum(2))
    if problem.dbias is not None:
        buffers[problem.dbias.uid].copy_(dbias)


def _add_tangents(
    problem: AttentionBackwardTangent, chunk: Chunk, dk: torch.Tensor, dv: torch.Tensor
) -> torch.Tensor:
    """Returns the tangent of the logits' gradient."""
    rows = {port: chunk.query_rows(one).double() for port, one in problem.query_tensors.items()}
    k, k_tangent, v, v_tangent = map(chunk.keys_or_values, ("k", "k_tangent", "v", "v_tangent"))
    do, stats = rows["do"], rows["stats"].masked_fill(rows["stats"].isneginf(), torch.inf)
    logits, tangents = _logits_and_tangents(problem, chunk)
    p = (logits - stats).exp()
    p = p[..., :-1] / rounding_excess(chunk, stats, p.sum(KEY, keepdim=True))
    p_tangent, factor = p * (tangents - rows["stats_tangent"]), dropout_factor(chunk)

    delta = (do * rows["o"]).sum(-1, keepdim=True) - rows.get("dstats", 0)
    excess, excess_tangent = do @ v.mT * factor - delta, do @ v_tangent.mT * factor
    ds, ds_tangent = p * excess, p_tangent * excess + p * (excess_tangent - rows["delta_tangent"])
    scale = value_of(problem.scale, chunk.buffers)
    chunk.query_rows(problem.dq).copy_((ds_tangent @ k + ds @ k_tangent) * scale)
    dk += (ds_tangent.mT @ rows["q"] + ds.mT @ rows["q_tangent"]) * scale
    dv += (p_tangent * factor).mT @ do
    return ds_tangent
