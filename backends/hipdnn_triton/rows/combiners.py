"""How terms combine: one at a time in each lane of a tile, and then across the lanes.

A *lane* is one position in a tile. Its *state* stands for all the terms that it has seen:

| combine | state |
|---|---|
| ADD, MUL, MIN, MAX, MEAN | The result so far |
| DEVIATION | The mean, the sum of squared deviations from it, and that sum scaled down |
| ROOT_MEAN_SQUARE | The sum of squares, and that sum scaled down |
| SUM_EXP | The maximum, and the sum of the exponentials of the terms less that maximum |

A scaled-down sum is used only if the plain one has overflowed.
"""

import math
from typing import NamedTuple

import torch
import triton
import triton.language as tl

from hipdnn_py.dtypes import TORCH_TYPES, DataType
from hipdnn_py.ir.primitives import Combine
from hipdnn_triton.codegen import scalar_functions
from hipdnn_triton.codegen.writer import triton_type
from hipdnn_triton.common.field_types import Constant, Scalar, Tile

_INFINITY = tl.constexpr(math.inf)
# After this factor no float32's square overflows, and none that could have is lost.
_SCALE_DOWN = tl.constexpr(2.0**-80)
_SCALE_UP = tl.constexpr(2.0**80)
_STATE_SIZES = {Combine.DEVIATION: 3, Combine.ROOT_MEAN_SQUARE: 2, Combine.SUM_EXP: 2}


class Combiner(NamedTuple):
    name: Constant  # Of the `Combine`.
    dtype: Constant
    identity: Constant  # A term that changes nothing.
    start: Constant  # The first member of a state that has seen nothing. The others are 0.
    state_size: Constant
    phase: Constant  # The pass over a row in which it sees its terms.


def state_size(combine: Combine) -> int:
    return _STATE_SIZES.get(combine, 1)


def make_combiner(combine: Combine, data_type: DataType, phase: int = 0) -> Combiner:
    dtype = TORCH_TYPES[data_type]
    identity = _identity(combine, dtype)
    return Combiner(
        name=tl.constexpr(combine.name),
        dtype=tl.constexpr(triton_type(data_type)),
        identity=tl.constexpr(identity),
        # The gap between a maximum of -inf and a term of -inf would be NaN.
        start=tl.constexpr(torch.finfo(dtype).min if combine is Combine.SUM_EXP else identity),
        state_size=tl.constexpr(state_size(combine)),
        phase=tl.constexpr(phase),
    )


def _identity(combine: Combine, dtype: torch.dtype) -> float:
    if combine is Combine.MIN:
        return math.inf if dtype.is_floating_point else torch.iinfo(dtype).max
    if combine in (Combine.MAX, Combine.SUM_EXP):
        return -math.inf if dtype.is_floating_point else torch.iinfo(dtype).min
    return 1 if combine is Combine.MUL else 0


# In each lane


@triton.jit
def empty_state(combiner: Combiner, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tl.tuple:
    state: tl.tuple = (tl.full([ROWS, COLUMNS], combiner.start, combiner.dtype),)
    for _ in tl.static_range(combiner.state_size - 1):
        state = state + (tl.zeros([ROWS, COLUMNS], combiner.dtype),)
    return state


@triton.jit
def state_of(combiner: Combiner, terms: Tile) -> tl.tuple:
    """The state of lanes that have each seen one term."""
    if combiner.name == "DEVIATION":
        return terms, tl.zeros_like(terms), tl.zeros_like(terms)
    elif combiner.name == "ROOT_MEAN_SQUARE":
        return terms * terms, _scaled_product(terms, terms)
    elif combiner.name == "SUM_EXP":
        return terms, tl.full(terms.shape, 1, terms.dtype)
    else:
        return (terms,)


@triton.jit
def updated(
    combiner: Combiner, state: tl.tuple, terms: Tile, inside: Tile, count: Scalar
) -> tl.tuple:
    """With one more term in each lane that is `inside`. Those have then seen `count` terms."""
    # The other lanes get a term that changes nothing.
    if combiner.name == "MEAN" or combiner.name == "DEVIATION":
        x = tl.where(inside, terms, state[0])
    else:
        x = tl.where(inside, terms, tl.full([1, 1], combiner.identity, combiner.dtype))

    if combiner.name == "ADD":
        return (state[0] + x,)
    elif combiner.name == "MUL":
        return (state[0] * x,)
    elif combiner.name == "MIN":
        return (scalar_functions.minimum(state[0], x),)
    elif combiner.name == "MAX":
        return (scalar_functions.maximum(state[0], x),)
    elif combiner.name == "ROOT_MEAN_SQUARE":
        return state[0] + x * x, state[1] + _scaled_product(x, x)
    elif combiner.name == "SUM_EXP":
        # One exponential rescales either the sum or the new term, whichever is the smaller.
        gap = x - state[0]
        factor = tl.exp2(tl.abs(gap) * -scalar_functions.LOG2_E)
        total = tl.where(gap > 0, state[1] * factor + 1, state[1] + factor)
        return tl.maximum(x, state[0]), total
    else:  # Welford's method.
        step = x - state[0]
        # An infinite mean would subtract itself, and become NaN.
        mean = state[0] + tl.where(tl.abs(state[0]) == _INFINITY, x, step) * (1 / count.to(x.dtype))
        if combiner.name == "MEAN":
            return (mean,)
        else:
            return mean, state[1] + step * (x - mean), state[2] + _scaled_product(step, x - mean)


@triton.jit
def _scaled_product(a: Tile, b: Tile) -> Tile:
    return (a * _SCALE_DOWN) * (b * _SCALE_DOWN)


# Across the lanes of each row


@triton.jit
def merged(combiner: Combiner, state: tl.tuple, counts: Tile, length: Scalar) -> tl.tuple:
    """One state for each row, of `length` terms. `counts` are the lanes' own, and may be 0."""
    is_used = counts > 0
    first = tl.where(is_used, state[0], tl.full([1, 1], combiner.identity, combiner.dtype))
    if combiner.name == "ADD":
        return (_sum(first),)
    elif combiner.name == "MUL":
        return (tl.reduce(first, 1, _product)[:, None],)
    elif combiner.name == "MIN":
        return (_keeping_nan(tl.min(first, 1)[:, None], first),)
    elif combiner.name == "MAX":
        return (_keeping_nan(tl.max(first, 1)[:, None], first),)
    elif combiner.name == "ROOT_MEAN_SQUARE":
        return _sum(first), _sum(tl.where(is_used, state[1], 0))
    elif combiner.name == "SUM_EXP":
        largest = tl.max(first, 1)[:, None]
        return largest, _sum(tl.where(is_used, state[1] * tl.exp(first - largest), 0))
    else:
        return _merged_moments(combiner, state, counts.to(combiner.dtype), length)


@triton.jit
def _merged_moments(combiner: Combiner, state: tl.tuple, counts: Tile, length: Scalar) -> tl.tuple:
    """The corrected two-pass method. The correction makes the mean of equal terms exact."""
    is_used = counts > 0
    length = tl.cast(length, combiner.dtype)
    shares = counts * (1 / length)
    rough_mean = _sum(tl.where(is_used, state[0] * shares, 0))
    offsets = tl.where(is_used, state[0] - rough_mean, 0)
    correction = _sum(offsets * shares)
    mean = tl.where(tl.abs(rough_mean) == _INFINITY, rough_mean, rough_mean + correction)
    if combiner.name == "MEAN":
        return (mean,)
    else:
        squares = _sum(tl.where(is_used, state[1], 0) + offsets * offsets * counts)
        scaled = _sum(tl.where(is_used, state[2], 0) + _scaled_product(offsets, offsets) * counts)
        squares -= correction * correction * length
        scaled -= _scaled_product(correction, correction) * length
        return mean, squares, scaled


@triton.jit
def _sum(values: Tile) -> Tile:
    return tl.sum(values, 1)[:, None]


@triton.jit
def _product(a: Tile, b: Tile) -> Tile:
    return a * b


@triton.jit
def _keeping_nan(extremes: Tile, values: Tile) -> Tile:
    """`tl.min` and `tl.max` skip a NaN, but a sum keeps it."""
    nan = _sum(tl.where(values != values, values, 0))
    return tl.where(nan != nan, nan, extremes)


@triton.jit
def finished(combiner: Combiner, state: tl.tuple, length: Scalar) -> Tile:
    """Each row's total, from the state of all its terms."""
    if combiner.name == "DEVIATION":
        return _root_of_mean(state[1], state[2], length)
    elif combiner.name == "ROOT_MEAN_SQUARE":
        return _root_of_mean(state[0], state[1], length)
    elif combiner.name == "SUM_EXP":
        has_finite_maximum = (state[1] > 0) & (state[0] < _INFINITY)
        return tl.where(has_finite_maximum, state[1], _INFINITY - _INFINITY)  # NaN, as unfused.
    else:
        return state[0]


@triton.jit
def _root_of_mean(squares: Tile, scaled: Tile, length: Scalar) -> Tile:
    has_overflowed = ~(tl.abs(squares) < _INFINITY)
    mean = tl.where(has_overflowed, scaled, squares) / tl.cast(length, squares.dtype)
    root = scalar_functions.sqrt(tl.where(mean < 0, 0, mean))
    return tl.where(has_overflowed, root * _SCALE_UP, root)
