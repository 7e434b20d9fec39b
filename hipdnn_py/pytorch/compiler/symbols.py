"""PyTorch's symbolic integers, which are SymPy's formulas, as our sizes."""

import functools
import math
import operator
from collections.abc import Callable, Iterator

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from hipdnn_py.errors import ErrorCode, refuse
from hipdnn_py.ir import sizes as symbolic
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.sizes import Dims, Sizes
from hipdnn_py.pytorch.compiler.torch_internals import formula_of, leaves

# By the name of SymPy's class, or of PyTorch's own.
_FUNCTIONS: dict[str, Callable[..., int]] = {
    "Mul": lambda *factors: math.prod(factors),
    "Max": symbolic.maximum,
    "Min": symbolic.minimum,
    "CeilDiv": cdiv,
    **dict.fromkeys(["Add", "Identity"], lambda *terms: sum(terms)),
    **dict.fromkeys(["FloorDiv", "CleanDiv"], operator.floordiv),
    **dict.fromkeys(["Mod", "PythonMod"], operator.mod),
}


def value_at(number: int | torch.SymInt, sizes: Sizes) -> int:
    """`sizes` has the value of each symbol by name. They may be those of a trace."""
    return evaluate(formula_of(number), sizes) if isinstance(number, torch.SymInt) else number


def values_at(numbers: Dims, sizes: Sizes) -> Dims:
    return tuple(value_at(number, sizes) for number in numbers)


def evaluate(formula: sympy.Expr, sizes: Sizes) -> int:
    if formula.is_Integer:
        return int(formula)
    if formula.is_Symbol and formula.name in sizes:
        return sizes[formula.name]
    if formula.is_Pow and formula.exp.is_Integer and formula.exp > 0:
        return math.prod([evaluate(formula.base, sizes)] * int(formula.exp))
    if (function := _FUNCTIONS.get(type(formula).__name__)) is None:
        cause = "depends on the data" if formula.is_Symbol else f"is {formula}"
        refuse(f"one of its sizes {cause}", ErrorCode.GRAPH_NOT_SUPPORTED)
    return function(*[evaluate(operand, sizes) for operand in formula.args])


def symbol_of(number: object) -> str | None:
    """Its name, if the number is a bare symbol."""
    if isinstance(number, torch.SymInt) and formula_of(number).is_Symbol:
        return str(formula_of(number))
    return None


def symbols_in(example: object) -> Iterator[str]:
    """Of a tracer's tensor, its number, or several of those."""
    for leaf in leaves(example):
        numbers = (*leaf.shape, *leaf.stride()) if isinstance(leaf, torch.Tensor) else (leaf,)
        for number in numbers:
            if isinstance(number, torch.SymInt):
                yield from _names_in(formula_of(number))


@functools.lru_cache(1024)
def _names_in(formula: sympy.Expr) -> list[str]:
    return sorted(symbol.name for symbol in formula.free_symbols)


def are_same_dims(first: Dims, second: Dims) -> bool:
    """At all sizes. Asking adds no guard."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(statically_known_true(a == b) for a, b in pairs)
