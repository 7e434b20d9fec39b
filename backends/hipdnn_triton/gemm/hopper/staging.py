"""Which of an epilogue's tensors TMA moves, through *staging* tiles in shared memory.

The fused ops reach any other tensor through pointers. Those accesses are four bytes wide in the
accumulator's layout, and nothing hides a load's wait for memory, so they are far slower.

Results take turns in two staging tiles. With staged inputs, a consumer has room for its whole work
tile instead: it starts their loads before its mainloop, and each result then replaces an input.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import attrs

from hipdnn_py.ir.chain import Chain, Read
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec

# A tensor's contiguous axis, or None if its layout does not suit TMA.
InnerAxis = Callable[[TensorSpec], int | None]

MOST_RESULTS, MOST_INPUTS = 3, 2
ROW_BYTES = 128  # Of a staging tile, at most. It is the widest swizzle.


class Staged(NamedTuple):
    """The tensors all have one type and one inner axis, so any staging tile serves each."""

    epilogue: Chain  # It returns the results, and gets the inputs as its last arguments.
    results: tuple[TensorSpec, ...] = ()
    inputs: tuple[TensorSpec, ...] = ()

    @property
    def first(self) -> TensorSpec | None:
        return self.results[0] if self.results else None

    def subtile_n(self, columns: int) -> int:
        """How many of a work tile's `columns` TMA moves at a time."""
        return math.gcd(columns, ROW_BYTES // (self.first.torch_type.itemsize if self.first else 2))

    def tiles_per_subtile(self) -> int:
        return max(len(self.results), len(self.inputs))

    def tile_count(self, columns: int) -> int:
        """Of one consumer."""
        subtiles = columns // self.subtile_n(columns)
        in_work_tile = subtiles * self.tiles_per_subtile()
        return in_work_tile if self.inputs or subtiles == 1 else min(in_work_tile, 2)

    def size(self, rows: int, columns: int) -> int:
        """In bytes, for one consumer."""
        row_bytes = self.subtile_n(columns) * self.first.torch_type.itemsize if self.first else 0
        return self.tile_count(columns) * rows * row_bytes


def staged(epilogue: Chain, inner_axis: InnerAxis, with_inputs: bool) -> Staged:
    def form(tensor: TensorSpec) -> object:
        return tensor.data_type, tensor.dims, inner_axis(tensor)

    def can_store(tensor: TensorSpec) -> bool:
        axis, item_bytes = inner_axis(tensor), tensor.torch_type.itemsize
        if axis is None or item_bytes not in (2, 4):
            return False
        return tensor.owns_padding or tensor.dims[axis] * item_bytes % FULL_ALIGNMENT == 0

    def is_like_the_results(read: Read) -> bool:
        is_plain = not read.samplings and max(read.block) == 1 and not read.tensor.is_pass_by_value
        return is_plain and form(read.tensor) == form(writes[0].tensor)

    writes = [write for write in epilogue.writes if can_store(write.tensor)]
    writes = [one for one in writes if form(one.tensor) == form(writes[0].tensor)][:MOST_RESULTS]
    if not writes:
        return Staged(epilogue)
    reads = [*filter(is_like_the_results, epilogue.reads)][:MOST_INPUTS]
    reads = reads if with_inputs and not epilogue.pair_gap else []
    others = tuple(write for write in epilogue.writes if write not in writes)
    epilogue = attrs.evolve(epilogue, writes=others, results=tuple(one.value for one in writes))
    return Staged(
        epilogue.with_arguments(reads),
        results=tuple(write.tensor for write in writes),
        inputs=tuple(read.tensor for read in reads),
    )
