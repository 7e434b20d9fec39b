"""A convolution whose filters are one unpadded tap at stride 1, on a matmul's kernel."""

from collections.abc import Iterator

import attrs

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import require
from hipdnn_py.ir.chain import merged_axes
from hipdnn_py.ir.problems import Convolution, Matmul
from hipdnn_py.ir.window import Direction
from hipdnn_triton.conv.keys import Algorithm, Signature, signature_of
from hipdnn_triton.matmul.contraction import Call, ContractionEngine, Cost
from hipdnn_triton.matmul.planning import MatmulEngine

_SPECIALIZATION = "Filter1x1Stride1Pad0"


def _as_matmul(given: Convolution) -> Matmul:
    window, (a, b, c) = given.window, (given.a, given.b, given.epilogue)
    supported_if(
        window.groups == 1
        and all(axis.is_one_unpadded_tap and axis.image == axis.output for axis in window.axes),
        "a matmul serves only filters of one tap, at stride 1, with no padding and no groups",
    )
    pixels = [0, *range(2, len(a.dims))]
    if window.direction is Direction.WGRAD:
        *batch, depth = merged_axes(pixels, a, b) or [[]]
        supported_if(not batch, "its pixels are not evenly spaced, so they are no axis of a matmul")
        a, b, c = b.regrouped([[1], depth]), a.regrouped([depth, [1]]), c.regrouped([[0], [1]])
    else:
        groups = merged_axes(pixels, a, c) or [[]]
        matrix = [[1], [0]] if window.direction is Direction.FPROP else [[0], [1]]
        a, c = a.regrouped([*groups, [1]]), c.regrouped([*groups, [1]])
        b = b.regrouped([*([] for _ in groups[1:]), *matrix])
    return Matmul(a, b, given.product_type, given.accumulator_type, c)


class ConvolutionAsMatmul(ContractionEngine[Matmul, Algorithm]):
    problem_type, algorithm_type = Convolution, Algorithm

    def __init__(self, matmul: MatmulEngine) -> None:
        self._matmul = matmul
        self.name, self.priority = f"{matmul.name}_as_conv", matmul.priority + 5

    def normalized(self, given: Convolution) -> Matmul:
        return self._matmul.normalized(_as_matmul(given))

    def signature(self, given: Convolution, splits: int) -> Signature:
        return signature_of(given, splits)

    def check(self, problem: Matmul, target: Target) -> None:
        self._matmul.check(problem, target)

    def algorithms(self, problem: Matmul) -> Iterator[tuple[Algorithm, Cost]]:
        for algorithm, cost in self._matmul.algorithms(problem):
            yield Algorithm.of(algorithm, _SPECIALIZATION), cost

    def check_algorithm(self, problem: Matmul, algorithm: Algorithm) -> None:
        require(
            (algorithm.specialization, algorithm.groups_merged) == (_SPECIALIZATION, 1),
            f"a matmul's kernel is always {_SPECIALIZATION}, and merges no groups",
        )
        fields = (
            getattr(algorithm, name) for name in attrs.fields_dict(self._matmul.algorithm_type)
        )
        self._matmul.check_algorithm(problem, self._matmul.algorithm_type(*fields))

    def tiled_as(self, problem: Matmul, algorithm: Algorithm) -> Matmul:
        return problem

    def call(self, problem: Matmul, algorithm: Algorithm, splits: int, target: Target) -> Call:
        return self._matmul.call(problem, algorithm, splits, target)
