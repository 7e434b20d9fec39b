"""The forward attention node."""

import math

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.ir.attention import AttentionForward
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attention import lowering, rules
from hipdnn_py.ops.attention.attributes import AttentionImplementation, SdpaAttributes
from hipdnn_py.ops.attention.node import SdpaNode
from hipdnn_py.ops.attention.rules import HEAD_DIM, LENGTH
from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.ops.base import NodeType
from hipdnn_py.tensor import TensorAttributes


class SdpaFwdNode(SdpaNode[SdpaAttributes]):
    """Attention: `softmax(scale * Q @ K.mT) @ V`. Returns O, and the stats or None.

    The options combine freely. They apply in this order: the scale, `score_mod`, the bias, ALiBi,
    the masks, the softmax with its sink, and dropout.
    """

    node_type = NodeType.SDPA_FWD
    required_ports = ("q", "k", "v", "o")
    method = "sdpa"
    optional_results = ("stats",)
    _unimplemented_fields = ("mma_core_mode",)

    @classmethod
    def fill_defaults(cls, attributes: SdpaAttributes, settings: GraphAttributes) -> None:
        if attributes.generate_stats and attributes.stats is None:
            attributes.stats = TensorAttributes(is_virtual=True)

    def _check_rules(self) -> None:
        attributes = self.attributes
        rules.check_bounds(attributes)
        self._check_qkv(
            paged_k=attributes.page_table_k is not None,
            paged_v=attributes.page_table_v is not None,
        )
        self._check_paging()
        self._check_ports()
        if attributes.sink_token is not None:
            rules.check_type("sink_token", attributes.sink_token, [DataType.FLOAT])
        require(
            attributes.stats is None or attributes.generate_stats is not False,
            "stats is set, but generate_stats is False",
        )

    def _check_paging(self) -> None:
        attributes, ports = self.attributes, self.ports()
        max_keys = attributes.max_seq_len_kv
        paged = [side for side in "kv" if f"page_table_{side}" in ports]
        require(paged or max_keys is None, "max_seq_len_kv needs a page table")
        if paged:
            rules.check_lengths_present(attributes, "a page table")
        require(
            max_keys is None or max_keys > 0, f"max_seq_len_kv is {max_keys}; it must be positive"
        )
        for side in paged:
            table, page_size = f"page_table_{side}", ports[side].dim[LENGTH]
            require(not ports[side].ragged_offset, f"{side} is paged, and cannot be ragged too")
            rules.check_page_table(table, ports[table], self._batch(), page_size, max_keys)

    def _key_count(self) -> int:
        """The number of score columns, which paged K and V do not state."""
        attributes, ports = self.attributes, self.ports()
        if attributes.max_seq_len_kv is not None:
            return attributes.max_seq_len_kv
        for side in "kv":
            if f"page_table_{side}" not in ports:
                return ports[side].dim[LENGTH]
        if attributes.bias is not None and attributes.bias.dim:
            return attributes.bias.dim[-1]
        return min(ports[f"page_table_{s}"].dim[LENGTH] * ports[s].dim[LENGTH] for s in "kv")

    def _implied_dims(self) -> dict[str, list[int]]:
        q, _, v = self._qkv()
        rows = q.dim[:HEAD_DIM]
        per_row = {port: [*rows, 1] for port in ("stats", "max", "sum_exp")}
        return {"o": [*rows, v.dim[HEAD_DIM]], **per_row, "amax_s": [1] * 4, "amax_o": [1] * 4}

    def unimplemented_options(self) -> list[str]:
        found = super().unimplemented_options()
        if self.attributes.implementation is AttentionImplementation.COMPOSITE:
            found.append("implementation=COMPOSITE")
        return found

    def _without_scores(self, builder: Builder, port: str) -> TensorSpec:
        """A row's only logit is then its sink."""
        sink = self._specs().get("sink_token")
        if port in ("stats", "max"):
            return sink or constant(-math.inf)
        return constant(1.0 if port == "sum_exp" and sink else 0.0)

    def _attend(self, builder: Builder, inputs: list[int], outputs: list[int]) -> None:
        specs = self._specs()
        problem = AttentionForward(
            **self._common_problem_fields(),
            stats=specs.get("stats"),
            max=specs.get("max"),
            sum_exp=specs.get("sum_exp"),
            k_table=specs.get("page_table_k"),
            v_table=specs.get("page_table_v"),
            scaling=lowering.forward_scaling(specs),
            unfuse_fma=self.attributes.unfuse_fma_hint,
        )
        builder.add_attention(problem, inputs, outputs)
