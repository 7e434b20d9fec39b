"""The parts of a matmul kernel's key."""

import attrs

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.fusion.chain import Chain
from hipdnn_py.fusion.problems import Matmul
from hipdnn_py.tensor import TensorSpec
from hipdnn_triton.chains import spelling


@attrs.frozen
class Signature:
    a_type: DataType
    b_type: DataType
    c_type: DataType
    product_type: str
    accumulator_type: DataType
    layouts: str  # For A, B and C: r if a row is dense, c if a column is, and else s.
    grouping: str  # "single", "batched", or "grouped" if runs of C's matrices share an operand.
    split_k: int
    a_prologue: str
    b_prologue: str
    epilogue: str
    extra_tensors: int

    @property
    def identifier(self) -> str:
        a, b, c, sums = map(
            short_name, (self.a_type, self.b_type, self.c_type, self.accumulator_type)
        )
        words = {
            f"b-{b}": b != a,
            f"c-{c}": c != a,
            f"mul-{self.product_type}": self.product_type != a,
            f"acc-{sums}": sums != "fp32",
            self.grouping: self.grouping != "single",
            f"splitk{self.split_k}": self.split_k > 1,
            f"ona-{self.a_prologue}": self.a_prologue,
            f"onb-{self.b_prologue}": self.b_prologue,
            self.epilogue: self.epilogue,
            f"d{self.extra_tensors}": self.extra_tensors,
        }
        return "_".join([a, self.layouts, *(word for word, applies in words.items() if applies)])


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


def signature_of(problem: Matmul, split_k: int) -> Signature:
    chains = (problem.a, problem.b, problem.epilogue)
    a, b, c = map(main_tensor, chains)
    batches = list(zip(*(chain.dims[:-2] for chain in chains), strict=True))
    grouping = "batched" if any(sizes[2] > 1 for sizes in batches) else "single"
    return Signature(
        *(a.data_type, b.data_type, c.data_type),
        problem.product_type.value,
        problem.sum_type,
        "".join(map(_layout, (a, b, c))),
        "grouped" if any(1 < min(sizes) < sizes[2] for sizes in batches) else grouping,
        split_k,
        a_prologue=spelling(problem.a),
        b_prologue=spelling(problem.b),
        epilogue=spelling(problem.epilogue),
        extra_tensors=sum(max(len(chain.tensors) - 1, 0) for chain in chains),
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
