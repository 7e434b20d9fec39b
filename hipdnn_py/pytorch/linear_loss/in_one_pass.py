"""A total loss with its gradients in one pass over the logits, which takes three matmuls.

The loss is linear in the sums, so their gradients are known before the logits are, but for one
factor. The forward pass takes some tokens at a time, and turns their logits into gradients where
they lie. The backward pass only applies that factor.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from hipdnn_py.common.torch_internals import is_eager
from hipdnn_py.ir.layout import round_up
from hipdnn_py.pytorch.linear_loss import graphs, logit_sums
from hipdnn_py.pytorch.linear_loss.logit_sums import ThreeTensors
from hipdnn_py.pytorch.operands import are_plain

Loss = Callable[..., torch.Tensor]  # From the three sums.

# A 16-bit gradient of the matrix is rounded once for each chunk. With more, it is kept in float32.
_MOST_ROUNDINGS = 4


class LossWithGradients(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: torch.Tensor,
        matrix: torch.Tensor,
        bias: torch.Tensor | None,
        labels: torch.Tensor,
        weight: torch.Tensor | None,
        with_weighted_sum: bool,
        loss_of: Loss,
    ) -> torch.Tensor:
        sums = logit_sums.new_sums(x)
        dsums = _slopes(loss_of, sums[: 2 + with_weighted_sum])
        operands, wanted = (x, matrix, bias, labels, weight), ctx.needs_input_grad[:3]
        ctx.gradients = _sums_and_gradients(*operands, sums, dsums, wanted)
        ctx.save_for_backward(*operands, sums[0], *dsums)
        return loss_of(*sums)

    @staticmethod
    def backward(ctx: Any, factor: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        saved, wanted = ctx.saved_tensors, list(ctx.needs_input_grad[:3])
        gradients, ctx.gradients = ctx.gradients, None
        is_traced = torch.is_grad_enabled() or not (is_eager() and are_plain([factor]))
        if gradients is None or is_traced:  # An earlier backward pass may have taken them.
            dsums = [dsum * factor for dsum in saved[6:]]
            found = logit_sums.gradients(*saved[:6], dsums, wanted)
        else:  # In place, since the matrix's gradient is the largest tensor of all.
            found = [one if one is None else _scaled(one, factor) for one in gradients]
        return *found, None, None, None, None


def _scaled(gradient: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
    graphs.run(graphs.scaled, gradient=gradient, factor=factor.view(1), scaled=gradient)
    return gradient


def _slopes(loss_of: Loss, sums: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    leaves = [one.detach().requires_grad_() for one in sums]
    # These few values need none of the caller's hooks, such as those of checkpointing.
    with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(_same, _same):
        return [one.contiguous() for one in torch.autograd.grad(loss_of(*leaves), leaves)]


def _same(tensor: torch.Tensor) -> torch.Tensor:
    return tensor


def _sums_and_gradients(
    x: torch.Tensor,
    matrix: torch.Tensor,
    bias: torch.Tensor | None,
    labels: torch.Tensor,
    weight: torch.Tensor | None,
    sums: ThreeTensors,
    dsums: Sequence[torch.Tensor],
    wanted: Sequence[bool],
) -> list[torch.Tensor | None]:
    """Fills the `sums`, and returns the gradients of x, the matrix and the bias."""
    chunks, wide_type = list(graphs.chunks(len(x), len(matrix) * x.itemsize)), sums[0].dtype
    matrix_type = matrix.dtype if len(chunks) <= _MOST_ROUNDINGS else wide_type
    dx = x.new_empty(x.shape) if wanted[0] else None
    dmatrix = matrix.new_empty(matrix.shape, dtype=matrix_type) if wanted[1] else None
    dbias = x.new_zeros(1, len(matrix), dtype=wide_type) if wanted[2] else None
    # Rows that start on 16 bytes suit the fastest matmuls.
    memory = x.new_empty(len(x[chunks[0]]), round_up(len(matrix), 8))[:, : len(matrix)]
    by_token = dict(zip(graphs.SUMS, sums[: len(dsums)], strict=False))
    by_token |= {f"d{name}": dsum for name, dsum in zip(graphs.SUMS, dsums, strict=False)}
    for tokens in chunks:
        logits = memory[: len(x[tokens])]
        graphs.run(graphs.logits, x=x[tokens], matrix=matrix, bias=bias, logits=logits)
        graphs.run(
            graphs.sums_and_dlogits,
            logits=logits,
            dlogits=logits,
            labels=labels[tokens, None],
            weight=weight,
            **{name: one[tokens, None] for name, one in by_token.items()},
        )
        graphs.run(
            graphs.gradients_from_dlogits,
            dlogits=logits,
            x=None if dmatrix is None else x[tokens],
            matrix=None if dx is None else matrix,
            dx=None if dx is None else dx[tokens],
            dmatrix=dmatrix,
            dmatrix_so_far=dmatrix if tokens.start else None,
            dbias=dbias,
            dbias_so_far=dbias,
        )
    return [dx, dmatrix, None if dbias is None else dbias[0]]
