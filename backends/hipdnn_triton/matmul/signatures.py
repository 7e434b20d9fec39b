"""The signature of a matmul kernel."""

import attrs

from hipdnn_py.ir.problems import Matmul
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.gemm.signatures import GemmSignature, gemm_signature, main_tensor


@attrs.frozen(kw_only=True)
class MatmulSignature(GemmSignature):
    layouts: str  # For A, B and C: r for row-major, c for column-major, and s for other strides.
    grouping: str  # "single", "batched", or "grouped" if runs of C's matrices share an operand.

    @property
    def identifier(self) -> str:
        return self._identifier(self.layouts, self.grouping)


def matmul_signature(problem: Matmul, split_k: int) -> MatmulSignature:
    chains = (problem.a, problem.b, problem.epilogue)
    return MatmulSignature(
        **attrs.asdict(gemm_signature(problem, split_k), recurse=False),
        layouts="".join(layout_letter(main_tensor(chain)) for chain in chains),
        grouping=_grouping(problem),
    )


def layout_letter(tensor: TensorSpec) -> str:
    rows, columns = tensor.dims[-2:]
    row_stride, column_stride = tensor.effective_strides[-2:]
    if column_stride == 1:
        return "r"
    if row_stride == 1:
        return "c"
    if columns == 1:
        return "r"
    return "c" if rows == 1 else "s"


def _grouping(problem: Matmul) -> str:
    c_batch = problem.epilogue.dims[:-2]
    batches = zip(problem.a.dims[:-2], problem.b.dims[:-2], c_batch, strict=True)
    if any(1 < min(a, b) < c for a, b, c in batches):
        return "grouped"
    return "batched" if any(size > 1 for size in c_batch) else "single"
