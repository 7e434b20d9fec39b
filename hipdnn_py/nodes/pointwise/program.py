"""Pointwise nodes as frozen straight-line code, and its evaluation with derivatives."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.nodes.pointwise.modes import MODES, PRIMITIVES, PointwiseMode
from hipdnn_py.tensor import TensorSpec


@attrs.frozen
class Instruction:
    mode: PointwiseMode
    operands: tuple[int, ...]  # Positions among the program's values.
    options: tuple[float | None, ...]
    axis: int | None  # For GEN_INDEX, counted back from the last axis, which is -1.
    compute_type: DataType
    result_type: DataType

    def apply(self, m: Any, values: Sequence[Any], index: Callable[[int], Any]) -> Any:
        """`m` has the primitives, `where`, `divide` and `cast(value, data_type)`."""
        mode = MODES[self.mode]
        operands = [values[at] for at in self.operands] if self.axis is None else [index(self.axis)]
        operands = [
            m.cast(operand, DataType.BOOLEAN if name == "mask" else self.compute_type)
            for name, operand in zip(mode.operands, operands, strict=True)
        ]
        return m.cast(mode.formula(m, *operands, *self.options), self.result_type)


@attrs.frozen
class Program:
    """Value 0 is the argument. The `inputs` come next, and then each instruction's result."""

    inputs: tuple[TensorSpec, ...]
    instructions: tuple[Instruction, ...]
    result: int
    slope: int | None = None  # The result's derivative, if the program states it.


def evaluate(
    program: Program, m: Any, argument: Any, inputs: Sequence[Any], index: Callable[[int], Any]
) -> tuple[Any, Any]:
    """The result and its derivative by the argument, as FLOAT."""
    duals = _DualMath(m)
    values = [_Dual(argument, m.cast(1.0, DataType.FLOAT)), *map(_Dual, inputs)]
    for instruction in program.instructions:
        values.append(instruction.apply(duals, values, lambda axis: _Dual(index(axis))))
    result = duals.cast(values[program.result], DataType.FLOAT)
    slope = result.slope if program.slope is None else values[program.slope].value
    return result.value, m.cast(0.0 if slope is None else slope, DataType.FLOAT)


def partial_derivative(
    mode: PointwiseMode, m: Any, operands: Sequence[Any], options: Sequence[Any], position: int
) -> Any:
    """By the operand at `position`. None where it is zero."""
    duals = [_Dual(value, 1.0 if at == position else None) for at, value in enumerate(operands)]
    return MODES[mode].formula(_DualMath(m), *duals, *options).slope


def _operator(function: Callable[..., Any], partials: Callable[..., Any] | None = None) -> Any:
    def apply(*operands: Any) -> "_Dual":
        duals = [_as_dual(operand) for operand in operands]
        values = [dual.value for dual in duals]
        result = function(*values)
        varying = [dual.slope is not None for dual in duals]
        if partials is None or not any(varying):
            return _Dual(result)
        pairs = zip(partials(result, *values), duals, varying, strict=True)
        terms = [by * dual.slope for by, dual, varies in pairs if varies and by is not None]
        return _Dual(result, functools.reduce(operator.add, terms) if terms else None)

    return apply


def _reflected(method: Any) -> Any:
    return lambda self, other: method(other, self)


class _Dual:
    """A value with its derivative, which is None where that is zero."""

    def __init__(self, value: Any, slope: Any = None) -> None:
        self.value, self.slope = value, slope

    __add__ = _operator(operator.add, lambda y, a, b: [1.0, 1.0])
    __sub__ = _operator(operator.sub, lambda y, a, b: [1.0, -1.0])
    __mul__ = _operator(operator.mul, lambda y, a, b: [b, a])
    __truediv__ = _operator(operator.truediv, lambda y, a, b: [1 / b, -y / b])
    __neg__ = _operator(operator.neg, lambda y, a: [-1.0])
    __radd__, __rsub__ = _reflected(__add__), _reflected(__sub__)
    __rmul__, __rtruediv__ = _reflected(__mul__), _reflected(__truediv__)
    __lt__, __le__ = _operator(operator.lt), _operator(operator.le)
    __gt__, __ge__ = _operator(operator.gt), _operator(operator.ge)
    __eq__, __ne__ = _operator(operator.eq), _operator(operator.ne)
    __and__, __or__ = _operator(operator.and_), _operator(operator.or_)


def _as_dual(value: Any) -> _Dual:
    return value if isinstance(value, _Dual) else _Dual(value)


class _DualMath:
    """A backend's `m`, carrying derivatives along."""

    def __init__(self, m: Any) -> None:
        self._m = m

    def __getattr__(self, name: str) -> Any:
        return _operator(getattr(self._m, name), functools.partial(PRIMITIVES[name], self._m))

    def divide(self, a: _Dual, b: _Dual) -> Any:
        """Exact unless the argument is involved: floor(index / 41) must not fall short."""
        if a.slope is None and b.slope is None:
            return _Dual(self._m.divide(a.value, b.value))
        return a / b

    def where(self, condition: _Dual, *choices: Any) -> _Dual:
        duals = [_as_dual(choice) for choice in choices]
        value = self._m.where(condition.value, *(dual.value for dual in duals))
        if all(dual.slope is None for dual in duals):
            return _Dual(value)
        slopes = (0.0 if dual.slope is None else dual.slope for dual in duals)
        return _Dual(value, self._m.where(condition.value, *slopes))

    def cast(self, dual: _Dual, data_type: DataType) -> _Dual:
        slope = dual.slope if data_type in FLOAT_TYPES else None
        return _Dual(self._m.cast(dual.value, data_type), slope)
