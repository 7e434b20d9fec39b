"""A tensor as the user declares it."""

import contextvars
import copy
import math
import numbers
import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import torch
from typing_extensions import Self

from hipdnn_py.common.buffers import as_torch
from hipdnn_py.common.fields import (
    Accessors,
    as_axes,
    as_name,
    flag_field,
    integer_field,
    optional_integer_field,
)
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
from hipdnn_py.ir import layout, sizes
from hipdnn_py.ir.sizes import Size
from hipdnn_py.ir.values import FULL_ALIGNMENT, Scalar, TensorSpec, as_scalar

if TYPE_CHECKING:
    from hipdnn_py.ops.attributes import GraphAttributes
    from hipdnn_py.ops.pointwise_graph import PointwiseGraph

# The graph of the score modifier that is being called. It gets all pointwise operators.
SCORE_GRAPH = contextvars.ContextVar["PointwiseGraph | None"]("graph", default=None)


class Home:
    """Refers to a graph without keeping it alive, and without taking it into a copy or a pickle."""

    def __init__(self, graph: "PointwiseGraph | None" = None) -> None:
        self._graph = graph and weakref.ref(graph)

    def __reduce__(self) -> tuple[type["Home"], tuple[()]]:
        return Home, ()

    @property
    def graph(self) -> "PointwiseGraph | None":
        return self._graph() if self._graph else None


def _graph_of(*operands: object) -> "PointwiseGraph":
    homes = (one.home.graph for one in operands if isinstance(one, TensorAttributes))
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
    if field.name == "dim" and tensor.stride == tensor.default_strides:
        tensor.stride = tensor._dense_strides(value)
        tensor.default_strides = list(tensor.stride)
    elif field.name == "stride":
        tensor.default_strides = None
    return value


@attrs.define(eq=False, kw_only=True, on_setattr=[attrs.setters.convert, _now_stated])
class TensorAttributes(Accessors, Operators):
    """One tensor of a graph: a description, with no data. `Tensor` is the same class.

    Arithmetic, comparisons, `@` and indexing mean what they do in PyTorch. They add nodes to the
    graph that last declared or used the tensor. Validation fills in the fields that are unset.

    Attributes:
        name: Messages use it, and it can be the tensor's key in `execute`.
        data_type: The type of its elements.
        dim: The size of each axis. A result's is empty until validation; `shape` knows it sooner.
        stride: For each axis, the distance in elements from one index to the next.
        uid: A number that can be its key in `execute`. The build gives one to each that has none.
        is_virtual: Whether it is an intermediate result, which has no buffer in `execute`.
        alignment: A promise that its buffer starts on a multiple of so many bytes.
        ragged_offset: For attention, a tensor that says where in the buffer each sequence starts.
        ragged_offset_multiplier: The ragged offsets count units of so many elements.
        is_pass_by_value: Whether it is one number on the host.
    """

    name: str = attrs.field(default="", converter=as_name)
    data_type: DataType = attrs.field(default=DataType.NOT_SET, converter=as_data_type)
    dim: list[int] = attrs.field(factory=list, converter=as_axes)
    stride: list[int] = attrs.field(factory=list, converter=as_axes)
    uid: int | None = optional_integer_field()
    is_virtual: bool = flag_field()
    alignment: int = integer_field(FULL_ALIGNMENT)
    ragged_offset: "TensorAttributes | None" = attrs.field(
        default=None, converter=_as_ragged_offset
    )
    ragged_offset_multiplier: int = integer_field(1)
    is_pass_by_value: bool = flag_field()

    # The other fields are for the rest of the frontend. This one is a constant's number.
    value: Scalar | None = attrs.field(repr=False, default=None)
    # Its ragged buffer has no known end, so only its sequences' own rows may be touched.
    is_open_ended: bool = attrs.field(repr=False, default=False)
    # Its `dim` is [1], since [] means unset, but its shape and its buffer have no axis.
    has_rank_0: bool = attrs.field(repr=False, default=False)
    # Where the buffer that this tensor was modelled on lives.
    device: torch.device | None = attrs.field(repr=False, default=None)
    # The fields that a graph filled in, with the values that it gave them.
    _inferred: dict[str, object] = attrs.field(init=False, repr=False, factory=dict)
    # Whether they were inferred for a node's result. If so, a graph that only reads it keeps them.
    is_result: bool = attrs.field(init=False, repr=False, default=False)
    # The strides, if `Graph.tensor` chose them. They then follow the dims.
    default_strides: list[int] | None = attrs.field(init=False, repr=False, default=None)
    # The highest uid in any graph that has numbered this tensor.
    highest_uid_beside: int = attrs.field(init=False, repr=False, default=-1)
    home: Home = attrs.field(init=False, repr=False, default=Home())
    # Whether an operator such as `<` or `&` made it.
    _is_comparison: bool = attrs.field(init=False, repr=False, default=False)

    __iter__ = None  # Else Python would iterate by indexing, and add a node at each step.

    @staticmethod
    def create(dims: Sequence[int], data_type: DataType | torch.dtype) -> "TensorAttributes":
        """A new row-major tensor, which belongs to no graph yet."""
        tensor = TensorAttributes(dim=dims, data_type=data_type)
        tensor.infer_strides()
        return tensor

    # As in PyTorch

    @property
    def shape(self) -> torch.Size:
        """Its dims. A result's are known as soon as its node is added.

        If one is a `Size`, they come as a plain tuple.
        """
        graph, is_stated = self.home.graph, self.dim and not self.is_inferred("dim")
        dims = self.dim if is_stated or graph is None else graph._dims_of(self)
        require(dims, f"{self.label} has no dims", ErrorCode.ATTRIBUTE_NOT_SET)
        if any(isinstance(size, Size) for size in dims):
            return tuple(dims)  # type: ignore[return-value]
        return torch.Size([] if self.has_rank_0 and dims == [1] else dims)

    @property
    def dtype(self) -> torch.dtype:
        """The type that it would have if the graph were built now. Later nodes may narrow it."""
        data_type = self._type()
        require(data_type in TORCH_TYPES, f"{self.label} has no type that PyTorch has")
        return TORCH_TYPES[data_type]

    @property
    def mT(self) -> Self:
        """A view with the last two axes swapped."""
        rank = len(self.shape)
        require(rank >= 2, f"mT needs two axes, and the tensor has dims {list(self.shape)}")
        return self._added(_graph_of(self), "transpose", self, [*range(rank - 2), -1, -2])

    def __getitem__(self, index: Index | Self | tuple[Index | Self, ...]) -> Self:
        parts = index if isinstance(index, tuple) else (index,)
        if (modifier := SCORE_GRAPH.get()) is not None:
            return self._added(modifier, "look_up", self, list(parts))
        graph = _graph_of(self)
        with sizes.estimating():
            slices, dims = slices_and_dims(parts, self.shape)
        result = self
        if any(part != slice(None) for part in slices):
            result = self._added(graph, "slice", self, slices)
        if any(part is None or isinstance(part, numbers.Integral) for part in parts):
            result = self._added(graph, "reshape", result, dims or [1])
            result.has_rank_0 = not dims
        return result

    def __matmul__(self, other: Self) -> Self:
        return self._added(_graph_of(self, other), "matmul", self, other)

    def __bool__(self) -> bool:
        require(not self._is_comparison, NO_TRUTH_VALUE_MESSAGE)
        return True

    def _pointwise(self, method: str, *operands: Self | float) -> Self:
        require(not any(isinstance(operand, bool) for operand in operands), BOOL_OPERAND_MESSAGE)
        result = self._added(SCORE_GRAPH.get() or _graph_of(*operands), method, *operands)
        result._is_comparison = gives_mask(method)
        return result

    def _added(self, graph: "PointwiseGraph", method: str, *arguments: object) -> Self:
        require(hasattr(graph, method), f"a score modifier has only pointwise nodes, not {method}")
        result: Self = getattr(graph, method)(*arguments)
        return result

    def _is_mask(self) -> bool:
        return self._is_comparison or self._type() is DataType.BOOLEAN

    def _type(self) -> DataType:
        is_stated = self.data_type is not DataType.NOT_SET and not self.is_inferred("data_type")
        graph = self.home.graph
        return (self if is_stated or graph is None else graph._completed(self)).data_type

    # hipDNN's methods. Each documented field also has a plain getter and setter.

    def set_data_type(self, data_type: DataType | torch.dtype) -> Self:
        """Chooses the type of its elements, in place of the graph's default. Returns self."""
        self.data_type = as_data_type(data_type)
        return self

    def set_dim(self, dim: Iterable[int]) -> Self:
        """Sets the size of each axis. Strides that were left out follow. Returns self."""
        self.dim = as_axes(dim)
        return self

    def set_output(self, is_output: bool) -> Self:
        """Gives an op's result a buffer that `execute` returns, or makes it virtual again."""
        self.is_virtual = not is_output
        return self

    def get_uid(self) -> int:
        """Returns `uid`, or 0 if it has none."""
        return self.uid or 0

    def has_uid(self) -> bool:
        """Whether you or a build gave it a uid."""
        return self.uid is not None

    def clear_uid(self) -> Self:
        """Lets the next build choose its uid."""
        self.uid = None
        return self

    def get_volume(self) -> int:
        """The number of its elements."""
        return math.prod(self.dim)

    def has_ragged_offset(self) -> bool:
        """Whether `ragged_offset` is set."""
        return self.ragged_offset is not None

    def has_ragged_offset_multiplier(self) -> bool:
        """Whether `ragged_offset_multiplier` is not 1."""
        return self.ragged_offset_multiplier != 1

    def set_value(self, value: Scalar, data_type: DataType | torch.dtype | None = None) -> Self:
        """Makes it a constant of one element, which needs no buffer."""
        if self.get_volume() != 1:
            raise ValueError(f"{self.label} has dims {self.dim}; a constant has one element")
        chosen = self.data_type if data_type is None else as_data_type(data_type)
        if chosen is DataType.NOT_SET:
            natural = {bool: DataType.BOOLEAN, int: DataType.INT64, Size: DataType.INT64}
            chosen = natural.get(type(value), DataType.FLOAT)
        self.value = as_scalar(value, chosen)
        self.is_pass_by_value, self.data_type = True, chosen
        self.dim, self.stride = [1], [1]
        return self

    def clear_value(self) -> Self:
        """Makes a constant or host scalar an ordinary tensor again."""
        self.value = None
        self.is_pass_by_value = False
        return self

    def set_as_runtime_parameter(self) -> Self:
        """Makes it a host scalar whose value comes with each `execute`."""
        self.value = None
        self.is_pass_by_value = True
        return self

    def get_has_compile_time_constant(self) -> bool:
        """Whether `set_value` made it a constant."""
        return self.is_pass_by_value and self.value is not None

    def get_is_runtime_pass_by_value(self) -> bool:
        """Whether it is a host scalar that comes with each `execute`."""
        return self.is_pass_by_value and self.value is None

    def fill_from_context(self, context: "GraphAttributes") -> Self:
        """Takes the graph's default type, if it has none of its own."""
        if self.data_type is DataType.NOT_SET:
            virtual = self.is_virtual
            self.data_type = context.intermediate_data_type if virtual else context.io_data_type
        return self

    @returns_error
    def validate(self) -> None:
        """Checks the tensor alone, by hipDNN's rules."""
        with sizes.estimating():
            self.check(may_be_empty=False)

    # For the rest of the frontend

    @property
    def label(self) -> str:
        """What messages call it."""
        return f"tensor {quoted(self.name)}" if self.name else "an unnamed tensor"

    def is_inferred(self, field: str) -> bool:
        """Whether a graph gave the field its value, and it has not been edited since."""
        return field in self._inferred and self._inferred[field] == getattr(self, field)

    def set_inferred(self, field: str, value: object) -> None:
        """Sets a field for a graph, so that a later validation may choose again."""
        if field == "dim":  # The op chooses the strides of its result.
            self.default_strides = None
        setattr(self, field, value)
        self._inferred = self._inferred | {field: copy.copy(value)}

    def infer_strides(self, order: Sequence[int] = ()) -> None:
        """If they are unset: dense, with axes that rank as in the strides `order`, or row-major."""
        if not self.stride:
            self.stride = self._dense_strides(self.dim, order)

    def _dense_strides(self, dims: Sequence[int], order: Sequence[int] = ()) -> list[int]:
        row_multiple = 2 if self.data_type in PACKED_TYPES else 1
        return layout.packed_like(dims, order or [0] * len(dims), row_multiple)

    def check(self, *, may_be_empty: bool) -> None:
        """Raises what `validate` would answer."""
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
        require(
            all(size >= least for size in self.dim),
            f"{label} has dims {self.dim}; each must be {needed}",
        )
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


def tensor_like(template: object, name: str = "") -> TensorAttributes:
    """Declares a tensor with the dims, strides, type and device of another.

    Args:
        template: A torch tensor, a DLPack object or a graph tensor. Its data is not kept.
        name: Messages use it, and it can be the tensor's key in `execute`.
    """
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


def attributes_of(spec: TensorSpec) -> TensorAttributes:
    """The inverse of `spec_of`, for a tensor that is not ragged."""
    return TensorAttributes(
        uid=spec.uid,
        name=spec.name,
        data_type=spec.data_type,
        dim=spec.dims,
        stride=spec.strides,
        alignment=spec.alignment,
        is_virtual=spec.is_virtual,
        is_pass_by_value=spec.is_pass_by_value,
        value=spec.constant,
    )
