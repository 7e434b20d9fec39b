"""Every pointwise mode beside PyTorch's function, and the values at which the two could differ."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F

from tests.kernels.attention.test_score_modifiers import ACTIVATIONS, BINARY, UNARY
from tests.support.memory import DEVICE

_SHOWN = 6  # Mismatches of one case. The rest are counted.


class Case(NamedTuple):
    """Both functions take two operands, and most read only the first."""

    ours: Callable
    pytorch: Callable
    ulps: int = 0  # The relative error allowed, in units of the type's epsilon.
    is_binary: bool = False
    cancels: bool = False  # PyTorch's own formula does, so its error is absolute.
    has_signed_zeros: bool = True
    exact: Callable | None = None  # In float64, where PyTorch's function is not that.


def _of_one(method, function, *constants, options=None, **fields):
    return Case(
        lambda graph, a, b: getattr(graph, method)(a, *constants, **options or {}),
        lambda a, b: function(a, *(torch.full_like(a, constant) for constant in constants)),
        **fields,
    )


def _of_two(method, function, **fields):
    return Case(lambda g, a, b: getattr(g, method)(a, b), function, is_binary=True, **fields)


def _backward(method, function, options):
    def gradient(a, b):
        x = a.detach().requires_grad_()
        return torch.autograd.grad(function(x), x, torch.full_like(x, -2))[0]

    def ours(graph, a, b):
        return getattr(graph, f"{method}_backward")(-2.0, a, **options)

    return Case(ours, gradient, ulps=64, cancels=True, has_signed_zeros=False)


def _in_numpy(function):
    def apply(*operands):
        with np.errstate(all="ignore"):
            arrays = [operand.cpu().numpy() for operand in operands[: function.nin]]
            return torch.from_numpy(function(*arrays)).to(DEVICE)

    return apply


def _cases():
    ulps = dict.fromkeys(("cos", "erf", "exp", "log", "pow", "rsqrt", "sin"), 4) | {"tan": 8}
    cases = {name: _of_one(name, f, ulps=ulps.get(name, 0)) for name, f in UNARY.items()}
    cases |= {name: _of_two(name, f, ulps=ulps.get(name, 0)) for name, f in BINARY.items()}
    activations = ACTIVATIONS | {
        "relu": (F.relu, {}),
        "softplus": (lambda x: F.softplus(x, 2, threshold=40), {"softplus_beta": 2}),
        "swish": (F.silu, {}),
    }
    for name, (function, options) in activations.items():
        cancels = name.startswith("gelu")
        cases[name] = _of_one(name, function, options=options, ulps=64, cancels=cancels)
        cases[f"{name}_backward"] = _backward(name, function, options)
    clips = {"lower_clip": 0.1, "upper_clip": 6}
    cases |= {
        "relu": _of_one("relu", F.relu),
        "clipped relu": _of_one("relu", lambda x: F.hardtanh(x, 0.1, 6), options=clips),
        "leaky relu": _of_one(
            "relu", lambda x: F.leaky_relu(x, 0.1), options={"negative_slope": 0.1}
        ),
        "binary_select": Case(
            lambda g, a, b: g.binary_select(b, 7.0, a),
            lambda a, b: torch.where(a != 0, b, 7.0),
            is_binary=True,
        ),
        "a product less itself": Case(
            lambda g, a, b: g.sub(g.mul(a, b), g.max(g.mul(a, b), -math.inf)),
            lambda a, b: a * b - a * b,
            is_binary=True,
        ),
        "div by 3": _of_one("div", torch.div, 3.0),
        "mod 7": _of_one("mod", torch.fmod, 7.0),
        "pow 2": _of_one("pow", lambda a, _: a * a, 2),
        "pow 3": _of_one("pow", torch.pow, 3, ulps=2),
        "pow -0.5": _of_one("pow", torch.pow, -0.5, ulps=4),
    }
    # On the CPU, PyTorch's vector instructions have answers of their own for these.
    exact = {
        "sqrt": _in_numpy(np.sqrt),
        "mod": _in_numpy(np.fmod),
        "elu_backward": lambda a, b: -2 * torch.where(a <= 0, 0.7 * a.exp(), 1),
    }
    cases |= {name: cases[name]._replace(exact=function) for name, function in exact.items()}
    if torch.device(DEVICE).type == "cpu":  # And for a tie of 0 with -0.
        cases |= {n: cases[n]._replace(has_signed_zeros=False) for n in ("max", "min", "relu")}
    return cases


CASES = _cases()


def special_values(dtype, *, few=False):
    limits = torch.finfo(dtype)
    denormal = limits.smallest_normal / 11
    sizes = [0, denormal, 0.1, 1, 3, 3e9, math.inf]
    if not few:
        sizes += [limits.smallest_normal * limits.eps, limits.smallest_normal, 1e-20, 1e-3, 0.5]
        sizes += [0.1 + 1e-10, 2, 2.5, 5, 6, 7, 13.24, 50, 88, 100, 720, 1e4, 2**23 + 1, 1e20]
        sizes += [limits.max]
    sizes = torch.tensor(sizes, dtype=dtype, device=DEVICE)
    return torch.cat([sizes, -sizes, sizes.new_tensor([math.nan])])


def all_pairs(values):
    return [grid.contiguous() for grid in torch.meshgrid(values, values, indexing="ij")]


def mismatches(name, found, a, b, least_ulps=0):
    """A line for each. A result may be PyTorch's in the same type, or in float64 and rounded."""
    case, limits = CASES[name], torch.finfo(a.dtype)
    ulps = max(case.ulps, least_ulps) if case.ulps else 0
    floor = 2 * limits.smallest_normal * limits.eps if ulps else 0
    if case.cancels:
        floor = floor + 16 * limits.eps * a.abs().clamp(max=1).double()

    def agrees(expected):
        error = (found.double() - expected.double()).abs()
        is_close = expected.isfinite() & (
            error <= floor + ulps * limits.eps * expected.abs().double()
        )
        is_right = is_close | (found == expected) | (found.isnan() & expected.isnan())
        is_flipped = (found == 0) & (expected == 0) & (found.signbit() != expected.signbit())
        return is_right & ~is_flipped if case.has_signed_zeros else is_right

    expected = case.pytorch(a, b).to(a.dtype)
    exact = (case.exact or case.pytorch)(a.double(), b.double())
    is_wrong = ~(agrees(expected) | agrees(exact.to(a.dtype)))
    columns = (tensor[is_wrong].tolist() for tensor in (a, b, found, expected))
    lines = [
        f"{name}({f'{x!r}, {y!r}' if case.is_binary else repr(x)}) is {ours!r}, not {right!r}"
        for x, y, ours, right in zip(*columns, strict=True)
    ]
    lines = list(dict.fromkeys(lines))
    return lines[:_SHOWN] + [f"{name}: {len(lines) - _SHOWN} more"] * (len(lines) > _SHOWN)
