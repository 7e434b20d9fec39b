"""Declaring tensors and pointwise nodes: what a graph and a score modifier's graph share."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, ParamSpec

import attrs
import torch

from hipdnn_py.common.fields import as_axes
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import naming_node, users_line
from hipdnn_py.ops.attributes import GraphAttributes, OpAttributes, check_field_types
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.ops.methods import POINTWISE_METHODS, op_method, pointwise_method
from hipdnn_py.ops.pointwise import PointwiseNode
from hipdnn_py.tensor import Home, TensorAttributes, tensor_like

P = ParamSpec("P")


def tensor(
    dim: Sequence[int] | TensorAttributes | None = None,
    stride: Sequence[int] | None = None,
    data_type: DataType | torch.dtype | None = None,
    *,
    name: str | None = None,
    uid: int | None = None,
    **fields: object,
) -> TensorAttributes:
    """Declares a tensor. It holds no data: `execute` takes a buffer for it.

    Args:
        dim: The size of each axis, or a tensor to copy.
        stride: In elements. Left out, the tensor is row-major.
        data_type: Left out, it is the graph's `io_data_type`.
        name: Messages use it, and it can be the tensor's key in `execute`.
        uid: A number that can be its key too. Left out, the build chooses one.
        **fields: The other fields of `Tensor`, such as `is_pass_by_value`.
    """
    has_default_strides = stride is None and not isinstance(dim, TensorAttributes)
    if not isinstance(dim, TensorAttributes):
        sizes = [] if dim is None else as_axes(dim)
        if dim is not None and not sizes:
            sizes, stride, fields = [1], stride or None, {"has_rank_0": True, **fields}
        dim = TensorAttributes.create(sizes, data_type or DataType.NOT_SET)
    stated = {"stride": stride, "data_type": data_type, "name": name, "uid": uid}
    fields |= {field: value for field, value in stated.items() if value is not None}
    declared = attrs.evolve(dim, **fields)  # type: ignore[arg-type]
    if has_default_strides:
        declared.default_strides = list(declared.stride)
    return declared


class _Declaring(Generic[P]):
    """A static method that makes a tensor. Called on a graph, it also gives it that home."""

    def __init__(self, make: Callable[P, TensorAttributes]) -> None:
        self._make = make

    def __get__(self, graph: "PointwiseGraph | None", _: type) -> Callable[P, TensorAttributes]:
        @functools.wraps(self._make)
        def declare(*arguments: P.args, **keywords: P.kwargs) -> TensorAttributes:
            declared = self._make(*arguments, **keywords)
            declared.home = Home(graph)
            return declared

        return declare


class PointwiseGraph(GraphAttributes):
    tensor = _Declaring(tensor)
    tensor_like = _Declaring(tensor_like)
    pointwise = op_method(PointwiseNode)

    def __init__(self, **settings: object) -> None:
        super().__init__(**settings)  # type: ignore[arg-type]
        self.nodes: list[AnyNode] = []

    def _add(self, node_class: type[AnyNode], attributes: OpAttributes) -> None:
        """Adds a node, and creates the outputs that its attributes do not bring along."""
        prefix = node_class.__name__.removesuffix("Node")
        attributes.name = attributes.name or f"{prefix}_{len(self.nodes)}"
        for port in node_class.returned_ports():
            if port in node_class.required_ports and getattr(attributes, port) is None:
                setattr(attributes, port, TensorAttributes(is_virtual=True))
        node_class.fill_defaults(attributes, self)
        with naming_node(attributes.name):
            check_field_types(attributes)
        node = node_class(attributes, GraphAttributes().fill_missing_properties(self))
        node.source_line = users_line()
        node.trace_callbacks()
        ports = node.ports()
        for port, attached in ports.items():
            if not attached.name:
                attached.name = f"{attributes.name}::{node.suffix(port)}"
        self._adopt(ports.values())
        self.nodes.append(node)

    def _adopt(self, tensors: Iterable[TensorAttributes]) -> None:
        """Their operators then add nodes to this graph."""
        home = Home(self)
        for adopted in tensors:
            adopted.home = home

    def _dims_of(self, tensor: TensorAttributes) -> list[int]:
        return self._completed(tensor).dim

    def _completed(self, tensor: TensorAttributes) -> TensorAttributes:
        """A copy of the tensor, as a validation would leave it."""
        raise NotImplementedError


for _name in POINTWISE_METHODS:
    setattr(PointwiseGraph, _name, pointwise_method(_name))
