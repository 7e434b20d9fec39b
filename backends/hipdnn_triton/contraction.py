"""What every matmul and convolution engine does around its kernel: rank the ways, and split K."""

import abc
import math
from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import attrs

from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.errors import ErrorCode, HipdnnError, question
from hipdnn_py.fusion.problems import Contraction, Matmul, Reduction
from hipdnn_py.layout import cdiv
from hipdnn_py.nodes.lowered import Combine
from hipdnn_triton.arguments import Scratch
from hipdnn_triton.chains import reading, storing
from hipdnn_triton.launch import Launch, TooLarge, TritonStep, first_that_fits, keys_of
from hipdnn_triton.matmul.jobs import job_count
from hipdnn_triton.matmul.keys import Algorithm
from hipdnn_triton.pointwise.reduction import ReductionPlanner

_MOST_CANDIDATES = 8
_SPLITS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128)
_FEWEST_STEPS_OF_A_SPLIT = 4
# The cost model counts the clock cycles of a processor.
_LAUNCH_CYCLES = 5000
_PARTIAL_BYTES_PER_CYCLE = 8  # For each processor, written and read again.

P = TypeVar("P", bound=Contraction)
A = TypeVar("A", bound=Algorithm)
# A kernel, its blocks, its arguments and its options.
Call = tuple[Any, int, dict[str, Any], dict[str, int]]


class Cost(NamedTuple):
    """Of one job, in cycles."""

    per_step: float
    fixed: float
    concurrent_jobs: int = 1  # On one processor.
    hides_fixed: bool = False  # Whether the next job's steps run during the fixed part.


class ContractionEngine(abc.ABC, Generic[P, A]):
    """`given` is the problem as it came, and `problem` its form from `normalized`."""

    @abc.abstractmethod
    def normalized(self, given: Any) -> P: ...

    @abc.abstractmethod
    def signature(self, given: Any, splits: int) -> Any: ...

    @abc.abstractmethod
    def check(self, problem: P, target: Target) -> None: ...

    @abc.abstractmethod
    def algorithms(self, problem: P) -> Iterator[tuple[A, Cost]]: ...

    @abc.abstractmethod
    def tiled_as(self, problem: P, algorithm: A) -> Matmul:
        """A matmul whose tiles and steps are this algorithm's."""

    @abc.abstractmethod
    def call(self, problem: P, algorithm: A, splits: int, target: Target) -> Call:
        """If K is split, the problem has one more first axis, which counts the splits."""

    @question
    def check_support(self, given: Any, target: Target) -> None:
        self.check(self.normalized(given), target)

    def candidates(self, given: Any, target: Target) -> list[KernelKey]:
        ways = self._ranked(self.normalized(given), target)[:_MOST_CANDIDATES]
        return [self._key(given, *way, target) for way in ways]

    def build(self, given: Any, target: Target, kernel: KernelKey | None) -> TritonStep:
        failure = HipdnnError(ErrorCode.INVALID_VALUE, "the kernel is none of its candidates")
        for way in self._ranked(self.normalized(given), target):
            if kernel in (None, self._key(given, *way, target)):
                launches, scratch_bytes = self._launches(given, *way, target)
                try:
                    first_that_fits(launches[:1], target)
                except TooLarge as too_large:
                    failure = too_large
                else:
                    return TritonStep(launches, scratch_bytes, target)
        raise failure

    def _key(self, given: Any, algorithm: A, splits: int, target: Target) -> KernelKey:
        return keys_of(self.signature(given, splits), [algorithm], target)[0]

    def _ranked(self, problem: P, target: Target) -> list[tuple[A, int]]:
        """Each algorithm with its splits, by the cycles that they are expected to take."""
        cycles: dict[tuple[A, int], float] = {}
        partial_bytes = math.prod(problem.epilogue.dims) * TORCH_TYPES[problem.sum_type].itemsize
        for algorithm, cost in self.algorithms(problem):
            (rows, columns, depth), tiled = algorithm.tile, self.tiled_as(problem, algorithm)
            jobs, steps = job_count(tiled, rows, columns), cdiv(tiled.a.dims[-1], depth)
            slots = target.processors * cost.concurrent_jobs
            for splits in sorted({*_SPLITS, max(target.processors // jobs, 1)}):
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
                cycles[algorithm, splits] = total
        return sorted(cycles, key=cycles.__getitem__)

    def _launches(
        self, given: Any, algorithm: A, splits: int, target: Target
    ) -> tuple[list[Launch], int]:
        problem, scratch, last = self.normalized(given), Scratch(), []
        if splits > 1:  # The epilogue waits for the sum of the splits.
            groups = [[], *([axis] for axis in range(len(problem.a.dims)))]
            a, b, c = (one.regrouped(groups) for one in (problem.a, problem.b, problem.epilogue))
            partial = scratch.reserve((splits, *c.dims[1:]), TORCH_TYPES[problem.sum_type], 4)
            total = Reduction(reading(partial), Combine.ADD, problem.sum_type, c)
            last = ReductionPlanner(total, target).at_once(scratch)
            problem = attrs.evolve(problem, a=a, b=b, epilogue=storing(partial))
        kernel, blocks, arguments, options = self.call(problem, algorithm, splits, target)
        main = Launch(kernel, self.signature(given, splits), algorithm, blocks, arguments, options)
        return [main, *last], scratch.size
