"""The cross-entropy loss."""

import math

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import refuse, require
from hipdnn_py.ir import indexing
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine, IndexRange, constant
from hipdnn_py.ir.promotion import compute_type, promote
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import GraphAttributes, Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, check_index_type, dims_reduced, found_dims
from hipdnn_py.tensor import TensorAttributes

_REDUCTIONS = ("mean", "sum", "none")


def check_loss_options(reduction: str, smoothing: float) -> None:
    require(reduction in _REDUCTIONS, f"reduction is {reduction!r}; it can be {_REDUCTIONS}")
    if not 0 <= smoothing <= 1:
        refuse(f"label_smoothing is {smoothing}; it must be from 0 to 1")


@attrs.define(kw_only=True)
class CrossEntropyAttributes(OpAttributes):
    """The ports and options of `Graph.cross_entropy`.

    Attributes:
        logits: A score for each class, in each row.
        labels: Each row's class, as INT32 or INT64, with the dims of the logits less their axis of
            classes. A label that is no class, and is not ignored, makes the loss NaN.
        weight: A weight for each class.
        loss: The result.
        axis: The axis of the classes. PyTorch's function always takes axis 1.
        ignore_index: Rows with this label have no loss and no gradient.
        label_smoothing: The share of each target that is spread over all classes.
        reduction: "none" gives each row's loss, and "sum" their sum. "mean" divides that by the
            total weight of the labels.
    """

    logits: Input = None
    labels: Input = None
    weight: Input = None
    loss: Output = None

    axis: int = -1
    ignore_index: int = -100
    label_smoothing: float = 0.0
    reduction: str = "mean"


class CrossEntropyNode(Node[CrossEntropyAttributes]):
    """Returns the negative logarithm of the softmax at each row's label, as PyTorch does."""

    op = "CROSS_ENTROPY"
    method = "cross_entropy"
    required_ports = ("logits", "labels", "loss")

    @classmethod
    def fill_defaults(cls, attributes: CrossEntropyAttributes, settings: GraphAttributes) -> None:
        if isinstance(attributes.loss, TensorAttributes) and not attributes.loss.dim:
            is_one_row = getattr(attributes.labels, "has_rank_0", False)
            attributes.loss.has_rank_0 = attributes.reduction != "none" or is_one_row

    def _loss_dims(self) -> list[int]:
        return self._required[1].dim if self.attributes.reduction == "none" else [1]

    def _check_rules(self) -> None:
        (logits, labels, loss), options = self._required, self.attributes
        check_loss_options(options.reduction, options.label_smoothing)
        require(abs(options.ignore_index) < 2**63, "ignore_index does not fit 64 bits")
        rows = dims_reduced(logits, options.axis)
        del rows[options.axis]
        classes, rows = logits.dim[options.axis], rows or [1]
        require(classes > 0, f"{found_dims('logits', logits)}; there must be a class")
        require(labels.dim == rows, f"{self._found('logits', 'labels')}; the labels need {rows}")
        if (weight := options.weight) is not None:
            require(
                weight.dim == [classes], f"{found_dims('weight', weight)}; it needs [{classes}]"
            )
        dims = self._loss_dims()
        require(loss.dim in ([], dims), f"{found_dims('loss', loss)}; it needs {dims}")

    def _infer(self) -> None:
        logits, _, loss = self._required
        loss.set_dim(self._loss_dims()).infer_strides()
        if loss.data_type is DataType.NOT_SET:  # Sixteen bits would hide a slow descent.
            loss.set_data_type(promote([logits.data_type]))

    def _check_completeness(self) -> None:
        check_index_type("labels", self._required[1])

    def lower(self, builder: Builder) -> None:
        m, specs, reduction = Tracer(builder), self._specs(), self.attributes.reduction
        if specs["labels"].is_empty:
            m.write(m.of(constant(math.nan if reduction == "mean" else 0.0)), specs["loss"])
            return
        losses, weights = self._of_each_row(m, specs)
        whole = (1,) * len(losses.value.dims)
        if reduction == "sum":
            losses = m.sum_to(losses, whole)
        elif reduction == "mean":
            losses = m.sum_to(losses, whole) / m.sum_to(weights, whole)
        m.write(losses, specs["loss"])

    def _of_each_row(self, m: Tracer, specs: dict[str, TensorSpec]) -> tuple[Traced, Traced]:
        """Its loss, and the weight of its label. Both are 0 for a row that is ignored."""
        builder, options, logits = m.builder, self.attributes, specs["logits"]
        axis, smoothing = options.axis % len(logits.dims), float(options.label_smoothing)
        classes, dims = logits.dims[axis], tuple(dims_reduced(self._required[0], axis))
        stated, result_type = options.compute_data_type, specs["loss"].data_type
        x = m.of(builder.cast(logits, compute_type([logits], stated, result_type, is_exact=False)))
        allowed = IndexRange(classes, options.ignore_index)
        labels = m.reshape(m.of(indexing.checked(builder, specs["labels"], allowed)), dims)
        index = m.of(builder.index_along(axis, logits.dims))

        def at_label(values: Traced) -> Traced:
            """The row is read anyway, so this needs no gather."""
            return m.sum_to(m.where(index == labels, values, 0.0), dims)

        # Any shift gives the same loss, so none of the gradient goes through the maximum.
        largest = m.of(builder.reduce(x.value, Combine.MAX, dims, has_gradient=False))
        shifted = x - largest
        log_total = m.log(m.sum_to(m.exp(shifted), dims))
        losses = largest - at_label(x) + log_total

        by_class, weights = None, m.of(constant(1.0))
        if "weight" in specs:
            by_class = m.reshape(m.of(specs["weight"]), index.value.dims)
            weights = at_label(m.expand(by_class, logits.dims))
            losses = losses * weights
        if smoothing:
            of_all = log_total - shifted if by_class is None else (log_total - shifted) * by_class
            losses = losses * (1 - smoothing) + m.sum_to(of_all, dims) * (smoothing / classes)

        is_ignored = labels == options.ignore_index
        validity = m.where(indexing.is_outside(labels, classes), math.nan, 1.0)
        return m.where(is_ignored, 0.0, losses * validity), m.where(is_ignored, 0.0, weights)
