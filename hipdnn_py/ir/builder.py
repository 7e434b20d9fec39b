"""Writing IR. Ops lower themselves through a builder, and passes add their operations with one."""

from collections.abc import Mapping, Sequence

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, FP8_TYPES, PACKED_TYPES, DataType
from hipdnn_py.ir import layout, promotion
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.chain import Instruction
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import IndexMap, Layout, Permute, Reshape, Sampling, Slice, Span
from hipdnn_py.ir.primitives import (
    Attend,
    Combine,
    Dot,
    GradientRule,
    Map,
    Operation,
    Origin,
    OwnGradient,
    Reduce,
    View,
    constant,
    copy,
)
from hipdnn_py.ir.scalar.modes import PointwiseMode, Result
from hipdnn_py.ir.segments import Segments
from hipdnn_py.ir.sizes import Dim, Dims
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec, as_scalar
from hipdnn_py.ir.window import Window

# Their elements have no address, or cannot hold every fill.
_NOT_SAMPLED = (*PACKED_TYPES, DataType.FP8_E8M0, *FP8_TYPES)


class Builder:
    """It starts from a function's values and operations. New ones get the current `origin`."""

    def __init__(self, function: Function, float_type: DataType = DataType.FLOAT) -> None:
        self.operations, self.values = list(function.operations), dict(function.values)
        self.origin = Origin()
        self.float_type = float_type  # The least type of a float result whose type is not given.
        self._last_uid = max([0, *self.values])

    def finish(self) -> Function:
        return Function(tuple(self.operations), dict(self.values))

    def temporary(
        self, data_type: DataType, dims: Sequence[Dim], order: Sequence[Dim] = (), row_unit: int = 1
    ) -> TensorSpec:
        """A dense virtual value, whose axes rank as in the strides `order`, or else row-major."""
        self._last_uid = uid = self._last_uid + 1
        dims = tuple(dims)
        strides = tuple(layout.packed_like(dims, order or [0] * len(dims), row_unit))
        value = TensorSpec(uid, "temporary", data_type, dims, strides, FULL_ALIGNMENT, True)
        return self.update(value)

    def update(self, value: TensorSpec) -> TensorSpec:
        """Lists the value under its uid, in place of any other."""
        self.values[value.uid] = value
        return value

    def add(self, operation: Operation) -> TensorSpec:
        self.operations.append(attrs.evolve(operation, origin=self.origin))
        return operation.output

    def add_attention(
        self, problem: Attention, input_uids: Sequence[int], output_uids: Sequence[int]
    ) -> None:
        inputs = tuple(self.values[uid] for uid in input_uids)
        self.add(Attend(inputs, tuple(self.values[uid] for uid in output_uids), problem))

    def map(
        self,
        mode: PointwiseMode,
        *operands: TensorSpec | float,
        options: tuple[float | None, ...] = (),
        data_type: DataType | None = None,
        dims: Dims | None = None,
    ) -> TensorSpec:
        """The result has the dims that the operands broadcast to, unless `dims` are larger."""
        values = [one if isinstance(one, TensorSpec) else constant(one) for one in operands]
        dims = dims or layout.broadcast_dims(*(one.dims for one in values))
        order = next((one.strides for one in values if one.dims == dims), ())
        promoted = promotion.promote(promotion.operand_types(values), at_least=[self.float_type])
        default = DataType.BOOLEAN if mode.result is Result.BOOLEAN else promoted
        result = self.temporary(data_type or default, dims, order)
        return self.add(Map.create(mode, values, result, options=options))

    def cast(self, value: TensorSpec, data_type: DataType) -> TensorSpec:
        if value.data_type is data_type:
            return value
        return self.map(PointwiseMode.IDENTITY, value, data_type=data_type)

    def index(self, axis: int, result: TensorSpec) -> TensorSpec:
        """Defines each element of `result` as its own index on an axis."""
        axis = axis % len(result.dims) - len(result.dims)
        if result.dims[axis] == 1:  # A reader that broadcasts it must not see its own index.
            return self.add(copy(constant(0), result))
        index = Instruction(PointwiseMode.GEN_INDEX, DataType.INT64, result.data_type, axis=axis)
        return self.add(Map((), (result,), index))

    def index_along(
        self, axis: int, dims: Dims, data_type: DataType = DataType.INT64
    ) -> TensorSpec:
        """Each element's index on an axis of these dims. On the other axes it has size 1."""
        line = [size if at == axis else 1 for at, size in enumerate(dims)]
        return self.index(axis, self.temporary(data_type, line))

    def sum_to(self, value: TensorSpec, dims: Dims) -> TensorSpec:
        """Undoes a broadcast from `dims`."""
        padded = (1,) * (len(value.dims) - len(dims)) + dims
        if padded != value.dims:
            value = self.reduce(self.map(PointwiseMode.IDENTITY, value), Combine.ADD, padded)
        return self.reshape(value, dims)

    def reduce(
        self, terms: TensorSpec, combine: Combine, dims: Dims, *, has_gradient: bool = True
    ) -> TensorSpec:
        """Over the axes on which `dims` have 1, in the type of the terms."""
        if terms.dims == dims and not combine.is_statistic:
            return terms
        total = self.temporary(terms.data_type, dims)
        return self.add(Reduce((terms,), (total,), combine, has_gradient))

    def dot(
        self,
        operands: Sequence[TensorSpec],
        result: TensorSpec,
        accumulator_type: DataType,
        allow_tf32: bool,
        window: Window | None = None,
    ) -> TensorSpec:
        accumulator = self.temporary(accumulator_type, result.dims)
        self.add(Dot(tuple(operands), (accumulator,), allow_tf32, window))
        return self.add(copy(accumulator, result))

    def grouped_dot(
        self,
        inputs: tuple[TensorSpec, TensorSpec, TensorSpec],
        segments: Segments,
        accumulator_type: DataType,
        allow_tf32: bool,
    ) -> TensorSpec:
        """The inputs are A, B and a vector of offsets."""
        a, b, offsets = inputs
        dims = segments.result_dims(a.dims, b.dims, *offsets.dims)
        accumulator = self.temporary(accumulator_type, dims)
        self.add(Dot(inputs, (accumulator,), allow_tf32, segments=segments))
        return self.add(copy(accumulator, self.temporary(accumulator_type, dims)))

    def view(
        self, source: TensorSpec, index_map: IndexMap, result: TensorSpec | None = None
    ) -> TensorSpec:
        """With a copy where the strides cannot express it, or where `result` needs one."""
        view = index_map.apply(Layout(source.dims, source.strides))
        if view is None or source.is_pass_by_value:
            dense = self.add(copy(source, self.temporary(source.data_type, source.dims)))
            return self.view(dense, index_map, result)
        offset = view.offset * source.torch_type.itemsize
        offset //= 2 if source.data_type in PACKED_TYPES else 1
        if (
            result is not None
            and result.is_virtual
            and result.data_type is source.data_type
            and result.effective_strides == layout.effective_strides(view.dims, view.strides)
        ):
            return self.add(View((source,), (result,), offset, index_map))
        alias = attrs.evolve(self.temporary(source.data_type, view.dims), strides=view.strides)
        self.add(View((source,), (self.update(alias),), offset, index_map))
        return alias if result is None else self.add(copy(alias, result))

    def sample(
        self, source: TensorSpec, samplings: Mapping[int, Sampling], dims: Dims, fill: float = 0
    ) -> TensorSpec:
        """A copy with these dims. On the axes that have no sampling, they are the source's."""
        if source.is_empty:
            return self._filled(source, dims, fill)
        source = self.addressable(source)
        fill = as_scalar(fill, source.data_type) if source.data_type in FLOAT_TYPES else int(fill)
        by_axis: list[Sampling | None] = [None] * len(dims)
        spans = [Span(size) for size in source.dims]
        for axis, sampling in samplings.items():
            if dims[axis] == 1:  # Kernels drop an axis of size 1, so a view takes its one element.
                index, remainder = divmod(sampling.offset, sampling.spacing)
                if (remainder and not sampling.rounds_down) or not 0 <= index < source.dims[axis]:
                    return self._filled(source, dims, fill)
                spans[axis] = Span(1, first=index)
            elif sampling != Sampling() or dims[axis] != source.dims[axis]:
                by_axis[axis] = sampling
        if tuple(span.length for span in spans) != source.dims:
            source = self.view(source, Slice(tuple(spans)))
        if not any(by_axis):
            return source
        result = self.temporary(source.data_type, dims, source.strides)
        return self.add(attrs.evolve(copy(source, result), samplings=tuple(by_axis), fill=fill))

    def addressable(self, value: TensorSpec) -> TensorSpec:
        """The value, or a copy whose elements each have an address, and a type with plain zeros."""
        if value.data_type in _NOT_SAMPLED:
            return self.map(PointwiseMode.IDENTITY, value)
        if value.is_pass_by_value:
            return self.map(PointwiseMode.IDENTITY, value, data_type=value.data_type)
        return value

    def scalar(self, value: TensorSpec, rank: int) -> TensorSpec:
        """A value of one element, such that it adds no axes where it broadcasts to this rank."""
        return value if len(value.dims) <= rank else self.reshape(value, [1])

    def _filled(self, like: TensorSpec, dims: Dims, value: float) -> TensorSpec:
        data_type = self.float_type if like.data_type in _NOT_SAMPLED else like.data_type
        return self.map(PointwiseMode.IDENTITY, value, data_type=data_type, dims=dims)

    def with_own_gradient(
        self,
        value: TensorSpec,
        operands: Sequence[TensorSpec],
        rule: GradientRule,
        saved: Sequence[TensorSpec] = (),
    ) -> TensorSpec:
        """`value` again. Its gradient goes straight to the `operands`, by the `rule`."""
        result = self.temporary(value.data_type, value.dims, value.strides)
        return self.add(OwnGradient((value, *operands, *saved), (result,), rule, len(saved)))

    def reshape(self, value: TensorSpec, dims: Sequence[Dim]) -> TensorSpec:
        dims = tuple(dims)
        return value if value.dims == dims else self.view(value, Reshape(dims))

    def swap_last_axes(self, value: TensorSpec) -> TensorSpec:
        *batch, rows, columns = range(len(value.dims))
        return self.view(value, Permute((*batch, columns, rows)))
