"""What every pointwise mode computes. The reference backend has formulas of its own."""

import enum
import math
from collections.abc import Callable, Mapping

from hipdnn_py.ir.scalar.variables import Math, T, Variable


class Result(enum.Enum):
    FLOAT = enum.auto()
    EXACT = enum.auto()  # An integer if the operands are, and else a float.
    BOOLEAN = enum.auto()


def _relu(m: Math[T], x: Variable[T], low: float, high: float | None, slope: float) -> Variable[T]:
    """A clip itself counts as outside, which gives PyTorch's derivative there."""
    if slope:
        y = m.where(x > low, x, low + slope * (x - low) if low else slope * x)
    else:
        y = m.where(x <= low, low, x)
    return y if high is None else m.where(x >= high, high, y)


def _relu_backward(
    m: Math[T], dy: Variable[T], x: Variable[T], low: float, high: float | None, slope: float
) -> Variable[T]:
    """As in hipDNN, the loss passes at the upper clip, where the derivative of `_relu` is 0."""
    dx = m.where(x <= low, slope * dy if slope else 0, dy)
    return dx if high is None else m.where(x > high, 0, dx)


def _elu_backward(m: Math[T], dy: Variable[T], x: Variable[T], alpha: float) -> Variable[T]:
    return m.where(x <= 0, dy * alpha * m.exp(x), dy)


_GELU_LINEAR = 2 * math.sqrt(2 / math.pi)
_GELU_CUBIC = 0.044715 * _GELU_LINEAR


def _gelu_tanh_gate(m: Math[T], x: Variable[T]) -> Variable[T]:
    return m.sigmoid(x * (_GELU_LINEAR + _GELU_CUBIC * x * x))


def _gelu_tanh_backward(m: Math[T], dy: Variable[T], x: Variable[T]) -> Variable[T]:
    gate = _gelu_tanh_gate(m, x)
    inner_derivative = _GELU_LINEAR + 3 * _GELU_CUBIC * x * x
    return dy * gate * (1 + x * (1 - gate) * inner_derivative)


def _swish_backward(m: Math[T], dy: Variable[T], x: Variable[T], beta: float) -> Variable[T]:
    gate = m.sigmoid(beta * x)
    return dy * gate * (1 + x * (1 - gate) * beta)


def _softplus(m: Math[T], x: Variable[T], beta: float) -> Variable[T]:
    above = beta * x > 0
    return m.where(above, x, 0.0) + m.log1p(m.exp(m.where(above, -x, x) * beta)) / beta


_ONE, _TWO, _PAIR = ("input",), ("a", "b"), ("input0", "input1")
_COMPARED, _BACKWARD = ("input", "comparison"), ("loss", "input")
_FLOAT, _EXACT, _BOOLEAN = Result.FLOAT, Result.EXACT, Result.BOOLEAN
_RELU = {"relu_lower_clip": 0.0, "relu_upper_clip": None, "relu_lower_clip_slope": 0.0}
_ELU, _SOFTPLUS, _SWISH = {"elu_alpha": 1.0}, {"softplus_beta": 1.0}, {"swish_beta": 1.0}


class PointwiseMode(enum.Enum):
    """What a pointwise node computes from each element of its operands."""

    operands: tuple[str, ...]  # Named as in cuDNN's Python methods.
    result: Result
    formula: Callable[..., object]  # Takes a `Math`, the operands, and the options in order.
    options: Mapping[str, float | None]  # Fields of the node's attributes, with their defaults.

    def __new__(
        cls,
        operands: tuple[str, ...],
        result: Result,
        formula: Callable[..., object],
        options: Mapping[str, float | None] | None = None,
    ) -> "PointwiseMode":
        mode = object.__new__(cls)
        mode._value_ = len(cls.__members__) + 1
        mode.operands, mode.result, mode.formula = operands, result, formula
        mode.options = options or {}
        return mode

    NOT_SET = (), _FLOAT, None
    ABS = _ONE, _EXACT, lambda m, x: m.abs(x)
    ADD = _TWO, _EXACT, lambda m, a, b: a + b
    ADD_SQUARE = _TWO, _EXACT, lambda m, a, b: a + b * b
    BINARY_SELECT = ("mask", *_PAIR), _EXACT, lambda m, mask, a, b: m.where(mask, a, b)
    CEIL = _ONE, _EXACT, lambda m, x: m.ceil(x)
    CMP_EQ = _COMPARED, _BOOLEAN, lambda m, a, b: a == b
    CMP_GE = _COMPARED, _BOOLEAN, lambda m, a, b: a >= b
    CMP_GT = _COMPARED, _BOOLEAN, lambda m, a, b: a > b
    CMP_LE = _COMPARED, _BOOLEAN, lambda m, a, b: a <= b
    CMP_LT = _COMPARED, _BOOLEAN, lambda m, a, b: a < b
    CMP_NEQ = _COMPARED, _BOOLEAN, lambda m, a, b: a != b
    COS = _ONE, _FLOAT, lambda m, x: m.cos(x)
    DIV = _TWO, _FLOAT, lambda m, a, b: m.divide(a, b)
    ELU_BWD = _BACKWARD, _FLOAT, _elu_backward, _ELU
    ELU_FWD = _ONE, _FLOAT, lambda m, x, alpha: m.where(x <= 0, alpha * m.expm1(x), x), _ELU
    ERF = _ONE, _FLOAT, lambda m, x: m.erf(x)
    EXP = _ONE, _FLOAT, lambda m, x: m.exp(x)
    FLOOR = _ONE, _EXACT, lambda m, x: m.floor(x)
    GELU_APPROX_TANH_BWD = _BACKWARD, _FLOAT, _gelu_tanh_backward
    GELU_APPROX_TANH_FWD = _ONE, _FLOAT, lambda m, x: x * _gelu_tanh_gate(m, x)
    GELU_BWD = _BACKWARD, _FLOAT, lambda m, dy, x: dy * (m.ndtr(x) + x * m.normal_density(x))
    GELU_FWD = _ONE, _FLOAT, lambda m, x: x * m.ndtr(x)
    # Its operand gives only a shape, and a chain puts the index in its place.
    GEN_INDEX = _ONE, _EXACT, lambda m, index: index
    IDENTITY = _ONE, _EXACT, lambda m, x: x
    LOG = _ONE, _FLOAT, lambda m, x: m.log(x)
    LOGICAL_AND = _TWO, _BOOLEAN, lambda m, a, b: (a != 0) & (b != 0)
    LOGICAL_NOT = _ONE, _BOOLEAN, lambda m, x: x == 0
    LOGICAL_OR = _TWO, _BOOLEAN, lambda m, a, b: (a != 0) | (b != 0)
    MAX = _PAIR, _EXACT, lambda m, a, b: m.maximum(a, b)
    MIN = _PAIR, _EXACT, lambda m, a, b: m.minimum(a, b)
    MOD = _PAIR, _EXACT, lambda m, a, b: m.fmod(a, b)
    MUL = _TWO, _EXACT, lambda m, a, b: a * b
    NEG = _ONE, _EXACT, lambda m, x: -x
    POW = _PAIR, _EXACT, lambda m, a, b: m.pow(a, b)
    RECIPROCAL = _ONE, _FLOAT, lambda m, x: m.reciprocal(x)
    RELU_BWD = _BACKWARD, _EXACT, _relu_backward, _RELU
    RELU_FWD = _ONE, _EXACT, _relu, _RELU
    RSQRT = _ONE, _FLOAT, lambda m, x: m.rsqrt(x)
    SIGMOID_BWD = _BACKWARD, _FLOAT, lambda m, dy, x: dy * m.sigmoid(x) * m.sigmoid(-x)
    SIGMOID_FWD = _ONE, _FLOAT, lambda m, x: m.sigmoid(x)
    SIN = _ONE, _FLOAT, lambda m, x: m.sin(x)
    SOFTPLUS_BWD = _BACKWARD, _FLOAT, lambda m, dy, x, beta: dy * m.sigmoid(beta * x), _SOFTPLUS
    SOFTPLUS_FWD = _ONE, _FLOAT, _softplus, _SOFTPLUS
    SQRT = _ONE, _FLOAT, lambda m, x: m.sqrt(x)
    SUB = _TWO, _EXACT, lambda m, a, b: a - b
    SWISH_BWD = _BACKWARD, _FLOAT, _swish_backward, _SWISH
    SWISH_FWD = _ONE, _FLOAT, lambda m, x, beta: x * m.sigmoid(beta * x), _SWISH
    TAN = _ONE, _FLOAT, lambda m, x: m.sin(x) / m.cos(x)
    TANH_BWD = _BACKWARD, _FLOAT, lambda m, dy, x: 4 * m.sigmoid(2 * x) * m.sigmoid(-2 * x) * dy
    TANH_FWD = _ONE, _FLOAT, lambda m, x: m.tanh(x)
    FLOOR_DIV = _TWO, _EXACT, lambda m, a, b: m.floor_divide(a, b)
    # The 16 bits that dropout draws for one element. It is no mode of a pointwise node.
    RANDOM_BITS = ("seed", "offset", "row", "column"), _EXACT, lambda m, *key: m.random_bits(*key)

    @property
    def short_name(self) -> str:
        return self.name.lower().removesuffix("_fwd")


# Those of a pointwise node.
MODES = [mode for mode in PointwiseMode if mode.name not in ("NOT_SET", "RANDOM_BITS")]
