"""Generated Python functions, for the work that every run does with its sizes.

Variables and constants are named by position, so no user text enters the source.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from hipdnn_py.ir.sizes import terms as formulas
from hipdnn_py.ir.sizes.implied import without_implied
from hipdnn_py.ir.sizes.size import Ratio, Size
from hipdnn_py.ir.sizes.terms import Atom, Sizes, Terms
from hipdnn_py.ir.sizes.tracing import Guards, Range

R = TypeVar("R")


class Code:
    """An expression of Python, with a `{}` for each operand. Operands may hold sizes, or code."""

    def __init__(self, template: str, *operands: object) -> None:
        self.template, self.operands = template, operands


class Variable:
    """A local of a program, which gets its value where it is first used. Its key identifies it."""

    def __init__(self, key: Hashable, value: object = None) -> None:
        self.key, self.value = key, value


SIZES = Variable("sizes", Code("sizes"))


def size_named(name: str) -> Variable:
    return Variable(("size", name), Code("{}[{}]", SIZES, name))


def call_of(function: object, *arguments: object) -> Code:
    return Code(f"{{}}({', '.join(['{}'] * len(arguments))})", function, *arguments)


class Program:
    """One function, written a line at a time. It works out each formula only once."""

    def __init__(self, *parameters: str) -> None:
        self._parameters = parameters
        self._lines: list[str] = []
        self._names: dict[Hashable, str] = {}  # Of the variables and atoms that have a value.
        self._values: dict[Hashable, object] = {}
        self._constants: dict[str, object] = {"ratio_bits": formulas.ratio_bits}

    @property
    def same_call(self) -> Code:
        """A function that calls this one again, with the same arguments."""
        return Code(f"lambda again=function, given=({', '.join(self._parameters)},): again(*given)")

    def add(self, template: str, *operands: object) -> None:
        self._lines.append(template.format(*map(self._spelled, operands)))

    def define(self, variable: Variable, value: object) -> None:
        """Replaces the value that it will get, if it is ever used."""
        self._values[variable.key] = value

    def assign(self, variable: Variable, value: object) -> None:
        self._assign(variable.key, self._spelled(value))

    def unpack(self, variables: Sequence[Variable], values: Code) -> None:
        spelled = self._spelled(values)
        self._lines.append(f"[{', '.join(self._name(one.key) for one in variables)}] = {spelled}")

    def drop(self, variable: Variable) -> None:
        """Lets go of its value, so that a tensor can be freed."""
        if variable.key in self._names:
            self._lines.append(f"del {self._names[variable.key]}")

    def require(self, guards: Guards) -> None:
        """Returns None for sizes that fail. An earlier guard may be what keeps a divisor from 0."""
        start = len(self._lines)
        for formula, allowed in without_implied(guards.ranges).items():
            for condition in _conditions(self._formula(formula), allowed):
                self._lines.append(f"if not {condition}: return None")
        for is_fast_enough, numbers in guards.choices:
            self.add("if not {}: return None", call_of(is_fast_enough, *numbers))
        if checks := [f"    {line}" for line in self._lines[start:]]:
            self._lines[start:] = ["try:", *checks, "except ZeroDivisionError: return None"]

    def returning(self, result: object) -> Callable[..., Any]:
        """The finished function."""
        self.add("return {}", result)
        namespace: dict[str, Any] = dict(self._constants)
        head = f"def function({', '.join(self._parameters)}):"
        exec("\n    ".join([head, *self._lines]), namespace)
        return namespace["function"]  # type: ignore[no-any-return]

    def _spelled(self, value: object) -> str:
        match value:
            case Size():
                return f"({self._formula(value.terms)})"
            case Variable():
                return self._variable(value)
            case Code():
                return f"({value.template.format(*map(self._spelled, value.operands))})"
            case Ratio():
                return f"({self._spelled(value.numerator)} / {self._spelled(value.denominator)})"
        if type(value) is dict and _varies(value):
            pairs = (f"{self._spelled(key)}: {self._spelled(one)}" for key, one in value.items())
            return f"{{{', '.join(pairs)}}}"
        if (type(value) is tuple or type(value) is list) and _varies(value):
            members = "".join(f"{self._spelled(member)}, " for member in value)
            return f"({members})" if type(value) is tuple else f"[{members}]"
        if type(value) is int or value is None:
            return str(value)
        name = f"constant{len(self._constants)}"
        self._constants[name] = value
        return name

    def _variable(self, variable: Variable) -> str:
        if variable.key not in self._names:
            self.assign(variable, self._values.get(variable.key, variable.value))
        return self._names[variable.key]

    def _formula(self, terms: Terms) -> str:
        return formulas.spell(terms, self._atom)

    def _atom(self, atom: Atom) -> str:
        if not atom.function:
            return self._variable(size_named(atom.symbol.name))
        if atom not in self._names:
            operands = map(self._formula, atom.operands)
            self._assign(atom, formulas.FUNCTIONS[atom.function].format(*operands))
        return self._names[atom]

    def _assign(self, key: Hashable, spelled: str) -> None:
        self._lines.append(f"{self._name(key)} = {spelled}")

    def _name(self, key: Hashable) -> str:
        return self._names.setdefault(key, f"local{len(self._names)}")


def function_of(numbers: R) -> Callable[[Sizes], R]:
    """A quick `at_sizes`, for sizes in plain tuples, lists and dicts."""
    return Program("sizes").returning(numbers)


def check_of(guards: Guards) -> Callable[[Sizes], bool | None]:
    """Whether sizes pass the guards."""
    program = Program("sizes")
    program.require(guards)
    return program.returning(True)


def _conditions(value: str, allowed: Range) -> list[str]:
    if allowed.low == allowed.high:
        return [f"{value} == {allowed.low}"]
    low = f"{allowed.low} <= " if allowed.low > -math.inf else ""
    high = f" <= {allowed.high}" if allowed.high < math.inf else ""
    bounds = [f"{low}{value}{high}"] if low or high else []
    return bounds + [f"{value} != {excluded}" for excluded in sorted(allowed.excluded)]


def _varies(value: object) -> bool:
    """Whether it holds a size or code. Otherwise every call can use the same object."""
    if type(value) is dict:
        return any(map(_varies, value.values()))
    if type(value) is tuple or type(value) is list:
        return any(map(_varies, value))
    return isinstance(value, Size | Ratio | Code | Variable)
