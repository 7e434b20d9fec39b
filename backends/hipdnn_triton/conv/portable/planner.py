"""The portable convolution's tilings and arguments, for each of its schedules.

The "cooperative" schedule is the implicit GEMM. The "direct" one is for depthwise filters, and
"strips" is for groups of a few channels.
"""

import math
from collections.abc import Iterable, Iterator

import attrs

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.errors import require
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.problems import Convolution
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.support import MatrixUnit, check_is_hopper, matrix_unit
from hipdnn_triton.conv.geometry import (
    ConvGeometry,
    ImplicitSize,
    column_channels,
    conv_geometry,
    implicit_size,
    run_length,
    source_channels,
)
from hipdnn_triton.conv.planner import ConvPlanner
from hipdnn_triton.conv.portable import strip_tilings
from hipdnn_triton.conv.portable.config import PortableConvConfig
from hipdnn_triton.conv.portable.depthwise import conv_depthwise, conv_wgrad_depthwise
from hipdnn_triton.conv.portable.grouped import conv_grouped
from hipdnn_triton.conv.portable.implicit_gemm import conv_portable, conv_wgrad_portable
from hipdnn_triton.conv.signatures import ConvTiling, conv_tiling
from hipdnn_triton.gemm import portable
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.portable import Preset
from hipdnn_triton.gemm.scheduler import make_scheduler
from hipdnn_triton.gemm.signatures import GemmTiling
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.triton_internals import THREADS_AXIS

# For few filters, beside the matmul's.
_NARROW_PRESETS = (
    Preset(m=256, n=32, k_bytes=64, warps=4, stages=3),
    Preset(m=128, n=32, k_bytes=64, warps=4, stages=4),
    Preset(m=128, n=16, k_bytes=64, warps=4, stages=4),
)
_BY_ELEMENT = Preset(m=64, n=64, k_bytes=64, warps=4, stages=1)
_FILTER_SIZES = {"Default": 0, "Filter1x1Pad0": 1, "Filter3x3": 3}  # By specialization.
_KERNELS = {"cooperative": conv_portable, "direct": conv_depthwise, "strips": conv_grouped}
_WGRAD_KERNELS = {"cooperative": conv_wgrad_portable, "direct": conv_wgrad_depthwise}
_FEW_CHANNELS = 32  # In a group. From there on, merging only adds products of zeros.
_FEW_FILTERS, _MANY_CHANNELS = 8, 64  # The bounds of `FewFiltersConvPlanner`.
_FEWEST_IN_WIDE_LOAD = 8
_SECTOR_BYTES = 32  # A shorter run of channels costs as much to load.


class PortableConvPlanner(ConvPlanner):
    def unchecked_tilings(self) -> Iterator[tuple[ConvTiling, Cost]]:
        window = self.window
        if window.channels == window.filters == 1:
            yield from strip_tilings.depthwise_tilings(window)
            return
        if self._takes_grouped_kernel():
            yield strip_tilings.grouped_tiling(window)
        specialization = _specialization(window)
        group_bytes = source_channels(window) * TORCH_TYPES[self.problem.operand_type].itemsize
        for base, cost in self._gemm_tilings():
            for merged in _merge_choices(window, tile_n=base.tile[1]):
                slowdown = math.sqrt(max(_SECTOR_BYTES / (group_bytes * merged), 1))
                tiling = conv_tiling(base, specialization=specialization, groups_merged=merged)
                yield tiling, attrs.evolve(cost, per_k_tile=cost.per_k_tile * slowdown)

    def _takes_grouped_kernel(self) -> bool:
        is_16_bit = self.problem.product_type.is_16_bit
        is_channels_last = self.signature().layouts[::2] == "ll"  # The source and the result.
        # Operands in registers would leave no room for a strip's accumulators.
        has_registers = matrix_unit(self.target) is not MatrixUnit.FROM_REGISTERS
        suits = strip_tilings.suits_grouped_kernel(self.window)
        return suits and is_16_bit and is_channels_last and has_registers

    def _gemm_tilings(self) -> Iterable[tuple[GemmTiling, Cost]]:
        problem, window = self.normalized, self.window
        terms = window.terms if window.groups == 1 else None
        has_few_channels = source_channels(window) * window.groups < _FEWEST_IN_WIDE_LOAD
        is_channels_first = self.signature().layouts[::2] == "ff"  # The source and the result.
        if window.direction is Direction.WGRAD or not (has_few_channels and is_channels_first):
            return portable.portable_tilings(problem, self.target, _NARROW_PRESETS, terms)
        # Each element then needs an address of its own. With larger tiles, Triton 3.6 spills.
        m, n, k_bytes, *_ = _BY_ELEMENT
        longest_k = max(k_bytes // TORCH_TYPES[problem.operand_type].itemsize, 16)
        found = portable.portable_tilings(problem, self.target, [_BY_ELEMENT], terms)
        return [one for one in found if one[0].tile[:2] == (m, n) and one[0].tile[2] <= longest_k]

    def check_pinned(self, tiling: ConvTiling) -> None:
        window = self.window
        if _has_strips(tiling):
            own = [one for one, _ in self.costed_tilings()]
            filters = "depthwise filters" if tiling.scheduler == "direct" else "narrow groups"
            require(
                tiling in own, f"the {tiling.scheduler} kernel is for {filters}, in its own tiles"
            )
            return
        portable.check_pinned(self.normalized, tiling)
        fitting = dict.fromkeys((_specialization(window), "Default"))
        require(
            tiling.specialization in fitting,
            f"{tiling.specialization} does not fit this kernel with this filter size, padding and "
            f"stride; choose {' or '.join(fitting)}",
        )
        require(
            1 <= tiling.groups_merged <= window.groups,
            f"groups_merged is {tiling.groups_merged}; there are {window.groups} groups",
        )

    def implicit_size(self, tiling: ConvTiling) -> ImplicitSize:
        size = implicit_size(self._geometry(tiling), run=self._run(tiling), tile_n=tiling.tile[1])
        if _has_strips(tiling):
            return size._replace(patch=strip_tilings.padded_patch(self.window, size.patch))
        return size

    def kernel_call(self, problem: Convolution, tiling: ConvTiling, split_k: int) -> KernelCall:
        def operand(chain: Chain) -> Hook:
            tensor_rank = len(self.window.axes) + 2
            return write_hook(chain, problem.operand_type, padded=True, gathered=tensor_rank)

        if self.window.direction is Direction.WGRAD:
            kernel, b_name = _WGRAD_KERNELS[tiling.scheduler], "dy"
        else:
            kernel, b_name = _KERNELS[tiling.scheduler], "filters"
        options = portable.compiler_options(tiling)
        if kernel is conv_wgrad_depthwise and self.target.arch.startswith("sm_"):
            options["maxnreg"] = 255  # Without this, ptxas delays the loads to save registers.
        if kernel is conv_grouped and self.target.arch == "sm_90":
            options["maxnreg"] = 168  # Three blocks then fit, and only the rare second pass spills.
        scheduler = make_scheduler(self.gemm_size(problem, tiling), tiling.tile, split_k)
        return KernelCall(
            kernel=kernel,
            blocks=scheduler.work_tiles,
            arguments={
                "source": operand(problem.a),
                b_name: operand(problem.b),
                "epilogue": write_hook(problem.epilogue),
                "scheduler": scheduler,
                "geometry": self._geometry(tiling),
                "CONFIG": compile_time(self._config(tiling)),
            },
            options=options,
        )

    def _run(self, tiling: ConvTiling) -> int:
        tile_m, tile_n, tile_k = tiling.tile
        if _has_strips(tiling):
            return tile_n
        patch_per_tile = tile_m if self.window.direction is Direction.WGRAD else tile_k
        return run_length(source_channels(self.window) * tiling.groups_merged, patch_per_tile)

    def _geometry(self, tiling: ConvTiling) -> ConvGeometry:
        geometry = conv_geometry(
            self.window,
            groups_merged=tiling.groups_merged,
            run=self._run(tiling),
            tile_n=tiling.tile[1],
        )
        return strip_tilings.in_strips(geometry) if _has_strips(tiling) else geometry

    def _config(self, tiling: ConvTiling) -> PortableConvConfig:
        config = PortableConvConfig(
            **attrs.asdict(portable.portable_config(self.normalized, tiling), recurse=False),
            run=self._run(tiling),
            groups_merged=tiling.groups_merged,
            filter_size=_FILTER_SIZES[tiling.specialization],
            is_dgrad=self.window.direction is Direction.DGRAD,
            is_flipped=self.window.is_flipped,
        )
        if not _has_strips(tiling):
            if self.window.direction is Direction.WGRAD:
                return config
            # The letter "f" is for channels first. The threads should then lie along the pixels.
            layouts = self.signature().layouts
            source, _, result = (1 - THREADS_AXIS if letter == "f" else 1 for letter in layouts)
            return attrs.evolve(config, source_channel_axis=source, result_channel_axis=result)
        chunks = strip_tilings.row_chunks(self.window)
        return attrs.evolve(
            config,
            has_strips=True,
            chunks_per_row=chunks.per_row,
            chunk_length=chunks.length,
            chunks_per_tile=strip_tilings.chunks_per_tile(self.window),
            has_short_chunks=not chunks.are_full,
        )


class FewFiltersConvPlanner(PortableConvPlanner):
    """Puts the portable kernel ahead of Hopper's for a layer with very few filters.

    An image decoder's last layer is one. Nearly all of its time goes to loading the image, and the
    portable kernel takes about an eighth less.
    """

    def check(self) -> None:
        check_is_hopper(self.target)
        window = self.window
        supported_if(
            window.direction is Direction.FPROP
            and window.groups == 1
            and all(axis.stride == 1 for axis in window.axes)
            and window.filters < _FEW_FILTERS
            and window.channels >= _MANY_CHANNELS,
            "it is for a forward pass from many channels to a few filters",
        )
        super().check()


def _has_strips(tiling: ConvTiling) -> bool:
    return tiling.scheduler in ("direct", "strips")


def _specialization(window: Window) -> str:
    if window.direction is Direction.DGRAD and any(axis.stride > 1 for axis in window.axes):
        return "Default"  # Its subproblems differ in their filter sizes.
    if all(axis.is_one_wide_unpadded for axis in window.axes):
        return "Filter1x1Pad0"
    return "Filter3x3" if all(axis.filter_size == 3 for axis in window.axes) else "Default"


def _merge_choices(window: Window, tile_n: int) -> list[int]:
    """No merging, or as many groups as fit the tile's columns."""
    fitting = min(tile_n // column_channels(window), window.groups)
    has_few_channels = min(window.channels, window.filters) < _FEW_CHANNELS
    return [1, fitting] if has_few_channels and fitting > 1 else [1]
