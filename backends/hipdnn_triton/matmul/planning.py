"""What both tiers do before their kernel: order the axes, and check the limits."""

import abc

import attrs

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.chain import merged_axes
from hipdnn_py.ir.problems import Matmul
from hipdnn_triton.common.axes import MAX_NARROW_INDEX
from hipdnn_triton.common.support import check_triton_runs
from hipdnn_triton.matmul.contraction import Call, ContractionEngine
from hipdnn_triton.matmul.jobs import Shape, job_count, shape_of
from hipdnn_triton.matmul.keys import Algorithm, Signature, signature_of

_SMALLEST_TILE = 16


def transposed(problem: Matmul) -> Matmul:
    """The same numbers, as B's transpose times A's."""
    *batch, m, n = ([axis] for axis in range(len(problem.a.dims)))
    turned = problem.regrouped([*batch, n, m])
    return attrs.evolve(turned, a=turned.b, b=turned.a)


def oriented_tile(algorithm: Algorithm) -> tuple[int, int, int]:
    m, n, k = algorithm.tile
    return (n, m, k) if algorithm.swapped else (m, n, k)


class MatmulEngine(ContractionEngine[Matmul, Algorithm]):
    problem_type, algorithm_type = Matmul, Algorithm
    name: str
    priority: int

    @abc.abstractmethod
    def _launch(self, problem: Matmul, algorithm: Algorithm, shape: Shape, target: Target) -> Call:
        """The problem is swapped and split."""

    def normalized(self, given: Matmul) -> Matmul:
        """With at least one batch axis, and those that share B made part of M if they can be."""
        a, b, c = given.a, given.b, given.epilogue
        m, n = len(c.dims) - 2, len(c.dims) - 1
        sharing = [axis for axis in range(m) if b.dims[axis] == 1]
        rows = (merged_axes([*sharing, m], c, a) or [[]])[-1]
        batch = [[axis] for axis in range(m) if c.dims[axis] > 1 and axis not in rows] or [[]]
        return attrs.evolve(
            given,
            a=a.regrouped([*batch, rows, [n]]),
            b=b.regrouped([*batch, [m], [n]]),
            epilogue=c.regrouped([*batch, rows, [n]]),
        )

    def signature(self, given: Matmul, splits: int) -> Signature:
        return signature_of(given, splits)

    def check(self, problem: Matmul, target: Target) -> None:
        check_triton_runs(target)
        longest = max(*problem.epilogue.dims, problem.a.dims[-1])
        tiles = job_count(problem, _SMALLEST_TILE, _SMALLEST_TILE)
        supported_if(
            max(longest, tiles) <= MAX_NARROW_INDEX,
            f"it has an axis of {longest} and {tiles} tiles of 16 x 16; each must be below 2^31",
        )

    def tiled_as(self, problem: Matmul, algorithm: Algorithm) -> Matmul:
        return problem

    def call(self, problem: Matmul, algorithm: Algorithm, splits: int, target: Target) -> Call:
        problem = transposed(problem) if algorithm.swapped else problem
        shape = shape_of(problem, oriented_tile(algorithm), splits)
        return self._launch(problem, algorithm, shape, target)
