"""A tensor as the user declares it."""

import contextvars
import copy
import math
import numbers
import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import attrs
import torch

from hipdnn_py.common.buffers import as_torch
from hipdnn_py.common.fields import as_axes, as_name, as_uid, flag_field, integer_field
from hipdnn_py.common.operators import (
    BOOL_OPERAND_MESSAGE,
    NO_TRUTH_VALUE_MESSAGE,
    Index,
    Operators,
    gives_mask,
    slices_and_dims,
)
from hipdnn_py.dtypes import PACKED_TYPES, TORCH_TYPES, DataType, as_data_type
from hipdnn_py.errors import ErrorCode, quoted, refuse, require, returns_error
from hipdnn_py.ir import layout
from hipdnn_py.ir.values import FULL_ALIGNMENT, Scalar, TensorSpec, as_scalar

if TYPE_CHECKING:
    from hipdnn_py.ops.attributes import GraphAttributes

T = TypeVar("T", bound="Expression")


class Owner(Protocol):
    """A graph, as its tensors see it."""

    def _dims_of(self, tensor: "TensorAttributes") -> list[int]: ...

    def _type_of(self, tensor: "TensorAttributes") -> DataType: ...


# The graph of the score modifier that is being called. It gets all pointwise operators.
SCORE_GRAPH: contextvars.ContextVar[Owner | None] = contextvars.ContextVar("graph", default=None)


class Home:
    """Refers to a graph without keeping it alive, and without taking it into a copy or a pickle."""

    def __init__(self, graph: Owner | None = None) -> None:
        self._graph = graph and weakref.ref(graph)

    def __reduce__(self) -> tuple[type["Home"], tuple[()]]:
        return Home, ()

    @property
    def graph(self) -> Owner | None:
        return self._graph() if self._graph else None


class Expression(Operators):
    __slots__ = ()
    __iter__ = None  # Else Python would iterate by indexing, and add a node at each step.

    _home: Home
    has_rank_0: bool
    _is_comparison: bool  # Whether an operator such as `<` or `&` made it.

    @property
    def shape(self) -> torch.Size:
        raise NotImplementedError

    def __bool__(self) -> bool:
        require(not self._is_comparison, NO_TRUTH_VALUE_MESSAGE)
        return True

    def __matmul__(self: T, other: T) -> T:
        return self._added(_graph_of(self, other), "matmul", self, other)

    @property
    def mT(self: T) -> T:
        """With the last two axes swapped."""
        rank = len(self.shape)
        require(rank >= 2, f"mT needs two axes, and the tensor has dims {list(self.shape)}")
        return self._added(_graph_of(self), "transpose", self, [*range(rank - 2), -1, -2])

    def __getitem__(self: T, index: Index | tuple[Index, ...]) -> T:
        graph, parts = _graph_of(self), index if isinstance(index, tuple) else (index,)
        slices, dims = slices_and_dims(parts, self.shape)
        result = self
        if any(part != slice(None) for part in slices):
            result = self._added(graph, "slice", self, slices)
        if any(part is None or isinstance(part, numbers.Integral) for part in parts):
            result = self._added(graph, "reshape", result, dims or [1])
            result.has_rank_0 = not dims
        return result

    def _pointwise(self: T, method: str, *operands: T | float) -> T:
        require(not any(isinstance(operand, bool) for operand in operands), BOOL_OPERAND_MESSAGE)
        result = self._added(SCORE_GRAPH.get() or _graph_of(*operands), method, *operands)
        result._is_comparison = gives_mask(method)
        return result

    def _is_mask(self) -> bool:
        return self._is_comparison or self._type() is DataType.BOOLEAN

    def _type(self) -> DataType:
        raise NotImplementedError

    def _added(self: T, graph: Owner, method: str, *arguments: object) -> T:
        require(hasattr(graph, method), f"a score modifier has only pointwise nodes, not {method}")
        result: T = getattr(graph, method)(*arguments)
        return result


def _graph_of(*operands: object) -> Owner:
    homes = (operand._home.graph for operand in operands if isinstance(operand, Expression))
    graphs = {graph for graph in homes if graph is not None}
    if len(graphs) != 1:
        found = "several graphs" if graphs else "no graph"
        refuse(f"the operands belong to {found}; call the method of the graph that you mean")
    return graphs.pop()


def _as_ragged_offset(value: "TensorAttributes | None") -> "TensorAttributes | None":
    if value is not None and not isinstance(value, TensorAttributes):
        refuse(f"ragged_offset is of type {type(value).__name__}; it must be a graph tensor")
    return value


def _now_stated(tensor: "TensorAttributes", field: "attrs.Attribute[Any]", value: Any) -> Any:
    """A field that is set is the user's, even if inference had given it the same value."""
    if field.name in tensor._inferred:
        tensor._inferred = {name: v for name, v in tensor._inferred.items() if name != field.name}
    if field.name == "dim" and tensor._has_default_strides():
        tensor.stride = tensor._dense_strides(value)
        tensor._default_strides = list(tensor.stride)
    elif field.name == "stride":
        tensor._default_strides = None
    return value


@attrs.define(eq=False, kw_only=True, on_setattr=[attrs.setters.convert, _now_stated])
class TensorAttributes(Expression):
    """One tensor of a graph. Tensors compare by identity, and every setter returns the tensor.

    Its operators add nodes to the graph that last declared or used it.
    """

    name: str = attrs.field(default="", converter=as_name)
    data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    dim: list[int] = attrs.field(factory=list, converter=as_axes)
    stride: list[int] = attrs.field(factory=list, converter=as_axes)
    uid: int | None = attrs.field(default=None, converter=as_uid)
    is_virtual: bool = flag_field()
    alignment: int = integer_field(FULL_ALIGNMENT)
    ragged_offset: "TensorAttributes | None" = attrs.field(
        default=None, converter=_as_ragged_offset
    )
    ragged_offset_multiplier: int = integer_field(1)
    is_pass_by_value: bool = flag_field()
    value: Scalar | None = None
    # Its ragged buffer has no known end, so only its sequences' own rows may be touched.
    is_open_ended: bool = False
    # Its `dim` is [1], since [] means unset, but its shape and its buffer have no axis.
    has_rank_0: bool = False
    # Where the buffer that this tensor was modelled on lives.
    device: torch.device | None = None

    # The fields that a graph filled in, with the values that it gave them.
    _inferred: dict[str, Any] = attrs.field(init=False, repr=False, factory=dict)
    # Whether they were inferred for a node's result. If so, a graph that only reads it keeps them.
    _is_result: bool = attrs.field(init=False, repr=False, default=False)
    # The strides, if `Graph.tensor` chose them. They then follow the dims.
    _default_strides: list[int] | None = attrs.field(init=False, repr=False, default=None)
    # The highest uid in any graph that has numbered this tensor.
    _highest_uid_beside: int = attrs.field(init=False, repr=False, default=-1)
    _home: Home = attrs.field(init=False, repr=False, default=Home())
    _is_comparison: bool = attrs.field(init=False, repr=False, default=False)

    @staticmethod
    def create(dims: Sequence[int], data_type: DataType | torch.dtype) -> "TensorAttributes":
        """A row-major tensor."""
        tensor = TensorAttributes(dim=dims, data_type=data_type)
        tensor.infer_strides()
        return tensor

    @property
    def shape(self) -> torch.Size:
        """Its dims. A result's are known as soon as its node is added."""
        graph, is_stated = self._home.graph, self.dim and not self._is_inferred("dim")
        dims = self.dim if is_stated or graph is None else graph._dims_of(self)
        require(dims, f"{self.label} has no dims", ErrorCode.ATTRIBUTE_NOT_SET)
        return torch.Size([] if self.has_rank_0 and dims == [1] else dims)

    @property
    def dtype(self) -> torch.dtype:
        """The type that it would have if the graph were built now. Later nodes may narrow it."""
        data_type = self._type()
        require(data_type in TORCH_TYPES, f"{self.label} has no type that PyTorch has")
        return TORCH_TYPES[data_type]

    def _type(self) -> DataType:
        is_stated = self.data_type is not DataType.NOT_SET and not self._is_inferred("data_type")
        graph = self._home.graph
        return self.data_type if is_stated or graph is None else graph._type_of(self)

    def infer_strides(self, order: Sequence[int] = ()) -> None:
        """If they are unset: dense, with axes that rank as in the strides `order`, or row-major."""
        if not self.stride:
            self.stride = self._dense_strides(self.dim, order)

    def _dense_strides(self, dims: Sequence[int], order: Sequence[int] = ()) -> list[int]:
        row_multiple = 2 if self.data_type in PACKED_TYPES else 1
        return layout.packed_like(dims, order or [0] * len(dims), row_multiple)

    def _has_default_strides(self) -> bool:
        return self.stride == self._default_strides

    def _mark_inferred(self, field: str) -> None:
        self._inferred = self._inferred | {field: copy.copy(getattr(self, field))}

    def _is_inferred(self, field: str) -> bool:
        """The values are compared since dims and strides can also be edited in place."""
        return field in self._inferred and self._inferred[field] == getattr(self, field)

    def _declared(self) -> tuple[object, ...]:
        """All that it says, to compare with what it says later."""
        place = tuple(self.dim), tuple(self.stride), self.alignment, self.is_virtual
        ragged = self.ragged_offset, self.ragged_offset_multiplier
        scalar = self.is_pass_by_value, repr(self.value)
        return self.name, self.uid, self.data_type, place, ragged, scalar

    def set_name(self, name: str) -> "TensorAttributes":
        self.name = name
        return self

    def set_data_type(self, data_type: DataType | torch.dtype) -> "TensorAttributes":
        self.data_type = as_data_type(data_type)
        return self

    def set_dim(self, dim: Iterable[int]) -> "TensorAttributes":
        self.dim = as_axes(dim)
        return self

    def set_stride(self, stride: Iterable[int]) -> "TensorAttributes":
        """Strides count elements."""
        self.stride = as_axes(stride)
        return self

    def set_uid(self, uid: int) -> "TensorAttributes":
        """A number by which a pack may name it."""
        self.uid = uid
        return self

    def set_is_virtual(self, is_virtual: bool) -> "TensorAttributes":
        """A virtual tensor has no buffer in the pack."""
        self.is_virtual = is_virtual
        return self

    def set_output(self, is_output: bool) -> "TensorAttributes":
        """Make an op's result a real buffer that `execute` returns, or virtual again."""
        return self.set_is_virtual(not is_output)

    def set_alignment(self, alignment: int) -> "TensorAttributes":
        """Promise that its buffer starts on a multiple of so many bytes."""
        self.alignment = alignment
        return self

    def set_ragged_offset(self, offset: "TensorAttributes | None") -> "TensorAttributes":
        """Have a tensor of offsets say where each batch entry starts."""
        self.ragged_offset = offset
        return self

    def set_ragged_offset_multiplier(self, multiplier: int) -> "TensorAttributes":
        """Its ragged offsets count units of so many elements."""
        self.ragged_offset_multiplier = multiplier
        return self

    def set_is_pass_by_value(self, is_pass_by_value: bool) -> "TensorAttributes":
        """Such a tensor is one number on the host."""
        self.is_pass_by_value = is_pass_by_value
        return self

    def get_name(self) -> str:
        return self.name

    def get_data_type(self) -> DataType:
        return self.data_type

    def get_dim(self) -> list[int]:
        return self.dim

    def get_stride(self) -> list[int]:
        return self.stride

    def get_is_virtual(self) -> bool:
        return self.is_virtual

    def get_alignment(self) -> int:
        return self.alignment

    def get_ragged_offset(self) -> "TensorAttributes | None":
        return self.ragged_offset

    def get_ragged_offset_multiplier(self) -> int:
        return self.ragged_offset_multiplier

    def get_is_pass_by_value(self) -> bool:
        return self.is_pass_by_value

    def get_uid(self) -> int:
        """0 if it has none; see `has_uid`."""
        return self.uid or 0

    def has_uid(self) -> bool:
        return self.uid is not None

    def clear_uid(self) -> "TensorAttributes":
        """Let the next build choose one."""
        self.uid = None
        return self

    def get_volume(self) -> int:
        """The number of its elements."""
        return math.prod(self.dim)

    def has_ragged_offset(self) -> bool:
        return self.ragged_offset is not None

    def has_ragged_offset_multiplier(self) -> bool:
        return self.ragged_offset_multiplier != 1

    def set_value(
        self, value: Scalar, data_type: DataType | torch.dtype | None = None
    ) -> "TensorAttributes":
        """Make this a constant, which needs no entry in the pack."""
        if self.get_volume() != 1:
            raise ValueError(f"{self.label} has dims {self.dim}; a constant has one element")
        chosen = self.data_type if data_type is None else as_data_type(data_type)
        if chosen is DataType.NOT_SET:
            natural = {bool: DataType.BOOLEAN, int: DataType.INT64}
            chosen = natural.get(type(value), DataType.FLOAT)
        self.value = as_scalar(value, chosen)
        self.is_pass_by_value = True
        return self.set_data_type(chosen).set_dim([1]).set_stride([1])

    def clear_value(self) -> "TensorAttributes":
        """Make a constant or host scalar an ordinary tensor again."""
        self.value = None
        self.is_pass_by_value = False
        return self

    def set_as_runtime_parameter(self) -> "TensorAttributes":
        """Make this a host scalar whose value comes with each `execute`."""
        self.value = None
        self.is_pass_by_value = True
        return self

    def get_has_compile_time_constant(self) -> bool:
        """Whether `set_value` made it a constant."""
        return self.is_pass_by_value and self.value is not None

    def get_is_runtime_pass_by_value(self) -> bool:
        """Whether it is a host scalar that comes with each `execute`."""
        return self.is_pass_by_value and self.value is None

    def fill_from_context(self, context: "GraphAttributes") -> "TensorAttributes":
        """Take the graph's default type, if it has none of its own."""
        if self.data_type is DataType.NOT_SET:
            virtual = self.is_virtual
            self.data_type = context.intermediate_data_type if virtual else context.io_data_type
        return self

    @returns_error
    def validate(self) -> None:
        """Check the tensor alone, by hipDNN's rules."""
        self._check(may_be_empty=False)

    def _check(self, *, may_be_empty: bool) -> None:
        label = self.label
        default = "intermediate_data_type" if self.is_virtual else "io_data_type"
        require(
            self.data_type is not DataType.NOT_SET,
            f"{label} has no data type; set one, or the graph's {default}",
            ErrorCode.ATTRIBUTE_NOT_SET,
        )
        require(
            not (self.is_virtual and self.is_pass_by_value),
            f"{label} is both virtual and pass-by-value",
        )
        require(
            len(self.dim) == len(self.stride),
            f"{label} has dims {self.dim} and strides {self.stride}; each dim needs one stride",
        )
        require(self.dim, f"{label} has no dims", ErrorCode.ATTRIBUTE_NOT_SET)
        least, needed = (0, "at least 0") if may_be_empty else (1, "positive")
        require(min(self.dim) >= least, f"{label} has dims {self.dim}; each must be {needed}")
        require(self.alignment >= 1, f"{label} has alignment {self.alignment}; it must be positive")
        require(
            self.ragged_offset_multiplier >= 1,
            f"{label} has ragged offset multiplier {self.ragged_offset_multiplier}; "
            "it must be positive",
        )
        require(
            self.ragged_offset is None or self.ragged_offset.ragged_offset is None,
            f"the ragged offset of {label} is itself ragged",
        )
        require(
            self.has_ragged_offset() or not self.has_ragged_offset_multiplier(),
            f"{label} has a ragged offset multiplier but no ragged offset",
        )
        if self.value is not None and self.is_pass_by_value:
            try:
                as_scalar(self.value, self.data_type)
            except ValueError as failure:
                refuse(f"{label} is a constant, and {failure}")

    @property
    def label(self) -> str:
        return f"tensor {quoted(self.name)}" if self.name else "an unnamed tensor"


def modelled_on(template: object, name: str = "") -> TensorAttributes:
    """A new tensor, with no uid, like a torch tensor, a DLPack object or a graph tensor."""
    if isinstance(template, TensorAttributes):
        return attrs.evolve(template, name=name, uid=None)
    buffer = as_torch(template, "the argument of tensor_like")
    dims, strides = list(buffer.shape or [1]), list(buffer.stride() or [1])
    axis = layout.unit_stride_axis(dims, strides)
    if buffer.dtype is torch.float4_e2m1fn_x2 and axis is not None:
        strides = [2 * stride for stride in strides]
        dims[axis], strides[axis] = 2 * dims[axis], 1
    return TensorAttributes(
        name=name,
        data_type=buffer.dtype,
        dim=dims,
        stride=strides,
        device=buffer.device,
        has_rank_0=not buffer.shape,
    )


def spec_of(tensor: TensorAttributes) -> TensorSpec:
    """The tensor as the IR holds it."""
    return TensorSpec(
        uid=tensor.get_uid(),
        name=tensor.name,
        data_type=tensor.data_type,
        dims=tuple(tensor.dim),
        strides=tuple(tensor.stride),
        alignment=math.gcd(tensor.alignment, FULL_ALIGNMENT),
        is_virtual=tensor.is_virtual,
        is_pass_by_value=tensor.is_pass_by_value,
        constant=tensor.value if tensor.is_pass_by_value else None,
        ragged_offset=spec_of(tensor.ragged_offset) if tensor.ragged_offset else None,
        ragged_multiplier=tensor.ragged_offset_multiplier,
        is_open_ended=tensor.is_open_ended and tensor.has_ragged_offset(),
        has_rank_0=tensor.has_rank_0 and tensor.dim == [1],
    )
