"""TMA descriptors as kernel arguments."""

from triton.experimental.gluon import language as gl
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

from hipdnn_py.ir.sizes import estimated, fixed
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.runtime.arguments import Descriptor
from hipdnn_triton.runtime.triton_internals import placeholder

SWIZZLE_BYTES = 128  # The widest.
_NARROWEST_SWIZZLE = 32
LARGEST_AXIS = 2**31 - 1
# To serve segments that all end at different rows, a descriptor has each end at this row.
ROW_AXIS_END = gl.constexpr(2**30)


def cancelling_stride(row_stride: int) -> int:
    """`ROW_AXIS_END` steps of both strides come to 2^64 elements, which wraps to 0."""
    return 2**34 - row_stride


def descriptor(
    tensor: TensorSpec,
    dims: list[int],
    strides: list[int],
    box: list[int],
    swizzle_bytes: int | None = None,
) -> Descriptor:
    """One TMA operation moves a `box`. By default it has the widest swizzle that a row fills."""
    item_bytes = tensor.torch_type.itemsize
    if swizzle_bytes is None:
        row_bytes = box[-1] * item_bytes
        swizzle_bytes = min(row_bytes, SWIZZLE_BYTES) if row_bytes >= _NARROWEST_SWIZZLE else 0
    shared_layout = gl.NVMMASharedLayout(
        int(swizzle_bytes), element_bitwidth=8 * item_bytes, rank=len(box)
    )
    layout = estimated((dims, strides))
    template = TensorDescriptor(placeholder(tensor.torch_type), *layout, fixed(box), shared_layout)
    return Descriptor(tensor, template, tuple(dims), tuple(strides))
