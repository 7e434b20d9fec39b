"""Python's operators and the pointwise primitives, as nodes added to a graph."""

import math
from typing import Any

from hipdnn_py.builder import Builder
from hipdnn_py.tensor import TensorAttributes

# The primitives that a graph knows by another name.
_METHODS = {"divide": "div", "fmod": "mod", "maximum": "max", "minimum": "min"}


def _node(graph: Builder, method: str, *operands: Any) -> "Symbol":
    tensors = (one.tensor if isinstance(one, Symbol) else one for one in operands)
    return Symbol(graph, getattr(graph, method)(*tensors))


def _operator(method: str, order: int = 1) -> Any:
    return lambda *operands: _node(operands[0].graph, method, *operands[::order])


class Symbol:
    def __init__(self, graph: Builder, tensor: TensorAttributes) -> None:
        self.graph, self.tensor = graph, tensor

    def __mul__(self, other: Any) -> "Symbol":
        is_one = not isinstance(other, Symbol) and other == 1
        return self if is_one else _node(self.graph, "mul", self, other)

    __rmul__, __neg__ = __mul__, _operator("neg")
    __add__ = __radd__ = _operator("add")
    __sub__, __rsub__ = _operator("sub"), _operator("sub", -1)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", -1)
    __lt__, __le__ = _operator("cmp_lt"), _operator("cmp_le")
    __gt__, __ge__ = _operator("cmp_gt"), _operator("cmp_ge")
    __eq__, __ne__ = _operator("cmp_eq"), _operator("cmp_neq")
    __and__, __or__ = _operator("logical_and"), _operator("logical_or")


class SymbolMath:
    """The `m` of the pointwise formulas."""

    def __init__(self, graph: Builder) -> None:
        self._graph = graph

    def __getattr__(self, primitive: str) -> Any:
        method = _METHODS.get(primitive, primitive)
        return lambda *operands: _node(self._graph, method, *operands)

    def where(self, condition: Any, chosen: Any, other: Any) -> Symbol:
        return _node(self._graph, "binary_select", chosen, other, condition)

    def ndtr(self, x: Symbol) -> Any:
        return (self.erf(x * math.sqrt(0.5)) + 1.0) * 0.5

    def normal_density(self, x: Symbol) -> Any:
        return self.exp(x * x * -0.5) * (2 * math.pi) ** -0.5
