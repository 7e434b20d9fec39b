"""Pointwise programs as small Triton functions, which kernels of both dialects can call.

Values are named by position, and the only literals are numbers: no user text enters the source.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeGuard

import triton.language as tl

from hipdnn_py.dtypes import FLOAT_TYPES, INTEGER_TYPES, TORCH_TYPES, DataType
from hipdnn_triton.codegen import generated
from hipdnn_triton.codegen import scalar_functions as primitives
from hipdnn_triton.common import formats
from hipdnn_triton.runtime import compat

_NAMES = {
    data_type: str(TORCH_TYPES[data_type]).removeprefix("torch.")
    for data_type in (*FLOAT_TYPES, *INTEGER_TYPES)
}
_FLOAT_COMPUTE_TYPES = (DataType.FLOAT, DataType.DOUBLE)
_CODED_TYPES = {
    DataType.FP8_E4M3: "e4m3",
    DataType.FP8_E5M2: "e5m2",
    DataType.FP8_E8M0: "e8m0",
    DataType.FP4_E2M1: "e2m1",
    DataType.INT4: "int4",
}


class Hook(NamedTuple):
    """A kernel argument: a generated function, and the last argument to call it with."""

    function: Any = None
    inputs: Any = ()


def triton_type(data_type: DataType) -> Any:
    return getattr(tl, _NAMES[data_type])


def is_stored_as_bytes(data_type: DataType) -> bool:
    return data_type in _CODED_TYPES or data_type is DataType.BOOLEAN


def _binary(symbol: str, *, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def emit(self: "Value", other: Any) -> "Value":
        left, right = (other, self) if reflected else (self, other)
        return self.writer.binary(left, symbol, right)

    return emit


def _comparison(symbol: str) -> Callable[["Value", Any], "Value"]:
    def emit(self: "Value", other: Any) -> "Value":
        if isinstance(other, float):  # Triton would round it to float32, even beside a float64.
            other = self.writer.emit(f"primitives.typed_like({self.name}, {_text(other)})")
        return self.writer.binary(self, symbol, other)

    return emit


class Value:
    """A variable of the function being written. Operating on it writes a line."""

    def __init__(self, writer: "Writer", name: str) -> None:
        self.writer, self.name = writer, name

    __add__, __radd__ = _binary("+"), _binary("+", reflected=True)
    __sub__, __rsub__ = _binary("-"), _binary("-", reflected=True)
    __mul__, __rmul__ = _binary("*"), _binary("*", reflected=True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", reflected=True)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]
    __and__, __or__ = _binary("&"), _binary("|")

    def __neg__(self) -> "Value":
        # Triton 3.6 subtracts from 0, which gives 0 for -0.
        return self.writer.binary(self.writer.unfused(self), "*", -1)


def _text(value: Value | float) -> str:
    if isinstance(value, Value):
        return value.name
    if value == 0 and math.copysign(1, value) < 0:  # Triton reads the literal as 0.
        return "(tl.cast(0.0, tl.float32) * -1)"
    return repr(value) if math.isfinite(value) else f'float("{value}")'


class Writer:
    """The `m` of `hipdnn_py.nodes.pointwise`, whose primitives write lines."""

    def __init__(self, *, coarse: bool) -> None:
        """`coarse` allows primitives whose error only 16-bit tensors hide."""
        self._coarse = coarse
        self._values: dict[str, Value] = {}  # By expression, so that each is written once.
        self._types: dict[str, DataType] = {}
        self._codes: dict[str, Value] = {}  # What each decoded value was decoded from.
        self._factors: dict[str, str] = {}  # Of each product of floats, as a call's arguments.
        self._numbers: set[str] = set()  # Constants and host scalars.
        self._first_lines: list[str] = []
        self._last_lines: list[str] = []

    def emit(self, expression: str) -> Value:
        return self._values.setdefault(expression, Value(self, f"v{len(self._values)}"))

    def number(self, value: Value) -> Value:
        """Notes that `value` is a constant or a host scalar."""
        self._numbers.add(value.name)
        return value

    def binary(self, left: Value | float, symbol: str, right: Value | float) -> Value:
        """A product fuses with the sum that follows only if the other term is a number.

        Any other term may be that same product, rounded, and then the two must cancel. A softmax
        subtracts the largest of its scaled logits.
        """
        if symbol in ("+", "-") and self._is_tensor(left) and self._is_tensor(right):
            left, right = self.unfused(left), self.unfused(right)
        result = self.emit(f"{_text(left)} {symbol} {_text(right)}")
        if symbol == "*" and isinstance(left, Value) and isinstance(right, Value):
            types = self._types.get(left.name), self._types.get(right.name)
            if any(data_type in _FLOAT_COMPUTE_TYPES for data_type in types):
                self._factors[result.name] = f"{left.name}, {right.name}"
        return result

    def _is_tensor(self, value: Value | float) -> TypeGuard[Value]:
        return isinstance(value, Value) and value.name not in self._numbers

    def unfused(self, value: Value) -> Value:
        """The same value, in a form that the compiler cannot fuse with a later sum."""
        if value.name not in self._factors:
            return value
        arguments = f"{self._factors[value.name]}, {value.name}.dtype"
        return self.emit(f"primitives.rounded_product({arguments})")

    def begin_with(self, statement: str) -> None:
        self._first_lines.append(statement)

    def end_with(self, statement: str) -> None:
        self._last_lines.append(statement)

    def __getattr__(self, primitive: str) -> Callable[..., Value]:
        if self._coarse and hasattr(primitives, f"coarse_{primitive}"):
            primitive = f"coarse_{primitive}"
        module = "primitives" if hasattr(primitives, primitive) else "tl"
        return lambda *values: self.emit(f"{module}.{primitive}({', '.join(map(_text, values))})")

    def cast(self, value: Value | float, data_type: DataType) -> Value:
        if not isinstance(value, Value):
            value = self.number(self.emit(_text(value)))
        if self._types.get(value.name) is data_type:
            return value
        if data_type in _CODED_TYPES:
            code = self.emit(f"formats.to_{_CODED_TYPES[data_type]}({value.name}.to(tl.float32))")
            return self.from_stored(code, data_type)
        if data_type is DataType.BOOLEAN:
            return self.typed(f"{value.name} != 0", data_type)
        convert = "formats.to_integer" if data_type in INTEGER_TYPES else "compat.rounded"
        result = self.typed(f"{convert}({value.name}, tl.{_NAMES[data_type]})", data_type)
        if value.name in self._numbers:
            self.number(result)
        is_bare_product = value.name in self._factors and value.name not in self._types
        if is_bare_product and data_type in _FLOAT_COMPUTE_TYPES:
            self._factors[result.name] = self._factors[value.name]
        return result

    def typed(self, expression: str, data_type: DataType) -> Value:
        """An expression known to have this type."""
        value = self.emit(expression)
        self._types[value.name] = data_type
        return value

    def from_stored(self, stored: Value, data_type: DataType) -> Value:
        if data_type is DataType.BOOLEAN:
            return self.typed(f"{stored.name} != 0", data_type)
        if data_type not in _CODED_TYPES:
            self._types[stored.name] = data_type
            return stored
        value = self.typed(f"formats.from_{_CODED_TYPES[data_type]}({stored.name})", data_type)
        self._codes[value.name] = stored
        return value

    def to_stored(self, value: Value, data_type: DataType) -> Value:
        value = self.cast(value, data_type)
        if data_type is DataType.BOOLEAN:
            return self.cast(value, DataType.UINT8)
        return self._codes.get(value.name, value)

    def function(self, parameters: str, results: list[Value], **helpers: Any) -> Any:
        lines = [f"{value.name} = {expression}" for expression, value in self._values.items()]
        lines = [*self._first_lines, *lines, *self._last_lines]
        lines += [f"return {', '.join(result.name for result in results)}"] * bool(results)
        body = "".join(f"    {line}\n" for line in lines)
        scope = {"tl": tl, "compat": compat, "formats": formats, "primitives": primitives}
        return generated.function(f"({parameters}):\n{body}", scope | helpers)
