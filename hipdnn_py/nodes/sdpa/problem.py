"""Attention as the backends see it: frozen, with each thing said in only one way."""

import attrs

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.tensor import TensorSpec


@attrs.frozen
class Band:
    """Query i sees key j if d - left <= j <= d + right. A bound of None hides nothing.

    The diagonal d is i, or i + keys - queries when the band is aligned to the bottom right.
    """

    left: int | None = None
    right: int | None = None
    bottom_right: bool = False

    @property
    def hides_keys(self) -> bool:
        return self.left is not None or self.right is not None

    def describe(self) -> str:
        if not self.hides_keys:
            return "no mask"
        alignment = "bottom-right" if self.bottom_right else "top-left"
        if (self.left, self.right) == (None, 0):
            return f"{alignment} causal mask"
        return f"{alignment} window ({self.left}, {self.right})"


@attrs.frozen(kw_only=True)
class Attention:
    q: TensorSpec
    k: TensorSpec
    v: TensorSpec
    o: TensorSpec
    scale: float | TensorSpec  # A tensor here is a host scalar that comes with each execute.
    band: Band
    compute_type: DataType

    @property
    def tensors(self) -> dict[str, TensorSpec]:
        return {
            port: value
            for port, value in attrs.asdict(self, recurse=False).items()
            if isinstance(value, TensorSpec) and port != "scale"
        }

    @property
    def operands(self) -> dict[str, TensorSpec]:
        """The tensors that enter matrix products."""
        return {port: spec for port, spec in self.tensors.items() if port in ("q", "k", "v", "do")}

    @property
    def batch(self) -> int:
        return self.q.dims[0]

    @property
    def heads(self) -> int:
        return self.q.dims[1]

    @property
    def queries(self) -> int:
        return self.q.dims[2]

    @property
    def keys(self) -> int:
        return self.k.dims[2]

    @property
    def qk_dim(self) -> int:
        return self.q.dims[3]

    @property
    def v_dim(self) -> int:
        return self.v.dims[3]

    @property
    def heads_per_k(self) -> int:
        return self.heads // self.k.dims[1]

    @property
    def heads_per_v(self) -> int:
        return self.heads // self.v.dims[1]

    def describe(self) -> str:
        return (
            f"{short_name(self.q.data_type)}, Q {list(self.q.dims)}, K {list(self.k.dims)}, "
            f"V {list(self.v.dims)}, {self.band.describe()}"
        )


@attrs.frozen(kw_only=True)
class AttentionForward(Attention):
    stats: TensorSpec | None
    unfuse_fma: bool

    def describe(self) -> str:
        return f"attention forward, {super().describe()}"


@attrs.frozen(kw_only=True)
class AttentionBackward(Attention):
    do: TensorSpec
    stats: TensorSpec
    dq: TensorSpec
    dk: TensorSpec
    dv: TensorSpec

    def describe(self) -> str:
        return f"attention backward, {super().describe()}"
