"""TMA descriptors as kernel arguments."""

from triton.experimental.gluon import language as gl
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor
from triton.runtime.jit import MockTensor

from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.runtime.arguments import Descriptor

SWIZZLE_BYTES = 128  # The widest.


def descriptor(
    tensor: TensorSpec,
    dims: list[int],
    strides: list[int],
    box: list[int],
    swizzle_bytes: int | None = None,
) -> Descriptor:
    """By default, with the widest swizzle that a row of the box fills."""
    if swizzle_bytes is None:
        swizzle_bytes = min(box[-1] * tensor.torch_type.itemsize, SWIZZLE_BYTES)
    shared_layout = gl.NVMMASharedLayout(swizzle_bytes, 8 * tensor.torch_type.itemsize, len(box))
    template = TensorDescriptor(MockTensor(tensor.torch_type), dims, strides, box, shared_layout)
    return Descriptor(tensor, template)
