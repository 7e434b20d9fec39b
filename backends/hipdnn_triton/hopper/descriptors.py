"""TMA descriptors as kernel arguments."""

from triton.experimental.gluon import language as gl
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor
from triton.runtime.jit import MockTensor

from hipdnn_py.tensor import TensorSpec
from hipdnn_triton.arguments import Descriptor


def descriptor(
    tensor: TensorSpec, dims: list[int], strides: list[int], box: list[int], swizzle_bytes: int
) -> Descriptor:
    shared_layout = gl.NVMMASharedLayout(swizzle_bytes, 8 * tensor.torch_type.itemsize, len(box))
    template = TensorDescriptor(MockTensor(tensor.torch_type), dims, strides, box, shared_layout)
    return Descriptor(tensor, template)
