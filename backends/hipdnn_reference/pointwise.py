"""Chains on torch tensors.

The formulas are PyTorch's own functions. None is shared with the kernels, so a mistake in one of
theirs shows.
"""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch.nn import functional

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.chain import Chain, Instruction
from hipdnn_py.ir.scalar.modes import PointwiseMode as Mode
from hipdnn_py.ir.values import Scalar
from hipdnn_reference import formats
from hipdnn_reference.dropout import random_bits

Index = Callable[[int], torch.Tensor]  # Gives the indices along an axis, shaped to broadcast.


def _relu(x: torch.Tensor, low: float, high: float | None, slope: float) -> torch.Tensor:
    below = low + slope * (x - low) if low else slope * x
    y = torch.where(x <= low, below if slope else torch.full_like(x, low), x)
    return y if high is None else y.masked_fill(x >= high, high)


def _relu_backward(
    loss: torch.Tensor, x: torch.Tensor, low: float, high: float | None, slope: float
) -> torch.Tensor:
    gradient = torch.where(x <= low, slope * loss if slope else torch.zeros_like(loss), loss)
    return gradient if high is None else gradient.masked_fill(x > high, 0)


def _mod(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """An integer's remainder by 0 is 0 here, where PyTorch would raise."""
    return torch.fmod(a, b if b.is_floating_point() else b.where((b != 0) & (b != -1), 1))


def _floor_divide(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    if a.is_floating_point():
        return a // b
    return torch.where((b == 0) | (b == -1), a * b, a // b.where((b != 0) & (b != -1), 1))


def _gelu_backward(loss: torch.Tensor, x: torch.Tensor, approximate: str = "none") -> torch.Tensor:
    gradient: torch.Tensor = torch.ops.aten.gelu_backward(loss, x, approximate=approximate)
    return gradient


_SOFTPLUS_THRESHOLD = 40  # Past it, softplus is the identity to the last bit of float64.
# Each takes the operands, and then the mode's options in order.
FUNCTIONS: dict[Mode, Callable[..., torch.Tensor]] = {
    Mode.ABS: torch.abs,
    Mode.ADD: torch.add,
    Mode.ADD_SQUARE: lambda a, b: a + b * b,
    Mode.BINARY_SELECT: torch.where,
    Mode.CEIL: torch.ceil,
    Mode.CMP_EQ: torch.eq,
    Mode.CMP_GE: torch.ge,
    Mode.CMP_GT: torch.gt,
    Mode.CMP_LE: torch.le,
    Mode.CMP_LT: torch.lt,
    Mode.CMP_NEQ: torch.ne,
    Mode.COS: torch.cos,
    Mode.DIV: torch.div,
    Mode.ELU_BWD: lambda loss, x, alpha: torch.where(x <= 0, loss * alpha * x.exp(), loss),
    Mode.ELU_FWD: functional.elu,
    Mode.ERF: torch.erf,
    Mode.EXP: torch.exp,
    Mode.FLOOR: torch.floor,
    Mode.FLOOR_DIV: _floor_divide,
    Mode.GELU_APPROX_TANH_BWD: lambda loss, x: _gelu_backward(loss, x, "tanh"),
    Mode.GELU_APPROX_TANH_FWD: lambda x: functional.gelu(x, approximate="tanh"),
    Mode.GELU_BWD: _gelu_backward,
    Mode.GELU_FWD: functional.gelu,
    Mode.GEN_INDEX: torch.clone,
    Mode.IDENTITY: torch.clone,
    Mode.LOG: torch.log,
    Mode.LOGICAL_AND: torch.logical_and,
    Mode.LOGICAL_NOT: torch.logical_not,
    Mode.LOGICAL_OR: torch.logical_or,
    Mode.MAX: torch.maximum,
    Mode.MIN: torch.minimum,
    Mode.MOD: _mod,
    Mode.MUL: torch.mul,
    Mode.NEG: torch.neg,
    Mode.POW: torch.pow,
    Mode.RANDOM_BITS: lambda seed, offset, *at: random_bits(seed, offset, 0 * seed, 0 * seed, *at),
    Mode.RECIPROCAL: torch.reciprocal,
    Mode.RELU_BWD: _relu_backward,
    Mode.RELU_FWD: _relu,
    Mode.RSQRT: torch.rsqrt,
    Mode.SIGMOID_BWD: lambda loss, x: loss * torch.sigmoid(x) * torch.sigmoid(-x),
    Mode.SIGMOID_FWD: torch.sigmoid,
    Mode.SIN: torch.sin,
    Mode.SOFTPLUS_BWD: lambda loss, x, beta: loss * torch.sigmoid(beta * x),
    Mode.SOFTPLUS_FWD: lambda x, beta: functional.softplus(x, beta, _SOFTPLUS_THRESHOLD),
    Mode.SQRT: torch.sqrt,
    Mode.SUB: torch.sub,
    Mode.SWISH_BWD: lambda loss, x, beta: (
        loss * torch.sigmoid(beta * x) * (1 + beta * x * torch.sigmoid(-beta * x))
    ),
    Mode.SWISH_FWD: lambda x, beta: x * torch.sigmoid(beta * x),
    Mode.TAN: torch.tan,
    Mode.TANH_BWD: lambda loss, x: loss * torch.cosh(x) ** -2,
    Mode.TANH_FWD: torch.tanh,
}


def as_tensor(value: torch.Tensor | Scalar, device: torch.device) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value
    exact_type = torch.float64 if isinstance(value, float) else torch.int64
    return torch.full((), value, dtype=exact_type, device=device)


def _in_type(values: torch.Tensor, data_type: DataType, keeps_digits: bool) -> torch.Tensor:
    """FLOAT values come as float64, so that a formula's own steps round nothing."""
    if data_type is DataType.FLOAT:
        return values.double() if keeps_digits else values.float().double()
    return formats.rounded(values, data_type)


def typed_operands(
    instruction: Instruction, operands: Sequence[torch.Tensor], keeps_digits: bool
) -> list[torch.Tensor]:
    """In the instruction's compute type, and broadcast against each other."""
    types = instruction.operand_types
    typed = (_in_type(*pair, keeps_digits) for pair in zip(operands, types, strict=True))
    return list(torch.broadcast_tensors(*typed))  # type: ignore[no-untyped-call]


def evaluate(
    chain: Chain,
    given: Iterable[torch.Tensor],
    index: Index,
    *,
    keeps_digits: bool = False,
    look_up: Callable[[Instruction, list[torch.Tensor]], torch.Tensor] | None = None,
) -> list[torch.Tensor]:
    """Every value, from the `given` arguments and reads. With `keeps_digits`, FLOAT is float64."""

    def apply(instruction: Instruction, operands: list[torch.Tensor]) -> torch.Tensor:
        typed = typed_operands(instruction, operands, keeps_digits)
        result = FUNCTIONS[instruction.mode](*typed, *instruction.typed_options)
        if instruction.pair_gap:
            first, second = result.reshape(-1, 2, instruction.pair_gap).unbind(1)
            result = torch.stack([-second, first], 1).view(result.shape)
        return _in_type(result, instruction.result_type, keeps_digits)

    return chain.evaluate(given, index, apply, look_up)
