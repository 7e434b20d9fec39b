"""Maps of whose results only a small slice is used, as a ViT uses one token of its last norm."""

import math
from collections.abc import Mapping, Sequence

from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import Slice
from hipdnn_py.ir.primitives import Map, Operation, View

_LEAST_SHRINKING = 8


def only_sliced(function: Function, readers: Mapping[int, Sequence[Operation]]) -> set[int]:
    """The uids of those that read no large tensor that would have to be stored for them."""
    from_stored: dict[int, Map] = {}
    for one in function.operations:
        if isinstance(one, Map) and one.is_plain and one.output.is_virtual:
            large = (value for value in one.inputs if value.dims == one.output.dims)
            if all(not value.is_virtual or value.uid in from_stored for value in large):
                from_stored[one.output.uid] = one

    found: set[int] = set()
    for uid in reversed(from_stored):
        uses = readers.get(uid, ())
        if uses and all(_is_small_slice(use) or use.output.uid in found for use in uses):
            found.add(uid)
    # A map that also serves others stays where it is, and then so must those after it.
    for uid, one in from_stored.items():
        large = (value for value in one.inputs if value.dims == one.output.dims)
        if any(value.is_virtual and value.uid not in found for value in large):
            found.discard(uid)
    return found


def _is_small_slice(operation: Operation) -> bool:
    if not isinstance(operation, View) or not isinstance(operation.index_map, Slice):
        return False
    return _LEAST_SHRINKING * math.prod(operation.output.dims) <= math.prod(operation.base.dims)
