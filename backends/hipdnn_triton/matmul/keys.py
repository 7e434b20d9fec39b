"""The parts of a matmul kernel's key."""

from typing import Any

import attrs

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.problems import Contraction, Matmul
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.codegen.chains import chain_identifier


@attrs.frozen
class Products:
    """What the signatures of a matmul and of a convolution share."""

    a_type: DataType
    b_type: DataType
    c_type: DataType
    product_type: str
    accumulator_type: DataType
    split_k: int
    a_prologue: str
    b_prologue: str
    epilogue: str
    extra_tensors: int

    def _spelled(self, layouts: str, grouping: str = "single") -> str:
        a, b, c, sums = map(
            short_name, (self.a_type, self.b_type, self.c_type, self.accumulator_type)
        )
        words = {
            f"b-{b}": b != a,
            f"c-{c}": c != a,
            f"mul-{self.product_type}": self.product_type != a,
            f"acc-{sums}": sums != "fp32",
            grouping: grouping != "single",
            f"splitk{self.split_k}": self.split_k > 1,
            f"ona-{self.a_prologue}": self.a_prologue,
            f"onb-{self.b_prologue}": self.b_prologue,
            self.epilogue: self.epilogue,
            f"d{self.extra_tensors}": self.extra_tensors,
        }
        return "_".join([a, layouts, *(word for word, applies in words.items() if applies)])


@attrs.frozen
class Signature(Products):
    layouts: str  # For A, B and C: r if a row is dense, c if a column is, and else s.
    grouping: str  # "single", "batched", or "grouped" if runs of C's matrices share an operand.

    @property
    def identifier(self) -> str:
        return self._spelled(self.layouts, self.grouping)


def main_tensor(chain: Chain) -> TensorSpec:
    """The first that it writes, or else the first of the largest that it reads."""
    reads = sorted(chain.reads, key=lambda read: read.tensor.dims != chain.dims)
    index = TensorSpec(-1, "index", DataType.INT32, (1, 1), (0, 0), 1)
    return [*(write.tensor for write in chain.writes), *(read.tensor for read in reads), index][0]


def _layout(tensor: TensorSpec) -> str:
    (rows, columns), (row_stride, column_stride) = tensor.dims[-2:], tensor.effective_strides[-2:]
    if 1 in (row_stride, column_stride):
        return "r" if column_stride == 1 else "c"
    return "r" if columns == 1 else "c" if rows == 1 else "s"


def products_of(problem: Contraction, split_k: int) -> dict[str, Any]:
    """The fields of `Products`."""
    chains = (problem.a, problem.b, problem.epilogue)
    return {
        **{f"{name}_type": main_tensor(c).data_type for name, c in zip("abc", chains, strict=True)},
        "product_type": problem.product_type.value,
        "accumulator_type": problem.accumulator_type,
        "split_k": split_k,
        "a_prologue": chain_identifier(problem.a),
        "b_prologue": chain_identifier(problem.b),
        "epilogue": chain_identifier(problem.epilogue),
        "extra_tensors": sum(max(len(chain.tensors) - 1, 0) for chain in chains),
    }


def signature_of(problem: Matmul, split_k: int) -> Signature:
    chains = (problem.a, problem.b, problem.epilogue)
    batches = list(zip(*(chain.dims[:-2] for chain in chains), strict=True))
    grouping = "batched" if any(sizes[2] > 1 for sizes in batches) else "single"
    return Signature(
        **products_of(problem, split_k),
        layouts="".join(_layout(main_tensor(chain)) for chain in chains),
        grouping="grouped" if any(1 < min(sizes) < sizes[2] for sizes in batches) else grouping,
    )


@attrs.frozen
class Algorithm:
    tier: str
    tile: tuple[int, int, int]  # Along M, N and K.
    # Along M, N and K. On the portable tier only their count, since Triton arranges them.
    warps: tuple[int, ...]
    stages: int
    scheduler: str  # How the warps share a block's tiles.
    swapped: bool  # Whether it computes C's transpose, to put the shorter side on N.
    persistent: bool

    @property
    def identifier(self) -> str:
        tile, warps = ("x".join(map(str, sizes)) for sizes in (self.tile, self.warps))
        how = [self.tier, self.scheduler, *["swapped"] * self.swapped]
        return "_".join(
            [*how, tile, f"w{warps}", f"s{self.stages}", "persist" if self.persistent else "nopers"]
        )
