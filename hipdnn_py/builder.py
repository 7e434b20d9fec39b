"""Declaring tensors and pointwise nodes: what a graph and a score modifier's graph share."""

import numbers
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import attrs
import torch

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import naming_node
from hipdnn_py.graph_attributes import GraphAttributes
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode
from hipdnn_py.ops.base import Node, OpAttributes, check_field_types, merged
from hipdnn_py.ops.pointwise import PointwiseAttributes, PointwiseNode
from hipdnn_py.tensor import TensorAttributes, modelled_on

A = TypeVar("A", bound=OpAttributes)
Operand = TensorAttributes | float


class Builder(GraphAttributes):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._nodes: list[Node[Any]] = []

    @staticmethod
    def tensor(
        dim: Sequence[int] | TensorAttributes = (),
        stride: Sequence[int] | None = None,
        data_type: DataType | torch.dtype | None = None,
        **fields: Any,
    ) -> TensorAttributes:
        """A new tensor, row-major unless `stride` says otherwise; or a full copy of one.

        `fields` are those of `TensorAttributes`, such as `name` and `uid`.
        """
        has_default_strides = stride is None and not isinstance(dim, TensorAttributes)
        if not isinstance(dim, TensorAttributes):
            dim = TensorAttributes.create(dim, data_type or DataType.NOT_SET)
        stated = {"stride": stride, "data_type": data_type}
        fields |= {name: value for name, value in stated.items() if value is not None}
        tensor = attrs.evolve(dim, **fields)
        if has_default_strides:
            tensor._default_strides = list(tensor.stride)
        return tensor

    @staticmethod
    def tensor_like(template: Any, name: str = "") -> TensorAttributes:
        """A new tensor like a torch tensor, a DLPack object or another graph tensor."""
        return modelled_on(template, name)

    def pointwise(self, *arguments: Any, **options: Any) -> TensorAttributes:
        """One to three operands, then `PointwiseAttributes` or its fields as keywords.

        A number as an operand is a constant.
        """
        operands, attributes = list(arguments), options.pop("attributes", None)
        if operands and isinstance(operands[-1], OpAttributes):
            attributes = operands.pop()
        for position, operand in enumerate(operands):
            options[f"input_{position}"] = _as_tensor(operand)
        chosen = merged(PointwiseAttributes, attributes, options)
        return self._add(PointwiseNode, chosen, {"output_0": "OUT_0"})[0]

    if TYPE_CHECKING:  # Each mode has a method, added below.

        def __getattr__(self, mode: str) -> Callable[..., TensorAttributes]: ...

    # The methods whose arguments differ from their mode's.

    def binary_select(
        self, input0: Operand, input1: Operand, mask: Operand, **options: Any
    ) -> TensorAttributes:
        """`input0` where the mask is true, else `input1`."""
        return self.pointwise(mask, input0, input1, mode=PointwiseMode.BINARY_SELECT, **options)

    def gen_index(self, input: TensorAttributes, axis: int, **options: Any) -> TensorAttributes:
        """A tensor of the input's shape, in which each element is its own index on `axis`."""
        return self.pointwise(input, mode=PointwiseMode.GEN_INDEX, axis=axis, **options)

    def leaky_relu(self, input: Operand, negative_slope: float, **options: Any) -> TensorAttributes:
        mode = PointwiseMode.RELU_FWD
        return self.pointwise(input, mode=mode, negative_slope=negative_slope, **options)

    def leaky_relu_backward(
        self, loss: Operand, input: Operand, negative_slope: float, **options: Any
    ) -> TensorAttributes:
        mode = PointwiseMode.RELU_BWD
        return self.pointwise(loss, input, mode=mode, negative_slope=negative_slope, **options)

    def bias(self, input: Operand, bias: Operand, **options: Any) -> TensorAttributes:
        return self.pointwise(input, bias, mode=PointwiseMode.ADD, **options)

    def scale(self, input: Operand, scale: Operand, **options: Any) -> TensorAttributes:
        return self.pointwise(input, scale, mode=PointwiseMode.MUL, **options)

    def _add(
        self, node_class: type[Node[A]], attributes: A, output_suffixes: dict[str, str]
    ) -> list[TensorAttributes]:
        """Add a node, creating the outputs that its attributes do not bring along."""
        attributes.name = attributes.name or f"{node_class._name_prefix}_{len(self._nodes)}"
        with naming_node(attributes.name):
            check_field_types(attributes)
        for port in output_suffixes:
            if getattr(attributes, port) is None:
                setattr(attributes, port, TensorAttributes(is_virtual=True))
        node = node_class(attributes, GraphAttributes().fill_missing_properties(self))
        node._trace_callbacks()
        for port, tensor in node._ports().items():
            suffix = output_suffixes.get(port, port.upper())
            tensor.set_name(tensor.name or f"{attributes.name}::{suffix}")
        self._nodes.append(node)
        return [getattr(attributes, port) for port in output_suffixes]


def _as_tensor(operand: Any) -> Any:
    """A float keeps all its digits, for the node to round as its own type needs."""
    if isinstance(operand, numbers.Integral):
        return TensorAttributes().set_value(operand if isinstance(operand, int) else int(operand))
    if isinstance(operand, numbers.Real):
        return TensorAttributes().set_value(float(operand), DataType.DOUBLE)
    return operand


def _method_for(mode: PointwiseMode) -> Callable[..., TensorAttributes]:
    names = MODES[mode].operands

    def method(self: Builder, *operands: Operand, **options: Any) -> TensorAttributes:
        by_keyword = [options.pop(name) for name in names[len(operands) :] if name in options]
        return self.pointwise(*operands, *by_keyword, mode=mode, **options)

    method.__doc__ = f"Pointwise {mode.name} of {', '.join(names)}."
    return method


def method_name(mode: PointwiseMode) -> str:
    return mode.name.lower().removesuffix("_fwd").replace("_bwd", "_backward")


for _mode in MODES:
    if not hasattr(Builder, method_name(_mode)):
        setattr(Builder, method_name(_mode), _method_for(_mode))
