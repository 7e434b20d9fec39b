"""Writing IR. Ops lower themselves through a builder, and passes add their operations with one."""

from collections.abc import Sequence

import attrs

from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.function import Function, Operation, Origin, SimplePrimitive, Values
from hipdnn_py.ir.index_maps import IndexMap, Permute, Reshape, dims_after, viewed
from hipdnn_py.ir.primitives import Combine, Map, Reduce, View, constant, copy, map_of
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode, Result
from hipdnn_py.ir.scalar.program import Instruction
from hipdnn_py.ir.values import TensorSpec

Operand = TensorSpec | float


class Builder:
    """It starts from a function's values and operations. New ones get the current `origin`."""

    def __init__(self, function: Function, float_type: DataType = DataType.FLOAT) -> None:
        self.operations = list(function.operations)
        self.values = Values(function.values)
        self.temporary = self.values.temporary
        self.origin = Origin("", -1)
        self.float_type = float_type  # Of results whose type is not given and no operand's DOUBLE.

    def finish(self) -> Function:
        return Function(tuple(self.operations), dict(self.values))

    def add(self, *primitives: SimplePrimitive) -> None:
        self.operations += [Operation.of(self.origin, primitive) for primitive in primitives]

    def add_attention(
        self, attention: Attention, inputs: Sequence[int], outputs: Sequence[int]
    ) -> None:
        self.operations.append(Operation(self.origin, attention, tuple(inputs), tuple(outputs)))

    def map(
        self,
        mode: PointwiseMode,
        *operands: Operand,
        options: tuple[float | None, ...] = (),
        data_type: DataType | None = None,
        dims: tuple[int, ...] | None = None,
    ) -> TensorSpec:
        """The result has the dims that the operands broadcast to, unless `dims` are larger."""
        values = [one if isinstance(one, TensorSpec) else constant(one) for one in operands]
        if dims is None:
            dims = layout.broadcast_dims(*(one.dims for one in values))
        order = next((one.strides for one in values if one.dims == dims), ())
        result = self.temporary(data_type or self._result_type(mode, values), dims, order)
        self.add(map_of(mode, values, result, options=options))
        return result

    def cast(self, value: TensorSpec, data_type: DataType) -> TensorSpec:
        if value.data_type is data_type:
            return value
        return self.map(PointwiseMode.IDENTITY, value, data_type=data_type)

    def index(self, axis: int, result: TensorSpec) -> TensorSpec:
        """Defines each element of `result` as its own index on an axis."""
        axis = axis % len(result.dims) - len(result.dims)
        if result.dims[axis] == 1:  # A reader that broadcasts it must not see its own index.
            self.add(copy(constant(0), result))
        else:
            types = DataType.INT64, result.data_type
            self.add(Map(Instruction(PointwiseMode.GEN_INDEX, (), (), axis, *types), (), result))
        return result

    def reduce(
        self,
        terms: TensorSpec,
        combine: Combine,
        dims: tuple[int, ...],
        *,
        has_gradient: bool = True,
    ) -> TensorSpec:
        """Over the axes on which `dims` have 1, in the type of the terms."""
        if terms.dims == dims:
            return terms
        total = self.temporary(terms.data_type, dims)
        self.add(Reduce(terms, total, combine, has_gradient))
        return total

    def view(
        self, source: TensorSpec, index_map: IndexMap, result: TensorSpec | None = None
    ) -> TensorSpec:
        """With a copy where the strides cannot express it, or where `result` needs one."""
        view = viewed(index_map, source.dims, source.strides)
        if view is None or source.is_pass_by_value:
            dense = self.temporary(source.data_type, source.dims)
            self.add(copy(source, dense))
            return self.view(dense, index_map, result)
        dims, strides = dims_after(index_map, source.dims), view.stride()
        offset = int(view.storage_offset()) * source.torch_type.itemsize
        offset //= 2 if source.data_type in PACKED_TYPES else 1
        if (
            result is not None
            and result.is_virtual
            and result.data_type is source.data_type
            and result.effective_strides == layout.effective_strides(dims, strides)
        ):
            self.add(View(source, result, offset, index_map))
            return result
        seen = attrs.evolve(self.temporary(source.data_type, dims), strides=strides)
        self.values[seen.uid] = seen
        self.add(View(source, seen, offset, index_map))
        if result is None:
            return seen
        self.add(copy(seen, result))
        return result

    def reshape(self, value: TensorSpec, dims: Sequence[int]) -> TensorSpec:
        return value if value.dims == tuple(dims) else self.view(value, Reshape(tuple(dims)))

    def swap_last_axes(self, value: TensorSpec) -> TensorSpec:
        *batch, rows, columns = range(len(value.dims))
        return self.view(value, Permute((*batch, columns, rows)))

    def _result_type(self, mode: PointwiseMode, operands: Sequence[TensorSpec]) -> DataType:
        if MODES[mode].result is Result.BOOLEAN:
            return DataType.BOOLEAN
        types = {operand.data_type for operand in operands if operand.constant is None}
        return DataType.DOUBLE if DataType.DOUBLE in types else self.float_type
