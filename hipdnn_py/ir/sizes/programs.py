"""Formulas as generated Python functions, for the numbers that each new size needs.

Symbols and constants are named by position, so no user text enters the source.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from hipdnn_py.ir.sizes import terms as formulas
from hipdnn_py.ir.sizes.size import Ratio, Size
from hipdnn_py.ir.sizes.terms import Atom, Sizes, Terms
from hipdnn_py.ir.sizes.tracing import Guards

R = TypeVar("R")


class Code:
    """An expression of Python, with a `{}` for each operand. Operands may hold sizes, or code."""

    def __init__(self, template: str, *operands: object) -> None:
        self.template, self.operands = template, operands


def call_of(function: Callable[..., object], *arguments: object) -> Code:
    return Code(f"{{}}({', '.join(['{}'] * len(arguments))})", function, *arguments)


def function_of_code(code: object, *parameters: str) -> Callable[..., Any]:
    """It takes the sizes, and then these parameters, which the code may name."""
    writer = _Writer()
    writer.lines.append(f"return {writer.nested(code)}")
    return writer.function(*parameters)


def function_of(numbers: R) -> Callable[[Sizes], R]:
    """A quick `at_sizes`, for sizes in plain tuples and lists."""
    return function_of_code(numbers)


def check_of(guards: Guards) -> Callable[[Sizes], bool]:
    """Whether sizes pass the guards. An earlier guard may be what keeps a divisor from 0."""
    writer = _Writer()
    for formula, found in guards.ranges.items():
        excluded = {value for value in found.excluded if found.low <= value <= found.high}
        conditions = [f"value < {found.low}"] * (found.low > -math.inf)
        conditions += [f"value > {found.high}"] * (found.high < math.inf)
        if found.low == found.high:
            conditions = [f"value != {found.low}"]
        conditions += [f"value == {value}" for value in excluded]
        if conditions:
            value = writer.formula(formula)
            writer.lines += [f"value = {value}", f"if {' or '.join(conditions)}: return False"]
    for is_fast_enough, numbers in guards.choices:
        arguments = ", ".join(map(writer.nested, numbers))
        writer.lines.append(f"if not {writer.nested(is_fast_enough)}({arguments}): return False")
    writer.lines = ["try:", *(f"    {line}" for line in (*writer.lines, "return True"))]
    writer.lines.append("except ZeroDivisionError: return False")
    return writer.function()


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names: dict[Atom, str] = {}
        self._constants: dict[str, object] = {"ratio_bits": formulas.ratio_bits}

    def function(self, *parameters: str) -> Callable[..., R]:
        namespace = dict(self._constants)
        head = f"def function({', '.join(['sizes', *parameters])}):"
        exec("\n    ".join([head, *self.lines]), namespace)
        return namespace.pop("function")  # type: ignore[return-value]

    def nested(self, value: object) -> str:
        if isinstance(value, Size):
            return self.formula(value.terms)
        if isinstance(value, Code):
            return f"({value.template.format(*map(self.nested, value.operands))})"
        if isinstance(value, Ratio):
            return f"({self.nested(value.numerator)}) / ({self.nested(value.denominator)})"
        if (type(value) is tuple or type(value) is list) and _varies(value):
            members = "".join(f"{self.nested(member)}, " for member in value)
            return f"({members})" if type(value) is tuple else f"[{members}]"
        return str(value) if type(value) is int else self._constant(value)

    def formula(self, terms: Terms) -> str:
        return formulas.spell(terms, self._name)

    def _name(self, atom: Atom) -> str:
        if atom not in self._names:
            if atom.function:
                value = formulas.FUNCTIONS[atom.function].format(*map(self.formula, atom.operands))
            else:
                value = f"sizes[{self._constant(atom.symbol.name)}]"
            self._names[atom] = f"atom{len(self._names)}"
            self.lines.append(f"{self._names[atom]} = {value}")
        return self._names[atom]

    def _constant(self, value: object) -> str:
        name = f"constant{len(self._constants)}"
        self._constants[name] = value
        return name


def _varies(value: object) -> bool:
    """Whether it holds a size or code. Otherwise every call can return the same object."""
    if type(value) is tuple or type(value) is list:
        return any(map(_varies, value))
    return isinstance(value, Size | Ratio | Code)
