"""The derivative of a score modifier, from a table of textbook derivatives.

Autograd would be shorter, but it is switched off inside a custom op.
"""

import math
from collections.abc import Callable, Sequence

import torch

from hipdnn_py.ir.chain import Chain, Instruction
from hipdnn_py.ir.scalar.modes import PointwiseMode as Mode
from hipdnn_reference.pointwise import FUNCTIONS, typed_operands

Partial = torch.Tensor | float | None  # None where the result does not vary with an operand.


def _normal_density(x: torch.Tensor) -> torch.Tensor:
    return torch.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _sigmoid_derivative(x: torch.Tensor) -> torch.Tensor:
    return torch.sigmoid(x) * torch.sigmoid(-x)


def _tanh_gelu_curvature(x: torch.Tensor) -> torch.Tensor:
    scale, cubic = math.sqrt(2 / math.pi), 0.044715
    inner, inner_derivative = scale * (x + cubic * x**3), scale * (1 + 3 * cubic * x * x)
    terms = inner_derivative + 3 * scale * cubic * x * x - x * inner.tanh() * inner_derivative**2
    return terms / inner.cosh() ** 2


def _tie_shares(a: torch.Tensor, b: torch.Tensor) -> list[Partial]:
    return [torch.where(a == b, 0.5, 1.0)] * 2


# By each operand. They take the operands, and then the mode's options in order.
_PARTIALS: dict[Mode, Callable[..., list[Partial]]] = {
    Mode.ABS: lambda x: [x.sign()],
    Mode.ADD: lambda a, b: [1.0, 1.0],
    Mode.ADD_SQUARE: lambda a, b: [1.0, 2 * b],
    Mode.BINARY_SELECT: lambda mask, a, b: [None, 1.0, 1.0],
    Mode.COS: lambda x: [-x.sin()],
    Mode.DIV: lambda a, b: [1 / b, -a / b / b],
    Mode.ERF: lambda x: [2 / math.sqrt(math.pi) * torch.exp(-x * x)],
    Mode.EXP: lambda x: [x.exp()],
    Mode.IDENTITY: lambda x: [1.0],
    Mode.LOG: lambda x: [1 / x],
    Mode.MAX: _tie_shares,
    Mode.MIN: _tie_shares,
    Mode.MOD: lambda a, b: [1.0, -torch.trunc(a / b)],
    Mode.MUL: lambda a, b: [b, a],
    Mode.NEG: lambda x: [-1.0],
    Mode.POW: lambda a, b: [b * a ** (b - 1), (a**b * a.log()).masked_fill((a == 0) & (b >= 0), 0)],
    Mode.RECIPROCAL: lambda x: [-1 / (x * x)],
    Mode.RSQRT: lambda x: [-0.5 * x.rsqrt() ** 3],
    Mode.SIN: lambda x: [x.cos()],
    Mode.SQRT: lambda x: [0.5 / x.sqrt()],
    Mode.SUB: lambda a, b: [1.0, -1.0],
    Mode.TAN: lambda x: [x.cos() ** -2],
}
# The second derivative of each activation, by its backward mode.
_CURVATURES: dict[Mode, Callable[..., torch.Tensor]] = {
    Mode.ELU_BWD: lambda x, alpha: torch.where(x <= 0, alpha * x.exp(), 0),
    Mode.GELU_APPROX_TANH_BWD: _tanh_gelu_curvature,
    Mode.GELU_BWD: lambda x: _normal_density(x) * (2 - x * x),
    Mode.SIGMOID_BWD: lambda x: -_sigmoid_derivative(x) * torch.tanh(x / 2),
    Mode.SOFTPLUS_BWD: lambda x, beta: beta * _sigmoid_derivative(beta * x),
    Mode.SWISH_BWD: lambda x, beta: (
        beta * _sigmoid_derivative(beta * x) * (2 - beta * x * torch.tanh(beta * x / 2))
    ),
    Mode.TANH_BWD: lambda x: -2 * x.tanh() / x.cosh() ** 2,
}


def _partials(instruction: Instruction, operands: Sequence[torch.Tensor]) -> list[Partial]:
    mode, options, x = instruction.mode, instruction.typed_options, operands[-1]
    if mode in _PARTIALS:
        return _PARTIALS[mode](*operands, *options)
    if not mode.name.endswith(("_FWD", "_BWD")):
        return [None] * len(operands)
    backward = Mode[mode.name.replace("_FWD", "_BWD")]
    first = FUNCTIONS[backward](torch.ones_like(x), x, *options)
    if mode is not backward:
        return [first]
    return [first, operands[0] * _CURVATURES[mode](x, *options) if mode in _CURVATURES else None]


def _is_taken(
    instruction: Instruction, operands: Sequence[torch.Tensor], port: int
) -> torch.Tensor:
    """Where the result comes from this operand. Elsewhere the derivative is 0, even by a NaN."""
    first, last = operands[0], operands[-1]
    match instruction.mode:
        case Mode.BINARY_SELECT:
            return first if port == 1 else ~first
        case Mode.MAX:
            return ~(operands[port] < operands[1 - port])
        case Mode.MIN:
            return ~(operands[port] > operands[1 - port])
        case Mode.POW if port == 0:
            return last != 0
        case Mode.RELU_FWD | Mode.RELU_BWD:
            low, high, slope = instruction.typed_options
            is_clipped = (last <= (low or 0)) & (not slope)
            if high is not None:
                is_clipped |= last >= high if instruction.mode is Mode.RELU_FWD else last > high
            return ~is_clipped
    return torch.ones_like(first, dtype=torch.bool)


def derivative(chain: Chain, values: Sequence[torch.Tensor], by: int = 0) -> torch.Tensor:
    """The derivative of the result by the value at one position, given every value of the chain."""
    result, *stated = chain.results
    if stated:
        return values[stated[0]].double()
    zeros = torch.zeros_like(values[0])
    # For each value that varies with that one: its derivative, and where it does vary.
    varying = {by: (zeros + 1, zeros == 0)}
    first = len(values) - len(chain.instructions)
    for position, instruction in enumerate(chain.instructions, first):
        if instruction.axis is not None or not values[position].is_floating_point():
            continue
        if not varying.keys() & {*instruction.operands}:
            continue
        given = [values[operand] for operand in instruction.operands]
        operands = typed_operands(instruction, given, keeps_digits=True)
        for port, outer in enumerate(_partials(instruction, operands)):
            if outer is not None and instruction.operands[port] in varying:
                inner, varies = varying[instruction.operands[port]]
                varies = varies & _is_taken(instruction, operands, port)
                total, anywhere = varying.get(position, (zeros, zeros != 0))
                varying[position] = total + torch.where(varies, outer * inner, 0), anywhere | varies
    return varying[result][0] if result in varying else zeros
