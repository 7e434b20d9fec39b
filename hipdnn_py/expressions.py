"""What lets users write a graph as they write PyTorch: a tensor that knows its graph."""

import contextvars
import numbers
import weakref
from types import EllipsisType
from typing import TYPE_CHECKING, Protocol, TypeVar

import torch

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import refuse, require
from hipdnn_py.operators import NO_TRUTH_VALUE_MESSAGE, Operators, gives_mask

if TYPE_CHECKING:
    from hipdnn_py.tensor import TensorAttributes

T = TypeVar("T", bound="Expression")
Index = int | slice | EllipsisType | None

BOOL_OPERAND_MESSAGE = (
    "an operand is a Python bool; == and != tell tensors apart, so use a.eq(b) or a.ne(b)"
)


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
    _has_rank_0: bool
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
        slices, dims = _slices_and_dims(parts, self.shape)
        result = self
        if any(part != slice(None) for part in slices):
            result = self._added(graph, "slice", self, slices)
        if any(part is None or isinstance(part, numbers.Integral) for part in parts):
            result = self._added(graph, "reshape", result, dims or [1])
            result._has_rank_0 = not dims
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


def _slices_and_dims(parts: tuple[Index, ...], shape: torch.Size) -> tuple[list[slice], list[int]]:
    """What an index keeps of each axis, and the dims of its result."""
    for part in parts:
        require(
            isinstance(part, numbers.Integral | slice | EllipsisType | None)
            and not isinstance(part, bool),
            f"an index is of type {type(part).__name__}; it must be an int, a slice, None or ...",
        )
    named = sum(part is not None and part is not ... for part in parts)
    require(named <= len(shape), f"there are {named} indices, but the tensor has dims {[*shape]}")
    require(parts.count(...) <= 1, "an index has ... twice")
    at = parts.index(...) if ... in parts else len(parts)
    whole_axes = [slice(None)] * (len(shape) - named)

    slices: list[slice] = []
    dims: list[int] = []
    for part in (*parts[:at], *whole_axes, *parts[at + 1 :]):
        if part is None or part is ...:
            dims.append(1)
            continue
        size = shape[len(slices)]
        if isinstance(part, slice):
            slices.append(part)
            dims.append(len(range(size)[part]))
        else:
            require(-size <= part < size, f"index {part} is outside an axis of size {size}")
            slices.append(slice(part % size, part % size + 1))
    return slices, dims
