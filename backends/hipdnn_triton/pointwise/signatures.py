"""The signature and the tiling of the kernels that are bound by memory."""

import attrs

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.ir.chain import Chain
from hipdnn_triton.codegen.chains import chain_identifier


@attrs.frozen(kw_only=True)
class PointwiseSignature:
    op: str
    tensor_types: tuple[DataType, ...]  # Each type once.
    code: tuple[str, ...]  # The names and the digest of each chain that computes something.

    @property
    def identifier(self) -> str:
        return "_".join([self.op, *map(short_name, self.tensor_types), *self.code])


def pointwise_signature(op: str, *chains: Chain) -> PointwiseSignature:
    types = [tensor.data_type for chain in chains for tensor in reversed(chain.tensors)]
    identifiers = [chain_identifier(chain) for chain in chains]
    return PointwiseSignature(
        op=op,
        tensor_types=tuple(dict.fromkeys(types)),
        code=tuple(text for text in identifiers if text),
    )


@attrs.frozen(kw_only=True)
class PointwiseTiling:
    rows: int
    columns: int
    warps: int

    @property
    def identifier(self) -> str:
        return f"portable_{self.rows}x{self.columns}_w{self.warps}"


@attrs.frozen(kw_only=True)
class ReductionTiling(PointwiseTiling):
    parts: int  # How many blocks share the columns of one row.

    @property
    def identifier(self) -> str:
        return f"{super().identifier}_p{self.parts}"
