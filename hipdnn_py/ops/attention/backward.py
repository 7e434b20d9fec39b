"""The backward attention node."""

from collections.abc import Mapping
from typing import ClassVar

from hipdnn_py.dtypes import FLOAT_TYPES, FP8_TYPES, DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir.attention import AttentionBackward
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Attend, Combine, constant, copy
from hipdnn_py.ir.promotion import promote
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attention import fp8_backward, rules
from hipdnn_py.ops.attention.attributes import SdpaBackwardAttributes
from hipdnn_py.ops.attention.node import SdpaNode
from hipdnn_py.ops.attention.rules import HEAD_DIM
from hipdnn_py.ops.attention.score_mod import ScoreMod
from hipdnn_py.ops.base import NodeType


class SdpaBwdNode(SdpaNode[SdpaBackwardAttributes]):
    """Returns attention's gradients dQ, dK and dV. Give it the options of the forward pass."""

    node_type = NodeType.SDPA_BWD
    required_ports = ("q", "k", "v", "o", "do", "stats", "dq", "dk", "dv")
    method = "sdpa_backward"
    _suffixes: ClassVar = {"dq": "dQ", "dk": "dK", "dv": "dV"}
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
        self._check_ports()
        forward, bprop = self._mods
        require(
            not (forward and bprop and {*bprop.own} & {*forward.own, *forward.inputs}),
            "score_mod reads or writes a tensor of score_mod_bprop, which runs after it",
        )
        captured = self.attributes.captured
        require(
            len(captured) == len(self.attributes.dcaptured),
            f"captured has {len(captured)} tensors, and dcaptured needs one for each",
        )
        for tensor in captured:
            is_read = forward and tensor in forward.inputs and not tensor.is_pass_by_value
            require(
                is_read, f"{tensor.label} is in captured, but is no buffer that score_mod reads"
            )

    @property
    def _mods(self) -> tuple[ScoreMod | None, ScoreMod | None]:
        return self.score_mods.get("score_mod"), self.score_mods.get("score_mod_bprop")

    def _implied_dims(self) -> dict[str, list[int]]:
        q, k, v = self._qkv()
        rows = q.dim[:HEAD_DIM]
        o = [*rows, v.dim[HEAD_DIM]]
        dims = {"o": o, "do": o, "dq": q.dim, "dk": k.dim, "dv": v.dim}
        dims |= {"stats": [*rows, 1], "dstats": [*rows, 1]}
        dims |= {port: [1] * 4 for port in fp8_backward.AMAX_PORTS}
        ports = self.ports()
        return dims | {f"d{port}": ports[port].dim for port in self._sources if port in ports}

    @property
    def _sources(self) -> list[str]:
        """The ports that get a gradient only on request."""
        captured = (f"captured_{number}" for number in range(len(self.attributes.captured)))
        return ["bias", "sink_token", "alibi_slopes", *captured]

    def _infer(self) -> None:
        ports = self.ports()
        for source in self._sources:
            if gradient := ports.get(f"d{source}"):
                message = f"d{source} needs {source}, which is not set"
                require(source in ports, message, ErrorCode.ATTRIBUTE_NOT_SET)
                rules.check_type(f"{source}, to have a gradient,", ports[source], FLOAT_TYPES)
                if gradient.data_type is DataType.NOT_SET:
                    gradient.set_data_type(ports[source].data_type)
        super()._infer()

    def _dependent_bprop(self) -> ScoreMod | None:
        """`score_mod_bprop`, if it reads what `score_mod` computes."""
        forward, bprop = self._mods
        return bprop if forward and bprop and bprop.reads_from(forward) else None

    def unimplemented_options(self) -> list[str]:
        found, bprop = super().unimplemented_options(), self._dependent_bprop()
        if bprop and not bprop.is_linear():
            found.append("a score_mod_bprop that reads score_mod's tensors and is not linear")
        if self.attributes.captured and self.attributes.score_mod_bprop:
            found.append("dcaptured beside a score_mod_bprop")
        if self._is_scaled():
            ports = self.ports()
            others = ("dstats", "dbias", "dalibi_slopes", "dcaptured_0", "rng_dump")
            refused = [port for port in ports if port in others]
            refused += [f"a ragged {port}" for port in ports if ports[port].has_ragged_offset()]
            found += [f"FP8 or its factors beside {what}" for what in refused]
        return found

    def _is_scaled(self) -> bool:
        ports = self.ports()
        has_fp8 = any(tensor.data_type in FP8_TYPES for tensor in self._required)
        return has_fp8 or bool(
            ports.keys() & {*fp8_backward.FACTOR_PORTS, *fp8_backward.AMAX_PORTS}
        )

    def _without_scores(self, builder: Builder, port: str) -> TensorSpec:
        """The stats are then the sinks themselves, and nothing else has a gradient."""
        specs = self._specs()
        if port != "dsink_token" or "dstats" not in specs or specs["dstats"].is_empty:
            return constant(0.0)
        terms = builder.cast(specs["dstats"], DataType.FLOAT)
        return builder.reduce(terms, Combine.ADD, specs[port].dims)

    def _attend(self, builder: Builder, inputs: list[int], outputs: list[int]) -> None:
        specs, fields = self._specs(), self._common_problem_fields()
        if bprop := self._dependent_bprop():
            fields["score_mod"] = self.score_mods["score_mod"].lower(bprop)
        fields.update(
            {port: specs.get(port) for port in ("do", "stats", "dstats", "dq", "dk", "dv")}
        )
        captured = [port for port in self._sources if port.startswith("captured")]
        sums = {
            port: builder.temporary(promote([specs[port].data_type]), specs[port].dims)
            for port in ("alibi_slopes", *captured)
            if f"d{port}" in specs
        }
        problem = AttentionBackward(
            **fields,
            dbias=specs["dbias"].with_rank(4) if "dbias" in specs else None,
            dsink=specs.get("dsink_token"),
            dalibi_slopes=sums["alibi_slopes"].with_rank(2) if "alibi_slopes" in sums else None,
            dcaptured=tuple((specs[port], sums[port]) for port in captured),
            score_mod_bprop=None if bprop else self._program("score_mod_bprop"),
            deterministic=self.attributes.deterministic_algorithm,
        )
        read = tuple(builder.values[uid] for uid in inputs)
        if self._is_scaled():
            return fp8_backward.add_scaled_backward(builder, problem, read, specs)
        in_place_of = {specs[f"d{port}"].uid: total for port, total in sums.items()}
        written = tuple(in_place_of.get(uid) or builder.values[uid] for uid in outputs)
        builder.add(Attend(read, written, problem))
        for port, total in sums.items():
            builder.add(copy(total, specs[f"d{port}"]))
