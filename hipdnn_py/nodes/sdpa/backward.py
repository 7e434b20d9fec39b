"""The backward attention node."""

from collections.abc import Mapping
from typing import ClassVar

from hipdnn_py.nodes.base import NodeType
from hipdnn_py.nodes.sdpa import rules
from hipdnn_py.nodes.sdpa.attributes import SdpaBackwardAttributes
from hipdnn_py.nodes.sdpa.node import SdpaNode
from hipdnn_py.nodes.sdpa.problem import AttentionBackward
from hipdnn_py.nodes.sdpa.rules import HEAD_DIM, LENGTH


class SdpaBwdNode(SdpaNode[SdpaBackwardAttributes]):
    _node_type = NodeType.SDPA_BWD
    _name_prefix = "SdpaBwd"
    _required_ports = ("q", "k", "v", "o", "do", "stats", "dq", "dk", "dv")
    _implemented_fields = SdpaNode._implemented_fields.union(_required_ports)
    _refused_by_hipdnn: ClassVar[Mapping[str, str]] = {
        "score_mod": "a score modifier",
        "score_mod_bprop": "score-modifier backprop",
        "max_total_seq_len_q": "max_total_seq_len_q",
        "max_total_seq_len_kv": "max_total_seq_len_kv",
        "deterministic_algorithm": "Deterministic backward",
        "rng_dump": "an RNG dump",
        "sink_token": "a sink token",
        "dsink_token": "a sink-token gradient",
    }

    def _check_rules(self) -> None:
        rules.check_bounds(self.attributes)
        self._check_qkv()
        self._check_ports(self._qkv()[1].dim[LENGTH])

    def _implied_dims(self) -> dict[str, list[int]]:
        q, k, v = self._qkv()
        rows = q.dim[:HEAD_DIM]
        o = [*rows, v.dim[HEAD_DIM]]
        dims = {"o": o, "do": o, "stats": [*rows, 1], "dq": q.dim, "dk": k.dim, "dv": v.dim}
        for source in ("bias", "sink_token"):
            if (tensor := getattr(self.attributes, source)) is not None:
                dims[f"d{source}"] = tensor.dim
        return dims

    def _lower(self) -> AttentionBackward:
        fields = self._common_problem_fields()
        fields.update({port: self._spec(port) for port in ("do", "stats", "dq", "dk", "dv")})
        return AttentionBackward(**fields)
