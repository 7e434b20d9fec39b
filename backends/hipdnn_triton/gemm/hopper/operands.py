"""Which operands TMA can load, and which of them the kernel decodes in registers.

A and B are as the kernel sees them, which is the other way round if the tiling is swapped.
"""

import math
from typing import NamedTuple

from hipdnn_py.dtypes import OCP_FP8_TYPES, PACKED_TYPES, DataType
from hipdnn_py.ir.chain import Chain, Read
from hipdnn_py.ir.index_maps import Unshuffling
from hipdnn_py.ir.problems import Contraction
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.common.support import suits_tma

NARROW_TYPES = (*PACKED_TYPES, *OCP_FP8_TYPES, DataType.INT8, DataType.UINT8)
_SMALLEST_BLOCK = 16
# For each type that wgmma multiplies, the types of scale that it holds exactly.
_EXACT_SCALES = {
    DataType.BFLOAT16: (DataType.FP8_E8M0, *OCP_FP8_TYPES, DataType.BFLOAT16),
    DataType.HALF: (*OCP_FP8_TYPES, DataType.HALF),
}


class Operand(NamedTuple):
    tensor: TensorSpec
    scales: Read | None = None
    is_preshuffled: bool = False

    def scales_per_k_tile(self, tile_k: int) -> int:
        """In one row."""
        if self.scales is None:
            return 0
        if self.scales.tensor.dims[-1] == 1:
            return 1
        return tile_k // math.gcd(self.scales.block[-1], tile_k)


def as_operand(chain: Chain, operand_type: DataType) -> Operand | None:
    """A tensor, or a narrow one times its block scales. None for any other prologue."""
    if chain.bare_tensor:
        return Operand(chain.bare_tensor)
    if len(chain.inputs) != 2 or len(chain.reads) != 2:
        return None
    values, scales = chain.reads
    # Preshuffled values have a copy that puts them in order, and then the same product.
    is_preshuffled = values.sampling(-1) == Unshuffling()
    if len(chain.instructions) != 1 + is_preshuffled:
        return None
    product = chain.instructions[-1]
    has_one_scale_per_row = scales.tensor.dims[-1] == 1
    is_dequantization = (
        product.mode is PointwiseMode.MUL
        and product.result_type in (operand_type, DataType.FLOAT)
        and values.tensor.dims == chain.dims
        and values.tensor.data_type in NARROW_TYPES
        and scales.tensor.data_type in _EXACT_SCALES.get(operand_type, ())
        and (has_one_scale_per_row or scales.block[-1] % _SMALLEST_BLOCK == 0)
    )
    return Operand(values.tensor, scales, is_preshuffled) if is_dequantization else None


def is_mixed_input(problem: Contraction) -> bool:
    """Whether A must be decoded to B's type in registers, since wgmma cannot read it as it is."""
    a, b = problem.a.bare_tensor, problem.b.bare_tensor
    if a is None:
        return True
    both_fp8 = b is not None and a.data_type in OCP_FP8_TYPES and b.data_type in OCP_FP8_TYPES
    return not both_fp8 and a.data_type is not problem.operand_type


def contiguous_axis(tensor: TensorSpec) -> int | None:
    """Which of the last two axes TMA can take as its inner one: -1, -2, or None for neither."""
    if tensor.alignment != FULL_ALIGNMENT:
        return None
    dims, strides = tensor.dims, tensor.effective_strides
    per_byte = 2 if tensor.data_type in PACKED_TYPES else 1
    # An axis of size 1 can serve as well, but one of stride 1 goes first.
    is_column_major = strides[-2] == 1 and strides[-1] != 1
    for inner, outer in [(-2, -1), (-1, -2)] if is_column_major else [(-1, -2), (-2, -1)]:
        is_contiguous = strides[inner] == 1 or dims[inner] == 1
        is_broadcast = strides[outer] == 0 and dims[outer] != 1
        other_strides = [*strides[:-2], strides[outer]]
        stride_bytes = [stride * tensor.torch_type.itemsize // per_byte for stride in other_strides]
        if is_contiguous and not is_broadcast and all(map(suits_tma, stride_bytes)):
            return inner
    return None


def is_transposed(tensor: TensorSpec) -> bool:
    """Whether TMA moves the matrix by columns, so that shared memory holds its transpose."""
    return contiguous_axis(tensor) == -2
