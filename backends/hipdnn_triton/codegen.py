"""Pointwise programs as small Triton functions, which kernels of both dialects can call.

Values are named by position, and the only literals are numbers: no user text enters the source.
"""

import functools
import hashlib
import linecache
import math
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from hipdnn_py.dtypes import DataType
from hipdnn_triton import compat, primitives

_TYPES = {
    DataType.FLOAT: "tl.float32",
    DataType.HALF: "tl.float16",
    DataType.BFLOAT16: "tl.bfloat16",
    DataType.DOUBLE: "tl.float64",
    DataType.INT8: "tl.int8",
    DataType.UINT8: "tl.uint8",
    DataType.INT32: "tl.int32",
    DataType.INT64: "tl.int64",
}


def _binary(symbol: str, *, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def emit(self: "Value", other: Any) -> "Value":
        left, right = (other, self) if reflected else (self, other)
        return self.writer.emit(f"{_text(left)} {symbol} {_text(right)}")

    return emit


class Value:
    """A variable of the function being written. Operating on it writes a line."""

    def __init__(self, writer: "Writer", name: str) -> None:
        self.writer, self.name = writer, name

    __add__, __radd__ = _binary("+"), _binary("+", reflected=True)
    __sub__, __rsub__ = _binary("-"), _binary("-", reflected=True)
    __mul__, __rmul__ = _binary("*"), _binary("*", reflected=True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]
    __and__, __or__ = _binary("&"), _binary("|")

    def __neg__(self) -> "Value":
        return self.writer.emit(f"-{self.name}")


def _text(value: Value | float) -> str:
    if isinstance(value, Value):
        return value.name
    return repr(value) if math.isfinite(value) else f'float("{value}")'


class Writer:
    """The `m` of `hipdnn_py.nodes.pointwise`, whose primitives write lines."""

    def __init__(self, *, coarse: bool) -> None:
        """`coarse` allows primitives whose error only 16-bit tensors hide."""
        self._coarse = coarse
        self._values: dict[str, Value] = {}  # By expression, so that each is written once.
        self._types: dict[str, DataType] = {}

    def emit(self, expression: str) -> Value:
        return self._values.setdefault(expression, Value(self, f"v{len(self._values)}"))

    def __getattr__(self, primitive: str) -> Callable[..., Value]:
        if self._coarse and hasattr(primitives, f"coarse_{primitive}"):
            primitive = f"coarse_{primitive}"
        module = "primitives" if hasattr(primitives, primitive) else "tl"
        return lambda *values: self.emit(f"{module}.{primitive}({', '.join(map(_text, values))})")

    def cast(self, value: Value | float, data_type: DataType) -> Value:
        if not isinstance(value, Value):
            value = self.emit(_text(value))
        if self._types.get(value.name) is not data_type:
            if data_type is DataType.BOOLEAN:
                value = self.emit(f"{value.name} != 0")
            else:
                value = self.emit(f"compat.rounded({value.name}, {_TYPES[data_type]})")
            self._types[value.name] = data_type
        return value

    def function(self, parameters: str, results: list[Value], **helpers: Any) -> Any:
        lines = [f"{value.name} = {expression}" for expression, value in self._values.items()]
        lines.append(f"return {', '.join(result.name for result in results)}")
        body = "".join(f"    {line}\n" for line in lines)
        return _jit(f"({parameters}):\n{body}", tuple(helpers.items()))


@functools.cache
def _jit(definition: str, helpers: tuple[tuple[str, Any], ...]) -> Any:
    # Triton tells functions apart by name, so different code must never share one.
    name = f"pointwise_{hashlib.sha256(definition.encode()).hexdigest()[:24]}"
    source, file_name = f"def {name}{definition}", f"<{name}>"
    linecache.cache[file_name] = (len(source), None, source.splitlines(keepends=True), file_name)
    scope = {"__name__": __name__, "tl": tl, "compat": compat, "primitives": primitives}
    scope.update(helpers)
    exec(compile(source, file_name, "exec"), scope)
    return triton.jit(scope[name])
