"""What every pointwise mode computes.

A formula is written against Python's operators and `m`, a namespace of primitives that are named as
in PyTorch. So one table gives kernel source, derivatives and gradients in the IR. `ndtr` and
`normal_density` are the standard normal's distribution and density. The reference backend has
formulas of its own.
"""

import enum
import math
from collections.abc import Callable, Mapping
from typing import Any

import attrs


class PointwiseMode(enum.Enum):
    """What a pointwise node computes from each element of its operands."""

    NOT_SET = enum.auto()
    ABS = enum.auto()
    ADD = enum.auto()
    ADD_SQUARE = enum.auto()
    BINARY_SELECT = enum.auto()
    CEIL = enum.auto()
    CMP_EQ = enum.auto()
    CMP_GE = enum.auto()
    CMP_GT = enum.auto()
    CMP_LE = enum.auto()
    CMP_LT = enum.auto()
    CMP_NEQ = enum.auto()
    COS = enum.auto()
    DIV = enum.auto()
    ELU_BWD = enum.auto()
    ELU_FWD = enum.auto()
    ERF = enum.auto()
    EXP = enum.auto()
    FLOOR = enum.auto()
    GELU_APPROX_TANH_BWD = enum.auto()
    GELU_APPROX_TANH_FWD = enum.auto()
    GELU_BWD = enum.auto()
    GELU_FWD = enum.auto()
    GEN_INDEX = enum.auto()
    IDENTITY = enum.auto()
    LOG = enum.auto()
    LOGICAL_AND = enum.auto()
    LOGICAL_NOT = enum.auto()
    LOGICAL_OR = enum.auto()
    MAX = enum.auto()
    MIN = enum.auto()
    MOD = enum.auto()
    MUL = enum.auto()
    NEG = enum.auto()
    POW = enum.auto()
    RECIPROCAL = enum.auto()
    RELU_BWD = enum.auto()
    RELU_FWD = enum.auto()
    RSQRT = enum.auto()
    SIGMOID_BWD = enum.auto()
    SIGMOID_FWD = enum.auto()
    SIN = enum.auto()
    SOFTPLUS_BWD = enum.auto()
    SOFTPLUS_FWD = enum.auto()
    SQRT = enum.auto()
    SUB = enum.auto()
    SWISH_BWD = enum.auto()
    SWISH_FWD = enum.auto()
    TAN = enum.auto()
    TANH_BWD = enum.auto()
    TANH_FWD = enum.auto()


Formula = Callable[..., Any]


class Result(enum.Enum):
    FLOAT = enum.auto()
    LIKE_OPERANDS = enum.auto()  # Exact on integers.
    BOOLEAN = enum.auto()


@attrs.frozen
class Mode:
    operands: tuple[str, ...]  # Named as in cuDNN's Python methods.
    formula: Formula  # Takes `m`, the operands, and the `options` in order.
    result: Result = Result.FLOAT
    options: Mapping[str, float | None] = attrs.Factory(dict)  # Attribute fields, with defaults.


def _relu(m: Any, x: Any, low: float, high: float | None, slope: float) -> Any:
    """A clip itself counts as outside, which gives PyTorch's derivative there."""
    if slope:
        y = m.where(x > low, x, low + slope * (x - low) if low else slope * x)
    else:
        y = m.where(x <= low, low, x)
    return y if high is None else m.where(x >= high, high, y)


def _relu_backward(m: Any, dy: Any, x: Any, low: float, high: float | None, slope: float) -> Any:
    """As in hipDNN, the loss passes at the upper clip, where the derivative of `_relu` is 0."""
    dx = m.where(x <= low, slope * dy if slope else 0, dy)
    return dx if high is None else m.where(x > high, 0, dx)


_GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715 * _GELU_LINEAR


def _gelu_tanh_gate(m: Any, x: Any) -> Any:
    return m.sigmoid(x * (_GELU_LINEAR + _GELU_CUBIC * x * x))


def _gated_backward(dy: Any, x: Any, gate: Any, gate_input_slope: Any) -> Any:
    """The gradient of x * gate, where the gate is a sigmoid."""
    return dy * gate * (1 + x * (1 - gate) * gate_input_slope)


def _softplus(m: Any, x: Any, beta: float) -> Any:
    above = beta * x > 0
    return m.where(above, x, 0.0) + m.log1p(m.exp(m.where(above, -x, x) * beta)) / beta


_ONE, _TWO, _PAIR = ("input",), ("a", "b"), ("input0", "input1")
_COMPARED, _BACKWARD = ("input", "comparison"), ("loss", "input")
_EXACT, _BOOLEAN = Result.LIKE_OPERANDS, Result.BOOLEAN
_RELU = {"relu_lower_clip": 0.0, "relu_upper_clip": None, "relu_lower_clip_slope": 0.0}
_ELU, _SOFTPLUS, _SWISH = {"elu_alpha": 1.0}, {"softplus_beta": 1.0}, {"swish_beta": 1.0}

_MODES = {
    "ABS": Mode(_ONE, lambda m, x: m.abs(x), _EXACT),
    "ADD": Mode(_TWO, lambda m, a, b: a + b, _EXACT),
    "ADD_SQUARE": Mode(_TWO, lambda m, a, b: a + b * b, _EXACT),
    "BINARY_SELECT": Mode(("mask", *_PAIR), lambda m, mask, a, b: m.where(mask, a, b), _EXACT),
    "CEIL": Mode(_ONE, lambda m, x: m.ceil(x), _EXACT),
    "CMP_EQ": Mode(_COMPARED, lambda m, a, b: a == b, _BOOLEAN),
    "CMP_GE": Mode(_COMPARED, lambda m, a, b: a >= b, _BOOLEAN),
    "CMP_GT": Mode(_COMPARED, lambda m, a, b: a > b, _BOOLEAN),
    "CMP_LE": Mode(_COMPARED, lambda m, a, b: a <= b, _BOOLEAN),
    "CMP_LT": Mode(_COMPARED, lambda m, a, b: a < b, _BOOLEAN),
    "CMP_NEQ": Mode(_COMPARED, lambda m, a, b: a != b, _BOOLEAN),
    "COS": Mode(_ONE, lambda m, x: m.cos(x)),
    "DIV": Mode(_TWO, lambda m, a, b: m.divide(a, b)),
    "ELU_BWD": Mode(
        _BACKWARD,
        lambda m, dy, x, alpha: m.where(x <= 0, dy * alpha * m.exp(x), dy),
        options=_ELU,
    ),
    "ELU_FWD": Mode(
        _ONE,
        lambda m, x, alpha: m.where(x <= 0, alpha * m.expm1(x), x),
        options=_ELU,
    ),
    "ERF": Mode(_ONE, lambda m, x: m.erf(x)),
    "EXP": Mode(_ONE, lambda m, x: m.exp(x)),
    "FLOOR": Mode(_ONE, lambda m, x: m.floor(x), _EXACT),
    "GELU_APPROX_TANH_BWD": Mode(
        _BACKWARD,
        lambda m, dy, x: _gated_backward(
            dy, x, _gelu_tanh_gate(m, x), _GELU_LINEAR + 3 * _GELU_CUBIC * x * x
        ),
    ),
    "GELU_APPROX_TANH_FWD": Mode(_ONE, lambda m, x: x * _gelu_tanh_gate(m, x)),
    "GELU_BWD": Mode(
        _BACKWARD,
        lambda m, dy, x: dy * (m.ndtr(x) + x * m.normal_density(x)),
    ),
    "GELU_FWD": Mode(_ONE, lambda m, x: x * m.ndtr(x)),
    # Its operand gives only a shape, and the evaluator puts the index in its place.
    "GEN_INDEX": Mode(_ONE, lambda m, index: index, _EXACT),
    "IDENTITY": Mode(_ONE, lambda m, x: x, _EXACT),
    "LOG": Mode(_ONE, lambda m, x: m.log(x)),
    "LOGICAL_AND": Mode(_TWO, lambda m, a, b: (a != 0) & (b != 0), _BOOLEAN),
    "LOGICAL_NOT": Mode(_ONE, lambda m, x: x == 0, _BOOLEAN),
    "LOGICAL_OR": Mode(_TWO, lambda m, a, b: (a != 0) | (b != 0), _BOOLEAN),
    "MAX": Mode(_PAIR, lambda m, a, b: m.maximum(a, b), _EXACT),
    "MIN": Mode(_PAIR, lambda m, a, b: m.minimum(a, b), _EXACT),
    "MOD": Mode(_PAIR, lambda m, a, b: m.fmod(a, b), _EXACT),
    "MUL": Mode(_TWO, lambda m, a, b: a * b, _EXACT),
    "NEG": Mode(_ONE, lambda m, x: -x, _EXACT),
    "POW": Mode(_PAIR, lambda m, a, b: m.pow(a, b), _EXACT),
    "RECIPROCAL": Mode(_ONE, lambda m, x: m.reciprocal(x)),
    "RELU_BWD": Mode(_BACKWARD, _relu_backward, _EXACT, options=_RELU),
    "RELU_FWD": Mode(_ONE, _relu, _EXACT, options=_RELU),
    "RSQRT": Mode(_ONE, lambda m, x: m.rsqrt(x)),
    "SIGMOID_BWD": Mode(_BACKWARD, lambda m, dy, x: dy * m.sigmoid(x) * m.sigmoid(-x)),
    "SIGMOID_FWD": Mode(_ONE, lambda m, x: m.sigmoid(x)),
    "SIN": Mode(_ONE, lambda m, x: m.sin(x)),
    "SOFTPLUS_BWD": Mode(
        _BACKWARD, lambda m, dy, x, beta: dy * m.sigmoid(beta * x), options=_SOFTPLUS
    ),
    "SOFTPLUS_FWD": Mode(_ONE, _softplus, options=_SOFTPLUS),
    "SQRT": Mode(_ONE, lambda m, x: m.sqrt(x)),
    "SUB": Mode(_TWO, lambda m, a, b: a - b, _EXACT),
    "SWISH_BWD": Mode(
        _BACKWARD,
        lambda m, dy, x, beta: _gated_backward(dy, x, m.sigmoid(beta * x), beta),
        options=_SWISH,
    ),
    "SWISH_FWD": Mode(_ONE, lambda m, x, beta: x * m.sigmoid(beta * x), options=_SWISH),
    "TAN": Mode(_ONE, lambda m, x: m.sin(x) / m.cos(x)),
    "TANH_BWD": Mode(_BACKWARD, lambda m, dy, x: 4 * m.sigmoid(2 * x) * m.sigmoid(-2 * x) * dy),
    "TANH_FWD": Mode(_ONE, lambda m, x: m.tanh(x)),
}
MODES = {PointwiseMode[name]: mode for name, mode in _MODES.items()}
