"""Which matmuls the Hopper kernel takes, and its tiles."""

from collections.abc import Iterator
from typing import TypeVar

import attrs

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dtypes import OCP_FP8_TYPES, DataType
from hipdnn_py.ir.problems import Contraction, GroupedMatmul, Matmul, ProductType
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_triton.common.support import check_is_hopper, gluon_module
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.hopper import operands
from hipdnn_triton.gemm.hopper.tilings import NARROW_N, TileTable, hopper_tilings
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.signatures import GemmTiling, pairs_results
from hipdnn_triton.matmul.planner import MatmulPlanner

ProductT = TypeVar("ProductT", Matmul, GroupedMatmul)

_MAX_BATCH_AXES = 2  # A descriptor has 5 axes, and split-K may take one.
_FEWEST_FP8_TERMS = 128  # One K tile.
_TILES: TileTable = {
    "cooperative": [(128, 256), (128, 128), (128, 64), (128, 32), (128, 16), (128, 8), (256, 64)],
    "pingpong": [(128, 128), (128, 64), (128, 32), (64, 256), (64, 128), (64, 64), (64, 16)],
    "streamk": [(128, 256), (128, 128)],
}
# These widths fit sizes such as 320 and 1,152, or bring the count of tiles near a whole wave.
_TILES_WITH_TAILS: TileTable = {
    "cooperative": [(128, 192), (128, 160)],
    "pingpong": [(64, 192), (128, 96)],
}


class HopperMatmulPlanner(MatmulPlanner):
    def check(self) -> None:
        check_is_hopper(self.target)
        super().check()
        if _needs_swap(self.normalized):
            check_operands(as_transpose(self.normalized), a_name="B", b_name="A")
        else:
            check_operands(self.normalized, a_name="A", b_name="B")

    def costed_tilings(self) -> Iterator[tuple[GemmTiling, Cost]]:
        swapped = _needs_swap(self.normalized)
        yield from self._costed(_TILES, swapped)
        yield from self._costed(_TILES_WITH_TAILS, swapped)
        # Only the kernel's N can have a tail, so M gets one by a swap.
        if not swapped and _can_swap(self.normalized):
            yield from self._costed(_TILES_WITH_TAILS, swapped=True)

    def _costed(self, tiles: TileTable, swapped: bool) -> Iterator[tuple[GemmTiling, Cost]]:
        problem = as_transpose(self.normalized) if swapped else self.normalized
        (m, n), k = problem.epilogue.dims[-2:], problem.a.dims[-1]
        extents = m, n * problem.epilogue.argument_count, k
        return hopper_tilings(problem, tiles, operands.contiguous_axis, extents, swapped=swapped)

    def kernel_call(self, problem: Matmul, tiling: GemmTiling, split_k: int) -> KernelCall:
        if tiling.swapped:
            problem = as_transpose(problem)
        launch = gluon_module("matmul.hopper.launch")
        return launch.kernel_call(problem, tiling, split_k, self.target)


def _needs_swap(problem: Matmul) -> bool:
    """wgmma treats its operands differently, so some problems run better as their transpose."""
    a, b = problem.a.bare_tensor, problem.b.bare_tensor
    if pairs_results(problem):
        return False
    a_is_ready = a is not None and a.data_type is problem.operand_type
    b_is_ready = b is not None and b.data_type is problem.operand_type
    if a_is_ready and not b_is_ready:
        return True  # Only A can come from registers, where it is decoded.
    # wgmma's M is always 64, and its N can be small.
    m, n = problem.epilogue.dims[-2:]
    return m <= NARROW_N < n and not operands.is_mixed_input(problem)


def _can_swap(problem: Matmul) -> bool:
    return not pairs_results(problem) and not operands.is_mixed_input(problem)


def as_transpose(problem: ProductT) -> ProductT:
    """C's transpose, as B's transpose times A's. The results land at the same addresses."""
    *batch, rows, columns = ([axis] for axis in range(len(problem.a.dims)))
    transposed = problem.regrouped([*batch, columns, rows])
    return attrs.evolve(transposed, a=transposed.b, b=transposed.a)


def check_operands(problem: Matmul | GroupedMatmul, *, a_name: str, b_name: str) -> None:
    """The problem is as the kernel sees it, and the names are the user's."""
    supported_if(
        problem.product_type in (ProductType.FP16, ProductType.BF16, ProductType.INT8),
        f"its products are {problem.product_type.value}, not fp16, bf16, fp8 or int8",
    )
    gap = problem.epilogue.pair_gap
    supported_if(gap not in (2, 4), f"RoPE's pairs are {gap} apart, and so lie in two threads")
    batch_axes = len(problem.a.dims) - 2
    supported_if(batch_axes <= _MAX_BATCH_AXES, f"it has {batch_axes} batch axes; the limit is 2")
    a, b = operands.as_operand(problem.a, problem.operand_type), problem.b.bare_tensor
    supported_if(a and b, "it takes no prologue but the exact dequantization of one operand")
    assert a is not None and b is not None
    a_type, b_type = a.tensor.data_type, b.data_type
    supported_if(
        _can_multiply(problem, a_type, b_type), f"it cannot multiply {a_type.name} by {b_type.name}"
    )
    supported_if(
        b_type not in OCP_FP8_TYPES or problem.a.dims[-1] >= _FEWEST_FP8_TERMS,
        "with so short a K, FP8 tensor cores would lose bits and gain no time",
    )
    _check_layout(a_name, a.tensor, k_axis=-1)
    _check_layout(b_name, b, k_axis=-2)
    if problem.second_b:
        second = problem.second_b.bare_tensor
        is_alike = second and (second.data_type, second.strides) == (b_type, b.strides)
        supported_if(is_alike, "the second B has another type or layout than the first")
        assert second is not None
        _check_layout("the second B", second, k_axis=-2)


def _can_multiply(problem: Contraction, a_type: DataType, b_type: DataType) -> bool:
    b_is_ready = b_type is problem.operand_type
    if operands.is_mixed_input(problem):
        return a_type in operands.NARROW_TYPES and b_is_ready and b_type is not DataType.INT8
    both_fp8 = a_type in OCP_FP8_TYPES and b_type in OCP_FP8_TYPES
    return both_fp8 or (b_is_ready and a_type is b_type)


def _check_layout(name: str, tensor: TensorSpec, *, k_axis: int) -> None:
    supported_if(tensor.alignment == FULL_ALIGNMENT, f"{name} is not aligned to 16 bytes")
    axis = operands.contiguous_axis(tensor)
    supported_if(
        axis is not None,
        f"TMA needs one of {name}'s last two strides to be 1, and the others multiples of 16 bytes",
    )
    # wgmma can transpose only 16-bit operands.
    supported_if(
        tensor.torch_type.itemsize == 2 or axis == k_axis,
        f"{name} has a type of 8 bits or fewer, and is not dense along K",
    )
