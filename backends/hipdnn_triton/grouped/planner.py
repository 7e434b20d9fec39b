"""What both tiers of the grouped matmul do around their kernel."""

import attrs
import torch
import triton
import triton.language as tl

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.chain import reading
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.problems import GroupedMatmul
from hipdnn_py.ir.sizes import fixed, maximum, minimum
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.common.axes import MAX_NARROW_INDEX, size_argument
from hipdnn_triton.common.support import check_triton_runs
from hipdnn_triton.gemm.planner import GemmPlanner, SplitTiling
from hipdnn_triton.gemm.scheduler import GemmSize
from hipdnn_triton.gemm.signatures import GemmSignature, GemmTiling, gemm_signature, main_tensor
from hipdnn_triton.grouped.scheduler import (
    ENTRY_FIELDS,
    EntryTable,
    GroupedScheduler,
    Offsets,
    fill_entry_table,
)
from hipdnn_triton.matmul.signatures import layout_letter
from hipdnn_triton.runtime.arguments import Integer, Pointer, Scratch
from hipdnn_triton.runtime.launch import Launch, TritonStep

_SMALLEST_TILE = 16
_MOST_EXPERTS = 4000
_COMPARISONS_PER_BLOCK = 4096  # Of an entry with a piece of the axis, as the table is filled.


@attrs.frozen(kw_only=True)
class GroupedSignature(GemmSignature):
    layouts: str  # As a matmul's.
    cuts: str  # What the offsets cut: "rows" or "sums".

    @property
    def identifier(self) -> str:
        return self._identifier(self.layouts, f"cut-{self.cuts}")


@attrs.frozen(kw_only=True)
class _TableKey:
    """Either half of the key of the kernel that fills the table."""

    identifier: str


class GroupedPlanner(GemmPlanner[GroupedMatmul, GroupedMatmul, GemmTiling]):
    tiling_type = GemmTiling

    def __init__(self, problem: GroupedMatmul, target: Target) -> None:
        super().__init__(problem, target)
        self.normalized = self.problem

    def check(self) -> None:
        check_triton_runs(self.target)
        problem = self.problem
        supported_if(
            problem.experts <= _MOST_EXPERTS,
            f"it has {problem.experts} experts; the limit is {_MOST_EXPERTS}",
        )
        longest = maximum(*problem.a.dims, *problem.b.dims)
        tiles = self.most_tiles(_SMALLEST_TILE, _SMALLEST_TILE)
        supported_if(
            maximum(longest, tiles) <= MAX_NARROW_INDEX,
            f"it has an axis of {longest} and {tiles} tiles of 16 x 16; each must be below 2^31",
        )

    def signature(self, split_k: int = 1) -> GroupedSignature:
        problem = self.problem
        chains = problem.a, problem.b, problem.epilogue
        return GroupedSignature(
            **attrs.asdict(gemm_signature(problem, split_k), recurse=False),
            layouts="".join(layout_letter(main_tensor(chain)) for chain in chains),
            cuts="sums" if problem.segments.cut_sums else "rows",
        )

    def why_no_split(self) -> str:
        return "a grouped matmul"

    def gemm_size(self, problem: GroupedMatmul, tiling: GemmTiling) -> GemmSize:
        """What to expect of random routing, where an expert's last tile is half empty."""
        (_, m, k), n = problem.a.dims, problem.b.dims[2] * problem.epilogue.argument_count
        if problem.segments.cut_sums:
            return GemmSize((problem.experts,), m, n, cdiv(k, problem.experts))
        one_tile_each = minimum(problem.experts, m) * tiling.tile[0]
        return GemmSize((), maximum(one_tile_each, m + one_tile_each // 2), n, k)

    def _most_entries(self, tile_m: int) -> int:
        problem = self.problem
        if problem.segments.cut_sums:
            return problem.experts
        return minimum(problem.length, cdiv(problem.length, tile_m) + problem.offsets.dims[0])

    def most_tiles(self, tile_m: int, tile_n: int) -> int:
        """For any offsets."""
        _, m, n = self.problem.epilogue.dims
        down = cdiv(m, tile_m) if self.problem.segments.cut_sums else 1
        across = cdiv(n * self.problem.epilogue.argument_count, tile_n)
        return self._most_entries(tile_m) * down * across

    def scheduler(self, tiling: GemmTiling, scratch: Scratch) -> GroupedScheduler:
        """Its table is all of the scratch, so every call gives the same addresses."""
        a, b, c = self.problem.a, self.problem.b, self.problem.epilogue
        total, addend = scratch.reserve((1,), torch.int32), scratch.reserve((1,), torch.float32)
        dims = self._most_entries(tiling.tile[0]), ENTRY_FIELDS.value
        table = scratch.reserve(dims, torch.int32), total, addend
        k_choices = size_argument([a], -1), size_argument([b], -2)
        return GroupedScheduler(
            table=EntryTable(*map(Pointer, table)),
            experts=Integer(self.problem.experts),
            m=size_argument([a, c], -2),
            n=size_argument([b, c], -1),
            k=max(k_choices, key=lambda size: size.multiple_of),
            cut_sums=tl.constexpr(self.problem.segments.cut_sums),
        )

    def step(self, choice: SplitTiling[GemmTiling]) -> TritonStep:
        tiling, scratch = choice.tiling, Scratch()
        filling = self._filling(self.scheduler(tiling, scratch), tiling.tile[0])
        call = self.kernel_call(self.problem, tiling, split_k=1)
        main = call.launch(self.signature(), tiling, tiling.persistent)
        return TritonStep([filling, main], scratch.size, self.target)

    def _filling(self, scheduler: GroupedScheduler, tile_m: int) -> Launch:
        offsets, first_piece = self.problem.offsets, self.problem.segments.first_piece
        pieces = triton.next_power_of_2(fixed(offsets.dims[0]) + 1)
        entries = min(_COMPARISONS_PER_BLOCK // pieces, 128)
        hook = write_hook(reading(offsets), DataType.INT64)
        return Launch(
            kernel=fill_entry_table,
            signature=_TableKey(identifier="expert_table"),
            algorithm=_TableKey(identifier=f"portable_{entries}x{pieces}"),
            blocks=cdiv(self._most_entries(tile_m), entries),
            arguments={
                "offsets": Offsets(hook, Integer(offsets.dims[0]), first_piece),
                "scheduler": scheduler,
                "TILE_M": tl.constexpr(tile_m),
                "PIECES": tl.constexpr(pieces),
                "ENTRIES": tl.constexpr(entries),
            },
            options={"num_warps": 4},
        )
