"""What every matmul and convolution planner does around its kernel.

It ranks the tilings by the cost model, checks those that a user pins, and splits K. With split-K,
several blocks each take a part of K for one tile of C, and store their accumulators. A second
launch adds those up and runs the epilogue. Nothing is atomic, so every run gives the same bits.
"""

import abc
import math
from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

import attrs
from triton.runtime import JITFunction

from hipdnn_py.dispatch.key import KernelKey, KeyPart
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import TORCH_TYPES
from hipdnn_py.errors import require
from hipdnn_py.ir import sizes
from hipdnn_py.ir.chain import reading, storing
from hipdnn_py.ir.layout import cdiv, round_up
from hipdnn_py.ir.primitives import Combine
from hipdnn_py.ir.problems import Contraction, ProductType, Reduction, Rows
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.common.axes import MAX_NARROW_INDEX
from hipdnn_triton.common.early_start import started_early
from hipdnn_triton.common.engine import Planner
from hipdnn_triton.common.support import has_tf32
from hipdnn_triton.gemm import statistics
from hipdnn_triton.gemm.cost_model import Cost, cycles_by_split
from hipdnn_triton.gemm.scheduler import GemmSize, TileScheduler, row_by_row
from hipdnn_triton.gemm.signatures import GemmTiling, pairs_results
from hipdnn_triton.gemm.stream_k import MOST_K_TILES, prepare_exchange
from hipdnn_triton.pointwise.reduction import ReductionPlanner
from hipdnn_triton.rows.planner import RowsPlanner
from hipdnn_triton.runtime.arguments import Argument, Scratch
from hipdnn_triton.runtime.launch import KeyRecord, Launch, TritonStep, kernel_key

_FEWEST_STAGES = 2  # A stage's wgmma stays in flight until the next stage is full.
# Under so many rows, the overhang of the last tile matters. Coarse steps spare the guards' time.
_FEW_ROWS, _ROW_STEP = 512, 16

ProblemT = TypeVar("ProblemT", bound=Contraction)
NormalizedT = TypeVar("NormalizedT", bound=Contraction)
TilingT = TypeVar("TilingT", bound=GemmTiling)


@attrs.frozen
class SplitTiling(Generic[TilingT]):
    """A tiling and a split of K. They stay apart since a key has `split_k` in its signature."""

    tiling: TilingT
    split_k: int

    @property
    def identifier(self) -> str:
        return self.tiling.identifier


@attrs.frozen(kw_only=True)
class KernelCall:
    """A `Launch` without its key."""

    kernel: JITFunction
    blocks: int
    arguments: Mapping[str, Argument]
    options: dict[str, int]
    staged: TensorSpec | None = None  # A result of which the kernel could take statistics.

    def launch(self, signature: KeyRecord, tiling: GemmTiling, is_persistent: bool) -> Launch:
        grid_and_arguments = self.blocks, self.arguments, self.options, is_persistent
        return Launch(self.kernel, signature, tiling, *grid_and_arguments)


class GemmPlanner(Planner[ProblemT, SplitTiling[TilingT]], Generic[ProblemT, NormalizedT, TilingT]):
    most_candidates = 8
    rows_planner = RowsPlanner  # For the statistics that the kernel cannot take.
    tiling_type: type[TilingT]
    normalized: NormalizedT  # The problem with its axes as the kernel takes them.

    def __init__(self, problem: ProblemT, target: Target) -> None:
        if problem.product_type is ProductType.TF32 and not has_tf32(target):
            problem = attrs.evolve(problem, product_type=ProductType.FP32)  # It holds every TF32.
        super().__init__(problem, target)

    @abc.abstractmethod
    def signature(self, split_k: int = 1) -> KeyRecord: ...

    @abc.abstractmethod
    def costed_tilings(self) -> Iterator[tuple[TilingT, Cost]]:
        """Every tiling that the kernel has for this problem, in any order."""

    @abc.abstractmethod
    def gemm_size(self, problem: NormalizedT, tiling: TilingT) -> GemmSize:
        """The GEMM that this tiling covers with its tiles."""

    @abc.abstractmethod
    def kernel_call(self, problem: NormalizedT, tiling: TilingT, split_k: int) -> KernelCall:
        """With split-K, the problem has a new first axis, which counts the splits."""

    def why_no_split(self) -> str:
        """Empty if K may be split."""
        return "an epilogue that pairs results" if pairs_results(self.normalized) else ""

    def check_pinned(self, tiling: TilingT) -> None:
        """By default, a user's tiling may differ from one of the kernel's only by fewer stages."""
        own = [one for one, _ in self.costed_tilings()]
        alike = [one for one in own if attrs.evolve(one, stages=tiling.stages) == tiling]
        names = ", ".join(one.identifier for one in own)
        require(alike, f"it has no kernel like {tiling.identifier}; it has {names}")
        require(
            _FEWEST_STAGES <= tiling.stages <= alike[0].stages,
            f"stages is {tiling.stages}; this tile takes {_FEWEST_STAGES} to {alike[0].stages}",
        )

    def tilings(self) -> list[SplitTiling[TilingT]]:
        costed = list(self.costed_tilings())
        item_bytes = TORCH_TYPES[self.normalized.accumulator_type].itemsize
        accumulator_bytes = math.prod(self.normalized.epilogue.dims) * item_bytes
        counts = [count for tiling, _ in costed for count in self._tile_counts(tiling)]
        # At other sizes the accumulator is taken to grow with the tiles, which change less often.
        bytes_per_tile = sizes.estimated(accumulator_bytes) / sizes.estimated(counts[0])
        sm_count = self.target.sm_count

        rows = _FEW_ROWS
        if any(cost.loading_by_rows for _, cost in costed):
            m = self.gemm_size(self.normalized, costed[0][0]).m
            rows = sizes.minimum(round_up(m, _ROW_STEP), _FEW_ROWS)

        def cycles(rows: int, *counts: int) -> dict[SplitTiling[TilingT], float]:
            """`counts` has the work tiles and then the K tiles, for each tiling in turn."""
            found = {}
            for number, (tiling, cost) in enumerate(costed):
                for split_k, count in cycles_by_split(
                    cost.at_rows(rows, tiling.kernel_tile[0]),
                    work_tiles=counts[2 * number],
                    k_tiles=counts[2 * number + 1],
                    accumulator_bytes=round(counts[0] * bytes_per_tile),
                    sm_count=sm_count,
                ):
                    if split_k == 1 or not self.why_no_split():
                        found[SplitTiling(tiling, split_k)] = count
            return found

        return sizes.ranked(cycles, rows, *counts)

    def _tile_counts(self, tiling: TilingT) -> tuple[int, int]:
        """The work tiles and the K tiles, before any split."""
        size = self.gemm_size(self.normalized, tiling)
        tile_m, tile_n, tile_k = tiling.tile
        return size.work_tiles(tile_m, tile_n), cdiv(size.k, tile_k)

    def key(self, choice: SplitTiling[TilingT]) -> KernelKey:
        return kernel_key(self.signature(choice.split_k), choice.tiling, self.target)

    def tiling_in(self, key: KernelKey) -> SplitTiling[TilingT]:
        return SplitTiling(self.tiling_type(**dict(key.algorithm.fields)), key.signature.split_k)

    def changed(self, key: KernelKey, changes: Mapping[str, object]) -> KernelKey:
        before = {**dict(key.algorithm.fields), "split_k": key.signature.split_k}
        plain_changes = KeyPart.of({**changes, "identifier": ""}).fields  # Lists become tuples.
        fields = before | dict(plain_changes)
        for name, value in fields.items():
            require(name in before, f"an algorithm has no {name!r}; it has {list(before)}")
            require(_types(value) == _types(before[name]), f"{name} must be like {before[name]!r}")
        split_k = fields.pop("split_k")
        tiling = self.tiling_type(**fields)
        self.check_pinned(tiling)
        work_tiles, k_tiles = self._tile_counts(tiling)
        require(
            1 <= split_k <= k_tiles, f"split_k is {split_k}; K has only {k_tiles} steps to share"
        )
        reason = "Stream-K" if tiling.is_stream_k else self.why_no_split()
        require(split_k == 1 or not reason, f"{reason} rules out split_k")
        work_tiles *= split_k
        require(work_tiles <= MAX_NARROW_INDEX, f"{work_tiles} tiles; the limit is 2^31")
        return self.key(SplitTiling(tiling, split_k))

    def step(self, choice: SplitTiling[TilingT]) -> TritonStep:
        scratch = Scratch()
        launches = self.launches(choice, scratch)
        return TritonStep(launches, scratch.size, self.target)

    def launches(self, choice: SplitTiling[TilingT], scratch: Scratch) -> list[Launch]:
        problem = self.normalized
        later_launches: list[Launch] = []
        if choice.split_k > 1:
            problem, reduction = _split(problem, choice.split_k, scratch)
            later_launches = ReductionPlanner(reduction, self.target).unsplit_launches(scratch)
        call = self.kernel_call(problem, choice.tiling, choice.split_k)
        is_persistent = choice.tiling.persistent
        if rows := self.problem.statistics:
            if found := self._with_statistics(call, rows, choice.tiling, scratch):
                (call, merge), is_persistent = found, False  # Its parts depend on its grid.
                later_launches.append(merge)
            else:
                later_launches += statistics.read_again(
                    self.rows_planner(rows, self.target), scratch
                )
        signature = self.signature(choice.split_k)
        if not choice.tiling.is_stream_k:
            return [call.launch(signature, choice.tiling, is_persistent), *later_launches]
        call, reset = self._with_exchange(call, choice.tiling, scratch)
        main = started_early(call.launch(signature, choice.tiling, is_persistent), self.target)
        return [reset, main, *later_launches]

    def _with_exchange(
        self, call: KernelCall, tiling: TilingT, scratch: Scratch
    ) -> tuple[KernelCall, Launch]:
        """The call for Stream-K, and the launch that resets its flags."""
        dtype, scheduler = TORCH_TYPES[self.problem.accumulator_type], call.arguments["scheduler"]
        assert isinstance(scheduler, TileScheduler)
        require(scheduler.k_tiles <= MOST_K_TILES, f"Stream-K takes up to {MOST_K_TILES} K tiles")
        exchange, reset = prepare_exchange(self.signature(), tiling, dtype, self.target, scratch)
        call = attrs.evolve(
            call,
            blocks=self.target.sm_count,
            arguments={**call.arguments, "scheduler": scheduler._replace(exchange=exchange)},
        )
        return call, reset

    def _with_statistics(
        self, call: KernelCall, rows: Rows, tiling: TilingT, scratch: Scratch
    ) -> tuple[KernelCall, Launch] | None:
        """The call that takes them in the kernel, and the launch that merges its parts."""
        if call.staged is None or tiling.swapped:
            return None
        size = self.gemm_size(self.normalized, tiling)
        across = cdiv(size.n, tiling.tile[1])
        found = statistics.in_kernel(rows, call.staged, across, call.blocks, self.target, scratch)
        if found is None:
            return None
        scheduler = call.arguments["scheduler"]
        assert isinstance(scheduler, TileScheduler)
        changed = {"statistics": found.argument, "scheduler": row_by_row(scheduler, across)}
        call = attrs.evolve(call, blocks=found.blocks, arguments={**call.arguments, **changed})
        return call, found.merge


def _types(value: object) -> type | list[type]:
    return [type(member) for member in value] if isinstance(value, tuple) else type(value)


def _split(problem: NormalizedT, split_k: int, scratch: Scratch) -> tuple[NormalizedT, Reduction]:
    """A GEMM that only stores each split's accumulator, and the reduction that finishes it."""
    axes = [[axis] for axis in range(len(problem.a.dims))]
    problem = problem.regrouped([[], *axes])
    partials = scratch.reserve(
        (split_k, *problem.epilogue.dims[1:]),
        TORCH_TYPES[problem.accumulator_type],
        row_multiple=4,  # So that every row starts on 16 bytes.
    )
    reduction = Reduction(
        terms=reading(partials),
        combine=Combine.ADD,
        accumulator_type=problem.accumulator_type,
        epilogue=problem.epilogue,
    )
    return attrs.evolve(problem, epilogue=storing(partials)), reduction
