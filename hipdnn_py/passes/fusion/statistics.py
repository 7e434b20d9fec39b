"""Finding a softmax's sum and a variance among primitives, so that a long row is read only twice.

Each needs an earlier total of the same row, so as written it takes a pass of its own. As a
statistic it is combined in the same pass as that total.
"""

import math

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.ir import sizes
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Combine, Map, Operation, Reduce, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.rows import fits_on_chip
from hipdnn_py.passes.simplify import remove_dead_code


def with_statistics(function: Function) -> Function:
    builder, matcher = Builder(function.with_operations(())), _Matcher(function)
    replacements: dict[int, tuple[Combine, Reduce]] = {}  # By uid; each has the earlier reduction.
    for operation in function.operations:
        if isinstance(operation, Reduce) and not fits_on_chip(operation):
            replacements |= matcher.replacements(operation)
    if not replacements or not function.outputs:
        return function

    for operation in function.operations:
        if operation.output.uid not in replacements:
            builder.operations.append(operation)
            continue
        builder.origin = operation.origin
        combine, earlier = replacements[operation.output.uid]
        result = builder.reduce(earlier.inputs[0], combine, earlier.output.dims)
        if combine is Combine.DEVIATION:
            variance = builder.map(PointwiseMode.MUL, result, result)
            result = builder.map(PointwiseMode.MUL, variance, sizes.ratio(_length(earlier), 1))
        builder.add(copy(result, operation.output))
    return remove_dead_code(builder.finish())


def _length(reduce: Reduce) -> int:
    return math.prod(reduce.inputs[0].dims) // math.prod(reduce.output.dims)


class _Matcher:
    """A pattern matches only where no step of it rounds to a narrower type than its sum has."""

    def __init__(self, function: Function) -> None:
        self._makers = {uid: one for one in function.operations for uid in one.output_uids}
        self._data_type = DataType.FLOAT

    def replacements(self, total: Reduce) -> dict[int, tuple[Combine, Reduce]]:
        """For a sum, and for the mean that it may rest on: the statistics that give them."""
        self._data_type = total.output.data_type
        if total.combine is not Combine.ADD or self._data_type not in FLOAT_TYPES:
            return {}
        match self._operands(total.inputs[0], PointwiseMode.EXP):
            case [shifted]:
                return self._of_softmax(total, shifted)
        match self._operands(total.inputs[0], PointwiseMode.MUL):
            case [centred, other] if centred == other:
                return self._of_variance(total, centred)
        match self._operands(total.inputs[0], PointwiseMode.POW):
            case [centred, TensorSpec(constant=2)]:
                return self._of_variance(total, centred)
        return {}

    def _of_softmax(self, total: Reduce, shifted: TensorSpec) -> dict[int, tuple[Combine, Reduce]]:
        match self._operands(shifted, PointwiseMode.SUB):
            case [x, largest] if earlier := self._reduction(largest, Combine.MAX, x, total):
                return {total.output.uid: (Combine.SUM_EXP, earlier)}
        return {}

    def _of_variance(self, total: Reduce, centred: TensorSpec) -> dict[int, tuple[Combine, Reduce]]:
        if not (difference := self._operands(centred, PointwiseMode.SUB)):
            return {}
        x, mean = difference
        match self._operands(mean, PointwiseMode.DIV):
            case [summed, count] if count.constant == _length(total):
                if earlier := self._reduction(summed, Combine.ADD, x, total):
                    return {
                        mean.uid: (Combine.MEAN, earlier),
                        total.output.uid: (Combine.DEVIATION, earlier),
                    }
        return {}

    def _source(self, value: TensorSpec) -> TensorSpec:
        """The value itself, before any copies that changed nothing."""
        while (maker := self._maker(value)) and _is_map(maker, PointwiseMode.IDENTITY):
            (source,) = maker.inputs
            if source.dims != value.dims or source.data_type not in FLOAT_TYPES:
                break
            if source.data_type is DataType.DOUBLE and self._data_type is not DataType.DOUBLE:
                break
            value = source
        return value

    def _maker(self, value: TensorSpec) -> Operation | None:
        return self._makers.get(value.uid) if value.data_type is self._data_type else None

    def _operands(self, value: TensorSpec, mode: PointwiseMode) -> list[TensorSpec]:
        maker = self._maker(self._source(value))
        return [*map(self._source, maker.inputs)] if maker and _is_map(maker, mode) else []

    def _reduction(
        self, value: TensorSpec, combine: Combine, x: TensorSpec, like: Reduce
    ) -> Reduce | None:
        """The one that makes `value`, if it combines `x` over the rows of the other."""
        maker = self._maker(value)
        if not isinstance(maker, Reduce) or maker.combine is not combine:
            return None
        has_same_rows = (x.dims, maker.output.dims) == (like.inputs[0].dims, like.output.dims)
        return maker if has_same_rows and self._source(maker.inputs[0]) == x else None


def _is_map(operation: Operation, mode: PointwiseMode) -> bool:
    if not isinstance(operation, Map) or operation.input_in_memory:
        return False
    return operation.instruction.mode is mode
