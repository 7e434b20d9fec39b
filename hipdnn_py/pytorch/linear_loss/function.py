"""`linear_cross_entropy` itself: its checks, and the loss from the sums over the logits."""

from typing import Literal

import torch

from hipdnn_py.common.torch_internals import is_eager, needs_gradient
from hipdnn_py.errors import refuse, require
from hipdnn_py.ops.cross_entropy import check_loss_options
from hipdnn_py.pytorch.forward_mode import call_op
from hipdnn_py.pytorch.linear_loss.graphs import sum_type
from hipdnn_py.pytorch.linear_loss.in_one_pass import LossWithGradients
from hipdnn_py.pytorch.operands import are_plain, autocast, require_understood
from hipdnn_py.pytorch.sharding import gathered

_FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


def linear_cross_entropy(
    input: torch.Tensor,
    linear_weight: torch.Tensor,
    target: torch.Tensor,
    *,
    linear_bias: torch.Tensor | None = None,
    weight: torch.Tensor | None = None,
    reduction: Literal["mean", "sum", "none"] = "mean",
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> torch.Tensor:
    """Returns the cross-entropy of `linear(input, linear_weight, linear_bias)`.

    It computes a part of the logits at a time. The loss is float32, or float64 for float64 inputs.

    Args:
        input: The features of each token, as `[..., features]`.
        linear_weight: The layer's weight, as `[classes, features]`.
        target: Each token's class, as `[...]`. One that is no class, and is not ignored, makes the
            loss and the gradients NaN.
        linear_bias: The layer's bias.
        weight: A weight for each class. It gets no gradient.
        reduction: "none" gives each token's loss, and "sum" their sum. "mean" divides that by the
            total weight of the targets.
        ignore_index: Tokens with this target have no loss and no gradient.
        label_smoothing: The share of each target that is spread over all classes.
    """
    given = {"input": input, "linear_weight": linear_weight, "target": target}
    optional = {"linear_bias": linear_bias, "weight": weight}
    given |= {name: tensor for name, tensor in optional.items() if tensor is not None}
    for name, tensor in given.items():
        require_understood(tensor, name)
    given = {name: gathered(tensor) for name, tensor in given.items()}
    x, matrix = autocast(given["input"], given["linear_weight"])
    check_loss_options(reduction, label_smoothing)
    _check_tensors(given | {"input": x, "linear_weight": matrix})

    classes, labels = matrix.shape[0], given["target"].reshape(-1).long()
    x, weight = x.reshape(-1, matrix.shape[1]), given.get("weight")
    is_ignored, is_class = labels == ignore_index, (labels >= 0) & (labels < classes)
    dtype, is_smoothed = sum_type(x.dtype), bool(label_smoothing)
    class_weights = x.new_ones(classes, dtype=dtype) if weight is None else weight.to(dtype)
    weights = class_weights[labels.clamp(0, classes - 1)]

    def loss_of(
        log_total: torch.Tensor, at_label: torch.Tensor, *rest: torch.Tensor
    ) -> torch.Tensor:
        losses = (log_total - at_label) * weights
        if is_smoothed:
            of_all = log_total * class_weights.sum() - rest[0]
            losses = losses * (1 - label_smoothing) + of_all * (label_smoothing / classes)
        losses = losses * torch.where(is_class | is_ignored, 1.0, torch.nan)
        losses = losses.masked_fill(is_ignored, 0)
        if reduction == "none":
            return losses.reshape(given["target"].shape)
        if reduction == "sum":
            return losses.sum()
        return losses.sum() / weights.masked_fill(is_ignored, 0).sum()

    narrow_labels, bias = labels.where(is_class, -1).int(), given.get("linear_bias")
    operands = x, matrix, bias, narrow_labels, weight if is_smoothed else None
    # In float16 the gradients would underflow, since only the backward pass brings a loss scale.
    can_take_one_pass = reduction != "none" and x.dtype is not torch.float16
    if is_eager() and can_take_one_pass and are_plain(operands) and needs_gradient(x, matrix, bias):
        loss: torch.Tensor = LossWithGradients.apply(*operands, is_smoothed, loss_of)  # type: ignore[no-untyped-call]
        return loss
    return loss_of(*call_op(torch.ops.hipdnn.logit_sums, operands, *operands, is_smoothed))


def _check_tensors(given: dict[str, torch.Tensor]) -> None:
    x, matrix, target = given["input"], given["linear_weight"], given["target"]
    require(
        x.dtype == matrix.dtype and x.dtype in _FLOATS,
        f"input is {x.dtype} and linear_weight is {matrix.dtype}; they need one float type",
    )
    require(target.dtype in (torch.int32, torch.int64), f"target is {target.dtype}; use integers")
    require(x.dim() > 0, "input has no axis of features")
    require(matrix.dim() == 2 and matrix.numel() > 0, "linear_weight must be a matrix, not empty")
    classes = matrix.shape[:1]
    needed = {"linear_weight": (*classes, x.shape[-1]), "target": x.shape[:-1], "input": x.shape}
    for name, tensor in given.items():
        if tensor.shape != needed.get(name, classes):
            found, dims = list(tensor.shape), list(needed.get(name, classes))
            refuse(f"{name} has dims {found}; it needs {dims}")
        require(tensor.device == x.device, f"{name} is on {tensor.device}; input is on {x.device}")
    is_learned = "weight" in given and given["weight"].requires_grad and torch.is_grad_enabled()
    require(not is_learned, "weight needs a gradient, and class weights get none; detach it")
