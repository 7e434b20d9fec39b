"""The parts of an attention kernel's key."""

import attrs
import triton

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.nodes.sdpa.problem import Attention


@attrs.frozen
class Signature:
    kernel: str
    tensor_types: tuple[DataType, ...]
    qk_dim: int
    v_dim: int
    bounds: str

    @property
    def identifier(self) -> str:
        types = "_".join(map(short_name, self.tensor_types))
        dims = f"d{self.qk_dim}" + (f"x{self.v_dim}" if self.v_dim != self.qk_dim else "")
        return f"sdpa_{self.kernel}_{types}_{dims}_{self.bounds}"


def signature_of(kernel: str, problem: Attention) -> Signature:
    types = (spec.data_type for port, spec in problem.tensors.items() if port != "stats")
    bounded = (problem.band.left is not None, problem.band.right is not None)
    bounds = {(True, True): "band", (True, False): "leftbound", (False, True): "rightbound"}
    return Signature(
        kernel,
        tuple(dict.fromkeys(types)),
        problem.qk_dim,
        problem.v_dim,
        bounds.get(bounded, "nomask"),
    )


@attrs.frozen
class Tiling:
    """A kernel's algorithm. The tile is `queries` by `keys`, over head dims padded to widths."""

    tier: str
    queries: int
    keys: int
    qk_width: int
    v_width: int
    warps: int
    stages: int

    @property
    def identifier(self) -> str:
        return f"{self.tier}_{self.queries}x{self.keys}_w{self.warps}_s{self.stages}"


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
