"""The *segments* of a grouped matmul: runs of rows, one for each expert, given by offsets.

The rows before the first segment or after the last are *left over*, and add to no sum. Offsets that
fall, or that lie outside the rows, make the whole result NaN.
"""

import itertools
from collections.abc import Sequence

import attrs

from hipdnn_py.ir.sizes import Dims


@attrs.frozen(kw_only=True)
class Segments:
    """How E offsets cut an axis of length T.

    Usually they cut the rows: `[1, T, K]` times `[E, K, N]` gives `[1, T, N]`. For the weights'
    gradient they cut the sums: `[1, M, T]` times `[1, T, N]` gives `[E, M, N]`.
    """

    cut_sums: bool = False
    offsets_are_ends: bool = False  # As in PyTorch. cuDNN's are starts.

    def result_dims(self, a: Dims, b: Dims, count: int) -> Dims:
        return (count if self.cut_sums else 1, a[1], b[2])

    def length(self, a: Dims) -> int:
        """T, from A's dims."""
        return a[2] if self.cut_sums else a[1]

    def slices(self, offsets: Sequence[int], length: int) -> list[slice] | None:
        """One for each expert. None if the offsets are wrong."""
        pairs = list(itertools.pairwise([0, *offsets, length]))
        if any(first > end for first, end in pairs):
            return None
        return [slice(*pair) for pair in (pairs[:-1] if self.offsets_are_ends else pairs[1:])]

    def even_offsets(self, count: int, length: int) -> list[int]:
        return [(number + self.offsets_are_ends) * length // count for number in range(count)]

    def describe(self) -> str:
        which = "ends" if self.offsets_are_ends else "starts"
        return f"{'sums' if self.cut_sums else 'rows'} cut at {which}"
