"""The kernel arguments for an A that is decoded in registers. See `mixed_input.py`."""

import attrs

from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.layout import cdiv
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import size_argument
from hipdnn_triton.gemm.hopper.arguments import HopperConfig
from hipdnn_triton.gemm.hopper.operands import Operand
from hipdnn_triton.gemm.hopper.scales import BlockScales

_WIDEST_REBIASED_N = 32  # Rebiasing needs a second accumulator, which must fit the registers.
_SCALES_AT_ONCE = 16  # In one row. Loading more together costs MXFP4 at 16 rows 6%.
_MOST_SCALE_LOOKAHEAD = 4


def with_mixed_input(config: HopperConfig, a: Operand, b_type: DataType) -> HopperConfig:
    a_type = a.tensor.data_type
    config = attrs.evolve(config, narrow_format=a_type.name if a_type in PACKED_TYPES else "BYTES")
    if a.scales is None:
        return config
    per_k_tile = a.scales_per_k_tile(config.tile_k)
    is_fp4_by_bf16 = a_type is DataType.FP4_E2M1 and b_type is DataType.BFLOAT16
    return attrs.evolve(
        config,
        is_preshuffled=a.is_preshuffled,
        scales_per_k_tile=per_k_tile,
        scale_lookahead=min(max(_SCALES_AT_ONCE // per_k_tile, 1), _MOST_SCALE_LOOKAHEAD),
        rebiases_scales=is_fp4_by_bf16 and config.tile_n <= _WIDEST_REBIASED_N,
    )


def block_scales(a: Operand, dims: tuple[int, ...], config: HopperConfig) -> BlockScales:
    """The kernel's blocks divide its K tile. A longer block of the user's repeats its scale."""
    if a.scales is None:
        return BlockScales(Hook())
    block = config.tile_k // config.scales_per_k_tile
    repeats = max(a.scales.block[-1] // block, 1)
    read = attrs.evolve(a.scales, block=(*a.scales.block[:-1], repeats))
    chain = Chain((*dims[:-1], cdiv(dims[-1], block)), (read,), results=(1,))
    return BlockScales(
        hook=write_hook(chain, DataType.FLOAT, padded=True), per_row=size_argument([chain], -1)
    )
