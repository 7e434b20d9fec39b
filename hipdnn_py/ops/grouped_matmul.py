"""The grouped matmul of a mixture of experts, and the gradient of its weights."""

import abc
import enum
import functools
from typing import ClassVar, TypeVar

import attrs

from hipdnn_py.dtypes import WHOLE_NUMBER_TYPES, DataType
from hipdnn_py.errors import require
from hipdnn_py.ir import indexing
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import constant, copy
from hipdnn_py.ir.promotion import accumulator_type
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.segments import OffsetKind, Segments
from hipdnn_py.ir.tracing import Tracer
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, NodeType, check_index_type


class MoeGroupedMatmulMode(enum.Enum):
    """Where the rows of a grouped matmul come from, and where they go."""

    NONE = 0
    GATHER = 1
    SCATTER = 2
    COMBINE = 3


# The optional ports that each mode reads.
_ROUTING_PORTS = {
    MoeGroupedMatmulMode.NONE: (),
    MoeGroupedMatmulMode.GATHER: ("token_index",),
    MoeGroupedMatmulMode.SCATTER: ("token_index", "token_ks"),
    MoeGroupedMatmulMode.COMBINE: ("token_index", "token_ks", "top_k_scores"),
}


@attrs.define(kw_only=True)
class _GroupedAttributes(OpAttributes):
    """What both directions have.

    Attributes:
        token: `[1, rows, K]`.
        first_token_offset: INT32 or INT64, `[E]` or `[E, 1, 1]`: the row at which each expert
            starts. Offsets that fall, or lie outside the rows, make the result NaN.
        offset_kind: `ENDS` are where the experts end instead, as in PyTorch. `BOUNDS` are the
            starts and then the last end, so there are `E + 1`.
        allow_tf32: Whether float32 operands may be rounded to TF32, which is much faster.
    """

    token: Input = None
    first_token_offset: Input = None

    offset_kind: OffsetKind = OffsetKind.STARTS
    allow_tf32: bool = False


@attrs.define(kw_only=True)
class MoeGroupedMatmulAttributes(_GroupedAttributes):
    """The ports and options of `Graph.moe_grouped_matmul`.

    Attributes:
        weight: A matrix for each expert, `[E, K, N]`.
        token_index: `[1, rows, 1]`: the token that each row belongs to.
        token_ks: `[1, rows, 1]`: which of its token's `top_k` choices each row is.
        top_k_scores: `[1, tokens, top_k]`: the weight of each choice.
        output: `[1, rows, N]`, or `[1, tokens, N]` in the mode COMBINE.
        mode: GATHER first takes the rows of `token` that `token_index` names. SCATTER puts each
            result in row `token_index * top_k + token_ks`. COMBINE then weighs each token's rows by
            `top_k_scores`, and adds them up.
        top_k: How many experts each token goes to. SCATTER and COMBINE need it.
    """

    weight: Input = None
    token_index: Input = None
    token_ks: Input = None
    top_k_scores: Input = None
    output: Output = None

    mode: MoeGroupedMatmulMode = MoeGroupedMatmulMode.NONE
    top_k: int = 0


@attrs.define(kw_only=True)
class MoeGroupedMatmulBwdAttributes(_GroupedAttributes):
    """The ports and options of `Graph.moe_grouped_matmul_bwd`.

    Attributes:
        doutput: The gradient of the result, `[1, rows, N]`.
        dweight: That of the weights, `[E, K, N]`. By default it is dense along K.
    """

    doutput: Input = None
    dweight: Output = None


G = TypeVar("G", bound=_GroupedAttributes)


class GroupedNode(Node[G]):
    factors: ClassVar[tuple[str, str]]  # The ports that are multiplied.
    _cuts_sums: ClassVar[bool] = False

    @abc.abstractmethod
    def _dims(self) -> list[int]:
        """Those of the result. Raises if the inputs do not fit each other."""

    def _experts(self) -> int:
        count, *others = self.ports()["first_token_offset"].dim or [0]
        found, experts = self._found("first_token_offset"), self._segments().experts(count)
        require(experts > 0 and others in ([], [1, 1]), f"{found}; it needs [E] or [E, 1, 1]")
        return experts

    def _segments(self) -> Segments:
        return Segments(self.attributes.offset_kind, cut_sums=self._cuts_sums)

    def _matrix(self, port: str) -> tuple[int, int]:
        dims = self.ports()[port].dim
        require(len(dims) == 3 and dims[0] == 1, f"{self._found(port)}; it needs [1, rows, width]")
        return dims[1], dims[2]

    def _check_rules(self) -> None:
        port, dims = self.required_ports[-1], self._dims()
        require(self.ports()[port].dim in ([], dims), f"{self._found(port)}; it needs {dims}")

    def _check_completeness(self) -> None:
        ports = self.ports()
        for port in ports.keys() & {"first_token_offset", "token_index", "token_ks"}:
            check_index_type(port, ports[port])
        require(
            not all(ports[port].data_type in WHOLE_NUMBER_TYPES for port in self.factors),
            f"{' and '.join(self.factors)} are both integers; one must be a float",
        )

    def _product(self, builder: Builder, a: TensorSpec, b: TensorSpec) -> TensorSpec:
        options, offsets = self.attributes, self._specs()["first_token_offset"]
        inputs = a, b, builder.addressable(builder.reshape(offsets, offsets.dims[:1]))
        sums = accumulator_type(a.data_type, b.data_type, options.compute_data_type, a.dims[2])
        return builder.grouped_dot(inputs, self._segments(), sums, options.allow_tf32)


class MoeGroupedMatmulNode(GroupedNode[MoeGroupedMatmulAttributes]):
    """Multiplies each expert's run of rows by that expert's matrix.

    The offsets stay on the device. A row that belongs to no expert gives zeros.
    """

    node_type = NodeType.MOE_GROUPED_MATMUL
    required_ports = ("token", "weight", "first_token_offset", "output")
    method = "moe_grouped_matmul"
    optional_arguments = ("token_index", "token_ks")
    factors = ("token", "weight")

    def _dims(self) -> list[int]:
        (rows, width), weight = self._matrix("token"), self.ports()["weight"].dim
        require(
            len(weight) == 3 and weight[:2] == [self._experts(), width],
            f"{self._found('weight', 'token', 'first_token_offset')}; weight needs "
            f"[{self._experts()}, {width}, N]",
        )
        return [1, self._routed_rows(rows), weight[2]]

    def _routed_rows(self, rows: int) -> int:
        """How many the result has."""
        mode, top_k, ports = self.attributes.mode, self.attributes.top_k, self.ports()
        for port in _ROUTING_PORTS[MoeGroupedMatmulMode.COMBINE]:
            is_read = port in _ROUTING_PORTS[mode]
            require(
                (port in ports) == is_read,
                f"the mode {mode.name} {'needs' if is_read else 'takes no'} {port}",
            )
        if mode is MoeGroupedMatmulMode.NONE:
            return rows
        if mode is MoeGroupedMatmulMode.GATHER:
            rows, _ = self._matrix("token_index")
        wanted = {"token_index": [1, rows, 1], "token_ks": [1, rows, 1]}
        if mode is not MoeGroupedMatmulMode.GATHER:
            require(
                top_k > 0 and rows % top_k == 0, f"top_k is {top_k}; it must divide {rows} rows"
            )
            wanted["top_k_scores"] = [1, rows // top_k, top_k]
        for port in _ROUTING_PORTS[mode]:
            require(
                ports[port].dim == wanted[port], f"{self._found(port)}; it needs {wanted[port]}"
            )
        return rows // top_k if mode is MoeGroupedMatmulMode.COMBINE else rows

    def _infer(self) -> None:
        self.ports()["output"].set_dim(self._dims()).infer_strides()

    def lower(self, builder: Builder) -> None:
        m, specs, mode = Tracer(builder), self._specs(), self.attributes.mode
        token, output = specs["token"], specs["output"]
        if not token.dims[2]:
            builder.add(copy(constant(0), output))
            return
        if mode is MoeGroupedMatmulMode.GATHER:
            index = specs["token_index"]
            index = indexing.checked(builder, index, token.dims[1], index.dims)
            token = indexing.gather(builder, token, index, axis=1)
            token = builder.cast(token, builder.addressable(specs["token"]).data_type)
        rows = self._product(builder, token, specs["weight"])
        if "token_ks" in specs:
            rows = self._scattered(builder, rows)
        if mode is MoeGroupedMatmulMode.COMBINE:
            _, tokens, top_k = specs["top_k_scores"].dims
            choices = m.reshape(m.of(rows), [tokens, top_k, output.dims[2]])
            scores = m.reshape(m.of(specs["top_k_scores"]), [tokens, top_k, 1])
            rows = m.sum_to(choices * scores, (tokens, 1, output.dims[2])).value
        m.write(m.of(rows), output)

    def _scattered(self, builder: Builder, rows: TensorSpec) -> TensorSpec:
        """Each place gets one row, so the order of the sums cannot matter."""
        m, specs, top_k = Tracer(builder), self._specs(), self.attributes.top_k
        index, choice, count = specs["token_index"], specs["token_ks"], rows.dims[1]
        index = indexing.checked(builder, index, count // top_k, index.dims)
        choice = indexing.checked(builder, choice, top_k, choice.dims)
        is_wrong = indexing.is_outside(m.of(index), count // top_k)
        is_wrong |= indexing.is_outside(m.of(choice), top_k)
        exactly = functools.partial(builder.map, data_type=DataType.INT64)
        places = exactly(PointwiseMode.ADD, exactly(PointwiseMode.MUL, index, top_k), choice)
        places = exactly(PointwiseMode.BINARY_SELECT, is_wrong.value, -1, places)
        return indexing.scatter_add(builder, rows, places, 1, count, is_deterministic=False)


class MoeGroupedMatmulBwdNode(GroupedNode[MoeGroupedMatmulBwdAttributes]):
    """Gives the gradient of each expert's matrix, which is zeros for an expert with no rows."""

    node_type = NodeType.MOE_GROUPED_MATMUL_BWD
    required_ports = ("doutput", "token", "first_token_offset", "dweight")
    method = "moe_grouped_matmul_bwd"
    factors = ("token", "doutput")
    _cuts_sums = True

    def _dims(self) -> list[int]:
        (rows, k), (other_rows, n) = self._matrix("token"), self._matrix("doutput")
        require(rows == other_rows, f"{self._found('token', 'doutput')}; their rows must agree")
        return [self._experts(), k, n]

    def _infer(self) -> None:
        self.ports()["dweight"].set_dim(self._dims()).infer_strides([3, 1, 2])

    def lower(self, builder: Builder) -> None:
        doutput, token, _, dweight = (self._specs()[port] for port in self.required_ports)
        sums = constant(0)
        if not token.is_empty:
            sums = self._product(builder, builder.swap_last_axes(token), doutput)
        builder.add(copy(sums, dweight))
