"""The parts of an attention kernel's key."""

import attrs
import triton

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.ir.attention import Attention

_PER_ROW = ("stats", "dstats", "max", "sum_exp")


@attrs.frozen
class Signature:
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


def signature_of(kernel: str, problem: Attention) -> Signature:
    types = (spec.data_type for port, spec in problem.tensors.items() if port not in _PER_ROW)
    bounded = (problem.band.left is not None, problem.band.right is not None)
    bounds = {(True, True): "band", (True, False): "leftbound", (False, True): "rightbound"}
    return Signature(
        kernel,
        tuple(dict.fromkeys(types)),
        problem.qk_dim,
        problem.v_dim,
        bounds.get(bounded, "nomask"),
        problem.options,
    )


@attrs.frozen
class Tiling:
    """A kernel's algorithm. A block owns `rows` and takes `columns` at each step.

    Head dims are padded to the widths.
    """

    tier: str
    rows: int
    columns: int
    qk_width: int
    v_width: int
    warps: int
    stages: int

    @property
    def identifier(self) -> str:
        return f"{self.tier}_{self.rows}x{self.columns}_w{self.warps}_s{self.stages}"


@attrs.frozen
class RowTiling:
    """The algorithm of a pass that only streams rows."""

    rows: int
    warps: int

    @property
    def identifier(self) -> str:
        return f"rows{self.rows}_w{self.warps}"


def padded_width(head_dim: int, at_least: int) -> int:
    return max(int(triton.next_power_of_2(head_dim)), at_least)
