"""PyTorch's ops on tensors of rank 0, as the lines of a recorded score modifier."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, NoReturn

import torch

from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.pytorch.recording import Operand, Recorded, Recorder

_BOOL, _INT, _FLOAT = _KINDS = torch.bool, torch.int32, torch.float32  # From narrow to wide.


def unsupported(what: str) -> NoReturn:
    refuse(f"flex_attention's callbacks cannot use {what}", ErrorCode.GRAPH_NOT_SUPPORTED)


@functools.cache
def _widest(*dtypes: torch.dtype) -> torch.dtype:
    """Of their kinds."""
    return max(map(_kind_of, dtypes), key=_KINDS.index)


def _kind_of(dtype: torch.dtype) -> torch.dtype:
    return _FLOAT if dtype.is_floating_point else _BOOL if dtype is torch.bool else _INT


class _Slice(NamedTuple):
    """A captured tensor that still lacks some of its indices."""

    table: torch.Tensor
    indices: list[Operand]


class Scalar:
    def __init__(self, graph: Recorder, value: Operand, dtype: torch.dtype) -> None:
        self.graph, self.value, self.dtype = graph, value, dtype

    @classmethod
    def of(cls, graph: Recorder, operand: object) -> "Scalar":
        match operand:
            case Scalar():
                return operand
            case _Slice():
                unsupported("a slice of a tensor; index it down to one element")
            case torch.Tensor() if operand.numel() == 1:
                return cls(graph, operand, operand.dtype)
            case bool():
                return cls(graph, int(operand), _BOOL)
            case int() | torch.SymInt():
                return cls(graph, operand, _INT)  # type: ignore[arg-type]
            case float() | torch.SymFloat():
                return cls(graph, operand, _FLOAT)  # type: ignore[arg-type]
        unsupported(f"a whole {type(operand).__name__}; index tensors down to one element")

    @property
    def kind(self) -> torch.dtype:
        return _kind_of(self.dtype)

    def to(self, *arguments: object, **keywords: object) -> "Scalar":
        """Arithmetic stays in float32, so float64 does too."""
        given = (getattr(one, "dtype", one) for one in (*arguments, *keywords.values()))
        dtype = next((one for one in given if isinstance(one, torch.dtype)), self.dtype)
        dtype = _FLOAT if dtype is torch.float64 else dtype
        return (
            self
            if dtype is self.dtype
            else Scalar(self.graph, self.graph.cast(self.value, dtype), dtype)
        )

    def recorded(self, dtype: torch.dtype) -> Recorded:
        if isinstance(self.value, Recorded) and self.dtype is dtype:
            return self.value
        return self.graph.cast(self.value, dtype)


class _Index(Scalar):
    """It is recorded only if it is used."""

    def __init__(self, graph: Recorder, axis: int) -> None:
        self.graph, self.dtype, self._axis = graph, _INT, axis

    @functools.cached_property
    def value(self) -> Operand:  # type: ignore[override]
        return self.graph.gen_index(self.graph.scores, self._axis)


def arguments_in(graph: Recorder) -> list[Scalar]:
    """The score, and its four indices."""
    return [Scalar(graph, graph.scores, _FLOAT), *(_Index(graph, axis) for axis in range(4))]


def as_score(result: Scalar) -> Recorded:
    return result.recorded(_FLOAT)


def as_mask(result: Scalar) -> Recorded:
    """A mask that hides nothing gives the scores, which make no program."""
    graph, is_kept = result.graph, result.value
    hides_nothing = isinstance(is_kept, int) and is_kept and not graph.lines
    return graph.scores if hides_nothing else graph.cmp_neq(is_kept, 0)


def called(
    graph: Recorder, name: str, arguments: Sequence[object], keywords: Mapping[str, object]
) -> Scalar | _Slice:
    """The result of PyTorch's function, method or operator of this name."""
    if name == "getitem":
        return _indexed(graph, *arguments)
    if name.startswith("r") and name[1:] in _REFLECTED:
        name, arguments = name[1:], arguments[::-1]
    if any(isinstance(one, _Slice) for one in (*arguments, *keywords.values())):
        unsupported(f"{name} of a slice of a tensor; index it down to one element")
    if name not in _FUNCTIONS:
        unsupported(f"the function {name}")
    return _FUNCTIONS[name](*arguments, **keywords)


def _indexed(graph: Recorder, source: object, *parts: object) -> Scalar | _Slice:
    if isinstance(source, torch.Tensor):
        source = _Slice(source, [])
    if not isinstance(source, _Slice):
        unsupported("an index into one element")
    table, indices = source.table, source.indices + [Scalar.of(graph, one).value for one in parts]
    if len(indices) < table.dim():
        return _Slice(table, indices)
    return Scalar(graph, graph.look_up(table, indices), table.dtype)


def _scalars(*operands: object) -> list[Scalar]:
    graph = next(one.graph for one in operands if isinstance(one, Scalar))
    return [Scalar.of(graph, one) for one in operands]


def _apply(method: str, *operands: object, least: torch.dtype = _BOOL) -> Scalar:
    """By PyTorch's promotion, with `least` as the narrowest kind that the op computes in."""
    scalars = _scalars(*operands)
    graph, kind = scalars[0].graph, _widest(least, *[one.dtype for one in scalars])
    if kind is _FLOAT:
        scalars = [one if isinstance(one.value, int | float) else one.to(kind) for one in scalars]
    elif kind is _BOOL:
        method = {"add": "logical_or", "mul": "logical_and"}.get(method, method)
    result = graph.record(method, [one.value for one in scalars])
    return Scalar(graph, result, result.known_dtype or _widest(kind, _INT))


def _where(condition: object, chosen: object, other: object) -> Scalar:
    mask, first, second = _scalars(condition, chosen, other)
    kind = _widest(first.dtype, second.dtype)
    selected = mask.graph.binary_select(first.value, second.value, mask.value)
    return Scalar(mask.graph, selected if kind is _INT else mask.graph.cast(selected, kind), kind)


def _remainder(a: object, b: object) -> Scalar:
    rest = _apply("mod", a, b)
    if isinstance(b, int | float):
        is_past = _apply("cmp_lt" if b > 0 else "cmp_gt", rest, 0)
    else:
        is_past = _apply("cmp_lt", _apply("mul", _sign(rest), _sign(*_scalars(rest, b)[1:])), 0)
    return _where(is_past, _apply("add", rest, b), rest)


def _sign(x: Scalar) -> Scalar:
    return _where(_apply("cmp_gt", x, 0), 1, _where(_apply("cmp_lt", x, 0), -1, x))


def _divide(a: object, b: object, rounding_mode: str | None = None) -> Scalar:
    if rounding_mode == "trunc":
        a = _apply("sub", a, _apply("mod", a, b))
    return _apply("floor_div", a, b) if rounding_mode else _apply("div", a, b, least=_FLOAT)


def _clamp(x: object, min: object = None, max: object = None) -> Scalar:
    require(min is not None or max is not None, "clamp needs a bound")
    x = x if min is None else _apply("max", x, min)
    return _scalars(x)[0] if max is None else _apply("min", x, max)


def _of_masks(method: str) -> Callable[..., Scalar]:
    def apply(*operands: object) -> Scalar:
        if any(one.kind is not _BOOL for one in _scalars(*operands)):
            unsupported("the bits of integers; use % and //")
        return _apply(method, *operands)

    return apply


def _filled(like: Scalar, number: float, dtype: torch.dtype | None = None, **_: object) -> Scalar:
    return Scalar(like.graph, number, dtype or like.dtype)


def _named(names: str, function: Callable[..., Scalar]) -> dict[str, Callable[..., Scalar]]:
    return dict.fromkeys(names.split(), function)


def _exact(names: str, method: str) -> dict[str, Callable[..., Scalar]]:
    return _named(names, lambda *operands: _apply(method, *operands))


_OF_FLOATS = "cos erf exp log reciprocal rsqrt sigmoid sin sqrt tan tanh gelu silu softplus"
_AS_NAMED = "abs add ceil floor logical_and logical_not logical_or mul neg pow relu sub"
_TYPES = {"bool": _BOOL, "int": _INT, "long": torch.int64, "float": _FLOAT, "double": _FLOAT}
_TYPES |= {"half": torch.float16, "bfloat16": torch.bfloat16}
# By the names of PyTorch's functions, methods and operators.
_FUNCTIONS: dict[str, Callable[..., Scalar]] = {
    **{name: functools.partial(_apply, name, least=_FLOAT) for name in _OF_FLOATS.split()},
    **{name: functools.partial(_apply, name) for name in _AS_NAMED.split()},
    **{name: functools.partial(_apply, f"cmp_{name}") for name in ("eq", "ge", "gt", "le", "lt")},
    **{name: functools.partial(Scalar.to, dtype=dtype) for name, dtype in _TYPES.items()},
    **_exact("ne", "cmp_neq"),
    **_exact("max maximum", "max"),
    **_exact("min minimum", "min"),
    **_exact("fmod", "mod"),
    **_exact("floordiv floor_divide", "floor_div"),
    **_named("div truediv true_divide", _divide),
    **_named("mod remainder", _remainder),
    **_named("clamp clip clamp_min", _clamp),
    **_named("and bitwise_and", _of_masks("logical_and")),
    **_named("or bitwise_or", _of_masks("logical_or")),
    **_named("xor bitwise_xor logical_xor", _of_masks("cmp_neq")),
    **_named("invert bitwise_not", _of_masks("logical_not")),
    **_named("to type type_as", Scalar.to),
    **_named("clone contiguous", lambda x: _scalars(x)[0]),
    "clamp_max": lambda x, max: _clamp(x, None, max),
    "exp2": lambda x: _apply("exp", _apply("mul", x, math.log(2))),
    "log2": lambda x: _apply("div", _apply("log", x, least=_FLOAT), math.log(2)),
    "log1p": lambda x: _apply("log", _apply("add", x, 1.0)),
    "square": lambda x: _apply("mul", x, x),
    "sign": _sign,
    "where": _where,
    "masked_fill": lambda x, mask, value: _where(mask, value, x),
    "zeros_like": lambda x, **keywords: _filled(x, 0, **keywords),
    "ones_like": lambda x, **keywords: _filled(x, 1, **keywords),
    "full_like": _filled,
    "new_zeros": lambda x, size, **keywords: _filled(x, 0, **keywords),
    "new_ones": lambda x, size, **keywords: _filled(x, 1, **keywords),
    "new_full": lambda x, size, number, **keywords: _filled(x, number, **keywords),
}
_REFLECTED = ("add", "sub", "mul", "truediv", "div", "floordiv", "mod", "pow", "and", "or", "xor")
_UNREFLECTED = ("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "invert")
OPERATORS = (*_REFLECTED, *(f"r{name}" for name in _REFLECTED), *_UNREFLECTED)
