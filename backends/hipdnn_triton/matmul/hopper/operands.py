"""Whether TMA can move a tensor, and whether an operand can be decoded in registers."""

import math
from typing import NamedTuple

import attrs

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dtypes import FP8_TYPES, PACKED_TYPES, DataType
from hipdnn_py.ir.chain import Chain, Read
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.problems import Contraction, Matmul, ProductType
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.common.support import suits_tma

_SMALLEST_BLOCK = 16
_MAX_BATCH_AXES = 2  # A descriptor has 5 axes, and split-K may take one.
_DECODED_TYPES = (*PACKED_TYPES, *FP8_TYPES, DataType.INT8, DataType.UINT8)
_EXACT_SCALES = {
    DataType.BFLOAT16: (DataType.FP8_E8M0, *FP8_TYPES, DataType.BFLOAT16),
    DataType.HALF: (*FP8_TYPES, DataType.HALF),
}


class Operand(NamedTuple):
    tensor: TensorSpec
    scales: Read | None = None

    def scales_per_step(self, depth: int) -> int:
        if self.scales is None:
            return 0
        return (
            depth // math.gcd(self.scales.block[-1], depth)
            if self.scales.tensor.dims[-1] > 1
            else 1
        )


def dense_axis(tensor: TensorSpec) -> int | None:
    """Which of the last two axes TMA can take as the inner one, if all other strides suit it."""
    per_byte = 2 if tensor.data_type in PACKED_TYPES else 1
    strides, item_bytes = tensor.effective_strides, tensor.torch_type.itemsize
    for inner in sorted((-1, -2), key=lambda axis: strides[axis] != 1):
        others = [stride for axis, stride in enumerate(strides, -len(strides)) if axis != inner]
        if (
            (strides[inner] == 1 or tensor.dims[inner] == 1)
            and (strides[-3 - inner] > 0 or tensor.dims[-3 - inner] == 1)
            and tensor.alignment == FULL_ALIGNMENT
            and all(suits_tma(stride * item_bytes // per_byte) for stride in others)
        ):
            return inner
    return None


def operand_of(chain: Chain, product_type: DataType) -> Operand | None:
    """A tensor, or a narrow one times its scales. None for any other prologue."""
    if chain.bare_tensor:
        return Operand(chain.bare_tensor)
    if len(chain.instructions) != 1 or len(chain.inputs) != 2:
        return None
    (product,), (values, scales) = chain.instructions, chain.reads
    block, blocks = scales.block[-1], scales.tensor.dims[-1]
    is_scaling = (
        product.mode is PointwiseMode.MUL
        and product.result_type in (product_type, DataType.FLOAT)
        and values.tensor.dims == chain.dims
        and values.tensor.data_type in _DECODED_TYPES
        and scales.tensor.data_type in _EXACT_SCALES.get(product_type, ())
        and (blocks == 1 or block % _SMALLEST_BLOCK == 0)
    )
    return Operand(values.tensor, scales) if is_scaling else None


def has_narrow_b(problem: Matmul) -> bool:
    """Only A can come from registers, so such a problem runs swapped."""
    wide = problem.a.bare_tensor
    narrow = problem.b.bare_tensor
    is_wide = wide is not None and wide.data_type is problem.operand_type
    return is_wide and (narrow is None or narrow.data_type is not problem.operand_type)


def is_decoded(problem: Contraction) -> bool:
    """Whether A passes through registers. The problem is as the kernel sees it."""
    a, b = problem.a.bare_tensor, problem.b.bare_tensor
    both_fp8 = a and b and a.data_type in FP8_TYPES and b.data_type in FP8_TYPES
    return not both_fp8 and (a is None or a.data_type is not problem.operand_type)


def check_operands(problem: Matmul, names: str) -> None:
    """`names` are what the user calls the kernel's A and B."""
    supported_if(
        problem.product_type in (ProductType.FP16, ProductType.BF16, ProductType.INT8),
        f"its products are {problem.product_type.value}, not fp16, bf16, fp8 or int8",
    )
    batch_axes = len(problem.a.dims) - 2
    supported_if(batch_axes <= _MAX_BATCH_AXES, f"it has {batch_axes} batch axes; the limit is 2")
    a, b = operand_of(problem.a, problem.operand_type), problem.b.bare_tensor
    supported_if(a and b, "it takes no prologue but the exact dequantization of one operand")
    assert a is not None and b is not None
    types = a.tensor.data_type, b.data_type
    if is_decoded(problem):
        fits = types[0] in _DECODED_TYPES and types[1] is problem.operand_type is not DataType.INT8
    else:
        fits = types[0] is types[1] is problem.operand_type or {*types} <= {*FP8_TYPES}
    supported_if(fits, f"it cannot multiply {types[0].name} by {types[1].name}")
    for name, tensor, depth_axis in zip(names, (a.tensor, b), (-1, -2), strict=True):
        supported_if(tensor.alignment == FULL_ALIGNMENT, f"{name} is not aligned to 16 bytes")
        supported_if(
            dense_axis(tensor),
            f"TMA needs one of {name}'s last two strides to be 1, and the others multiples of "
            "16 bytes",
        )
        supported_if(
            tensor.torch_type.itemsize == 2 or dense_axis(tensor) == depth_axis,
            f"{name} has a type of 8 bits or fewer, and is not dense along K",
        )


def scales_chain(scales: Read, dims: tuple[int, ...], block: int) -> Chain:
    """Reads one scale for every `block` of K."""
    per_scale = max(scales.block[-1] // block, 1)
    read = attrs.evolve(scales, block=(*scales.block[:-1], per_scale))
    return Chain((*dims[:-1], cdiv(dims[-1], block)), (read,), results=(1,))
