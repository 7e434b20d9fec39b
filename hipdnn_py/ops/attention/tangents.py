"""Forward-mode derivatives of both passes of attention, from which second derivatives follow."""

from typing import Any, TypeVar

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.ir.attention import AttentionBackwardTangent, AttentionTangent
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Attend, Combine, constant
from hipdnn_py.ir.promotion import promote
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attention import rules
from hipdnn_py.ops.attention.attributes import CommonSdpaAttributes
from hipdnn_py.ops.attention.node import SdpaNode
from hipdnn_py.ops.attention.rules import HEAD_DIM
from hipdnn_py.ops.attributes import Input, Output

_TANGENTS = ("q_tangent", "k_tangent", "v_tangent")


@attrs.define(kw_only=True)
class CommonTangentAttributes(CommonSdpaAttributes):
    """What the tangents of both passes share.

    Attributes:
        o: The result of the forward pass.
        q_tangent: The direction in which `q` moves.
        k_tangent: The same for `k`.
        v_tangent: The same for `v`.
        bias_tangent: The same for `bias`, if it moves.
    """

    o: Input = None
    q_tangent: Input = None
    k_tangent: Input = None
    v_tangent: Input = None
    bias_tangent: Input = None


@attrs.define(kw_only=True)
class SdpaTangentAttributes(CommonTangentAttributes):
    """The ports and options of `Graph.sdpa_tangent`.

    Attributes:
        o_tangent: The derivative of `o` in that direction.
        stats_tangent: The same for the stats.
    """

    o_tangent: Output = None
    stats_tangent: Output = None


@attrs.define(kw_only=True)
class SdpaBackwardTangentAttributes(CommonTangentAttributes):
    """The ports and options of `Graph.sdpa_backward_tangent`.

    Attributes:
        do: The gradient of `o`, which stays fixed.
        stats: The stats of the forward pass.
        dstats: The gradient of `stats`, if the loss depends on them.
        o_tangent: What `sdpa_tangent` gives for the same direction.
        stats_tangent: Its other result.
        dq: The derivative of the gradient of `q` in that direction.
        dk: The same for `k`.
        dv: The same for `v`.
        dbias: A tensor to receive the same for `bias`.
    """

    do: Input = None
    stats: Input = None
    dstats: Input = None
    o_tangent: Input = None
    stats_tangent: Input = None
    dq: Output = None
    dk: Output = None
    dv: Output = None
    dbias: Output = None


T = TypeVar("T", bound=CommonTangentAttributes)


class _TangentNode(SdpaNode[T]):
    _takes_ragged_tensors = False
    _unimplemented_fields = ("score_mod", "rng_dump")

    def _check_rules(self) -> None:
        rules.check_bounds(self.attributes)
        self._check_qkv()
        self._check_ports()
        bias = self.attributes.bias
        for port in self.ports().keys() & {"bias_tangent", "dbias"}:
            require(bias and bias.data_type is not DataType.BOOLEAN, f"{port} needs a float bias")

    def _implied_dims(self) -> dict[str, list[int]]:
        q, k, v = self._qkv()
        rows = q.dim[:HEAD_DIM]
        dims = {"q": q.dim, "k": k.dim, "v": v.dim}
        dims |= {"o": [*rows, v.dim[HEAD_DIM]], "stats": [*rows, 1]}
        if self.attributes.bias is not None:
            dims["bias"] = self.attributes.bias.dim
        forms = "{}", "d{}", "{}_tangent"
        return {form.format(port): sizes for port, sizes in dims.items() for form in forms}

    def _without_scores(self, builder: Builder, port: str) -> TensorSpec:
        return constant(0.0)

    def _common_problem_fields(self) -> dict[str, Any]:
        specs = self._specs()
        tangents = {port: specs[port] for port in (*_TANGENTS, "stats_tangent")}
        bias = specs["bias_tangent"].with_rank(4) if "bias_tangent" in specs else None
        return {**super()._common_problem_fields(), **tangents, "bias_tangent": bias}


class SdpaTangentNode(_TangentNode[SdpaTangentAttributes]):
    """Returns how O and the stats change as Q, K and V move along their tangents.

    Give it the options of the forward pass. It takes no score modifier.
    """

    op = "SDPA_TANGENT"
    method = "sdpa_tangent"
    required_ports = ("q", "k", "v", "o", *_TANGENTS, "o_tangent", "stats_tangent")

    def _attend(self, builder: Builder, inputs: list[int], outputs: list[int]) -> None:
        fields = self._common_problem_fields()
        problem = AttentionTangent(**fields, o_tangent=self._specs()["o_tangent"])
        builder.add_attention(problem, inputs, outputs)


class SdpaBackwardTangentNode(_TangentNode[SdpaBackwardTangentAttributes]):
    """Returns how dQ, dK and dV change as Q, K and V move along their tangents.

    That is the Hessian of `sum(O * dO)` times those tangents. Give it the options of the forward
    pass. It takes no score modifier.
    """

    op = "SDPA_BACKWARD_TANGENT"
    method = "sdpa_backward_tangent"
    required_ports = (
        *("q", "k", "v", "o", "do", "stats", *_TANGENTS, "o_tangent", "stats_tangent"),
        *("dq", "dk", "dv"),
    )

    def _attend(self, builder: Builder, inputs: list[int], outputs: list[int]) -> None:
        specs = self._specs()
        wide = promote([specs["do"].data_type])
        terms = builder.map(PointwiseMode.MUL, specs["do"], specs["o_tangent"], data_type=wide)
        delta_tangent = builder.reduce(terms, Combine.ADD, specs["stats"].dims)
        fields = self._common_problem_fields()
        fields |= {port: specs.get(port) for port in ("do", "stats", "dstats", "dq", "dk", "dv")}
        dbias = specs["dbias"].with_rank(4) if "dbias" in specs else None
        problem = AttentionBackwardTangent(**fields, dbias=dbias, delta_tangent=delta_tangent)
        read = (*(builder.values[uid] for uid in inputs), delta_tangent)
        builder.add(Attend(read, tuple(builder.values[uid] for uid in outputs), problem))
