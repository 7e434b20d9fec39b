"""What the table of aten ops writes IR with."""

import math
from collections.abc import Sequence
from typing import NamedTuple, NoReturn, TypeVar

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.errors import ErrorCode, refuse, require_good
from hipdnn_py.ir import layout, promotion
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Layout, Permute, Reshape
from hipdnn_py.ir.primitives import Map, Operation, View, constant, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode, Result
from hipdnn_py.ir.scalar.variables import Variable
from hipdnn_py.ir.sizes import Dims, Size
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import GraphAttributes, apply_keywords
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.ops.inference import infer
from hipdnn_py.pytorch.compiler.settings import Flags
from hipdnn_py.tensor import TensorAttributes, attributes_of, spec_of

N = TypeVar("N", bound=AnyNode)

_SETTINGS = GraphAttributes(compute_data_type=DataType.FLOAT)


class Example(NamedTuple):
    """A tensor as PyTorch would make it."""

    shape: Dims
    strides: Dims
    data_type: DataType

    @property
    def dims(self) -> Dims:
        """The IR has no rank 0."""
        return self.shape or (1,)


@attrs.frozen(eq=False)
class Value:
    """A tensor of PyTorch's graph. Along an axis where it only repeats, its `spec` has size 1.

    If it is one number throughout, the spec may be a constant or a host scalar, of rank 1.
    """

    spec: TensorSpec
    shape: Dims
    data_type: DataType

    @property
    def dims(self) -> Dims:
        return self.shape or (1,)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_uniform(self) -> bool:
        return self.spec.is_pass_by_value

    def axis(self, dim: int) -> int:
        return dim % len(self.dims)


Operand = Value | float


def leave_out(reason: str) -> NoReturn:
    """The op then runs as PyTorch's, and `explain` gives the reason."""
    refuse(reason, ErrorCode.GRAPH_NOT_SUPPORTED)


class Writer(Tracer):
    """Its arithmetic is exact on integers, and otherwise in float32, or float64 if the op is."""

    def __init__(self, flags: Flags) -> None:
        super().__init__(Builder(Function((), {})))
        self.flags = flags
        self.results: Sequence[Example | None] = ()  # Of the op that is being written.
        self._makers: dict[int, Operation] = {}
        self._operations_seen = 0

    @property
    def result(self) -> Example:
        return self.result_at(0)

    def result_at(self, position: int) -> Example:
        result = self.results[position]
        assert result is not None
        return result

    def maker_of(self, spec: TensorSpec) -> Operation | None:
        for operation in self.builder.operations[self._operations_seen :]:
            self._makers |= dict.fromkeys(operation.output_uids, operation)
        self._operations_seen = len(self.builder.operations)
        return self._makers.get(spec.uid)

    def take_back(self, count: int) -> list[Operation]:
        """Removes the last operations, and returns them."""
        operations = self.builder.operations
        taken, operations[-count:] = operations[-count:], []
        self._operations_seen = min(self._operations_seen, len(operations))
        return taken

    # Arithmetic

    def apply(
        self, mode: PointwiseMode, *operands: Traced | float, options: tuple[float | None, ...] = ()
    ) -> Traced:
        specs = [one.value if isinstance(one, Variable) else constant(one) for one in operands]
        counted = specs[1:] if mode is PointwiseMode.BINARY_SELECT else specs
        types, data_type = promotion.operand_types(counted), None
        if mode.result is Result.EXACT and all(one in WHOLE_NUMBER_TYPES for one in types):
            data_type = promotion.promote(types, is_exact=True)
        return self.of(self.builder.map(mode, *specs, options=options, data_type=data_type))

    def typed(self, operand: Operand, data_type: DataType) -> Traced:
        """Rounded to a type, as PyTorch rounds the operands of an op to their common type."""
        if isinstance(operand, Value) and not operand.is_uniform:
            return self.of(self.builder.cast(operand.spec, data_type))
        if isinstance(operand, Value):
            own = self.builder.map(
                PointwiseMode.IDENTITY, operand.spec, data_type=operand.data_type
            )
            return self.of(self.builder.cast(own, data_type))
        number = as_number(operand, data_type)
        return self.of(self.builder.map(PointwiseMode.IDENTITY, number, data_type=data_type))

    def floats(self, value: Value) -> Traced:
        """With all its dims, in the type of the arithmetic."""
        return self.of(self.builder.cast(self.whole(value), self.builder.float_type))

    def index(self, axis: int, dims: Dims) -> Traced:
        return self.of(self.builder.index_along(axis, dims))

    # Tensors

    def own(self, value: Value) -> TensorSpec:
        """A spec of the value's type and rank. It may still have size 1 where the value repeats."""
        if value.is_uniform:
            return self._copy(value, (1,) * len(value.dims))
        return value.spec

    def whole(self, value: Value, axes: Sequence[int] | None = None) -> TensorSpec:
        """With an element for each index on these axes, or on all of them."""
        spec, dims = self.own(value), list(value.dims)
        if axes is not None:
            chosen = {value.axis(axis) for axis in axes}
            dims = [n if axis in chosen else spec.dims[axis] for axis, n in enumerate(dims)]
        return spec if spec.dims == tuple(dims) else self._copy(value, tuple(dims))

    def _copy(self, value: Value, dims: Dims) -> TensorSpec:
        identity = PointwiseMode.IDENTITY
        return self.builder.map(identity, value.spec, data_type=value.data_type, dims=dims)

    def value_of(self, spec: TensorSpec | Traced, shape: Dims | None = None) -> Value:
        spec = spec if isinstance(spec, TensorSpec) else spec.value
        return Value(spec, spec.dims if shape is None else shape, spec.data_type)

    def reshaped(self, value: Value, shape: Sequence[int]) -> Value:
        shape, dims = tuple(shape), tuple(shape) or (1,)
        if value.is_uniform:
            return attrs.evolve(value, shape=shape)
        spec = value.spec
        if spec.dims != value.dims:  # It stays repeated if no new axis mixes the two kinds.
            steps = layout.effective_strides(spec.dims, layout.row_major(spec.dims))
            if view := Reshape(dims).apply(Layout(value.dims, steps)):
                dims = tuple(n if step else 1 for n, step in zip(dims, view.strides, strict=True))
            else:
                spec = self.whole(value)
        match self.maker_of(spec):
            case View([base], index_map=Reshape()):  # Two reshapes are one, and often none.
                spec = base
            case Map([narrow]) as cast if self._only_widens(cast) and dims != spec.dims:
                # A view needs its base in memory, where the narrow type takes less.
                moved = self.reshaped(self.value_of(narrow), dims).spec
                return self.value_of(self.builder.cast(moved, spec.data_type), shape)
        return self.value_of(self.builder.reshape(spec, dims), shape)

    def _only_widens(self, one: Map) -> bool:
        source, result = one.inputs[0], one.output
        is_wider = source.torch_type.itemsize < result.torch_type.itemsize
        is_cast = (
            source.dims == result.dims
            and not source.is_pass_by_value
            and one == copy(source, result)
        )
        return is_cast and is_wider

    def permuted(self, spec: TensorSpec, order: tuple[int, ...]) -> TensorSpec:
        match self.maker_of(spec):
            case View([base], index_map=Permute(earlier)):
                spec, order = base, tuple(earlier[axis] for axis in order)
        return spec if order == tuple(sorted(order)) else self.builder.view(spec, Permute(order))

    def temporary_like(self, example: Example) -> TensorSpec:
        return self.builder.temporary(example.data_type, example.dims, example.strides)

    # Ops of the graph API

    def node(self, node_class: type[N], **fields: object) -> N:
        """A valid node on these specs, which is not yet written."""
        given = {name: _as_tensors(value) for name, value in fields.items()}
        attributes = apply_keywords(node_class.attributes_class(), None, given)
        node_class.fill_defaults(attributes, _SETTINGS)
        node = node_class(attributes, _SETTINGS)
        infer(node)
        require_good(node.post_validate_node())
        for tensor in node.ports().values():
            if tensor.uid is None:  # A constant that the node made of a number.
                tensor.uid = self.builder.temporary(tensor.data_type, [1]).uid
                self.builder.update(spec_of(tensor))
        return node

    def lower(self, node_class: type[AnyNode], **fields: object) -> None:
        """The fields give a spec for each of its results too."""
        self.node(node_class, **fields).lower(self.builder)


def as_number(number: float, data_type: DataType) -> float:
    """A Python number, as a constant for arithmetic in this type."""
    if isinstance(number, Size):
        return number
    if isinstance(number, complex):
        leave_out("it has a complex number")
    if data_type in FLOAT_TYPES:
        return float(number)
    if data_type is DataType.BOOLEAN:
        return int(bool(number))
    if not math.isfinite(number) or not -(2**63) <= number < 2**63:
        leave_out(f"{number} does not fit an integer")
    return int(number)


def _as_tensors(value: object) -> TensorAttributes | object:
    return attributes_of(value) if isinstance(value, TensorSpec) else value
