"""Which convolutions the Hopper kernel takes, and its tiles."""

import math
from collections.abc import Iterator

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.chain import merged_axes
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.problems import Convolution, ProductType, operand_names
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.common.support import check_is_hopper, gluon_module
from hipdnn_triton.conv.geometry import inner_and_outer
from hipdnn_triton.conv.hopper import boxes
from hipdnn_triton.conv.keys import Algorithm
from hipdnn_triton.conv.planning import ConvolutionEngine
from hipdnn_triton.matmul.contraction import Call, Cost
from hipdnn_triton.matmul.hopper.engine import algorithms_of
from hipdnn_triton.matmul.hopper.operands import dense_axis
from hipdnn_triton.matmul.jobs import shape_of

_MOST_SPATIAL_AXES = 3  # A descriptor has 5 axes.
_MOST_PADDING = 2  # Past this many times the products, gathering is faster.
# In wgrad a warpgroup's rows are one run of channels.
_WGRAD_TILES = {"cooperative": [(128, 256), (128, 128), (128, 64)], "pingpong": [(64, 256)]}
_TILES = {**_WGRAD_TILES, "pingpong": [(128, 128), (128, 64), (64, 256)]}


def box_of(window: Window, algorithm: Algorithm) -> tuple[int, ...]:
    rows, _, depth = algorithm.tile
    own_rows = rows * 4 // algorithm.warps[0]
    return boxes.box_of(window, depth if window.direction is Direction.WGRAD else own_rows)


def filter_matrices(problem: Convolution) -> TensorSpec:
    """For each tap, a matrix from the source's channels to the result's."""
    channels = len(problem.b.dims) - 1
    filters = channels - len(problem.window.axes) - 1
    *others, taps = merged_axes(range(filters + 1, channels), problem.b) or [[]]
    supported_if(not others, "w's taps are not evenly spaced")
    matrix = [[filters], [channels]][:: 1 if problem.window.direction is Direction.DGRAD else -1]
    return problem.b.regrouped([taps, *matrix]).inputs[0]


class HopperConvolution(ConvolutionEngine):
    name = "hopper_conv"
    priority = 20

    def check(self, problem: Convolution, target: Target) -> None:
        check_is_hopper(target)
        window = problem.window
        supported_if(
            problem.product_type in (ProductType.FP16, ProductType.BF16),
            f"its products are {problem.product_type.value}, not fp16 or bf16",
        )
        supported_if(window.groups == 1, "it takes no groups")
        supported_if(len(window.axes) <= _MOST_SPATIAL_AXES, "it takes at most 3 spatial axes")
        supported_if(
            window.direction is not Direction.DGRAD or all(a.stride == 1 for a in window.axes),
            "it takes no stride in dgrad",
        )
        for name, chain in zip(operand_names(window), (problem.a, problem.b), strict=True):
            tensor = chain.bare_tensor
            supported_if(
                tensor and tensor.data_type is problem.operand_type,
                f"it takes no prologue or conversion, and {name} has one",
            )
            assert tensor is not None
            supported_if(
                dense_axis(filter_matrices(problem)) if name == "w" else boxes.channel_axis(tensor),
                f"TMA needs {name}'s channels last, and its address and other strides to be "
                "multiples of 16 bytes",
            )
        (inner, _), positions = inner_and_outer(window), boxes.positions_of(window)
        padded = boxes.box_count(positions, boxes.box_of(window, boxes.RUN)) * cdiv(
            inner, boxes.RUN
        )
        supported_if(
            padded * boxes.RUN**2 <= _MOST_PADDING * math.prod(positions) * inner,
            f"boxes of {boxes.RUN} pixels by {boxes.RUN} channels would be mostly empty",
        )
        super().check(problem, target)

    def _of_any_size(self, problem: Convolution) -> Iterator[tuple[Algorithm, Cost]]:
        tiles = _WGRAD_TILES if problem.window.direction is Direction.WGRAD else _TILES
        for algorithm, cost in algorithms_of(problem, tiles, swapped=False):
            yield Algorithm.of(algorithm, "Default"), cost

    def _implicit_sizes(self, window: Window, algorithm: Algorithm) -> tuple[int, int, int]:
        (inner, outer), box = inner_and_outer(window), box_of(window, algorithm)
        patch = window.taps * cdiv(inner, boxes.RUN) * boxes.RUN
        return boxes.box_count(boxes.positions_of(window), box) * math.prod(box), outer, patch

    def call(self, problem: Convolution, algorithm: Algorithm, splits: int, target: Target) -> Call:
        shape = shape_of(self.tiled_as(problem, algorithm), algorithm.tile, splits)
        call: Call = gluon_module("conv.hopper.launch").launch(problem, algorithm, shape, target)
        return call
