"""Pointwise ops, copies, and tensors that are made from numbers."""

import functools
import math
from collections.abc import Callable

import torch

from hipdnn_py.dtypes import FLOAT_TYPES, TORCH_TYPES, DataType, as_data_type
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.scalar.modes import PointwiseMode as Mode
from hipdnn_py.ir.sizes import Size
from hipdnn_py.ir.tracing import Traced
from hipdnn_py.pytorch.compiler.aten.table import aten, rule
from hipdnn_py.pytorch.compiler.aten.views import expanded
from hipdnn_py.pytorch.compiler.torch_internals import Overload
from hipdnn_py.pytorch.compiler.writer import Operand, Value, Writer, as_number, leave_out

Formula = Callable[..., Traced]


def operand(w: Writer, given: Operand) -> Traced:
    """In the result's type. As on a GPU, a number keeps all the digits of the arithmetic."""
    data_type = w.result.data_type
    if isinstance(given, Value):
        return w.typed(given, data_type)
    return w.of(constant(as_number(given, data_type)))


def arithmetic(*ops: Overload) -> Callable[[Formula], Formula]:
    """For a formula that takes all its positional arguments as operands."""

    def register(formula: Formula) -> Formula:
        def write(w: Writer, *arguments: Operand, **options: object) -> Traced:
            return formula(w, *(operand(w, one) for one in arguments), **options)

        rule(*ops)(write)
        return formula

    return register


def _of_mode(mode: Mode) -> Formula:
    return lambda w, *operands: w.apply(mode, *operands, options=tuple(mode.options.values()))


_MODES = {
    Mode.ABS: [aten.abs.default],
    Mode.CEIL: [aten.ceil.default],
    Mode.COS: [aten.cos.default],
    Mode.DIV: [aten.div.Tensor, aten.div.Scalar],
    Mode.ERF: [aten.erf.default],
    Mode.EXP: [aten.exp.default],
    Mode.FLOOR: [aten.floor.default],
    Mode.LOG: [aten.log.default],
    Mode.MAX: [aten.maximum.default],
    Mode.MIN: [aten.minimum.default],
    Mode.MUL: [aten.mul.Tensor, aten.mul.Scalar],
    Mode.NEG: [aten.neg.default],
    Mode.RECIPROCAL: [aten.reciprocal.default],
    Mode.RELU_FWD: [aten.relu.default],
    Mode.RSQRT: [aten.rsqrt.default],
    Mode.SIGMOID_FWD: [aten.sigmoid.default],
    Mode.SIN: [aten.sin.default],
    Mode.SQRT: [aten.sqrt.default],
    Mode.SWISH_BWD: [aten.silu_backward.default],
    Mode.SWISH_FWD: [aten.silu.default],
    Mode.TAN: [aten.tan.default],
    Mode.TANH_FWD: [aten.tanh.default],
}
for _mode, _ops in _MODES.items():
    arithmetic(*_ops)(_of_mode(_mode))

arithmetic(aten.log2.default)(lambda w, x: w.log(x) * (1 / math.log(2)))
arithmetic(aten.log10.default)(lambda w, x: w.log(x) * (1 / math.log(10)))
arithmetic(aten.exp2.default)(lambda w, x: w.pow(2.0, x))
arithmetic(aten.trunc.default)(lambda w, x: w.where(x < 0, w.ceil(x), w.floor(x)))
arithmetic(aten.sign.default, aten.sgn.default)(
    lambda w, x: w.where(x > 0, 1, w.where(x < 0, -1, 0))
)


def _scaled(w: Writer, b: Operand, alpha: float) -> Traced:
    return operand(w, b) * as_number(alpha, w.result.data_type)


@rule(aten.add.Tensor, aten.add.Scalar)
def _add(w: Writer, a: Operand, b: Operand, alpha: float = 1) -> Traced:
    return operand(w, a) + _scaled(w, b, alpha)


@rule(aten.sub.Tensor, aten.sub.Scalar)
def _subtract(w: Writer, a: Operand, b: Operand, alpha: float = 1) -> Traced:
    return operand(w, a) - _scaled(w, b, alpha)


@rule(aten.rsub.Tensor, aten.rsub.Scalar)
def _subtract_from(w: Writer, a: Operand, b: Operand, alpha: float = 1) -> Traced:
    return _subtract(w, b, a, alpha)


@arithmetic(aten.fmod.Tensor, aten.fmod.Scalar)
def _fmod(w: Writer, a: Traced, b: Traced) -> Traced:
    if w.result.data_type not in FLOAT_TYPES and not b.value.constant:
        leave_out("an integer divisor may be 0, which PyTorch reports")
    return w.fmod(a, b)


@arithmetic(aten.remainder.Tensor, aten.remainder.Scalar)
def _remainder(w: Writer, a: Traced, b: Traced) -> Traced:
    rest = _fmod(w, a, b)
    return w.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


@arithmetic(aten.log1p.default)
def _log1p(w: Writer, x: Traced) -> Traced:
    """Kahan's form: the quotient undoes the rounding of the sum."""
    total = x + 1.0
    is_plain = (total == 1.0) | (x == math.inf)
    return w.where(is_plain, x, w.log(total) * (x / (total - 1.0)))


@arithmetic(aten.expm1.default)
def _expm1(w: Writer, x: Traced) -> Traced:
    """ELU is `expm1` below 0."""
    below = w.apply(Mode.ELU_FWD, -w.abs(x), options=(1.0,))
    return w.where(x > 0.0, -below * w.exp(x), w.where(x == 0.0, x, below))


# The powers that PyTorch does not take by logarithms either.
_POWERS: dict[float, Formula] = {
    1: lambda w, x: x,
    2: lambda w, x: x * x,
    3: lambda w, x: x * x * x,
    0.5: lambda w, x: w.sqrt(x),
    -0.5: lambda w, x: w.rsqrt(x),
    -1: lambda w, x: w.reciprocal(x),
    -2: lambda w, x: w.reciprocal(x * x),
}


@rule(aten.pow.Tensor_Scalar, aten.pow.Tensor_Tensor, aten.pow.Scalar)
def _power(w: Writer, base: Operand, exponent: Operand) -> Traced:
    is_number = not isinstance(exponent, Value | Size)
    if w.result.data_type not in FLOAT_TYPES and not (is_number and exponent >= 0):  # type: ignore[operator]
        leave_out("an integer's exponent may be negative")
    if is_number and (formula := _POWERS.get(exponent)):  # type: ignore[arg-type]
        return formula(w, operand(w, base))
    return w.pow(operand(w, base), operand(w, exponent))


def _gelu_mode(direction: str, approximate: str) -> Mode:
    return Mode[f"GELU_APPROX_TANH_{direction}" if approximate == "tanh" else f"GELU_{direction}"]


@arithmetic(aten.gelu.default)
def _gelu(w: Writer, x: Traced, approximate: str = "none") -> Traced:
    return w.apply(_gelu_mode("FWD", approximate), x)


@arithmetic(aten.gelu_backward.default)
def _gelu_backward(w: Writer, dy: Traced, x: Traced, approximate: str = "none") -> Traced:
    return w.apply(_gelu_mode("BWD", approximate), dy, x)


@rule(
    *(aten.clamp.default, aten.clamp.Tensor, aten.clamp_min.default, aten.clamp_min.Tensor),
)
def _clamp(w: Writer, x: Value, min: Operand | None = None, max: Operand | None = None) -> Traced:
    result = operand(w, x)
    if min is not None:
        result = w.maximum(result, operand(w, min))
    return result if max is None else w.minimum(result, operand(w, max))


rule(aten.clamp_max.default, aten.clamp_max.Tensor)(lambda w, x, most: _clamp(w, x, None, most))
rule(aten.hardtanh.default)(lambda w, x, least=-1, most=1: _clamp(w, x, least, most))


@rule(aten.where.self)
def _where(w: Writer, condition: Value, a: Value, b: Value) -> Traced:
    return w.where(_truth(w, condition), operand(w, a), operand(w, b))


# Comparisons and logic


def _common_type(*operands: Operand) -> DataType:
    """By PyTorch's own rule, in which a number or a tensor of rank 0 counts for less."""

    def stand_in(one: Operand) -> torch.Tensor | float:
        if isinstance(one, Value):
            return torch.empty(
                [1] * min(one.rank, 1), dtype=TORCH_TYPES[one.data_type], device="meta"
            )
        return 1 if isinstance(one, Size) else one

    first, second = map(stand_in, operands)
    return as_data_type(torch.result_type(first, second))


def _compare(mode: Mode, w: Writer, a: Operand, b: Operand) -> Traced:
    data_type = _common_type(a, b)
    return w.apply(mode, w.typed(a, data_type), w.typed(b, data_type))


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    _mode, _op = Mode[f"CMP_{'NEQ' if _name == 'ne' else _name.upper()}"], getattr(aten, _name)
    rule(_op.Tensor, _op.Scalar)(functools.partial(_compare, _mode))


def _truth(w: Writer, x: Operand) -> Traced:
    return w.typed(x, DataType.BOOLEAN)


def _logic(formula: Formula, w: Writer, *operands: Operand) -> Traced:
    if w.result.data_type is not DataType.BOOLEAN:
        leave_out("it works on the bits of integers")
    return formula(*(_truth(w, one) for one in operands))


_LOGIC: dict[str, Formula] = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a != b,
}
for _name, _formula in _LOGIC.items():
    _bitwise, _logical = getattr(aten, f"bitwise_{_name}"), getattr(aten, f"logical_{_name}")
    rule(_bitwise.Tensor, _bitwise.Scalar, _logical.default)(functools.partial(_logic, _formula))
rule(aten.bitwise_not.default, aten.logical_not.default)(
    functools.partial(_logic, lambda x: x == 0)
)
rule(aten.isnan.default)(lambda w, x: _compare(Mode.CMP_NEQ, w, x, x))
rule(aten.isinf.default)(lambda w, x: w.abs(w.floats(x)) == math.inf)


# Copies. The layout that they ask for matters only where a result leaves the region.


@rule(
    aten.clone.default,
    aten.lift_fresh_copy.default,
    aten._to_copy.default,
    takes_empty_tensors=True,
)
def _copy(w: Writer, x: Value, *_: object, pin_memory: bool | None = None, **__: object) -> Value:
    _refuse_pinned(pin_memory)
    return x


@rule(aten.copy.default)
def _copy_into(w: Writer, destination: Value, source: Value, non_blocking: bool = False) -> Value:
    return expanded(
        w,
        w.reshaped(source, source.shape[max(source.rank - destination.rank, 0) :]),
        destination.shape,
    )


# Tensors from numbers


def _refuse_pinned(pin_memory: bool | None) -> None:
    if pin_memory:
        leave_out("its result is pinned memory")


def _filled(w: Writer, number: float, pin_memory: bool | None = None, **_: object) -> Value:
    _refuse_pinned(pin_memory)
    data_type = w.result.data_type
    return Value(constant(as_number(number, data_type)), w.result.shape, data_type)


rule(aten.scalar_tensor.default)(_filled)
rule(aten.full.default, aten.full_like.default, aten.fill.Scalar)(
    lambda w, _, number, **options: _filled(w, number, **options)
)
rule(aten.new_full.default)(lambda w, _, __, number, **options: _filled(w, number, **options))
rule(aten.ones.default, aten.ones_like.default, aten.new_ones.default)(
    lambda w, *_, **options: _filled(w, 1, **options)
)
# An empty tensor is usually overwritten, and a constant takes no memory.
rule(
    *(aten.zeros.default, aten.zeros_like.default, aten.new_zeros.default),
    *(
        aten._efficientzerotensor.default,
        aten.empty.memory_format,
        aten.empty_like.default,
        aten.new_empty.default,
    ),
)(lambda w, *_, **options: _filled(w, 0, **options))


@rule(aten.arange.start, aten.arange.start_step)
def _arange(
    w: Writer,
    start: float,
    end: float,
    step: float = 1,
    pin_memory: bool | None = None,
    **_: object,
) -> Traced:
    _refuse_pinned(pin_memory)
    index = w.index(0, w.result.dims)
    if isinstance(start, float) or isinstance(step, float):
        if w.result.data_type not in FLOAT_TYPES:
            leave_out("it counts integers in steps that are floats")
        w.builder.float_type = DataType.DOUBLE
    return index * step + start if start else index * step


rule(aten.arange.default)(lambda w, end, **options: _arange(w, 0, end, **options))
