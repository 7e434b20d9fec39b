"""What attention does to a chunk's scores: its modifiers, its masks and its dropout."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.attention import MASK_BLOCK, MaskDropout, RandomDropout
from hipdnn_py.ir.chain import Chain, Instruction
from hipdnn_py.ir.values import TensorSpec
from hipdnn_reference import pointwise
from hipdnn_reference.chunks import Chunk
from hipdnn_reference.dropout import random_bits

BATCH, HEAD, QUERY, KEY = range(-4, 0)


def value_of(scalar: float | TensorSpec, buffers: Buffers) -> torch.Tensor | float:
    """A number, or a tensor of one element if that is on the device."""
    if isinstance(scalar, float):
        return scalar
    value: torch.Tensor | float = (
        buffers[scalar.uid] if scalar.constant is None else scalar.constant
    )
    return value


def product_of(factors: Sequence[TensorSpec], buffers: Buffers) -> torch.Tensor | float:
    return math.prod(
        torch.as_tensor(value_of(f, buffers), dtype=torch.float64).sum() for f in factors
    )


def places_in(
    table: TensorSpec, indices: Sequence[torch.Tensor]
) -> tuple[list[torch.Tensor], torch.Tensor]:
    """Indices that are safe to use, and where the given ones were inside the table."""
    pairs = list(zip(indices, table.dims, strict=True))
    inside = math.prod((-size <= index.long()) & (index.long() < size) for index, size in pairs)
    return [index.long() % size for index, size in pairs], torch.as_tensor(inside).bool()


class Evaluated(NamedTuple):
    values: list[torch.Tensor]  # Every value of the chain.
    result: torch.Tensor


def evaluate(chain: Chain, chunk: Chunk, scores: torch.Tensor) -> Evaluated:
    """Attention in float64 keeps all its digits through a modifier."""
    is_unknown = torch.zeros_like(scores, dtype=torch.bool)

    def load(tensor: TensorSpec) -> torch.Tensor:
        if tensor.is_pass_by_value:
            return pointwise.as_tensor(value_of(tensor, chunk.buffers), scores.device)
        return chunk.score_block(tensor)

    def look_up(instruction: Instruction, indices: list[torch.Tensor]) -> torch.Tensor:
        table = instruction.table
        assert table
        places, inside = places_in(table, indices)
        found: torch.Tensor = chunk.buffers[table.uid].view(table.dims)[tuple(places)]
        if found.is_floating_point():
            return found.where(inside, torch.nan)
        is_unknown.logical_or_(~inside)  # An integer cannot be NaN, so the result is.
        return found

    # A chain that states its own gradient is linear in the incoming one, so 1 gives the derivative.
    arguments = [scores, scores.new_ones(())][: chain.argument_count]
    given = [*arguments, *(load(read.tensor) for read in chain.reads)]
    values = pointwise.evaluate(chain, given, chunk.index, keeps_digits=True, look_up=look_up)
    return Evaluated(values, values[chain.results[0]].double().where(~is_unknown, torch.nan))


def logits_of(chunk: Chunk, products: torch.Tensor) -> tuple[torch.Tensor, list[torch.Tensor]]:
    """What enters the softmax, and every value of the score modifier."""
    problem, band = chunk.problem, chunk.problem.band
    descale = product_of(problem.scaling.of_scores, chunk.buffers)
    logits, values = (
        products * (value_of(problem.scale, chunk.buffers) * descale),
        list[torch.Tensor](),
    )
    if problem.score_mod is not None:
        values, logits = evaluate(problem.score_mod, chunk, logits)
    if problem.bias is not None:
        logits = logits + chunk.score_block(problem.bias)
    if problem.alibi:
        logits = logits - _alibi_slopes(chunk) * past_diagonal(chunk).abs()
    if DataType.DOUBLE not in (problem.compute_type, problem.q.data_type):
        # Rounded as the stats are, or the largest of huge scores would not cancel against them.
        logits = logits.float().double()

    masked = evaluate(problem.mask_mod, chunk, logits).result if problem.mask_mod else logits
    for mask in problem.masks:
        masked = masked.masked_fill(~chunk.score_block(mask), -torch.inf)
    full_blocks = problem.full_block_mask
    logits = logits.where(_bits_of(full_blocks, chunk), masked) if full_blocks else masked

    visible = [_bits_of(problem.block_mask, chunk)] if problem.block_mask else []
    if band.left is not None:
        visible.append(past_diagonal(chunk) >= -band.left)
    if band.right is not None:
        visible.append(past_diagonal(chunk) <= band.right)
    for is_visible in visible:
        logits = logits.masked_fill(~is_visible, -torch.inf)
    return logits, values


def past_diagonal(chunk: Chunk) -> torch.Tensor:
    shift = chunk.problem.band.bottom_right * (chunk.keys - chunk.queries)
    return chunk.index(KEY) - (chunk.index(QUERY) + shift)


def _bits_of(block_mask: TensorSpec, chunk: Chunk) -> torch.Tensor:
    """For each score."""
    blocks = chunk.buffers[block_mask.uid].expand(chunk.problem.batch, chunk.problem.heads, -1, -1)
    row, column = chunk.index(QUERY) // MASK_BLOCK, chunk.index(KEY) // MASK_BLOCK
    byte: torch.Tensor = blocks[chunk.index(BATCH), chunk.index(HEAD), row, column // 8]
    return byte >> column % 8 & 1 != 0


def _alibi_slopes(chunk: Chunk) -> torch.Tensor:
    problem, head = chunk.problem, chunk.index(HEAD)
    if problem.alibi_slopes is not None:
        slopes = chunk.buffers[problem.alibi_slopes.uid].expand(problem.batch, problem.heads)
        return torch.as_tensor(slopes[chunk.index(BATCH), head]).double()
    power = 1 << problem.heads.bit_length() - 1
    steps = torch.where(head < power, head + 1, head.double() - power + 0.5)
    return torch.exp2(-8 * steps / power)


def is_kept(dropout: RandomDropout, buffers: Buffers, indices: list[torch.Tensor]) -> torch.Tensor:
    seed, offset = (
        pointwise.as_tensor(value_of(scalar, buffers), indices[0].device).long().view(())
        for scalar in (dropout.seed, dropout.offset)
    )
    return random_bits(seed, offset, *indices) >= dropout.threshold


def dropout_factor(chunk: Chunk) -> torch.Tensor | float:
    dropout = chunk.problem.dropout
    if dropout is None:
        return 1.0
    if isinstance(dropout, MaskDropout):
        mask = chunk.score_block(dropout.mask)
    else:
        mask = is_kept(dropout, chunk.buffers, [chunk.index(axis) for axis in range(-4, 0)])
    return mask.double() * value_of(dropout.scale, chunk.buffers)
