"""What both tiers do before their kernel: order the axes, and check the limits."""

import abc
from collections.abc import Iterator

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.problems import Convolution, Matmul
from hipdnn_py.ir.window import Direction, Window
from hipdnn_triton.common.axes import MAX_NARROW_INDEX
from hipdnn_triton.common.support import check_triton_runs
from hipdnn_triton.conv.geometry import STRIP
from hipdnn_triton.conv.keys import Algorithm, Signature, signature_of
from hipdnn_triton.matmul.contraction import ContractionEngine, Cost
from hipdnn_triton.matmul.jobs import job_count


class ConvolutionEngine(ContractionEngine[Convolution, Algorithm]):
    problem_type, algorithm_type = Convolution, Algorithm

    @abc.abstractmethod
    def _of_any_size(self, problem: Convolution) -> Iterator[tuple[Algorithm, Cost]]: ...

    @abc.abstractmethod
    def _implicit_sizes(self, window: Window, algorithm: Algorithm) -> tuple[int, int, int]:
        """The positions, the columns and the patch, with all that the algorithm pads them by."""

    def normalized(self, given: Convolution) -> Convolution:
        """Channels last, behind one axis of size 1 that stands for a matmul's batch."""
        return given.regrouped([[], [0], *([axis] for axis in range(2, len(given.a.dims))), [1]])

    def signature(self, given: Convolution, splits: int) -> Signature:
        return signature_of(given, splits)

    def check(self, problem: Convolution, target: Target) -> None:
        check_triton_runs(target)
        window = problem.window
        reach = max(
            axis.padding + axis.image + (axis.taps + axis.stride) * axis.dilation
            + (axis.output + STRIP) * axis.stride
            for axis in window.axes
        )  # fmt: skip
        supported_if(reach <= MAX_NARROW_INDEX, f"its indices reach {reach}; the limit is 2^31")
        supported_if(
            any(self.algorithms(problem)),
            f"it has {window.pixels} output pixels and {window.taps} taps in {window.groups} "
            "groups; each size of its implicit matmul, and its count of tiles, must be below 2^31",
        )

    def algorithms(self, problem: Convolution) -> Iterator[tuple[Algorithm, Cost]]:
        for algorithm, cost in self._of_any_size(problem):
            tiled = self.tiled_as(problem, algorithm)
            sizes = *tiled.a.dims, *tiled.b.dims, job_count(tiled, *algorithm.tile[:2])
            if max(sizes) <= MAX_NARROW_INDEX:
                yield algorithm, cost

    def tiled_as(self, problem: Convolution, algorithm: Algorithm) -> Matmul:
        window = problem.window
        rows, columns, depth = self._implicit_sizes(window, algorithm)
        if window.direction is Direction.WGRAD:
            rows, depth = depth, rows
        batch = problem.epilogue.dims[: -2 - len(window.axes)]
        a, b, c = (
            Chain((*batch, *matrix), ())
            for matrix in ((rows, depth), (depth, columns), (rows, columns))
        )
        return Matmul(a, b, problem.product_type, problem.accumulator_type, c)
