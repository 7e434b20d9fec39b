"""Attention and losses, which PyTorch would take apart before it derives their gradients.

Each function stands in for PyTorch's while a graph is traced. It returns None to decline a call.
"""

import functools

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from hipdnn_py import Graph
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.errors import HipdnnError
from hipdnn_py.pytorch.attention import scaled_dot_product_attention
from hipdnn_py.pytorch.compiler.settings import Settings
from hipdnn_py.pytorch.compiler.torch_internals import is_traced_plainly

_NONE, _MEAN = 0, 1  # Of aten's reductions.


def attention(
    settings: Settings,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor | None:
    tensors = query, key, value, attn_mask
    if not can_attend(settings, query, value) or not is_traced_plainly(*tensors):
        return None
    try:
        o = scaled_dot_product_attention(
            *tensors, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
    except HipdnnError:
        return None
    assert isinstance(o, torch.Tensor)
    return o


def can_attend(settings: Settings, query: torch.Tensor, value: torch.Tensor) -> bool:
    """Whether the backend has kernels for this type and these head dims, in both directions."""
    if query.device.type not in ("cpu", "cuda"):
        return False
    selector = settings.selector_for(query.device)
    return _has_kernels(selector, query.dtype, int(query.shape[-1]), int(value.shape[-1]))


@functools.lru_cache
def _has_kernels(selector: Selector, dtype: torch.dtype, head_dim: int, value_dim: int) -> bool:
    try:
        graph = Graph(io_data_type=dtype)
        q, v = graph.tensor([1, 1, 128, head_dim]), graph.tensor([1, 1, 128, value_dim])
        o, stats = graph.sdpa(q, q, v, generate_stats=True)
        graph.sdpa_backward(q, q, v, o, v, stats)
    except HipdnnError:
        return False
    dispatcher = selector.dispatcher
    graph.create_execution_plans(
        None, dispatcher.backend, target=dispatcher.target, tier=dispatcher.tier
    )
    return head_dim > 0 and value_dim > 0 and graph.check_support().is_good()


def cross_entropy(
    logits: torch.Tensor,
    labels: torch.Tensor,
    weight: torch.Tensor | None = None,
    reduction: int = _MEAN,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> torch.Tensor | None:
    """In this form, each pass reads the logits once, and only two numbers are kept of each row."""
    if not _Labels.are_classes(logits, labels, weight):
        return None
    rows = _Labels(logits, labels, weight, ignore_index)
    largest = rows.x.detach().amax(1, keepdim=True)
    log_total = (rows.x - largest).exp().sum(1, keepdim=True).log()
    losses = (largest - rows.at_label(rows.x) + log_total) * rows.weights
    if label_smoothing:
        of_all = ((log_total - (rows.x - largest)) * rows.by_class).mean(1, keepdim=True)
        losses = losses * (1 - label_smoothing) + of_all * label_smoothing
    return rows.reduced(losses, reduction).to(logits.dtype)


def negative_log_likelihood(
    logs: torch.Tensor,
    labels: torch.Tensor,
    weight: torch.Tensor | None = None,
    reduction: int = _MEAN,
    ignore_index: int = -100,
) -> torch.Tensor | None:
    if not _Labels.are_classes(logs, labels, weight):
        return None
    rows = _Labels(logs, labels, weight, ignore_index)
    return rows.reduced(-rows.at_label(rows.x) * rows.weights, reduction).to(logs.dtype)


class _Labels:
    """The classes are on axis 1, where the tensors of each row have size 1."""

    def __init__(
        self, x: torch.Tensor, labels: torch.Tensor, weight: torch.Tensor | None, ignored: int
    ) -> None:
        self.x = x.to(torch.promote_types(x.dtype, torch.float32))
        column, classes = labels.unsqueeze(1), x.shape[1]
        line = (classes, *[1] * (x.dim() - 2))
        self._is_label = column == torch.arange(classes, device=x.device).view(line)
        self._is_ignored = column == ignored
        self.by_class = 1 if weight is None else weight.view(line)
        # A label that is no class makes the loss NaN.
        weights = torch.where((column >= 0) & (column < classes), 1.0, torch.nan).to(self.x.dtype)
        if weight is not None:
            weights = weights * self.at_label(weight.view(line))
        self.weights = torch.where(self._is_ignored, 0, weights)

    @staticmethod
    def are_classes(x: torch.Tensor, labels: torch.Tensor, weight: torch.Tensor | None) -> bool:
        is_batch = labels.dtype is torch.int64 and x.dim() == labels.dim() + 1 >= 2
        has_classes = is_batch and statically_known_true(x.shape[1] > 0)
        return has_classes and is_traced_plainly(x, labels, weight)

    def at_label(self, values: torch.Tensor) -> torch.Tensor:
        """The row is read anyway, so this needs no gather."""
        return torch.where(self._is_label, values, 0).sum(1, keepdim=True)

    def reduced(self, losses: torch.Tensor, reduction: int) -> torch.Tensor:
        losses = torch.where(self._is_ignored, 0, losses)
        if reduction == _NONE:
            return losses.squeeze(1)
        return losses.sum() / self.weights.sum() if reduction == _MEAN else losses.sum()
