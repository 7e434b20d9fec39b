"""Python's operators and indexing, as calls of a graph's methods."""

import numbers
from collections.abc import Callable
from types import EllipsisType
from typing import TypeVar, cast

import torch
from typing_extensions import Self

from hipdnn_py.errors import require
from hipdnn_py.ir.index_maps import Span

T = TypeVar("T", bound="Operators")
Index = int | slice | EllipsisType | None

BOOL_OPERAND_MESSAGE = (
    "an operand is a Python bool; == and != tell tensors apart, so use a.eq(b) or a.ne(b)"
)
NO_TRUTH_VALUE_MESSAGE = (
    "a comparison has no value until the graph runs; use &, |, ~ or binary_select"
)


def _operator(method: str) -> Callable[[T, T | float], T]:
    return lambda self, other: self._pointwise(method, self, other)


def _reflected(method: str) -> Callable[[T, float], T]:
    return lambda self, other: self._pointwise(method, other, self)


class Operators:
    """Each means what it does in PyTorch. `%` is absent, since our `mod` has the other sign."""

    __slots__ = ()
    __array_ufunc__ = None  # NumPy's numbers then leave the operator to us.

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("sub"), _reflected("sub")
    __mul__, __rmul__ = _operator("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _operator("div"), _reflected("div")
    __floordiv__, __rfloordiv__ = _operator("floor_div"), _reflected("floor_div")
    __pow__, __rpow__ = _operator("pow"), _reflected("pow")
    __lt__, __le__ = _operator("cmp_lt"), _operator("cmp_le")
    __gt__, __ge__ = _operator("cmp_gt"), _operator("cmp_ge")

    def _pointwise(self, method: str, *operands: Self | float) -> Self:
        raise NotImplementedError

    def __neg__(self) -> Self:
        return self._pointwise("neg", self)

    def __abs__(self) -> Self:
        return self._pointwise("abs", self)

    def eq(self, other: Self | float) -> Self:
        """A mask of where the elements are equal. `==` only tells tensors apart."""
        return self._pointwise("cmp_eq", self, other)

    def ne(self, other: Self | float) -> Self:
        """A mask of where the elements differ. `!=` only tells tensors apart."""
        return self._pointwise("cmp_neq", self, other)

    def __invert__(self) -> Self:
        return self._logical("logical_not", self)

    def __and__(self, other: Self) -> Self:
        return self._logical("logical_and", self, other)

    def __or__(self, other: Self) -> Self:
        return self._logical("logical_or", self, other)

    def _logical(self, method: str, *operands: Self) -> Self:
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


def slices_and_dims(parts: tuple[object, ...], shape: torch.Size) -> tuple[list[slice], list[int]]:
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
            is_forward = part.step is None or part.step > 0  # The slice node refuses any other.
            dims.append(Span.of(part, size).length if is_forward else 0)
        else:
            part = cast(int, part)
            require(-size <= part < size, f"index {part} is outside an axis of size {size}")
            slices.append(slice(part, part + 1 or None))
    return slices, dims
