"""What fusion needs to know of rows: which fit on the chip, and which reductions lie across."""

import math

from hipdnn_py.ir import layout
from hipdnn_py.ir.primitives import Combine, Reduce

# A block's registers hold a few float32 values for each element of a row this long.
_LONGEST_ROW_ON_CHIP = 8192


def fits_on_chip(reduce: Reduce) -> bool:
    """Whether its rows are short and dense, so that a kernel reads each once for all its passes."""
    (terms,), total = reduce.inputs, reduce.output
    inner = layout.unit_stride_axis(terms.dims, terms.strides)
    length = math.prod(terms.dims) // math.prod(total.dims)
    return inner is not None and total.dims[inner] == 1 and length <= _LONGEST_ROW_ON_CHIP


def is_column_sum(reduce: Reduce, *, beside: Reduce) -> bool:
    """Whether it adds up the rows of the other reduction, and those fit on the chip."""
    sizes = zip(reduce.inputs[0].dims, reduce.output.dims, beside.output.dims, strict=True)
    is_across = all(size == one * other for size, one, other in sizes)
    return is_across and reduce.combine is Combine.ADD and fits_on_chip(beside)
