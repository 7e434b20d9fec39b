"""Concatenation."""

import itertools
from collections.abc import Sequence

import attrs

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.errors import refuse, require
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.index_maps import Sampling, Slice, Span
from hipdnn_py.ir.primitives import copy
from hipdnn_py.ir.promotion import compute_type
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import Inputs, OpAttributes, Output
from hipdnn_py.ops.base import Node, dims_reduced, found_dims, keep_type


@attrs.define(kw_only=True)
class ConcatenateAttributes(OpAttributes):
    """The ports and options of `Graph.concatenate`.

    Attributes:
        inputs: The tensors to join. They have the same dims, except on the axis.
        y: The result.
        axis: The axis along which they follow each other.
    """

    inputs: Inputs = ()
    y: Output = None

    axis: int = 0


@attrs.frozen
class _Parts:
    """The gradient of each input is a view of the result's."""

    axis: int

    def __call__(
        self, builder: Builder, inputs: Sequence[TensorSpec], gradient: TensorSpec
    ) -> list[TensorSpec]:
        parts, first = [], 0
        for part in inputs:
            spans = [Span(size) for size in part.dims]
            spans[self.axis] = Span(part.dims[self.axis], first)
            parts.append(builder.view(gradient, Slice(tuple(spans))))
            first += part.dims[self.axis]
        return parts


class ConcatenateNode(Node[ConcatenateAttributes]):
    """Joins tensors along an axis, as `torch.cat` does."""

    op = "CONCATENATE"
    method = "concatenate"
    required_ports = ("inputs_0", "y")
    arguments = ("inputs",)
    optional_arguments = ("axis",)

    def _dims(self) -> list[int]:
        inputs, axis = self.attributes.inputs, self.attributes.axis
        dims = list(inputs[0].dim)
        dims[axis] = sum(tensor.dim[axis] for tensor in inputs)
        return dims

    def _check_rules(self) -> None:
        inputs, axis, y = self.attributes.inputs, self.attributes.axis, self.ports()["y"]
        others = dims_reduced(inputs[0], axis)
        for number, tensor in enumerate(inputs):
            if len(tensor.dim) != len(others) or dims_reduced(tensor, axis) != others:
                found = self._found("inputs_0", f"inputs_{number}")
                refuse(f"{found}; they may differ only on axis {axis}")
        require(y.dim in ([], self._dims()), f"{found_dims('y', y)}; it needs {self._dims()}")

    def _infer(self) -> None:
        inputs, y = self.attributes.inputs, self.ports()["y"]
        y.set_dim(self._dims()).infer_strides(inputs[0].stride)
        keep_type(inputs, y)

    def lower(self, builder: Builder) -> None:
        *inputs, y = self._specs().values()
        inputs, axis = (
            [one for one in inputs if not one.is_empty],
            self.attributes.axis % len(y.dims),
        )
        is_exact = all(one.data_type in WHOLE_NUMBER_TYPES for one in inputs)
        data_type = compute_type(inputs, DataType.NOT_SET, y.data_type, is_exact=is_exact)
        index = builder.index_along(axis, y.dims)

        starts = itertools.accumulate([0, *(one.dims[axis] for one in inputs)])
        joined = None
        for part, start in zip(inputs, starts, strict=False):
            placed = builder.sample(part, {axis: Sampling(offset=-start)}, y.dims)
            if joined is not None:
                is_reached = builder.map(PointwiseMode.CMP_GE, index, start)
                operands = is_reached, placed, joined
                placed = builder.map(PointwiseMode.BINARY_SELECT, *operands, data_type=data_type)
            joined = placed
        assert joined is not None
        builder.add(copy(builder.with_own_gradient(joined, inputs, _Parts(axis)), y))
