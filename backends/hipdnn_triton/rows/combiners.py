"""How terms combine: first in each lane of a tile, and then across the lanes.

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
from hipdnn_triton.rows.fixed_point import sum_in_any_order

# Triton 3.6 cannot pass on a tuple that holds a string, so the kinds are numbers.
_ADD = tl.constexpr(Combine.ADD.value)
_MUL = tl.constexpr(Combine.MUL.value)
_MIN = tl.constexpr(Combine.MIN.value)
_MAX = tl.constexpr(Combine.MAX.value)
_MEAN = tl.constexpr(Combine.MEAN.value)
_DEVIATION = tl.constexpr(Combine.DEVIATION.value)
_ROOT_MEAN_SQUARE = tl.constexpr(Combine.ROOT_MEAN_SQUARE.value)
_SUM_EXP = tl.constexpr(Combine.SUM_EXP.value)

_INFINITY = tl.constexpr(math.inf)
# After this factor no float32's square overflows, and none that could have is lost.
_SCALE_DOWN = tl.constexpr(2.0**-80)
_SCALE_UP = tl.constexpr(2.0**80)
_STATE_SIZES = {Combine.DEVIATION: 3, Combine.ROOT_MEAN_SQUARE: 2, Combine.SUM_EXP: 2}


class Combiner(NamedTuple):
    kind: Constant  # The value of its `Combine`.
    dtype: Constant
    identity: Constant  # A term that changes nothing.
    start: Constant  # The first member of a state that has seen nothing. The others are 0.
    state_size: Constant
    phase: Constant  # The pass over a row in which it sees its terms.
    keeps_order: Constant  # Whether a sum across lanes must not depend on their layout.


def state_size(combine: Combine) -> int:
    return _STATE_SIZES.get(combine, 1)


def make_combiner(
    combine: Combine, data_type: DataType, phase: int = 0, keeps_order: bool = False
) -> Combiner:
    dtype = TORCH_TYPES[data_type]
    identity = _identity(combine, dtype)
    return Combiner(
        kind=tl.constexpr(combine.value),
        dtype=tl.constexpr(triton_type(data_type)),
        identity=tl.constexpr(identity),
        # The gap between a maximum of -inf and a term of -inf would be NaN.
        start=tl.constexpr(torch.finfo(dtype).min if combine is Combine.SUM_EXP else identity),
        state_size=tl.constexpr(state_size(combine)),
        phase=tl.constexpr(phase),
        keeps_order=tl.constexpr(keeps_order),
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
def state_of(combiner: Combiner, terms: tl.tuple) -> tl.tuple:
    """The state of lanes that have seen one term of each of these tiles.

    A mean takes a power of two of them, so that it is exact if they are equal.
    """
    if combiner.kind == _MEAN or combiner.kind == _DEVIATION:
        mean = terms[0] * (1 / len(terms))
        for number in tl.static_range(1, len(terms)):
            mean += terms[number] * (1 / len(terms))
        if combiner.kind == _MEAN:
            return (mean,)
        else:
            return (mean,) + _squares(terms, mean)
    elif combiner.kind == _ROOT_MEAN_SQUARE:
        return _squares(terms, 0)
    else:
        result = terms[0]
        for number in tl.static_range(1, len(terms)):
            result = _combined(combiner, result, terms[number])
        if combiner.kind == _SUM_EXP:
            largest = tl.where(result == -_INFINITY, combiner.start, result)
            total = _exp(terms[0] - largest)
            for number in tl.static_range(1, len(terms)):
                total += _exp(terms[number] - largest)
            return largest, total
        else:
            return (result,)


@triton.jit
def state_of_some(combiner: Combiner, terms: tl.tuple, insides: tl.tuple, counts: Tile) -> tl.tuple:
    """As `state_of`, for the `counts` terms that are inside. A lane's first is, if any is."""
    padded: tl.tuple = ()
    if combiner.kind == _MEAN or combiner.kind == _DEVIATION:
        # Distances from one of a few terms lose only a few bits, and those from itself add nothing.
        pivot = tl.where(tl.abs(terms[0]) == _INFINITY, 0, terms[0])
        shift = pivot * 0
        for number in tl.static_range(len(terms)):
            padded = padded + (tl.where(insides[number], terms[number], pivot),)
            shift += (padded[number] - pivot) * (1 / len(terms))
        shift *= len(terms) / counts.to(combiner.dtype)
        if combiner.kind == _MEAN:
            return (pivot + shift,)
        else:
            squares, scaled = _squares(padded, pivot)
            squares -= shift * shift * counts
            return pivot + shift, squares, scaled - _scaled_product(shift, shift) * counts
    else:
        for number in tl.static_range(len(terms)):
            padded = padded + (or_identity(combiner, terms[number], insides[number]),)
        return state_of(combiner, padded)


@triton.jit
def joined(
    combiner: Combiner, state: tl.tuple, other: tl.tuple, other_count: Tile, count: Tile
) -> tl.tuple:
    """One state from two. `count` is of the terms of both, and is not 0."""
    if combiner.kind == _MEAN or combiner.kind == _DEVIATION:  # Chan's method.
        step = other[0] - state[0]
        share = tl.cast(other_count, combiner.dtype) / tl.cast(count, combiner.dtype)
        # An infinite mean would subtract itself, and become NaN.
        mean = state[0] + tl.where(tl.abs(state[0]) == _INFINITY, other[0], step) * share
        if combiner.kind == _MEAN:
            return (mean,)
        else:
            rest = (other[0] - mean) * tl.cast(other_count, combiner.dtype)
            squares = state[1] + other[1] + step * rest
            return mean, squares, state[2] + other[2] + _scaled_product(step, rest)
    elif combiner.kind == _ROOT_MEAN_SQUARE:
        return state[0] + other[0], state[1] + other[1]
    elif combiner.kind == _SUM_EXP:
        # One exponential rescales whichever sum has the smaller maximum.
        gap = other[0] - state[0]
        factor = _exp(-tl.abs(gap))
        total = tl.where(gap > 0, state[1] * factor + other[1], other[1] * factor + state[1])
        return _combined(combiner, state[0], other[0]), total
    else:
        return (_combined(combiner, state[0], other[0]),)


@triton.jit
def chosen(condition: Tile, state: tl.tuple, other: tl.tuple) -> tl.tuple:
    """As `tl.where`, for states."""
    result: tl.tuple = ()
    for member in tl.static_range(len(state)):
        result = result + (tl.where(condition, state[member], other[member]),)
    return result


@triton.jit
def or_identity(combiner: Combiner, terms: Tile, inside: Tile) -> Tile:
    return tl.where(inside, terms, tl.cast(combiner.identity, combiner.dtype))


@triton.jit
def _combined(combiner: Combiner, a: Tile, b: Tile) -> Tile:
    if combiner.kind == _ADD:
        return a + b
    elif combiner.kind == _MUL:
        return a * b
    elif combiner.kind == _MIN:
        return scalar_functions.minimum(a, b)
    else:
        return scalar_functions.maximum(a, b)


@triton.jit
def _squares(terms: tl.tuple, centre: Tile) -> tl.tuple:
    """The sum of the squares of their distances from the centre, and that sum scaled down."""
    distance = terms[0] - centre
    squares, scaled = distance * distance, _scaled_product(distance, distance)
    for number in tl.static_range(1, len(terms)):
        distance = terms[number] - centre
        squares += distance * distance
        scaled += _scaled_product(distance, distance)
    return squares, scaled


@triton.jit
def _scaled_product(a: Tile, b: Tile) -> Tile:
    return (a * _SCALE_DOWN) * (b * _SCALE_DOWN)


@triton.jit
def _exp(x: Tile) -> Tile:
    return tl.exp2(x * scalar_functions.LOG2_E)


# Across the lanes of each row


@triton.jit
def state_of_rows(
    combiner: Combiner, terms: tl.tuple, last_inside: Tile, length: Scalar
) -> tl.tuple:
    """One state for each row, from tiles that lie side by side. Only the last may overhang."""
    LAST: tl.constexpr = len(terms) - 1
    if combiner.kind == _MEAN or combiner.kind == _DEVIATION:
        return _moments(combiner, terms, last_inside, length)
    else:
        padded: tl.tuple = (or_identity(combiner, terms[LAST], last_inside),)
        for number in tl.static_range(LAST):
            padded = padded + (terms[number],)
        return _across_lanes(combiner, state_of(combiner, padded))


@triton.jit
def merged(combiner: Combiner, state: tl.tuple, counts: Tile, length: Scalar) -> tl.tuple:
    """One state for each row, of `length` terms. `counts` are the lanes' own.

    A lane that has seen no term must have the empty state.
    """
    if combiner.kind == _MEAN:
        return _moments(combiner, (state[0],), counts, length)
    elif combiner.kind == _DEVIATION:
        mean, squares, scaled = _moments(combiner, (state[0],), counts, length)
        return mean, squares + _sum(combiner, state[1]), scaled + _sum(combiner, state[2])
    else:
        return _across_lanes(combiner, state)


@triton.jit
def _across_lanes(combiner: Combiner, state: tl.tuple) -> tl.tuple:
    if combiner.kind == _ADD:
        return (_sum(combiner, state[0]),)
    elif combiner.kind == _MUL:
        return (tl.reduce(state[0], 1, _product)[:, None],)
    elif combiner.kind == _MIN:
        return (_keeping_nan(combiner, tl.min(state[0], 1)[:, None], state[0]),)
    elif combiner.kind == _MAX:
        return (_keeping_nan(combiner, tl.max(state[0], 1)[:, None], state[0]),)
    elif combiner.kind == _ROOT_MEAN_SQUARE:
        return _sum(combiner, state[0]), _sum(combiner, state[1])
    else:
        largest = tl.max(state[0], 1)[:, None]
        return largest, _sum(combiner, state[1] * _exp(state[0] - largest))


@triton.jit
def _moments(combiner: Combiner, terms: tl.tuple, last_counts: Tile, length: Scalar) -> tl.tuple:
    """The corrected two-pass method. The correction makes the mean of equal terms exact.

    Each term of the last tile counts `last_counts` times. Those may be 0, or be a mask.
    """
    LAST: tl.constexpr = len(terms) - 1
    is_used = last_counts != 0
    counts = 1.0 if last_counts.dtype.is_bool() else last_counts.to(combiner.dtype)
    length = tl.cast(length, combiner.dtype)
    share = 1 / tl.maximum(length, 1)
    shares = tl.where(is_used, terms[LAST] * (counts * share), 0)
    for number in tl.static_range(LAST):
        shares += terms[number] * share
    rough_mean = _sum(combiner, shares)

    offset = tl.where(is_used, terms[LAST] - rough_mean, 0)
    shares = offset * (counts * share)
    squares, scaled = offset * offset * counts, _scaled_product(offset, offset) * counts
    for number in tl.static_range(LAST):
        offset = terms[number] - rough_mean
        shares += offset * share
        squares += offset * offset
        scaled += _scaled_product(offset, offset)
    correction = _sum(combiner, shares)
    mean = tl.where(tl.abs(rough_mean) == _INFINITY, rough_mean, rough_mean + correction)
    if combiner.kind == _MEAN:
        return (mean,)
    else:
        squares = _sum(combiner, squares) - correction * correction * length
        return (
            mean,
            squares,
            _sum(combiner, scaled) - _scaled_product(correction, correction) * length,
        )


@triton.jit
def _sum(combiner: Combiner, values: Tile) -> Tile:
    if combiner.keeps_order and values.dtype.is_fp32():
        return sum_in_any_order(values)
    else:
        return tl.sum(values, 1)[:, None]


@triton.jit
def _product(a: Tile, b: Tile) -> Tile:
    return a * b


@triton.jit
def _keeping_nan(combiner: Combiner, extremes: Tile, values: Tile) -> Tile:
    """`tl.min` and `tl.max` skip a NaN, but a sum keeps it."""
    nan = _sum(combiner, tl.where(values != values, values, 0))
    return tl.where(nan != nan, nan, extremes)


@triton.jit
def finished(combiner: Combiner, state: tl.tuple, length: Scalar) -> Tile:
    """Each row's total, from the state of all its terms."""
    if combiner.kind == _DEVIATION:
        return _root_of_mean(state[1], state[2], length)
    elif combiner.kind == _ROOT_MEAN_SQUARE:
        return _root_of_mean(state[0], state[1], length)
    elif combiner.kind == _SUM_EXP:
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
