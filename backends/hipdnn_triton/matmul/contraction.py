"""What every matmul and convolution engine does around its kernel: rank the ways, and split K."""

import abc
import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import attrs

from hipdnn_py.dispatch.key import KernelKey, KeyPart
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.errors import require, returns_error
from hipdnn_py.ir.chain import reading, storing
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import Combine
from hipdnn_py.ir.problems import Contraction, Matmul, ProductType, Reduction
from hipdnn_triton.common.axes import MAX_NARROW_INDEX
from hipdnn_triton.common.support import has_tf32
from hipdnn_triton.matmul.jobs import job_count
from hipdnn_triton.matmul.keys import Algorithm
from hipdnn_triton.pointwise.reduction import ReductionPlanner
from hipdnn_triton.runtime.arguments import Scratch
from hipdnn_triton.runtime.launch import Launch, TooLarge, TritonStep, first_that_fits, keys_of

_MOST_CANDIDATES = 8
_SPLITS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128)
_FEWEST_STEPS_OF_A_SPLIT = 4
_FEWEST_STAGES = 2  # A step's products are in flight until the next has its operands.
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


def _types_in(value: Any) -> Any:
    return [type(member) for member in value] if isinstance(value, tuple) else type(value)


def _as_target_multiplies(given: P, target: Target) -> P:
    """Where there is no TF32, float32 takes its place, which holds all of its values."""
    if given.product_type is ProductType.TF32 and not has_tf32(target):
        return attrs.evolve(given, product_type=ProductType.FP32)
    return given


class ContractionEngine(abc.ABC, Generic[P, A]):
    """`given` is the problem as it came, and `problem` its form from `normalized`."""

    algorithm_type: type[A]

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

    @returns_error
    def check_support(self, given: Any, target: Target) -> None:
        self.check(self.normalized(_as_target_multiplies(given, target)), target)

    def candidates(self, given: Any, target: Target) -> list[KernelKey]:
        given = _as_target_multiplies(given, target)
        ways = self._ranked(self.normalized(given), target)[:_MOST_CANDIDATES]
        return [self._key(given, *way, target) for way in ways]

    def changed(
        self, given: Any, target: Target, kernel: KernelKey, changes: Mapping[str, Any]
    ) -> KernelKey:
        given = _as_target_multiplies(given, target)
        problem = self.normalized(given)
        usual = {**dict(kernel.algorithm.fields), "split_k": kernel.signature.split_k}
        fields = usual | dict(KeyPart.of({**changes, "identifier": ""}).fields)
        for name, value in fields.items():
            require(name in usual, f"an algorithm has no {name!r}; it has {list(usual)}")
            require(
                _types_in(value) == _types_in(usual[name]), f"{name} must be like {usual[name]!r}"
            )
        splits = fields.pop("split_k")
        algorithm = self.algorithm_type(**fields)
        self.check_algorithm(problem, algorithm)
        jobs, steps = self._jobs_and_steps(problem, algorithm)
        require(1 <= splits <= steps, f"split_k is {splits}; K has only {steps} steps to share")
        require(jobs * splits <= MAX_NARROW_INDEX, f"{jobs * splits} tiles; the limit is 2^31")
        return self._key(given, algorithm, splits, target)

    def check_algorithm(self, problem: P, algorithm: A) -> None:
        """Unless an engine knows better, only a shorter pipeline may differ from its own."""
        own = [one for one, _ in self.algorithms(problem)]
        alike = [one for one in own if attrs.evolve(one, stages=algorithm.stages) == algorithm]
        names = ", ".join(one.identifier for one in own)
        require(alike, f"it has no kernel like {algorithm.identifier}; it has {names}")
        require(
            _FEWEST_STAGES <= algorithm.stages <= alike[0].stages,
            f"stages is {algorithm.stages}; this tile takes {_FEWEST_STAGES} to {alike[0].stages}",
        )

    def build(self, given: Any, target: Target, kernel: KernelKey | None) -> TritonStep:
        given = _as_target_multiplies(given, target)
        if kernel is None:
            *first_ways, last_way = self._ranked(self.normalized(given), target)
            for way in first_ways:
                with contextlib.suppress(TooLarge):
                    return self._step(given, *way, target)
            return self._step(given, *last_way, target)
        algorithm = self.algorithm_type(**dict(kernel.algorithm.fields))
        return self._step(given, algorithm, kernel.signature.split_k, target)

    def _step(self, given: Any, algorithm: A, splits: int, target: Target) -> TritonStep:
        launches, scratch_bytes = self._launches(given, algorithm, splits, target)
        first_that_fits(launches[:1], target)
        return TritonStep(launches, scratch_bytes, target)

    def _key(self, given: Any, algorithm: A, splits: int, target: Target) -> KernelKey:
        return keys_of(self.signature(given, splits), [algorithm], target)[0]

    def _jobs_and_steps(self, problem: P, algorithm: A) -> tuple[int, int]:
        (rows, columns, depth), tiled = algorithm.tile, self.tiled_as(problem, algorithm)
        return job_count(tiled, rows, columns), cdiv(tiled.a.dims[-1], depth)

    def _ranked(self, problem: P, target: Target) -> list[tuple[A, int]]:
        """Each algorithm with its splits, by the cycles that they are expected to take."""
        cycles: dict[tuple[A, int], float] = {}
        partial_bytes = (
            math.prod(problem.epilogue.dims) * TORCH_TYPES[problem.accumulator_type].itemsize
        )
        for algorithm, cost in self.algorithms(problem):
            jobs, steps = self._jobs_and_steps(problem, algorithm)
            slots = target.sm_count * cost.concurrent_jobs
            for splits in sorted({*_SPLITS, max(target.sm_count // jobs, 1)}):
                if splits > 1 and (jobs >= slots or steps < splits * _FEWEST_STEPS_OF_A_SPLIT):
                    break
                per_processor = cdiv(jobs * splits, target.sm_count)
                stepping = cdiv(steps, splits) * cost.per_step
                total = per_processor * stepping
                total += cdiv(per_processor, cost.concurrent_jobs) * cost.fixed
                total -= cost.hides_fixed * (per_processor - 1) * min(cost.fixed, stepping)
                if splits > 1:
                    traffic = splits * partial_bytes / target.sm_count
                    total += _LAUNCH_CYCLES + traffic / _PARTIAL_BYTES_PER_CYCLE
                cycles[algorithm, splits] = total
        return sorted(cycles, key=cycles.__getitem__)

    def _launches(
        self, given: Any, algorithm: A, splits: int, target: Target
    ) -> tuple[list[Launch], int]:
        problem, scratch, last = self.normalized(given), Scratch(), []
        if splits > 1:  # The epilogue waits for the sum of the splits.
            problem = problem.regrouped([[], *([axis] for axis in range(len(problem.a.dims)))])
            dims = splits, *problem.epilogue.dims[1:]
            partial = scratch.reserve(dims, TORCH_TYPES[problem.accumulator_type], 4)
            total = Reduction(
                reading(partial), Combine.ADD, problem.accumulator_type, problem.epilogue
            )
            last = ReductionPlanner(total, target).unsplit_launches(scratch)
            problem = attrs.evolve(problem, epilogue=storing(partial))
        kernel, blocks, arguments, options = self.call(problem, algorithm, splits, target)
        signature = self.signature(given, splits)
        main = Launch(
            kernel, signature, algorithm, blocks, arguments, options, algorithm.persistent
        )
        return [main, *last], scratch.size
