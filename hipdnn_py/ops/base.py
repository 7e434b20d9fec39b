"""What the nodes of all ops share: their ports, and the three hooks."""

import abc
import copy
import enum
import functools
import numbers
import typing
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Generic, TypeVar

import attrs

from hipdnn_py.common.fields import MAX_RANK
from hipdnn_py.dtypes import FLOAT_TYPES, INTEGER_TYPES, PACKED_TYPES, WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.errors import ErrorCode, naming_node, require, returns_error
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.promotion import promote
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import (
    GraphAttributes,
    OpAttributes,
    check_field_types,
    is_stated,
    port_fields,
)
from hipdnn_py.tensor import TensorAttributes, spec_of


class NodeType(enum.Enum):
    """The kinds of node, with hipDNN's numbers. It lacks those from 100 on."""

    UNKNOWN = 0
    CONVOLUTION_FPROP = 1
    CONVOLUTION_DGRAD = 2
    CONVOLUTION_WGRAD = 3
    BATCHNORM = 4
    BATCHNORM_INFERENCE = 5
    BATCHNORM_BACKWARD = 6
    BATCHNORM_INFERENCE_VARIANCE_EXT = 7
    POINTWISE = 8
    MATMUL = 9
    LAYER_NORM = 10
    RMS_NORM = 11
    SDPA_FWD = 12
    SDPA_BWD = 13
    BLOCK_SCALE_QUANTIZE = 14
    BLOCK_SCALE_DEQUANTIZE = 15
    REDUCTION = 17
    RESAMPLE_FWD = 18
    RMS_NORM_BACKWARD = 19
    LAYERNORM_BACKWARD = 20
    RESAMPLE_BWD = 21
    MOE_GROUPED_MATMUL = 22
    MOE_GROUPED_MATMUL_BWD = 23
    RESHAPE = 100
    TRANSPOSE = 101
    SLICE = 102


_MAX_TENSOR_SPAN = 2**48
_UNIMPLEMENTED_TYPES = (DataType.FP6_E2M3, DataType.FP6_E3M2)

A = TypeVar("A", bound=OpAttributes)

# By the name that saved graphs give each.
NODE_CLASSES: dict[str, type["AnyNode"]] = {}


class Node(abc.ABC, Generic[A]):
    """An op in a graph. Its hooks also work alone, on tensors that are only partly described.

    A subclass that names a `method` gives `Graph` that method, with the subclass's docstring.
    """

    node_type: ClassVar[NodeType] = NodeType.UNKNOWN
    op: ClassVar[str]  # Its name in saved graphs and pictures. It defaults to its node type's.
    required_ports: ClassVar[tuple[str, ...]]
    method: ClassVar[str]
    # The fields that the method takes by position. They default to the required inputs.
    arguments: ClassVar[tuple[str, ...]] = ()
    optional_arguments: ClassVar[tuple[str, ...]] = ()
    # The outputs that the method returns after the required ones.
    optional_results: ClassVar[tuple[str, ...]] = ()
    is_only_in_score_mods: ClassVar[bool] = False
    _suffixes: ClassVar[Mapping[str, str]] = {}
    # The fields that `lower` cannot carry over. A graph that sets one is refused.
    _unimplemented_fields: ClassVar[tuple[str, ...]] = ()
    # The fields that hipDNN refuses, with its words for each.
    _refused_by_hipdnn: ClassVar[Mapping[str, str]] = {}
    _takes_ragged_tensors: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "node_type" in vars(cls):
            cls.op = cls.node_type.name
        if "op" in vars(cls) and not cls.is_only_in_score_mods:
            NODE_CLASSES.setdefault(cls.op, cls)

    def __init__(self, attributes: A, graph_attributes: GraphAttributes) -> None:
        self.source_line = ""  # Where the user's program added it, as "file:number".
        self.attributes = copy.copy(attributes)
        self.graph_attributes = copy.copy(graph_attributes)
        # Inference overwrites the one in the attributes.
        self.stated_compute_type = attributes.compute_data_type

    @classmethod
    @functools.cache
    def attributes_class(cls) -> type[OpAttributes]:
        """The class that holds the op's ports and options."""
        kind: type[OpAttributes] = typing.get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]
        return kind

    @classmethod
    def required_inputs(cls) -> list[str]:
        """The ports that it always reads."""
        is_input = dict(port_fields(cls.attributes_class()))
        return [port for port in cls.required_ports if is_input.get(port, True)]

    @classmethod
    @functools.cache
    def returned_ports(cls) -> list[str]:
        """The ports whose tensors its method returns."""
        outputs = [port for port in cls.required_ports if port not in cls.required_inputs()]
        return [*outputs, *cls.optional_results]

    @classmethod
    def suffix(cls, port: str) -> str:
        """An unnamed tensor on this port is called `node::suffix`."""
        return cls._suffixes.get(port, port.upper())

    @classmethod
    def fill_defaults(cls, attributes: A, settings: GraphAttributes) -> None:
        """Completes the attributes that the method was given, before their types are checked."""

    def get_node_type(self) -> NodeType:
        """`UNKNOWN` for the ops that `NodeType` does not list, such as softmax."""
        return self.node_type

    @returns_error
    def pre_validate_node(self) -> None:
        """Checks the options, the inputs, and whatever is already known of the outputs."""
        with self.naming():
            self.prepare()
            self._check_required_ports()
            self._check_rules()

    @returns_error
    def infer_properties_node(self) -> None:
        """Fills in the dims, strides and types that are still unset."""
        with self.naming():
            self._check_required_ports()
            self._infer()
        for tensor in self.ports().values():
            tensor.fill_from_context(self.graph_attributes)
        if self.attributes.compute_data_type is DataType.NOT_SET:
            self.attributes.compute_data_type = self.graph_attributes.compute_data_type

    @returns_error
    def post_validate_node(self) -> None:
        """Checks that the outputs are complete and can be written."""
        with self.naming():
            require(
                self.attributes.compute_data_type is not DataType.NOT_SET,
                "compute_data_type is set on neither the node nor the graph",
                ErrorCode.ATTRIBUTE_NOT_SET,
            )
            self._check_completeness()
            for port, tensor in self.outputs().items():
                check_addressable(tensor, not self.graph_attributes.strict_hipdnn)
                require(not tensor.is_pass_by_value, f"output {port} cannot be pass-by-value")
                first = int(tensor.has_ragged_offset())  # Offsets replace the batch stride.
                require(
                    not self._writes(tensor)
                    or not layout.overlaps_itself(tensor.dim[first:], tensor.stride[first:]),
                    f"output {port} ({tensor.label}) has dims {tensor.dim} and strides "
                    f"{tensor.stride}, which overlap; each element needs an address of its own",
                )

    @abc.abstractmethod
    def _check_rules(self) -> None: ...

    @abc.abstractmethod
    def _infer(self) -> None: ...

    @abc.abstractmethod
    def lower(self, builder: Builder) -> None:
        """Adds the operations that compute the outputs. It is not called if all are empty."""

    def _writes(self, output: TensorAttributes) -> bool:
        """False for an output that only describes memory."""
        return True

    def _check_completeness(self) -> None:
        """Rules that hipDNN's pre-validation does not have, and is tested not to have."""

    @property
    def name(self) -> str:
        """What messages call it."""
        return self.attributes.name or type(self).__name__.removesuffix("Node")

    def naming(self) -> AbstractContextManager[None]:
        """Failures within it say that they are about this node."""
        return naming_node(self.name, self.source_line)

    def ports(self) -> dict[str, TensorAttributes]:
        """The tensors that it reads and writes, by port."""
        return self._attached(inputs=True, outputs=True)

    def inputs(self) -> dict[str, TensorAttributes]:
        """The tensors that it reads, by port. The ragged offsets of its outputs are among them."""
        return self._attached(inputs=True, outputs=False)

    def outputs(self) -> dict[str, TensorAttributes]:
        """The tensors that it writes, by port."""
        return self._attached(inputs=False, outputs=True)

    def _attached(self, *, inputs: bool, outputs: bool) -> dict[str, TensorAttributes]:
        ports = {}
        for name, is_input in port_fields(self.attributes_class()):
            is_wanted = inputs if is_input else outputs
            if isinstance(tensor := getattr(self.attributes, name), TensorAttributes):
                if is_wanted:
                    ports[name] = tensor
                if tensor.ragged_offset is not None and inputs:
                    ports[f"{name}_ragged_offset"] = tensor.ragged_offset
            elif isinstance(tensor, list | tuple) and is_wanted:
                ports |= {f"{name}_{number}": one for number, one in enumerate(tensor)}
        return ports

    @property
    def _required(self) -> list[TensorAttributes]:
        """The tensors on the required ports."""
        return [getattr(self.attributes, port) for port in self.required_ports]

    def _found(self, *ports: str) -> str:
        """For messages, the dims of the tensors on these ports."""
        return " and ".join(found_dims(port, self.ports()[port]) for port in ports)

    def _specs(self) -> dict[str, TensorSpec]:
        return {port: spec_of(tensor) for port, tensor in self.ports().items()}

    def _fields_in_use(self) -> list[str]:
        return [
            field.name
            for field in attrs.fields(type(self.attributes))
            if is_stated(self.attributes, field)
        ]

    def unimplemented_options(self) -> list[str]:
        """What it asks for that is valid, but that no backend has."""
        found = [name for name in self._fields_in_use() if name in self._unimplemented_fields]
        for port, tensor in self.ports().items():
            if tensor.data_type in _UNIMPLEMENTED_TYPES:
                found.append(f"{port} of type {tensor.data_type.name}")
            if tensor.has_ragged_offset() and not self._takes_ragged_tensors:
                found.append(f"a ragged {port} outside attention")
        return found

    def prepare(self) -> None:
        """What must hold before the ports are looked at. hipDNN too refuses options first."""
        check_field_types(self.attributes)
        if self.graph_attributes.strict_hipdnn:
            self._check_hipdnn_accepts()

    def trace_callbacks(self) -> None:
        """Called as the node is added, while a callback's variables hold what the user meant."""

    def inner_nodes(self) -> Sequence["AnyNode"]:
        """Those that its callbacks added."""
        return ()

    def copied(self, copy_of: Callable[[TensorAttributes], TensorAttributes]) -> "Node[A]":
        """A node that shares nothing with this one, on the tensors that `copy_of` gives."""
        node = copy.copy(self)
        node.graph_attributes = copy.copy(self.graph_attributes)
        node.attributes = copy.copy(self.attributes)
        for name, _ in port_fields(self.attributes_class()):
            if isinstance(tensor := getattr(self.attributes, name), TensorAttributes):
                setattr(node.attributes, name, copy_of(tensor))
            elif isinstance(tensor, list | tuple):
                setattr(node.attributes, name, [copy_of(one) for one in tensor])
        return node

    def _check_hipdnn_accepts(self) -> None:
        refused = self._refused_by_hipdnn
        found = [refused[name] for name in self._fields_in_use() if name in refused]
        require(not found, f"strict_hipdnn refuses what hipDNN lacks: {', '.join(found)}")

    def _check_required_ports(self) -> None:
        attached = self.ports()
        for port in self.required_ports:
            require(port in attached, f"{port} is not set", ErrorCode.ATTRIBUTE_NOT_SET)


AnyNode = Node[Any]


def found_dims(port: str, tensor: TensorAttributes) -> str:
    name = f" ({tensor.label})" if tensor.name else ""
    return f"{port}{name} has dims {tensor.dim}"


def dims_reduced(tensor: TensorAttributes, axes: int | Sequence[int]) -> list[int]:
    """The tensor's dims, with 1 on those axes. A negative axis counts from the end."""
    listed, rank = list(axes) if isinstance(axes, Sequence) else [axes], len(tensor.dim)
    require(
        all(isinstance(axis, numbers.Integral) and -rank <= axis < rank for axis in listed),
        f"axis is {axes}, but {tensor.label} has dims {tensor.dim}",
    )
    chosen = {axis % rank for axis in listed}
    require(len(chosen) == len(listed), f"axis is {axes}, which names an axis twice")
    return [1 if axis in chosen else size for axis, size in enumerate(tensor.dim)]


def keep_type(sources: Sequence[TensorAttributes], result: TensorAttributes) -> None:
    """For an op that only moves elements: a result with no type takes the one that they all have.

    Float32 is left to the default rules, so that a later matmul may still narrow it.
    """
    types = {source.data_type for source in sources}
    if types.issubset(WHOLE_NUMBER_TYPES) and len(types) > 1:
        types = {promote(types, is_exact=True)}
    is_plain = types.issubset((*FLOAT_TYPES, *INTEGER_TYPES, DataType.BOOLEAN))
    is_kept = len(types) == 1 and is_plain and types != {DataType.FLOAT}
    if result.data_type is DataType.NOT_SET and is_kept:
        result.set_data_type(types.pop())


def check_index_type(port: str, tensor: TensorAttributes) -> None:
    require(
        tensor.data_type in (DataType.INT32, DataType.INT64),
        f"{port} ({tensor.label}) has type {tensor.data_type.name}; it must be INT32 or INT64",
    )


def check_addressable(tensor: TensorAttributes, may_be_empty: bool = False) -> None:
    """The tensor's own rules, and the limits on strides that hipDNN leaves out."""
    tensor.check(may_be_empty=may_be_empty)
    rank = len(tensor.dim)
    require(rank <= MAX_RANK, f"{tensor.label} has {rank} axes; the limit is {MAX_RANK}")
    found = f"{tensor.label} has dims {tensor.dim} and strides {tensor.stride}"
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
