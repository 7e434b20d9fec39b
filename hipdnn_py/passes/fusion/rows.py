"""What fusion needs to know of rows: which fit on the chip, and which reductions lie across."""

import math
from collections.abc import Sequence

from hipdnn_py.ir import layout
from hipdnn_py.ir.primitives import Combine, Dot, Map, Operation, Reduce
from hipdnn_py.ir.values import TensorSpec

# A block's registers hold a few float32 values for each element of a row this long.
_LONGEST_ROW_ON_CHIP = 16384
_LONGEST_WITH_SUMS = 8192  # Column sums take registers too.
_MANY_TERMS = 2**22
_FEWEST_PIXELS = 1024  # With fewer, one launch does a whole batch norm.


def fits_on_chip(reduce: Reduce, longest: int = _LONGEST_ROW_ON_CHIP) -> bool:
    """Whether its rows are short and dense, so that a kernel reads each once for all its passes."""
    (terms,), total = reduce.inputs, reduce.output
    inner = layout.unit_stride_axis(terms.dims, terms.strides)
    length = math.prod(terms.dims) // math.prod(total.dims)
    return inner is not None and total.dims[inner] == 1 and length <= longest


def needs_row_kernels(reduce: Reduce) -> bool:
    """Even alone. They have the statistics, and keep more loads in flight down long columns."""
    (terms,), total = reduce.inputs, reduce.output
    inner = layout.unit_stride_axis(terms.dims, terms.strides)
    is_down_columns = inner is not None and total.dims[inner] > 1
    length = math.prod(terms.dims) // math.prod(total.dims)
    is_large = length >= _FEWEST_PIXELS and math.prod(terms.dims) >= _MANY_TERMS
    return reduce.combine.is_statistic or (is_down_columns and is_large)


def is_by_channel(reduce: Reduce, source: TensorSpec, dot: Dot) -> bool:
    """Whether it keeps only the axis along which the dot's tiles are dense, and has many terms."""
    axis = 1 if dot.window else len(source.dims) - 1
    by_channel = tuple(size if at == axis else 1 for at, size in enumerate(source.dims))
    return (
        reduce.inputs[0].dims == source.dims
        and reduce.output.dims == by_channel
        and layout.unit_stride_axis(source.dims, source.strides) == axis
        and math.prod(source.dims) >= _FEWEST_PIXELS * source.dims[axis]
    )


def is_column_sum(reduce: Reduce, *, beside: Reduce) -> bool:
    """Whether it adds up the other reduction's rows, and those fit on the chip beside the sums."""
    sizes = zip(reduce.inputs[0].dims, reduce.output.dims, beside.output.dims, strict=True)
    is_across = all(size == one * other for size, one, other in sizes)
    return is_across and reduce.combine is Combine.ADD and fits_on_chip(beside, _LONGEST_WITH_SUMS)


def towards_reductions(operations: Sequence[Operation]) -> set[int]:
    """The uids of the terms of reductions, and of what maps over the same dims make them from."""
    found: set[int] = set()
    for one in reversed(operations):
        if isinstance(one, Reduce):
            found.update(one.input_uids)
        elif isinstance(one, Map) and one.output.uid in found:
            found.update(value.uid for value in one.inputs if value.dims == one.output.dims)
    return found
