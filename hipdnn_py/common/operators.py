"""Python's operators and indexing, as calls of a graph's methods."""

import numbers
from types import EllipsisType
from typing import TypeVar

import torch

from hipdnn_py.errors import require

T = TypeVar("T", bound="Operators")
Index = int | slice | EllipsisType | None

BOOL_OPERAND_MESSAGE = (
    "an operand is a Python bool; == and != tell tensors apart, so use a.eq(b) or a.ne(b)"
)
NO_TRUTH_VALUE_MESSAGE = (
    "a comparison has no value until the graph runs; use &, |, ~ or binary_select"
)


class Operators:
    """Each means what it does in PyTorch. `%` is absent, since our `mod` has the other sign."""

    __slots__ = ()
    __array_ufunc__ = None  # NumPy's numbers then leave the operator to us.

    def _pointwise(self: T, method: str, *operands: T | float) -> T:
        raise NotImplementedError

    def __neg__(self: T) -> T:
        return self._pointwise("neg", self)

    def __abs__(self: T) -> T:
        return self._pointwise("abs", self)

    def __add__(self: T, other: T | float) -> T:
        return self._pointwise("add", self, other)

    def __radd__(self: T, other: float) -> T:
        return self._pointwise("add", other, self)

    def __sub__(self: T, other: T | float) -> T:
        return self._pointwise("sub", self, other)

    def __rsub__(self: T, other: float) -> T:
        return self._pointwise("sub", other, self)

    def __mul__(self: T, other: T | float) -> T:
        return self._pointwise("mul", self, other)

    def __rmul__(self: T, other: float) -> T:
        return self._pointwise("mul", other, self)

    def __truediv__(self: T, other: T | float) -> T:
        return self._pointwise("div", self, other)

    def __rtruediv__(self: T, other: float) -> T:
        return self._pointwise("div", other, self)

    def __pow__(self: T, other: T | float) -> T:
        return self._pointwise("pow", self, other)

    def __rpow__(self: T, other: float) -> T:
        return self._pointwise("pow", other, self)

    def __lt__(self: T, other: T | float) -> T:
        return self._pointwise("cmp_lt", self, other)

    def __le__(self: T, other: T | float) -> T:
        return self._pointwise("cmp_le", self, other)

    def __gt__(self: T, other: T | float) -> T:
        return self._pointwise("cmp_gt", self, other)

    def __ge__(self: T, other: T | float) -> T:
        return self._pointwise("cmp_ge", self, other)

    def eq(self: T, other: T | float) -> T:
        """Where the elements are equal."""
        return self._pointwise("cmp_eq", self, other)

    def ne(self: T, other: T | float) -> T:
        """Where the elements differ."""
        return self._pointwise("cmp_neq", self, other)

    def __invert__(self: T) -> T:
        return self._logical("logical_not", self)

    def __and__(self: T, other: T) -> T:
        return self._logical("logical_and", self, other)

    def __or__(self: T, other: T) -> T:
        return self._logical("logical_or", self, other)

    def _logical(self: T, method: str, *operands: T) -> T:
        """In PyTorch these operators work on the bits of integers, which no node of ours does."""
        require(
            all(isinstance(operand, Operators) and operand._is_mask() for operand in operands),
            f"&, | and ~ take comparisons and boolean tensors; for others, call graph.{method}",
        )
        return self._pointwise(method, *operands)

    def _is_mask(self) -> bool:
        raise NotImplementedError


def gives_mask(method: str) -> bool:
    return method.startswith(("cmp_", "logical_"))


def slices_and_dims(parts: tuple[Index, ...], shape: torch.Size) -> tuple[list[slice], list[int]]:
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
