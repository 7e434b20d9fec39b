"""The sums over each token's logits as a custom op. With its gradients it takes four matmuls.

The forward pass takes some tokens at a time. The backward pass computes the logits again, some
classes at a time, so that it writes each row of the matrix's gradient once, with one rounding.
"""

from typing import Any

import torch

from hipdnn_py.pytorch.forward_mode import refuse_unseen_tangents
from hipdnn_py.pytorch.linear_loss import graphs
from hipdnn_py.pytorch.linear_loss.graphs import sum_type

ThreeTensors = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def new_sums(x: torch.Tensor, *_: object) -> ThreeTensors:
    first, second, third = (x.new_zeros(x.shape[0], dtype=sum_type(x.dtype)) for _ in range(3))
    return first, second, third


@torch.library.custom_op("hipdnn::logit_sums", mutates_args=())
def _forward(
    x: torch.Tensor,
    matrix: torch.Tensor,
    bias: torch.Tensor | None,
    labels: torch.Tensor,
    weight: torch.Tensor | None,
    with_weighted_sum: bool,
) -> ThreeTensors:
    refuse_unseen_tangents()
    log_total, at_label, weighted_sum = sums = new_sums(x)
    for tokens in graphs.chunks(len(x), len(matrix) * log_total.itemsize):
        graphs.run(
            graphs.sums,
            x=x[tokens],
            matrix=matrix,
            bias=bias,
            labels=labels[tokens, None],
            weight=weight,
            log_total=log_total[tokens, None],
            at_label=at_label[tokens, None],
            weighted_sum=weighted_sum[tokens, None] if with_weighted_sum else None,
        )
    return sums


def _new_gradients(
    x: torch.Tensor, matrix: torch.Tensor, bias: torch.Tensor | None, wanted: list[bool]
) -> ThreeTensors:
    """Those of x, the matrix and the bias. One that is not wanted is empty."""
    return (
        x.new_zeros(x.shape if wanted[0] else [0], dtype=sum_type(x.dtype)),
        matrix.new_zeros(matrix.shape if wanted[1] else [0]),
        bias.new_zeros(bias.shape) if bias is not None and wanted[2] else x.new_zeros(0),
    )


@torch.library.custom_op("hipdnn::logit_sums_backward", mutates_args=())
def _backward(
    x: torch.Tensor,
    matrix: torch.Tensor,
    bias: torch.Tensor | None,
    labels: torch.Tensor,
    weight: torch.Tensor | None,
    log_total: torch.Tensor,
    dsums: list[torch.Tensor],
    wanted: list[bool],
) -> ThreeTensors:
    """`dsums` has the gradients of the sums that were computed."""
    dx, dmatrix, dbias = found = _new_gradients(x, matrix, bias, wanted)
    if not len(x):
        return found
    pairs = zip(graphs.SUMS, dsums, strict=False)
    by_token = {f"d{name}": dsum.contiguous()[:, None] for name, dsum in pairs}
    for classes in graphs.chunks(len(matrix), len(x) * x.itemsize):
        graphs.run(
            graphs.gradients,
            x=x,
            matrix=matrix[classes],
            bias=None if bias is None else bias[classes],
            labels=labels[:, None] - classes.start,
            weight=None if weight is None else weight[classes],
            log_total=log_total[:, None],
            dx_so_far=dx if wanted[0] else None,
            dx=dx if wanted[0] else None,
            dmatrix=dmatrix[classes] if wanted[1] else None,
            dbias=dbias[None, classes] if wanted[2] else None,
            **by_token,
        )
    return found


def gradients(*arguments: Any) -> list[torch.Tensor | None]:
    """Takes the arguments of the backward op. A gradient that is not wanted is None."""
    pairs = zip(_backward(*arguments), arguments[-1], strict=True)
    return [found if is_wanted else None for found, is_wanted in pairs]


def _save(ctx: Any, inputs: tuple[Any, ...], output: ThreeTensors) -> None:
    *operands, ctx.with_weighted_sum = inputs
    ctx.save_for_backward(*operands, output[0])


def _differentiate(ctx: Any, *dsums: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    used, wanted = list(dsums[: 2 + ctx.with_weighted_sum]), list(ctx.needs_input_grad[:3])
    return *gradients(*ctx.saved_tensors, used, wanted), None, None, None


_forward.register_fake(new_sums)
_backward.register_fake(lambda x, matrix, bias, *rest: _new_gradients(x, matrix, bias, rest[-1]))
_forward.register_autograd(_differentiate, setup_context=_save)
