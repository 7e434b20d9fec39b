"""The two halves of an attention kernel's key: what it computes, and its tile sizes."""

import attrs

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.ir.attention import Attention, Band

_PORTS_OF_ONE_COLUMN = ("stats", "dstats", "max", "sum_exp", "stats_tangent", "delta_tangent")


@attrs.frozen
class AttentionSignature:
    kernel: str
    tensor_types: tuple[DataType, ...]
    qk_dim: int
    v_dim: int
    bounds: str
    options: tuple[str, ...]

    @property
    def identifier(self) -> str:
        types = "_".join(map(short_name, self.tensor_types))
        dims = f"d{self.qk_dim}" + (f"x{self.v_dim}" if self.v_dim != self.qk_dim else "")
        return "_".join(["sdpa", self.kernel, types, dims, self.bounds, *self.options])


def attention_signature(kernel: str, problem: Attention) -> AttentionSignature:
    types = [
        tensor.data_type
        for port, tensor in problem.tensors.items()
        if port not in _PORTS_OF_ONE_COLUMN
    ]
    return AttentionSignature(
        kernel=kernel,
        tensor_types=tuple(dict.fromkeys(types)),
        qk_dim=problem.qk_dim,
        v_dim=problem.v_dim,
        bounds=_bounds_name(problem.band),
        options=problem.options,
    )


def _bounds_name(band: Band) -> str:
    if band.left is None:
        return "nomask" if band.right is None else "rightbound"
    return "leftbound" if band.right is None else "band"


@attrs.frozen(kw_only=True)
class AttentionTiling:
    tier: str
    rows: int  # Of the scores, which a block keeps.
    columns: int  # Of the scores, in each iteration of its loop.
    qk_width: int  # The head dim of Q and K, padded to a power of two.
    v_width: int
    warps: int
    stages: int

    @property
    def identifier(self) -> str:
        return f"{self.tier}_{self.rows}x{self.columns}_w{self.warps}_s{self.stages}"


@attrs.frozen(kw_only=True)
class RowTiling:
    """For a small kernel that only streams rows."""

    rows: int
    warps: int

    @property
    def identifier(self) -> str:
        return f"rows{self.rows}_w{self.warps}"


def padded_width(head_dim: int, at_least: int) -> int:
    return at_least if head_dim <= at_least else 1 << int((head_dim - 1).bit_length())
