"""Attention as the backends see it: frozen, with each thing said in only one way."""

from collections.abc import Iterable
from typing import ClassVar

import attrs

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.values import TensorSpec

# The ports with a row for each query, and for each key.
QUERY_PORTS = (
    *("q", "o", "do", "dq", "stats", "dstats", "max", "sum_exp"),
    *("q_tangent", "o_tangent", "stats_tangent", "delta_tangent"),
)
KEY_PORTS = ("k", "v", "dk", "dv", "k_tangent", "v_tangent")
MASK_BLOCK = 128  # One bit of a block mask covers this many queries and keys.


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

    def visible_keys(self, queries: int, keys: int) -> range:
        """Those that some query of a sequence with these lengths sees."""
        diagonal = keys - queries if self.bottom_right else 0
        first = 0 if self.left is None else max(diagonal - self.left, 0)
        end = keys if self.right is None else min(queries + diagonal + self.right, keys)
        return range(first, end if queries else 0)

    def describe(self) -> str:
        if not self.hides_keys:
            return "no mask"
        alignment = "bottom-right" if self.bottom_right else "top-left"
        if (self.left, self.right) == (None, 0):
            return f"{alignment} causal mask"
        return f"{alignment} window ({self.left}, {self.right})"


@attrs.frozen
class Side:
    """How long the queries, or the keys, of each sequence are, and where they start."""

    rows: int  # The size of the tensors' length axis.
    max_length: int
    max_total: int
    lengths: TensorSpec | None  # Without them, a sequence fills its slot.
    starts: TensorSpec | None  # Prefix sums of the slots, if sequences share the length axis.


@attrs.frozen
class RandomDropout:
    probability: float
    seed: TensorSpec
    offset: TensorSpec
    dump: TensorSpec | None

    @property
    def scale(self) -> float:
        return 1 / (1 - self.probability) if self.probability < 1 else 0.0

    @property
    def threshold(self) -> int:
        return dropout_threshold(self.probability)


def dropout_threshold(probability: float) -> int:
    """An element is kept if its 16 random bits are at least this."""
    return min(round(probability * 2**16), 2**16 - 1)


@attrs.frozen
class MaskDropout:
    mask: TensorSpec
    scale: TensorSpec
    inverse_scale: TensorSpec | None


@attrs.frozen
class ResultScaling:
    """The factors of one result, split by whether they apply before or after its amax is taken."""

    before_amax: tuple[TensorSpec, ...] = ()
    amax: TensorSpec | None = None
    after_amax: tuple[TensorSpec, ...] = ()


@attrs.frozen(kw_only=True)
class Scaling:
    """FP8's factors, each of one element, and the largest magnitudes that are asked for."""

    of_scores: tuple[TensorSpec, ...] = ()
    # These two are the forward pass's.
    o: ResultScaling = ResultScaling()
    amax_s: TensorSpec | None = None
    # The rest are the backward pass's. No factor gets a gradient.
    of_delta: tuple[TensorSpec, ...] = ()  # They bring O into the units of V.
    dq: ResultScaling = ResultScaling()
    dk: ResultScaling = ResultScaling()
    dv: ResultScaling = ResultScaling()
    amax_ds: TensorSpec | None = None  # Without the attention scale.

    @property
    def amaxes(self) -> list[TensorSpec]:
        of_results = (result.amax for result in (self.o, self.dq, self.dk, self.dv))
        return [amax for amax in (self.amax_s, *of_results, self.amax_ds) if amax]


@attrs.frozen(kw_only=True)
class Attention:
    """Tensors that go with the scores have rank 4 here. docs/guides/attention.md has the rest."""

    direction: ClassVar[str]

    q: TensorSpec
    k: TensorSpec
    v: TensorSpec
    o: TensorSpec
    batch: int  # The number of sequences.
    query_side: Side
    key_side: Side
    scale: float | TensorSpec  # A tensor here is a host scalar that comes with each execute.
    band: Band
    block_mask: TensorSpec | None
    full_block_mask: TensorSpec | None  # Where its bit is set, `mask_mod` and `masks` do not apply.
    # From the scores to new ones. It may have a second argument and a second result, which are
    # the gradients of those new scores and of the old, and must then be linear in that argument.
    score_mod: Chain | None
    bias: TensorSpec | None
    alibi: bool
    alibi_slopes: TensorSpec | None  # [batch or 1, heads]. None is the standard ones.
    mask_mod: Chain | None  # It gives its argument where a score is visible, and else -inf.
    masks: tuple[TensorSpec, ...]
    sink: TensorSpec | None
    dropout: RandomDropout | MaskDropout | None
    compute_type: DataType
    # Only the forward pass has these. A paged tensor is [pages, heads, page size, head dim].
    k_table: TensorSpec | None = None
    v_table: TensorSpec | None = None
    scaling: Scaling = Scaling()

    def _present(self, ports: Iterable[str]) -> dict[str, TensorSpec]:
        return {port: spec for port in ports if (spec := getattr(self, port, None)) is not None}

    @property
    def query_tensors(self) -> dict[str, TensorSpec]:
        return self._present(QUERY_PORTS)

    @property
    def key_tensors(self) -> dict[str, TensorSpec]:
        return self._present(KEY_PORTS)

    @property
    def tensors(self) -> dict[str, TensorSpec]:
        return self.query_tensors | self.key_tensors

    @property
    def operands(self) -> dict[str, TensorSpec]:
        """The tensors that enter matrix products."""
        return self._present(("q", "k", "v", "do"))

    @property
    def page_tables(self) -> dict[str, TensorSpec]:
        """By the port that they serve."""
        return {port[0]: table for port, table in self._present(("k_table", "v_table")).items()}

    @property
    def length_tensors(self) -> list[TensorSpec]:
        """The lengths, the offsets and the page tables."""
        found = [
            t for side in (self.query_side, self.key_side) for t in (side.lengths, side.starts)
        ]
        found += self.page_tables.values()
        ragged = [*self.tensors.values(), *self.page_tables.values()]
        return [t for t in (*found, *(t.ragged_offset for t in ragged)) if t]

    @property
    def has_variable_lengths(self) -> bool:
        return any(side.lengths or side.starts for side in (self.query_side, self.key_side))

    @property
    def options(self) -> tuple[str, ...]:
        """The names of the options in use, beside scale and band."""
        in_use = {
            "varlen": self.has_variable_lengths,
            "paged": self.page_tables,
            "scaled": self.scaling != Scaling(),
            "blockmask": self.block_mask or self.full_block_mask,
            "scoremod": self.score_mod or getattr(self, "score_mod_bprop", None),
            "bias": self.bias,
            "alibi": self.alibi,
            "maskmod": self.mask_mod,
            "mask": self.masks,
            "sink": self.sink,
            "dropout": self.dropout,
            "dcaptured": getattr(self, "dcaptured", None) or getattr(self, "dalibi_slopes", None),
        }
        return tuple(name for name, used in in_use.items() if used)

    def packed_axes(self, scores: TensorSpec) -> tuple[bool, bool]:
        """Whether a tensor's rows and columns count packed tokens, not those of one sequence."""
        rows, columns = (
            side.starts is not None and size == side.rows > 1
            for side, size in zip((self.query_side, self.key_side), scores.dims[2:], strict=True)
        )
        return rows, columns

    @property
    def heads(self) -> int:
        return self.q.dims[1]

    @property
    def queries(self) -> int:
        """The most that a sequence has."""
        return self.query_side.max_length

    @property
    def keys(self) -> int:
        return self.key_side.max_length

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
            f"attention {self.direction}, "
            f"{short_name(self.q.data_type)}, Q {list(self.q.dims)}, K {list(self.k.dims)}, "
            f"V {list(self.v.dims)}, {', '.join([self.band.describe(), *self.options])}"
        )


@attrs.frozen(kw_only=True)
class AttentionForward(Attention):
    direction = "forward"

    stats: TensorSpec | None
    max: TensorSpec | None
    sum_exp: TensorSpec | None
    unfuse_fma: bool


@attrs.frozen(kw_only=True)
class AttentionGradients(Attention):
    """What the backward pass and its tangent share."""

    do: TensorSpec
    stats: TensorSpec
    dq: TensorSpec
    dk: TensorSpec
    dv: TensorSpec
    dstats: TensorSpec | None
    dbias: TensorSpec | None = None


@attrs.frozen(kw_only=True)
class AttentionBackward(AttentionGradients):
    direction = "backward"

    dsink: TensorSpec | None = None
    # These are summed by atomics, so they are dense, and in float32 at least.
    dalibi_slopes: TensorSpec | None = None
    # Tensors that `score_mod` reads, each with its gradient.
    dcaptured: tuple[tuple[TensorSpec, TensorSpec], ...] = ()
    score_mod_bprop: Chain | None = None  # Takes the place of `score_mod`'s own derivative.
    deterministic: bool


@attrs.frozen(kw_only=True)
class AttentionTangent(Attention):
    """How O and the stats change as Q, K, V and the bias move along their *tangents*."""

    direction = "tangent"

    q_tangent: TensorSpec
    k_tangent: TensorSpec
    v_tangent: TensorSpec
    bias_tangent: TensorSpec | None
    o_tangent: TensorSpec
    stats_tangent: TensorSpec


@attrs.frozen(kw_only=True)
class AttentionBackwardTangent(AttentionGradients):
    """How the gradients change along those tangents while dO stays. `dq` and so on get that."""

    direction = "backward tangent"

    q_tangent: TensorSpec
    k_tangent: TensorSpec
    v_tangent: TensorSpec
    bias_tangent: TensorSpec | None
    stats_tangent: TensorSpec
    delta_tangent: TensorSpec  # Each row's sum of dO times the tangent of O.
