"""Which results are exact on integers, and how wide a type they need.

Indices, comparisons, constants and narrow types have known bounds. Carrying those through a graph
keeps a result in 32 bits where that is safe, and moves it to 64 where it could overflow.
"""

import itertools
import math
from collections.abc import Sequence
from typing import cast

import attrs

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.ir.promotion import DIGITS, promote
from hipdnn_py.ir.scalar.modes import PointwiseMode, Result
from hipdnn_py.ir.sizes import Size
from hipdnn_py.ops.pointwise import PointwiseAttributes
from hipdnn_py.ops.reduction import ReductionMode
from hipdnn_py.tensor import TensorAttributes

Bounds = tuple[int, int]  # The least value and the greatest.

# These take their extremes where their operands do, and their formulas work on Python's integers.
_AT_CORNERS = (PointwiseMode.ADD, PointwiseMode.SUB, PointwiseMode.MUL, PointwiseMode.NEG)
_MULTIPLYING = (PointwiseMode.MUL, PointwiseMode.ADD_SQUARE, PointwiseMode.POW)


@attrs.frozen
class Integers:
    """What is known of a tensor's values, all of which are whole numbers."""

    data_type: DataType  # INT32 or INT64: the one to compute them in.
    bounds: Bounds | None = None  # None if they follow from a 32-bit or 64-bit buffer.
    is_from_index: bool = False  # Whether they follow from an index or a comparison.

    def fit(self, data_type: DataType) -> bool:
        """Whether that type holds each of them exactly."""
        if data_type not in DIGITS:
            return False
        low, high = self.bounds or _exact_range(self.data_type)
        least, greatest = _exact_range(data_type)
        return least <= low and high <= greatest


def held_by(tensor: TensorAttributes, computed: Integers | None = None) -> Integers | None:
    """The values of a tensor, given what was `computed` for it. None unless they are integers."""
    data_type = tensor.data_type
    if data_type not in WHOLE_NUMBER_TYPES:
        return None
    if tensor.is_pass_by_value and tensor.value is not None:
        return _constant(tensor.value)
    promoted = promote([data_type], is_exact=True)
    bounds = None if promoted is data_type else _exact_range(data_type)
    if computed and computed.fit(data_type):
        bounds = computed.bounds
    is_from_index = computed is not None and computed.is_from_index
    return Integers(promoted, bounds, is_from_index)


def pointwise_result(
    attributes: PointwiseAttributes, operands: Sequence[Integers | None], dims: Sequence[int]
) -> Integers | None:
    """The result of a node whose output has these dims. None unless it is exact on integers."""
    mode = attributes.mode
    if mode is PointwiseMode.GEN_INDEX:
        last = dims[(attributes.axis or 0) % len(dims)] - 1
        return _within((0, last), [Integers(DataType.INT32, is_from_index=True)])
    if mode.result is Result.BOOLEAN:
        return Integers(DataType.INT32, (0, 1), is_from_index=True)
    if mode.result is Result.FLOAT or attributes.relu_lower_clip_slope:
        return None

    given = (attributes.relu_lower_clip, attributes.relu_upper_clip)
    clips = [clip for clip in given if clip is not None]
    values = [*operands, *(_constant(clip) for clip in clips)]
    if mode is PointwiseMode.BINARY_SELECT:  # Its mask adds no value, and may be of any type.
        is_from_index = operands[0] is not None and operands[0].is_from_index
        values[0] = Integers(DataType.INT32, (0, 0), is_from_index)
    whole = [value for value in values if value is not None]
    if len(whole) < len(values):
        return None
    if mode is PointwiseMode.POW and whole[1].bounds and whole[1].bounds[0] < 0:
        return None

    bounds = [value.bounds for value in whole if value.bounds]
    if len(bounds) == len(whole):
        return _within(_pointwise_bounds(mode, bounds), whole)
    # A buffer's own type serves its arithmetic, as in PyTorch, where indices have 64 bits.
    is_from_index = any(value.is_from_index for value in whole)
    is_wide = is_from_index and mode in _MULTIPLYING
    return Integers(DataType.INT64 if is_wide else _promoted(whole), None, is_from_index)


def reduction_result(mode: ReductionMode, terms: Integers | None, count: int) -> Integers | None:
    if terms is None or not mode.is_exact:
        return None
    is_choice = mode in (ReductionMode.MIN, ReductionMode.MAX, ReductionMode.AMAX)
    if terms.bounds is None:
        return terms if is_choice else attrs.evolve(terms, data_type=DataType.INT64)
    size = _magnitude(terms.bounds)
    if mode in (ReductionMode.ADD, ReductionMode.NORM1):
        size *= count
    elif not is_choice:
        size = _power(size, count)
    return _within((-size if terms.bounds[0] < 0 else 0, size), [terms])


def dot_result(a: Integers | None, b: Integers | None, terms: int) -> Integers | None:
    """Of a matmul or convolution that sums so many products."""
    if a is None or b is None:
        return None
    if a.bounds is None or b.bounds is None:
        return Integers(DataType.INT64, None, a.is_from_index or b.is_from_index)
    size = _magnitude(a.bounds) * _magnitude(b.bounds) * terms
    return _within((-size, size), [a, b])


def _promoted(values: Sequence[Integers]) -> DataType:
    return promote([value.data_type for value in values], is_exact=True)


def _exact_range(data_type: DataType) -> Bounds:
    """The whole numbers that a type holds, with none missing between them."""
    limit = 2 ** DIGITS[data_type]
    least = 0 if data_type in (DataType.BOOLEAN, DataType.UINT8) else -limit
    return least, limit - 1 if data_type in WHOLE_NUMBER_TYPES else limit


def _within(bounds: Bounds, sources: Sequence[Integers]) -> Integers | None:
    """None if 64 bits may be too few: a rounded result is better than one that wrapped."""
    result = Integers(_promoted(sources), bounds, any(source.is_from_index for source in sources))
    if result.fit(result.data_type):
        return result
    return attrs.evolve(result, data_type=DataType.INT64) if result.fit(DataType.INT64) else None


def _constant(number: float) -> Integers | None:
    if isinstance(number, Size):
        return _within((number, number), [])
    is_whole = math.isfinite(number) and number == int(number)
    return _within((int(number), int(number)), []) if is_whole else None


def _pointwise_bounds(mode: PointwiseMode, operands: Sequence[Bounds]) -> Bounds:
    first, last = operands[0], operands[-1]
    if mode in _AT_CORNERS:
        extremes = [cast(int, mode.formula(None, *at)) for at in itertools.product(*operands)]
    elif mode is PointwiseMode.ABS:
        extremes = [0, _magnitude(first)]
    elif mode is PointwiseMode.ADD_SQUARE:
        extremes = [first[0], first[1] + _magnitude(last) ** 2]
    elif mode is PointwiseMode.MOD:
        size = min(_magnitude(first), _magnitude(last))
        extremes = [-size if first[0] < 0 else 0, size]
    elif mode is PointwiseMode.FLOOR_DIV:
        size = _magnitude(first)
        extremes = [-size if min(first[0], last[0]) < 0 else 0, size]
    elif mode is PointwiseMode.POW:
        size = _power(_magnitude(first), last[1])
        extremes = [-size if first[0] < 0 else 0, size]
    else:  # The rest give one of their operands, or 0.
        extremes = [0, *itertools.chain(*operands)]
    return min(extremes), max(extremes)


def _magnitude(bounds: Bounds) -> int:
    return max(-bounds[0], bounds[1])


def _power(base: int, exponent: int) -> int:
    """At least 1. From an exponent of 64 on, all that matters is that no type holds it."""
    return 1 if base <= 1 else int(base ** min(exponent, 64))
