"""What all ops share: ports found from annotations, and the three hooks of a node."""

import abc
import copy
import difflib
import enum
import functools
import numbers
import sys
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Generic, TypeVar

import attrs

from hipdnn_py.accessors import Accessors
from hipdnn_py.converters import MAX_RANK
from hipdnn_py.dtypes import PACKED_TYPES, DataType, as_data_type
from hipdnn_py.errors import ErrorCode, naming_node, question, refuse, require, require_good
from hipdnn_py.graph_attributes import GraphAttributes
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.tensor import TensorAttributes, spec_of


class NodeType(enum.Enum):
    """The kinds of node, with hipDNN's numbers. It lacks those from 100 on."""

    UNKNOWN = 0
    CONVOLUTION_FPROP = 1
    CONVOLUTION_DGRAD = 2
    CONVOLUTION_WGRAD = 3
    POINTWISE = 8
    MATMUL = 9
    SDPA_FWD = 12
    SDPA_BWD = 13
    BLOCK_SCALE_QUANTIZE = 14
    BLOCK_SCALE_DEQUANTIZE = 15
    REDUCTION = 17
    RESHAPE = 100
    TRANSPOSE = 101
    SLICE = 102


# A field's annotation makes it a port. All other fields are options.
Input = Annotated[TensorAttributes | None, "input"]
Output = Annotated[TensorAttributes | None, "output"]

_MAX_TENSOR_SPAN = 2**48
_UNIMPLEMENTED_TYPES = (
    *(DataType.FP6_E2M3, DataType.FP6_E3M2),
    *(DataType.FP8_E4M3_FNUZ, DataType.FP8_E5M2_FNUZ),
)


@attrs.define(kw_only=True)
class OpAttributes(Accessors):
    """An op's ports and options. Its fields are also the keywords of the op's `Graph` method."""

    # Keywords that pass a tuple to a setter of several fields.
    _tuple_options: ClassVar[tuple[str, ...]] = ()

    name: str = ""
    compute_data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)


A = TypeVar("A", bound=OpAttributes)


def merged(kind: type[A], attributes: A | None, keywords: Mapping[str, Any]) -> A:
    """A copy of `attributes`, or the defaults, with `keywords` set on top."""
    require(
        attributes is None or isinstance(attributes, kind),
        f"the attributes are of type {type(attributes).__name__}; they must be {kind.__name__}",
    )
    result = copy.copy(attributes) if attributes is not None else kind()
    for name, value in attrs.asdict(result, recurse=False).items() if attributes else ():
        if isinstance(value, list):
            setattr(result, name, value.copy())
    known = [*attrs.fields_dict(kind), *kind._aliases, *kind._tuple_options]
    for keyword, value in keywords.items():
        if keyword not in known:
            nearest = difflib.get_close_matches(keyword, known, n=1)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise TypeError(f"{kind.__name__} has no option {keyword!r}{hint}")
        if keyword not in kind._tuple_options:
            getattr(result, f"set_{keyword}")(value.copy() if isinstance(value, list) else value)
        elif value is not None:
            require(isinstance(value, tuple | list), f"{keyword} is {value!r}; it must be a tuple")
            getattr(result, f"set_{keyword}")(*value)
    return result


def is_stated(record: Any, field: Any) -> bool:
    """Whether a field differs from its default. NumPy's numbers do not compare with a tuple."""
    value = getattr(record, field.name)
    return type(value) is not type(field.default) or value != field.default


@functools.cache
def accepted_types(annotation: Any) -> tuple[type, ...]:
    """The classes that a field's value may have, NumPy's numbers included."""
    if typing.get_origin(annotation) is Annotated:
        annotation = typing.get_args(annotation)[0]
    widened: dict[type, type] = {int: numbers.Integral, float: numbers.Real}
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    choices = typing.get_args(annotation) if is_union else (annotation,)
    return tuple(widened.get(choice, typing.get_origin(choice) or choice) for choice in choices)


@functools.cache
def _port_fields(kind: type) -> list[tuple[str, bool]]:
    """The name of each port, and whether it is an input."""
    fields = attrs.fields(kind)
    return [(field.name, field.type is Input) for field in fields if field.type in (Input, Output)]


def check_field_types(attributes: OpAttributes) -> None:
    for field in attrs.fields(type(attributes)):
        value = getattr(attributes, field.name)
        accepted = accepted_types(field.type)
        if not isinstance(value, accepted):
            needed = accepted[0].__name__
            if TensorAttributes in accepted:
                needed = "a graph tensor, such as graph.tensor_like returns"
            refuse(f"{field.name} is of type {type(value).__name__}; it must be {needed}")
        if isinstance(value, int) and numbers.Real in accepted:
            require(abs(value) <= sys.float_info.max, f"{field.name} is too large for a float")


class Node(abc.ABC, Generic[A]):
    """An op in a graph. Its hooks also work alone, on tensors that are only partly described."""

    _node_type: ClassVar[NodeType]
    _name_prefix: ClassVar[str]
    _required_ports: ClassVar[tuple[str, ...]]
    # The fields that `_lower` cannot carry over. A graph that sets one is refused.
    _unimplemented_fields: ClassVar[tuple[str, ...]] = ()
    # The fields that hipDNN refuses, with its words for each.
    _refused_by_hipdnn: ClassVar[Mapping[str, str]] = {}
    _takes_ragged_tensors: ClassVar[bool] = False

    def __init__(self, attributes: A, graph_attributes: GraphAttributes) -> None:
        self.attributes = copy.copy(attributes)
        self.graph_attributes = copy.copy(graph_attributes)
        # Inference overwrites the one in the attributes.
        self._stated_compute_type = attributes.compute_data_type

    def get_node_type(self) -> NodeType:
        return self._node_type

    @question
    def pre_validate_node(self) -> None:
        """Check the options, the inputs, and whatever is already known of the outputs."""
        with naming_node(self._name):
            self._prepare()
            self._check_required_ports()
            self._check_rules()

    @question
    def infer_properties_node(self) -> None:
        """Fill in the dims, strides and types that are still unset."""
        with naming_node(self._name):
            self._check_required_ports()
            self._infer()
        for tensor in self._ports().values():
            tensor.fill_from_context(self.graph_attributes)
        if self.attributes.compute_data_type is DataType.NOT_SET:
            self.attributes.compute_data_type = self.graph_attributes.compute_data_type

    @question
    def post_validate_node(self) -> None:
        """Check that the outputs are complete and can be written."""
        with naming_node(self._name):
            require(
                self.attributes.compute_data_type is not DataType.NOT_SET,
                "compute_data_type is set on neither the node nor the graph",
                ErrorCode.ATTRIBUTE_NOT_SET,
            )
            self._check_completeness()
            for port, tensor in self._ports(Output).items():
                check_addressable(tensor)
                require(not tensor.is_pass_by_value, f"output {port} cannot be pass-by-value")
                first = int(tensor.has_ragged_offset())  # Offsets replace the batch stride.
                require(
                    not self._writes(tensor)
                    or not layout.overlaps_itself(tensor.dim[first:], tensor.stride[first:]),
                    f"output {port} ({tensor._label}) has dims {tensor.dim} and strides "
                    f"{tensor.stride}, which overlap; each element needs an address of its own",
                )

    @abc.abstractmethod
    def _check_rules(self) -> None: ...

    @abc.abstractmethod
    def _infer(self) -> None: ...

    @abc.abstractmethod
    def _lower(self, builder: Builder) -> None:
        """Add the operations that compute the node's outputs."""

    def _writes(self, output: TensorAttributes) -> bool:
        """False for an output that only describes memory."""
        return True

    def _check_completeness(self) -> None:
        """Rules that hipDNN's pre-validation does not have, and is tested not to have."""

    @property
    def _name(self) -> str:
        return self.attributes.name or self._name_prefix

    @property
    def _port_roles(self) -> list[tuple[str, bool]]:
        kind: type = type(self.attributes)
        return _port_fields(kind)

    def _ports(self, *roles: Any) -> dict[str, TensorAttributes]:
        """The attached tensors by port: all of them, or only the `Input`s or the `Output`s."""
        wants_inputs = not roles or any(role is Input for role in roles)
        wants_outputs = not roles or any(role is Output for role in roles)
        ports = {}
        for name, is_input in self._port_roles:
            if isinstance(tensor := getattr(self.attributes, name), TensorAttributes):
                if wants_inputs if is_input else wants_outputs:
                    ports[name] = tensor
                if tensor.ragged_offset is not None and wants_inputs:
                    ports[f"{name}_ragged_offset"] = tensor.ragged_offset
        return ports

    def _specs(self) -> dict[str, TensorSpec]:
        return {port: spec_of(tensor) for port, tensor in self._ports().items()}

    def _fields_in_use(self) -> list[str]:
        return [
            field.name
            for field in attrs.fields(type(self.attributes))
            if is_stated(self.attributes, field)
        ]

    def _unimplemented_options(self) -> list[str]:
        found = [name for name in self._fields_in_use() if name in self._unimplemented_fields]
        for port, tensor in self._ports().items():
            if tensor.data_type in _UNIMPLEMENTED_TYPES:
                found.append(f"{port} of type {tensor.data_type.name}")
            if tensor.has_ragged_offset() and not self._takes_ragged_tensors:
                found.append(f"a ragged {port} outside attention")
        return found

    def _prepare(self) -> None:
        """What must hold before the ports are looked at. hipDNN too refuses options first."""
        check_field_types(self.attributes)
        if self.graph_attributes.strict_hipdnn:
            self._check_hipdnn_accepts()

    def _trace_callbacks(self) -> None:
        """Called as the node is added, while a callback's variables hold what the user meant."""

    def _inner_nodes(self) -> Sequence["Node[Any]"]:
        """Those that its callbacks added."""
        return ()

    def _copied(self, copy_of: Callable[[TensorAttributes], TensorAttributes]) -> "Node[A]":
        """A node that shares nothing with this one, on the tensors that `copy_of` gives."""
        node = copy.copy(self)
        node.graph_attributes = copy.copy(self.graph_attributes)
        node.attributes = copy.copy(self.attributes)
        for name, _ in self._port_roles:
            if isinstance(tensor := getattr(self.attributes, name), TensorAttributes):
                setattr(node.attributes, name, copy_of(tensor))
        return node

    def _check_hipdnn_accepts(self) -> None:
        refused = self._refused_by_hipdnn
        found = [refused[name] for name in self._fields_in_use() if name in refused]
        require(not found, f"strict_hipdnn refuses what hipDNN lacks: {', '.join(found)}")

    def _check_required_ports(self) -> None:
        attached = self._ports()
        for port in self._required_ports:
            require(port in attached, f"{port} is not set", ErrorCode.ATTRIBUTE_NOT_SET)


def check_addressable(tensor: TensorAttributes) -> None:
    """The tensor's own rules, and the limits on strides that hipDNN leaves out."""
    require_good(tensor.validate())
    rank = len(tensor.dim)
    require(rank <= MAX_RANK, f"{tensor._label} has {rank} axes; the limit is {MAX_RANK}")
    found = f"{tensor._label} has dims {tensor.dim} and strides {tensor.stride}"
    require(min(tensor.stride) >= 0, f"{found}; a stride cannot be negative")
    require(
        max(layout.span(tensor.dim, tensor.stride), tensor.get_volume(), *tensor.stride)
        <= _MAX_TENSOR_SPAN,
        f"{found}; the limit is 2^48 elements",
    )
    require(
        tensor.data_type not in PACKED_TYPES or layout.keeps_pairs_whole(tensor.dim, tensor.stride),
        f"{found}; two {tensor.data_type.name} elements share a byte, so one stride must be 1 and "
        "the others even",
    )
