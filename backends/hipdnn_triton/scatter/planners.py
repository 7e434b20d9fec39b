"""The launches of gather, scatter-add and writing at indices."""

import math
from typing import TypeVar

import torch
import triton.language as tl
from triton.runtime import JITFunction

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.chain import Chain, reading, storing
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import constant, copy
from hipdnn_py.ir.problems import Gathering, Overwriting, Pointwise, Scattering
from hipdnn_triton.codegen.chains import write_hook
from hipdnn_triton.codegen.writer import Hook
from hipdnn_triton.common.axes import MAX_NARROW_INDEX
from hipdnn_triton.pointwise.elementwise import PointwisePlanner
from hipdnn_triton.pointwise.planner import (
    MemoryBoundPlanner,
    chain_extent,
    memory_order,
    tile_length,
)
from hipdnn_triton.pointwise.signatures import (
    PointwiseSignature,
    PointwiseTiling,
    pointwise_signature,
)
from hipdnn_triton.runtime.arguments import Integer, Scratch
from hipdnn_triton.runtime.compat import compile_time
from hipdnn_triton.runtime.launch import Launch
from hipdnn_triton.scatter import kernels
from hipdnn_triton.scatter.kernels import Indexing

_OF_LINKING = PointwiseTiling(rows=32, columns=1, warps=4)

P = TypeVar("P", bound=Gathering | Scattering | Overwriting)


class _IndexingPlanner(MemoryBoundPlanner[P, PointwiseTiling]):
    def __init__(self, problem: P, target: Target, walked: Chain) -> None:
        """`walked` is the chain over the index space. No axes merge, since one is replaced."""
        super().__init__(problem, target)
        order = memory_order(walked, walked.tensors)
        # A first axis of size 1 gives even a vector some rows.
        self._groups = [[], *([axis] for axis in order)]
        self._axis = 1 + order.index(problem.axis)
        self.chain = walked.regrouped(self._groups)

    def tilings(self) -> list[PointwiseTiling]:
        *outer, inner = self.chain.dims
        tilings = []
        for elements in (2048, 1024, 4096):
            columns = tile_length(inner, elements)
            rows = tile_length(math.prod(outer), elements // columns, across=1)
            tilings.append(PointwiseTiling(rows=rows, columns=columns, warps=4))
        return list(dict.fromkeys(tilings))

    def _hook(
        self, chain: Chain, result_type: DataType | None = None, *, adds: bool = False
    ) -> Hook:
        return write_hook(chain.regrouped(self._groups), result_type, adds=adds)

    def _launch(
        self, kernel: JITFunction, tiling: PointwiseTiling, size: int, **hooks: Hook
    ) -> Launch:
        *outer, inner = self.chain.dims
        indexing = Indexing(
            indices=self._hook(reading(self.problem.indices), DataType.INT64),
            rows=chain_extent(self.chain, range(len(outer))),
            columns=chain_extent(self.chain, [len(outer)]),
            size=Integer(size, 64),
            axis=tl.constexpr(self._axis),
        )
        blocks = cdiv(math.prod(outer), tiling.rows) * cdiv(inner, tiling.columns)
        arguments = {"indexing": indexing, "TILING": compile_time(tiling), **hooks}
        return self.launch(kernel, tiling, blocks, arguments)


class GatherPlanner(_IndexingPlanner[Gathering]):
    def __init__(self, problem: Gathering, target: Target) -> None:
        super().__init__(problem, target, problem.epilogue)

    def signature(self) -> PointwiseSignature:
        return pointwise_signature("gather", reading(self.problem.source), self.problem.epilogue)

    def launches(self, tiling: PointwiseTiling, scratch: Scratch) -> list[Launch]:
        source, epilogue = self.problem.source, self._hook(self.problem.epilogue)
        hooks = {"source": self._hook(reading(source), source.data_type), "epilogue": epilogue}
        return [self._launch(kernels.gather, tiling, source.dims[self.problem.axis], **hooks)]


class OverwritePlanner(_IndexingPlanner[Overwriting]):
    def __init__(self, problem: Overwriting, target: Target) -> None:
        super().__init__(problem, target, problem.values)

    def signature(self) -> PointwiseSignature:
        return pointwise_signature("overwrite", self.problem.values, storing(self.problem.result))

    def launches(self, tiling: PointwiseTiling, scratch: Scratch) -> list[Launch]:
        problem, result = self.problem, self.problem.result
        values, write = self._hook(problem.values, result.data_type), self._hook(storing(result))
        size = result.dims[problem.axis]
        return [self._launch(kernels.scatter, tiling, size, values=values, write=write)]


class ScatterPlanner(_IndexingPlanner[Scattering]):
    def __init__(self, problem: Scattering, target: Target) -> None:
        super().__init__(problem, target, problem.terms)

    def check(self) -> None:
        super().check()
        length = self.problem.terms.dims[self.problem.axis]
        fits = length <= MAX_NARROW_INDEX or not self.problem.is_deterministic
        supported_if(fits, f"in a fixed order it takes under 2^31 indices, not {length}")

    def signature(self) -> PointwiseSignature:
        op = "scatter_add_in_order" if self.problem.is_deterministic else "scatter_add"
        return pointwise_signature(op, self.problem.terms)

    def launches(self, tiling: PointwiseTiling, scratch: Scratch) -> list[Launch]:
        problem, sums = self.problem, self.problem.sums
        zeros = Chain.from_maps(sums.dims, [copy(constant(0.0), sums)], written=[sums.uid])
        clearing = PointwisePlanner(Pointwise(zeros), self.target)
        launches = clearing.launches(clearing.tilings()[0], scratch)
        size, terms = sums.dims[problem.axis], self._hook(problem.terms, sums.data_type)
        if not problem.is_deterministic:
            add = self._hook(storing(sums), adds=True)
            return [
                *launches,
                self._launch(kernels.scatter, tiling, size, values=terms, write=add),
            ]

        nexts, is_first = (scratch.reserve(problem.indices.dims, torch.int32) for _ in range(2))
        summing = self._launch(
            kernels.scatter_add_in_order,
            tiling,
            size,
            terms=terms,
            nexts=self._hook(reading(nexts), DataType.INT32),
            is_first=self._hook(reading(is_first), DataType.INT32),
            store=self._hook(storing(sums)),
        )
        return [*launches, self._linking(storing(nexts), storing(is_first)), summing]

    def _linking(self, store_next: Chain, store_is_first: Chain) -> Launch:
        """Every index is a row of its own here, so a tile's columns are free for the search."""
        indices, axis = self.problem.indices, self.problem.axis
        groups = [*([one] for one in range(len(indices.dims))), []]
        chain = reading(indices).regrouped(groups)
        indexing = Indexing(
            indices=write_hook(chain, DataType.INT64),
            rows=chain_extent(chain, range(len(indices.dims))),
            columns=chain_extent(chain, [len(indices.dims)]),
            size=Integer(indices.dims[axis]),
            axis=tl.constexpr(axis),
        )
        arguments = {
            "indexing": indexing,
            "store_next": write_hook(store_next.regrouped(groups)),
            "store_is_first": write_hook(store_is_first.regrouped(groups)),
            "TILING": compile_time(_OF_LINKING),
        }
        blocks = cdiv(math.prod(indices.dims), _OF_LINKING.rows)
        return self.launch(kernels.link_equal_indices, _OF_LINKING, blocks, arguments)
