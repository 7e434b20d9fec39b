"""The *segments* of a grouped matmul: runs of rows, one for each expert, given by offsets.

The rows before the first segment or after the last are *left over*, and add to no sum. Offsets that
fall, or that lie outside the rows, make the whole result NaN.
"""

import enum
import itertools
from collections.abc import Sequence

import attrs

from hipdnn_py.ir.sizes import Dims


class OffsetKind(enum.Enum):
    """What a grouped matmul's offsets are. `BOUNDS` are each expert's start, and the last's end."""

    STARTS = enum.auto()
    ENDS = enum.auto()
    BOUNDS = enum.auto()


@attrs.frozen
class Segments:
    """How the offsets of E experts cut an axis of length T.

    Usually they cut the rows: `[1, T, K]` times `[E, K, N]` gives `[1, T, N]`. For the weights'
    gradient they cut the sums: `[1, M, T]` times `[1, T, N]` gives `[E, M, N]`.
    """

    kind: OffsetKind
    cut_sums: bool = attrs.field(default=False, kw_only=True)

    @property
    def first_piece(self) -> int:
        """Of the pieces that the offsets cut the axis into, the one that the first expert gets."""
        return int(self.kind is not OffsetKind.ENDS)

    def experts(self, offset_count: int) -> int:
        return offset_count - 1 if self.kind is OffsetKind.BOUNDS else offset_count

    def result_dims(self, a: Dims, b: Dims, offset_count: int) -> Dims:
        return (self.experts(offset_count) if self.cut_sums else 1, a[1], b[2])

    def length(self, a: Dims) -> int:
        """T, from A's dims."""
        return a[2] if self.cut_sums else a[1]

    def slices(self, offsets: Sequence[int], length: int) -> list[slice] | None:
        """One for each expert. None if the offsets are wrong."""
        pieces = [slice(*pair) for pair in itertools.pairwise([0, *offsets, length])]
        if any(piece.start > piece.stop for piece in pieces):
            return None
        return pieces[self.first_piece :][: self.experts(len(offsets))]

    def even_offsets(self, count: int, length: int) -> list[int]:
        first = 1 - self.first_piece
        return [number * length // self.experts(count) for number in range(first, first + count)]

    def describe(self) -> str:
        return f"{'sums' if self.cut_sums else 'rows'} cut at {self.kind.name.lower()}"
