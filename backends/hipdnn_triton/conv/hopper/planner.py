"""Which convolutions the Hopper kernel takes, and its tiles."""

import math
from collections.abc import Iterator

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.ir.chain import Chain, merged_axes
from hipdnn_py.ir.layout import round_up
from hipdnn_py.ir.problems import Convolution, ProductType, operand_names
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction
from hipdnn_triton.common.support import check_is_hopper, gluon_module
from hipdnn_triton.conv.geometry import ImplicitSize, column_channels, source_channels
from hipdnn_triton.conv.hopper import boxes
from hipdnn_triton.conv.planner import ConvPlanner
from hipdnn_triton.conv.signatures import ConvTiling, conv_tiling
from hipdnn_triton.gemm.cost_model import Cost
from hipdnn_triton.gemm.hopper.operands import contiguous_axis
from hipdnn_triton.gemm.hopper.staging import InnerAxis
from hipdnn_triton.gemm.hopper.tilings import TileTable, hopper_tilings
from hipdnn_triton.gemm.planner import KernelCall
from hipdnn_triton.gemm.scheduler import make_scheduler

_MOST_SPATIAL_AXES = 3  # A descriptor has 5 axes.
_SMALLEST_BOX = 64  # In pixels.
_MOST_PADDING = 2  # If boxes bring more than this many times the data, gathering is faster.
_FEWEST_CHANNELS = 8
_TILES: TileTable = {
    "cooperative": [(128, 256), (128, 128), (128, 64)],
    "pingpong": [(128, 128), (128, 64), (64, 256)],
}
# In wgrad a consumer's rows are one run of channels, so it has exactly 64.
_WGRAD_TILES: TileTable = {
    "cooperative": [(128, 256), (128, 128), (128, 64)],
    "pingpong": [(64, 256)],
}


def filter_matrices(problem: Convolution) -> TensorSpec:
    """w as a batch of K x N matrices, one for each filter position."""
    channel_axis = len(problem.b.dims) - 1
    filter_axis = channel_axis - len(problem.window.axes) - 1
    *others, positions = merged_axes(range(filter_axis + 1, channel_axis), problem.b) or [[]]
    supported_if(not others, "w's filter positions are not evenly spaced")
    if problem.window.direction is Direction.DGRAD:
        return problem.b.regrouped([positions, [filter_axis], [channel_axis]]).inputs[0]
    return problem.b.regrouped([positions, [channel_axis], [filter_axis]]).inputs[0]


def inner_axis_for(problem: Convolution) -> InnerAxis:
    """Only an image has boxes, and a box has no axis for the splits of K."""
    has_boxes = problem.window.direction is not Direction.WGRAD and problem.epilogue.dims[0] == 1
    return boxes.contiguous_channels if has_boxes else lambda _: None


class HopperConvPlanner(ConvPlanner):
    def check(self) -> None:
        check_is_hopper(self.target)
        problem, window = self.normalized, self.window
        supported_if(
            problem.product_type in (ProductType.FP16, ProductType.BF16),
            f"its products are {problem.product_type.value}, not fp16 or bf16",
        )
        supported_if(window.groups == 1, "it takes no groups")
        supported_if(len(window.axes) <= _MOST_SPATIAL_AXES, "it takes at most 3 spatial axes")
        if window.direction is Direction.DGRAD:
            supported_if(
                all(axis.stride == 1 for axis in window.axes), "it takes no stride in dgrad"
            )
        a_name, b_name = operand_names(window)
        self._check_operand(a_name, problem.a)
        self._check_operand(b_name, problem.b)
        self._check_boxes_are_filled()
        super().check()

    def _check_operand(self, name: str, chain: Chain) -> None:
        tensor = chain.bare_tensor
        supported_if(
            tensor and tensor.data_type is self.problem.operand_type,
            f"it takes no prologue or conversion, and {name} has one",
        )
        assert tensor is not None
        if name == "w":
            inner_axis = contiguous_axis(filter_matrices(self.normalized))
        else:
            inner_axis = boxes.contiguous_channels(tensor)
        supported_if(
            inner_axis is not None,
            f"TMA needs {name}'s channels last, and its address and other strides to be "
            "multiples of 16 bytes",
        )

    def _check_boxes_are_filled(self) -> None:
        channels, counts = source_channels(self.window), boxes.pixel_counts(self.window)
        box_count = boxes.box_count(counts, boxes.best_box(self.window, _SMALLEST_BOX))
        has_pixels = box_count * _SMALLEST_BOX <= _MOST_PADDING * math.prod(counts)
        supported_if(
            has_pixels and channels >= _FEWEST_CHANNELS,
            f"boxes of {_SMALLEST_BOX} pixels by {boxes.RUN} channels would be mostly empty",
        )

    def unchecked_tilings(self) -> Iterator[tuple[ConvTiling, Cost]]:
        tiles = _WGRAD_TILES if self.window.direction is Direction.WGRAD else _TILES
        for tiling, cost in hopper_tilings(self.normalized, tiles, inner_axis_for(self.normalized)):
            yield conv_tiling(tiling), cost

    def implicit_size(self, tiling: ConvTiling) -> ImplicitSize:
        window = self.window
        box = boxes.tiling_box(window, tiling)
        return ImplicitSize(
            pixels=boxes.box_count(boxes.pixel_counts(window), box) * math.prod(box),
            columns=column_channels(window),
            patch=window.filter_positions * round_up(source_channels(window), boxes.RUN),
        )

    def kernel_call(self, problem: Convolution, tiling: ConvTiling, split_k: int) -> KernelCall:
        scheduler = make_scheduler(self.gemm_size(problem, tiling), tiling.tile, split_k)
        launch = gluon_module("conv.hopper.launch")
        return launch.kernel_call(problem, tiling, scheduler, self.target)
