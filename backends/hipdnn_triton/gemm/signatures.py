"""What the keys of matmul and convolution kernels have in common."""

import attrs

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.problems import Contraction
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.codegen.chains import chain_identifier

# Stands in for a chain that only computes from indices.
_NO_TENSOR = TensorSpec(
    uid=-1, name="index", data_type=DataType.INT32, dims=(1, 1), strides=(0, 0), alignment=1
)


def main_tensor(chain: Chain) -> TensorSpec:
    """The tensor that gives a chain its type and its layout in a signature."""
    if chain.writes:
        return chain.writes[0].tensor
    tensors = [read.tensor for read in chain.reads]
    whole = [tensor for tensor in tensors if tensor.dims == chain.dims]
    return (whole or tensors or [_NO_TENSOR])[0]


def pairs_results(problem: Contraction) -> bool:
    """Whether the epilogue combines columns, of two accumulators or by a quarter turn."""
    return problem.epilogue.argument_count > 1 or problem.epilogue.pair_gap > 0


def fewest_tile_columns(problem: Contraction, for_one_accumulator: int) -> int:
    """A tile holds whole pairs. With two accumulators, each has half of its columns."""
    epilogue = problem.epilogue
    return 2 * for_one_accumulator if epilogue.argument_count > 1 else 2 * epilogue.pair_gap


@attrs.frozen(kw_only=True)
class GemmSignature:
    a_type: DataType
    b_type: DataType
    c_type: DataType
    product_type: str
    accumulator_type: DataType
    split_k: int
    a_prologue: str
    b_prologue: str
    epilogue: str
    extra_tensors: int  # Beyond A, B and C.
    preshuffle: bool  # Whether an operand is stored preshuffled.

    def _identifier(self, layouts: str, grouping: str = "single") -> str:
        """A's type and the layouts, and then a word for each field that is not as usual."""
        a, b, c = short_name(self.a_type), short_name(self.b_type), short_name(self.c_type)
        accumulator = short_name(self.accumulator_type)
        optional_words = [
            (b != a, f"b-{b}"),
            (c != a, f"c-{c}"),
            (self.product_type != a, f"mul-{self.product_type}"),
            (accumulator != "fp32", f"acc-{accumulator}"),
            (grouping != "single", grouping),
            (self.split_k > 1, f"splitk{self.split_k}"),
            (self.a_prologue != "", f"ona-{self.a_prologue}"),
            (self.b_prologue != "", f"onb-{self.b_prologue}"),
            (self.epilogue != "", self.epilogue),
            (self.extra_tensors > 0, f"d{self.extra_tensors}"),
            (self.preshuffle, "preshuffle"),
        ]
        return "_".join([a, layouts, *(word for applies, word in optional_words if applies)])


def gemm_signature(problem: Contraction, split_k: int) -> GemmSignature:
    chains = (problem.a, problem.b, problem.epilogue)
    totals = problem.statistics.totals if problem.statistics else ()
    combines = [total.combine.name.lower() for total in totals]
    return GemmSignature(
        a_type=main_tensor(problem.a).data_type,
        b_type=main_tensor(problem.b).data_type,
        c_type=main_tensor(problem.epilogue).data_type,
        product_type=problem.product_type.value,
        accumulator_type=problem.accumulator_type,
        split_k=split_k,
        a_prologue=chain_identifier(problem.a),
        b_prologue=chain_identifier(problem.b),
        epilogue="-".join(filter(None, [chain_identifier(problem.epilogue), *combines])),
        extra_tensors=sum(max(len(chain.tensors) - 1, 0) for chain in chains),
        preshuffle=any(read.is_preshuffled for read in (*problem.a.reads, *problem.b.reads)),
    )


@attrs.frozen(kw_only=True)
class GemmTiling:
    tier: str  # "portable" or "hopper".
    tile: tuple[int, int, int]  # Along M, N and K.
    # Along M, N and K. On the portable tier only their count, since Triton arranges them.
    warps: tuple[int, ...]
    stages: int
    # "cooperative", "pingpong", "streamk" or "resident". A convolution adds "direct" and "strips".
    scheduler: str
    swapped: bool = False  # Whether the kernel computes C's transpose, with B as its A.
    persistent: bool = False  # Whether a block stays on its SM and loops over work tiles.

    @property
    def is_stream_k(self) -> bool:
        return self.scheduler == "streamk"

    @property
    def kernel_tile(self) -> tuple[int, int, int]:
        """M, N and K as the kernel sees them."""
        m, n, k = self.tile
        return (n, m, k) if self.swapped else (m, n, k)

    @property
    def identifier(self) -> str:
        schedule = f"{self.scheduler}_swapped" if self.swapped else self.scheduler
        tile = "x".join(map(str, self.tile))
        warps = "x".join(map(str, self.warps))
        persistence = "persist" if self.persistent else "nopers"
        return f"{self.tier}_{schedule}_{tile}_w{warps}_s{self.stages}_{persistence}"
