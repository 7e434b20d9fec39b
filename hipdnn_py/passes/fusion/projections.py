"""What the two passes share that rewrite a matmul, so that its epilogue can pair results."""

import collections
import math
from typing import NamedTuple, TypeGuard

from hipdnn_py.dtypes import FLOAT_TYPES
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import Dot, Map, Operation, View
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec

_MOST_MAPS = 8
# An epilogue that pairs rules out split-K and narrow tiles. That costs nothing if there are enough
# tiles of this size to fill a GPU, or if K is so short that a tile takes about as long as a launch.
_TILE_M, _TILE_N, _ENOUGH_TILES, _SHORT_K = 64, 128, 96, 1024


class Projection(NamedTuple):
    """A matmul, and the maps that follow it one after another, such as a bias and a cast."""

    dot: Dot
    maps: tuple[Map, ...] = ()

    @property
    def operations(self) -> tuple[Operation, ...]:
        return self.dot, *self.maps


class Dataflow:
    """Who makes and who reads each value of a function."""

    def __init__(self, function: Function) -> None:
        self.makers = {uid: one for one in function.operations for uid in one.output_uids}
        self.readers: dict[int, list[Operation]] = collections.defaultdict(list)
        for operation in function.operations:
            for uid in set(operation.input_uids):
                self.readers[uid].append(operation)
        self._positions = {one.output.uid: at for at, one in enumerate(function.operations)}

    def position(self, operation: Operation) -> int:
        return self._positions[operation.output.uid]

    def projection(self, value: TensorSpec) -> Projection | None:
        """The one that ends in this value. Each of its maps reads only one tensor of its size."""
        maps: tuple[Map, ...] = ()
        maker = self.makers.get(value.uid)
        while isinstance(maker, Map) and maker.is_plain and len(maps) < _MOST_MAPS:
            whole = {one.uid for one in maker.inputs if one.dims == value.dims}
            others = [one for one in maker.inputs if one.uid not in whole]
            if len(whole) != 1 or None in map(self.way_from_memory, others):
                return None
            maps, maker = (maker, *maps), self.makers.get(whole.pop())
        return Projection(maker, maps) if self.is_dense_matmul(maker) else None

    def is_dense_matmul(self, operation: Operation | None) -> TypeGuard[Dot]:
        """Narrow or dequantized operands need kernels that cannot pair."""
        if not isinstance(operation, Dot) or operation.window or len(operation.outputs) > 1:
            return False
        if operation.segments and operation.segments.cut_sums:
            return False
        a, b = operation.operands
        is_float = a.data_type is b.data_type and a.data_type in FLOAT_TYPES
        return is_float and not self._is_dequantized(a) and not self._is_dequantized(b)

    def _is_dequantized(self, value: TensorSpec) -> bool:
        maker = self.makers.get(value.uid)
        return isinstance(maker, Map) and bool(maker.block)

    def way_from_memory(self, value: TensorSpec) -> list[Operation] | None:
        """The views and the cast that make it from a stored value. None if it takes more."""
        way: list[Operation] = []
        while isinstance(maker := self.makers.get(value.uid), Map | View):
            is_cast = isinstance(maker, Map) and maker.instruction.mode is PointwiseMode.IDENTITY
            has_map = any(isinstance(one, Map) for one in way)
            if isinstance(maker, Map) and (has_map or not is_cast or not maker.is_plain):
                return None
            way, value = [maker, *way], maker.inputs[0]
        return way


def can_afford_pairs(dot: Dot, columns: int) -> bool:
    """`columns` counts those of all the accumulators."""
    if dot.segments:  # It never splits K.
        return True
    tiles = cdiv(math.prod(dot.output.dims[:-1]), _TILE_M) * cdiv(columns, _TILE_N)
    return tiles >= _ENOUGH_TILES or dot.inputs[0].dims[-1] <= _SHORT_K
