"""What both tiers do around their kernel: order the axes, rank the candidates, and split K."""

import abc
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.errors import ErrorCode, HipdnnError, question
from hipdnn_py.fusion.chain import merged_axes
from hipdnn_py.fusion.problems import Matmul, Reduction
from hipdnn_py.layout import cdiv
from hipdnn_py.nodes.lowered import Combine
from hipdnn_triton.arguments import Scratch
from hipdnn_triton.axes import MAX_NARROW_INDEX
from hipdnn_triton.chains import reading, storing
from hipdnn_triton.launch import Launch, TooLarge, TritonStep, first_that_fits, keys_of
from hipdnn_triton.matmul.jobs import Shape, job_count, shape_of
from hipdnn_triton.matmul.keys import Algorithm, signature_of
from hipdnn_triton.pointwise.reduction import ReductionPlanner
from hipdnn_triton.support import check_triton_runs

_MOST_CANDIDATES = 8
_SPLITS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128)
_FEWEST_STEPS_OF_A_SPLIT = 4
# The cost model counts the clock cycles of a processor.
_LAUNCH_CYCLES = 5000
_PARTIAL_BYTES_PER_CYCLE = 8  # For each processor, written and read again.
_SMALLEST_TILE = 16


class Way(NamedTuple):
    algorithm: Algorithm
    splits: int


class Cost(NamedTuple):
    """Of one job, in cycles."""

    per_step: float
    fixed: float
    concurrent_jobs: int = 1  # On one processor.
    hides_fixed: bool = False  # Whether the next job's steps run during the fixed part.


def normalized(problem: Matmul) -> Matmul:
    """With at least one batch axis, and with those that share B made part of M if they can be."""
    a, b, c = problem.a, problem.b, problem.epilogue
    m, n = len(c.dims) - 2, len(c.dims) - 1
    sharing = [axis for axis in range(m) if b.dims[axis] == 1]
    rows = (merged_axes([*sharing, m], c, a) or [[]])[-1]
    batch = [[axis] for axis in range(m) if c.dims[axis] > 1 and axis not in rows] or [[]]
    return attrs.evolve(
        problem,
        a=a.regrouped([*batch, rows, [n]]),
        b=b.regrouped([*batch, [m], [n]]),
        epilogue=c.regrouped([*batch, rows, [n]]),
    )


def transposed(problem: Matmul) -> Matmul:
    """The same numbers, as B's transpose times A's."""
    *batch, m, n = ([axis] for axis in range(len(problem.a.dims)))
    b, a, c = (one.regrouped([*batch, n, m]) for one in (problem.a, problem.b, problem.epilogue))
    return attrs.evolve(problem, a=a, b=b, epilogue=c)


def oriented_tile(algorithm: Algorithm) -> tuple[int, int, int]:
    m, n, k = algorithm.tile
    return (n, m, k) if algorithm.swapped else (m, n, k)


class MatmulEngine(abc.ABC):
    problem_type = Matmul

    @abc.abstractmethod
    def _algorithms(self, problem: Matmul) -> Iterator[tuple[Algorithm, Cost]]: ...

    @abc.abstractmethod
    def _launch(
        self, problem: Matmul, algorithm: Algorithm, shape: Shape, target: Target
    ) -> tuple[Any, int, dict[str, Any], dict[str, int]]:
        """The kernel, its blocks, arguments and options. The problem is swapped and split."""

    def _check(self, problem: Matmul, target: Target) -> None:
        check_triton_runs(target)
        longest = max(*problem.epilogue.dims, problem.a.dims[-1])
        tiles = job_count(problem, _SMALLEST_TILE, _SMALLEST_TILE)
        supported_if(
            max(longest, tiles) <= MAX_NARROW_INDEX,
            f"it has an axis of {longest} and {tiles} tiles of 16 x 16; each must be below 2^31",
        )

    @question
    def check_support(self, problem: Matmul, target: Target) -> None:
        self._check(normalized(problem), target)

    def candidates(self, problem: Matmul, target: Target) -> list[KernelKey]:
        ways = self._ranked(normalized(problem), target)[:_MOST_CANDIDATES]
        return [_key(problem, way, target) for way in ways]

    def build(self, problem: Matmul, target: Target, kernel: KernelKey | None) -> TritonStep:
        failure = HipdnnError(ErrorCode.INVALID_VALUE, "the kernel is none of its candidates")
        for way in self._ranked(normalized(problem), target):
            if kernel in (None, _key(problem, way, target)):
                launches, scratch_bytes = self._launches(problem, way, target)
                try:
                    first_that_fits(launches[:1], target)
                except TooLarge as too_large:
                    failure = too_large
                else:
                    return TritonStep(launches, scratch_bytes, target)
        raise failure

    def _ranked(self, problem: Matmul, target: Target) -> list[Way]:
        """By the cycles that they are expected to take."""
        cycles: dict[Way, float] = {}
        partial_bytes = math.prod(problem.epilogue.dims) * TORCH_TYPES[problem.sum_type].itemsize
        for algorithm, cost in self._algorithms(problem):
            rows, columns, depth = algorithm.tile
            jobs, steps = job_count(problem, rows, columns), cdiv(problem.a.dims[-1], depth)
            slots = target.processors * cost.concurrent_jobs
            for splits in _SPLITS:
                if splits > 1 and (jobs >= slots or steps < splits * _FEWEST_STEPS_OF_A_SPLIT):
                    break
                per_processor = cdiv(jobs * splits, target.processors)
                stepping = cdiv(steps, splits) * cost.per_step
                total = per_processor * stepping
                total += cdiv(per_processor, cost.concurrent_jobs) * cost.fixed
                total -= cost.hides_fixed * (per_processor - 1) * min(cost.fixed, stepping)
                if splits > 1:
                    traffic = splits * partial_bytes / target.processors
                    total += _LAUNCH_CYCLES + traffic / _PARTIAL_BYTES_PER_CYCLE
                cycles[Way(algorithm, splits)] = total
        return sorted(cycles, key=cycles.__getitem__)

    def _launches(self, given: Matmul, way: Way, target: Target) -> tuple[list[Launch], int]:
        problem, scratch, last = normalized(given), Scratch(), []
        if way.splits > 1:
            # A first batch axis counts the splits, and the epilogue waits for their sum.
            groups = [[], *([axis] for axis in range(len(problem.a.dims)))]
            a, b, c = (one.regrouped(groups) for one in (problem.a, problem.b, problem.epilogue))
            partial = scratch.reserve((way.splits, *c.dims[1:]), TORCH_TYPES[problem.sum_type], 4)
            total = Reduction(reading(partial), Combine.ADD, problem.sum_type, c)
            last = ReductionPlanner(total, target).at_once(scratch)
            problem = attrs.evolve(problem, a=a, b=b, epilogue=storing(partial))
        problem = transposed(problem) if way.algorithm.swapped else problem
        shape = shape_of(problem, oriented_tile(way.algorithm), way.splits)
        kernel, blocks, arguments, options = self._launch(problem, way.algorithm, shape, target)
        signature = signature_of(given, way.splits)
        main = Launch(kernel, signature, way.algorithm, blocks, arguments, options)
        return [main, *last], scratch.size


def _key(problem: Matmul, way: Way, target: Target) -> KernelKey:
    return keys_of(signature_of(problem, way.splits), [way.algorithm], target)[0]
