"""Moving tiles of a segment by TMA. Rows past its end load as zeros, and are not stored.

One descriptor serves segments that all end at different rows, so it has four axes:

| axis | size | its use |
|---|---|---|
| 0 | 2^31 - 1 | Always at 2^30. Its stride cancels 2^30 rows of axis 2, modulo 2^64 elements. |
| 1 | 2^31 - 1 | In rows, it moves the address to the end of the segment. |
| 2 | 2^30 | The row, counted so that the segment ends where this axis ends. |
| 3 | columns | The column. |
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.common.field_types import Scalar
from hipdnn_triton.common.hopper.descriptors import (
    LARGEST_AXIS,
    ROW_AXIS_END,
    cancelling_stride,
    descriptor,
)
from hipdnn_triton.gemm.hopper import operands
from hipdnn_triton.runtime.arguments import Descriptor


def segment_descriptor(matrix: TensorSpec, rows: int, columns: int) -> Descriptor:
    """The offsets cut whichever of its last two axes is not the dense one."""
    (_, m, n), (_, m_stride, n_stride) = matrix.dims, matrix.effective_strides
    width, stride, box = n, m_stride, [rows, columns]
    if operands.is_transposed(matrix):
        width, stride, box = m, n_stride, [columns, rows]
    dims = [LARGEST_AXIS, LARGEST_AXIS, ROW_AXIS_END.value, width]
    return descriptor(matrix, dims, [cancelling_stride(stride), stride, stride, 1], [1, 1, *box])


@gluon.jit
def segment_coordinates(first: Scalar, end: Scalar, column: Scalar) -> gl.tuple:
    """Of the tile that starts at row `first`, in a segment that ends before row `end`."""
    return ROW_AXIS_END, end, ROW_AXIS_END - (end - first), column
