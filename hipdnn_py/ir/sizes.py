"""Sizes that may be symbols: sympy expressions, whose symbols are declared to be integers.

A symbol never broadcasts. Expressions are kept expanded, so that equal sizes compare equal. Only
whoever makes a symbol imports sympy, which is slow to load.
"""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import sympy  # type: ignore[import-untyped]

Dim: TypeAlias = "int | sympy.Expr"
Dims = tuple[Dim, ...]

_LARGE = 2**20


def expanded(size: Dim) -> Dim:
    if isinstance(size, int):
        return size
    return size.expand() if size.free_symbols else int(size)


def product(sizes: Iterable[Dim]) -> Dim:
    return expanded(math.prod(sizes))


def quotient(size: Dim, divisor: Dim) -> "Dim | None":
    """None unless it is whole, whatever the symbols stand for."""
    if isinstance(size, int) and isinstance(divisor, int):
        return None if size % divisor else size // divisor
    ratio = (size / divisor).cancel()  # type: ignore[union-attr]
    return expanded(ratio) if ratio.is_integer else None


def estimate(size: Dim) -> int:
    """With a large number for each symbol. It serves to rank sizes, and the strides of a layout."""
    if isinstance(size, int):
        return size
    return int(size.subs(dict.fromkeys(size.free_symbols, _LARGE)))
