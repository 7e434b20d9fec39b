"""Declaring tensors and pointwise nodes: what a graph and a score modifier's graph share."""

import functools
import inspect
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

import attrs
import torch

from hipdnn_py.common.fields import as_axes
from hipdnn_py.common.operators import BOOL_OPERAND_MESSAGE
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import naming_node, require, users_line
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode
from hipdnn_py.ops.attributes import (
    GraphAttributes,
    OpAttributes,
    apply_keywords,
    check_field_types,
)
from hipdnn_py.ops.base import Node
from hipdnn_py.ops.pointwise import PointwiseAttributes, PointwiseNode
from hipdnn_py.ops.registry import with_options
from hipdnn_py.tensor import Home, TensorAttributes, modelled_on

A = TypeVar("A", bound=OpAttributes)
P = ParamSpec("P")
Operand = TensorAttributes | float


def _new_tensor(
    dim: Sequence[int] | TensorAttributes | None = None,
    stride: Sequence[int] | None = None,
    data_type: DataType | torch.dtype | None = None,
    *,
    name: str | None = None,
    uid: int | None = None,
    **fields: object,
) -> TensorAttributes:
    """A new tensor, row-major unless `stride` says otherwise; or a full copy of one.

    `fields` are the other fields of `TensorAttributes`.
    """
    has_default_strides = stride is None and not isinstance(dim, TensorAttributes)
    if not isinstance(dim, TensorAttributes):
        sizes = [] if dim is None else as_axes(dim)
        if dim is not None and not sizes:
            sizes, stride, fields = [1], stride or None, {"has_rank_0": True, **fields}
        dim = TensorAttributes.create(sizes, data_type or DataType.NOT_SET)
    stated = {"stride": stride, "data_type": data_type, "name": name, "uid": uid}
    fields |= {field: value for field, value in stated.items() if value is not None}
    tensor = attrs.evolve(dim, **fields)  # type: ignore[arg-type]
    if has_default_strides:
        tensor._default_strides = list(tensor.stride)
    return tensor


class _Declaring(Generic[P]):
    """A static method that makes a tensor. Called on a graph, it also gives it that home."""

    def __init__(self, make: Callable[P, TensorAttributes]) -> None:
        self._make = make

    def __get__(self, graph: "PointwiseGraph | None", _: type) -> Callable[P, TensorAttributes]:
        @functools.wraps(self._make)
        def declare(*arguments: P.args, **keywords: P.kwargs) -> TensorAttributes:
            tensor = self._make(*arguments, **keywords)
            tensor._home = Home(graph)
            return tensor

        return declare


class PointwiseGraph(GraphAttributes):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._nodes: list[Node[Any]] = []

    tensor = _Declaring(_new_tensor)
    tensor_like = _Declaring(modelled_on)

    def pointwise(self, *arguments: Any, **options: Any) -> TensorAttributes:
        """One to three operands, then `PointwiseAttributes` or its fields as keywords.

        A number as an operand is a constant.
        """
        operands, attributes = list(arguments), options.pop("attributes", None)
        if operands and isinstance(operands[-1], OpAttributes):
            attributes = operands.pop()
        for position, operand in enumerate(operands):
            options[f"input_{position}"] = _as_tensor(operand)
        chosen = apply_keywords(PointwiseAttributes, attributes, options)
        (result,) = self._add(PointwiseNode, chosen, {"output_0": "OUT_0"})
        given = (chosen.input_0, chosen.input_1, chosen.input_2)
        tensors = [t for t in given if t is not None and not t.get_has_compile_time_constant()]
        result.has_rank_0 |= bool(tensors) and all(tensor.has_rank_0 for tensor in tensors)
        return result

    # Each mode has a method, added below. The arguments of these differ from their mode's.

    def binary_select(
        self, input0: Operand, input1: Operand, mask: Operand, **options: object
    ) -> TensorAttributes:
        """`input0` where the mask is true, else `input1`."""
        require(not isinstance(mask, bool), BOOL_OPERAND_MESSAGE)
        return self.pointwise(mask, input0, input1, mode=PointwiseMode.BINARY_SELECT, **options)

    def gen_index(self, input: TensorAttributes, axis: int, **options: object) -> TensorAttributes:
        """A tensor of the input's shape, in which each element is its own index on `axis`."""
        return self.pointwise(input, mode=PointwiseMode.GEN_INDEX, axis=axis, **options)

    def leaky_relu(
        self, input: Operand, negative_slope: float, **options: object
    ) -> TensorAttributes:
        """`input` where it is positive, else that times the slope."""
        mode = PointwiseMode.RELU_FWD
        return self.pointwise(input, mode=mode, negative_slope=negative_slope, **options)

    def leaky_relu_backward(
        self, loss: Operand, input: Operand, negative_slope: float, **options: object
    ) -> TensorAttributes:
        """The gradient of `leaky_relu`, where `input` is the forward input."""
        mode = PointwiseMode.RELU_BWD
        return self.pointwise(loss, input, mode=mode, negative_slope=negative_slope, **options)

    def bias(self, input: Operand, bias: Operand, **options: object) -> TensorAttributes:
        """The same as `add`."""
        return self.pointwise(input, bias, mode=PointwiseMode.ADD, **options)

    def scale(self, input: Operand, scale: Operand, **options: object) -> TensorAttributes:
        """The same as `mul`."""
        return self.pointwise(input, scale, mode=PointwiseMode.MUL, **options)

    def silu(self, input: Operand, **options: object) -> TensorAttributes:
        """PyTorch's name for `swish`."""
        return self.pointwise(input, mode=PointwiseMode.SWISH_FWD, **options)

    def _add(
        self, node_class: type[Node[A]], attributes: A, output_suffixes: dict[str, str]
    ) -> list[TensorAttributes]:
        """Add a node, creating the outputs that its attributes do not bring along."""
        attributes.name = attributes.name or f"{node_class.name_prefix}_{len(self._nodes)}"
        with naming_node(attributes.name):
            check_field_types(attributes)
        for port in output_suffixes:
            if getattr(attributes, port) is None:
                setattr(attributes, port, TensorAttributes(is_virtual=True))
        node = node_class(attributes, GraphAttributes().fill_missing_properties(self))
        node.source_line = users_line()
        node.trace_callbacks()
        ports = node.ports()
        for port, tensor in ports.items():
            suffix = output_suffixes.get(port, port.upper())
            tensor.set_name(tensor.name or f"{attributes.name}::{suffix}")
        self._adopt(ports.values())
        self._nodes.append(node)
        return [getattr(attributes, port) for port in output_suffixes]

    def _adopt(self, tensors: Iterable[TensorAttributes]) -> None:
        """Their operators then add nodes to this graph."""
        home = Home(self)
        for tensor in tensors:
            tensor._home = home

    def _dims_of(self, tensor: TensorAttributes) -> list[int]:
        return self._completed(tensor).dim

    def _type_of(self, tensor: TensorAttributes) -> DataType:
        return self._completed(tensor).data_type

    def _completed(self, tensor: TensorAttributes) -> TensorAttributes:
        """A copy of the tensor, as a validation would leave it."""
        raise NotImplementedError


def _as_tensor(operand: Any) -> Any:
    """A float keeps all its digits, for the node to round as its own type needs."""
    if isinstance(operand, numbers.Integral):
        return TensorAttributes().set_value(operand if isinstance(operand, int) else int(operand))
    if isinstance(operand, numbers.Real):
        return TensorAttributes().set_value(float(operand), DataType.DOUBLE)
    return operand


def _method_for(mode: PointwiseMode) -> Callable[..., TensorAttributes]:
    names = mode.operands

    def method(self: PointwiseGraph, *operands: Operand, **options: object) -> TensorAttributes:
        by_keyword = [options.pop(name) for name in names[len(operands) :] if name in options]
        return self.pointwise(*operands, *by_keyword, mode=mode, **options)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    graph, _, options = inspect.signature(method).parameters.values()
    operands = [inspect.Parameter(name, kind, annotation=Operand) for name in names]
    signature = inspect.Signature([graph, *operands, options], return_annotation=TensorAttributes)
    vars(method)["__signature__"] = signature
    method.__doc__ = f"Pointwise {mode.name} of {', '.join(names)}."
    return method


def method_name(mode: PointwiseMode) -> str:
    return mode.name.lower().removesuffix("_fwd").replace("_bwd", "_backward")


def _add_pointwise_methods() -> None:
    """Each one's signature lists the options of its own mode."""
    modes = {method_name(mode): mode for mode in MODES}
    modes |= {"leaky_relu": PointwiseMode.RELU_FWD, "leaky_relu_backward": PointwiseMode.RELU_BWD}
    modes |= {"bias": PointwiseMode.ADD, "scale": PointwiseMode.MUL}
    modes |= {"silu": PointwiseMode.SWISH_FWD}
    aliases = PointwiseAttributes._aliases
    for name, mode in modes.items():
        own = {"name", "compute_data_type", "output_0", *mode.options}
        own |= {alias for alias, field in aliases.items() if field in own}
        foreign = {*attrs.fields_dict(PointwiseAttributes), *aliases} - own
        method = vars(PointwiseGraph).get(name) or _method_for(mode)
        setattr(PointwiseGraph, name, with_options(method, PointwiseAttributes, foreign))


_add_pointwise_methods()
