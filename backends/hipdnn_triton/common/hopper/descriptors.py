"""TMA descriptors as kernel arguments."""

from triton.experimental.gluon import language as gl
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

from hipdnn_py.ir.sizes import estimated, fixed
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.runtime.arguments import Descriptor
from hipdnn_triton.runtime.triton_internals import placeholder

SWIZZLE_BYTES = 128  # The widest.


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
        swizzle_bytes = min(box[-1] * item_bytes, SWIZZLE_BYTES)
    shared_layout = gl.NVMMASharedLayout(
        int(swizzle_bytes), element_bitwidth=8 * item_bytes, rank=len(box)
    )
    layout = estimated((dims, strides))
    template = TensorDescriptor(placeholder(tensor.torch_type), *layout, fixed(box), shared_layout)
    return Descriptor(tensor, template, tuple(dims), tuple(strides))
