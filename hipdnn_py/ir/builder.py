"""Writing IR. Ops lower themselves through a builder, and passes add their operations with one."""

from collections.abc import Sequence

import attrs

from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.ir import layout, promotion, sizes
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.chain import Instruction
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import IndexMap, Layout, Permute, Reshape
from hipdnn_py.ir.primitives import (
    Attend,
    Combine,
    Dot,
    Map,
    Operation,
    Origin,
    Reduce,
    View,
    constant,
    copy,
)
from hipdnn_py.ir.scalar.modes import PointwiseMode, Result
from hipdnn_py.ir.sizes import Dim, Dims
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_py.ir.window import Window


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
        dims = tuple(map(sizes.expanded, dims))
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

    def reduce(
        self, terms: TensorSpec, combine: Combine, dims: Dims, *, has_gradient: bool = True
    ) -> TensorSpec:
        """Over the axes on which `dims` have 1, in the type of the terms."""
        if terms.dims == dims:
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

    def reshape(self, value: TensorSpec, dims: Sequence[Dim]) -> TensorSpec:
        dims = tuple(map(sizes.expanded, dims))
        return value if value.dims == dims else self.view(value, Reshape(dims))

    def swap_last_axes(self, value: TensorSpec) -> TensorSpec:
        *batch, rows, columns = range(len(value.dims))
        return self.view(value, Permute((*batch, columns, rows)))
