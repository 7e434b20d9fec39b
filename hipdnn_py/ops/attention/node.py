"""What the forward and backward attention nodes share."""

import abc
from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch

from hipdnn_py.dtypes import FLOAT_TYPES, INTEGER_TYPES, DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import KEY_PORTS, MASK_BLOCK, QUERY_PORTS
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.primitives import copy
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attention import fp8_backward, lowering, rules
from hipdnn_py.ops.attention.attributes import CommonSdpaAttributes
from hipdnn_py.ops.attention.rules import BATCH, HEAD_DIM, HEADS, LENGTH
from hipdnn_py.ops.attention.score_mod import MODIFIERS, InnerNode, ScoreMod
from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.ops.base import Node, found_dims
from hipdnn_py.tensor import TensorAttributes, spec_of

A = TypeVar("A", bound=CommonSdpaAttributes)

_SIDES = {"q": QUERY_PORTS, "kv": KEY_PORTS}
_PAGE_TABLES = ("page_table_k", "page_table_v")
_MAY_BE_RAGGED = (*QUERY_PORTS, *KEY_PORTS, *_PAGE_TABLES)
_FACTORS = {*lowering.FACTOR_PORTS, *fp8_backward.FACTOR_PORTS}
_AMAXES = ("amax_s", "amax_o", *fp8_backward.AMAX_PORTS)
_SCALAR_PORTS = ("attn_scale", "seed", "offset", "dropout_scale", "dropout_scale_inv", *_FACTORS)
_ROW_RESULTS = ("stats", "max", "sum_exp", "stats_tangent")
_FLOAT_UNLESS_SET = (*_ROW_RESULTS, "rng_dump", *_AMAXES)
_NUMBER_TYPES = (*FLOAT_TYPES, *INTEGER_TYPES)
_PORT_TYPES = {
    "bias": (*FLOAT_TYPES, DataType.BOOLEAN),
    "attn_mask": (DataType.BOOLEAN,),
    **dict.fromkeys(lowering.BLOCK_MASKS, (DataType.UINT8,)),
    **dict.fromkeys(("alibi_slopes", "sink_token", "dsink_token", "dbias"), FLOAT_TYPES),
    **dict.fromkeys(("dalibi_slopes", "bias_tangent"), FLOAT_TYPES),
    **dict.fromkeys(("dropout_mask", "rng_dump"), (*_NUMBER_TYPES, DataType.BOOLEAN)),
    **dict.fromkeys(("dropout_scale", "dropout_scale_inv", *_FACTORS), _NUMBER_TYPES),
    **dict.fromkeys(_AMAXES, (DataType.FLOAT,)),
    **dict.fromkeys(("seed", "offset"), (DataType.INT64, DataType.INT32)),
}


class SdpaNode(Node[A]):
    _takes_ragged_tensors = True

    def __init__(self, attributes: A, graph_attributes: GraphAttributes) -> None:
        super().__init__(attributes, graph_attributes)
        self.score_mods: dict[str, ScoreMod] = {}
        # A scalar modelled on host memory is a host scalar, whichever device the graph runs on.
        for port, tensor in self.ports().items():
            if port in _SCALAR_PORTS and tensor.device == torch.device("cpu"):
                tensor.is_pass_by_value = True

    @abc.abstractmethod
    def _implied_dims(self) -> dict[str, list[int]]:
        """The dims that the inputs imply for the node's other ports."""

    def _key_count(self) -> int:
        return self._qkv()[1].dim[LENGTH]

    def prepare(self) -> None:
        """A node that stands alone has not called its score modifiers yet."""
        super().prepare()
        self.trace_callbacks()
        for option, mod in self.score_mods.items():
            require(
                isinstance(mod.result, TensorAttributes),
                f"{option} returned a {type(mod.result).__name__}; it must return a graph tensor",
            )

    def trace_callbacks(self) -> None:
        """Each score modifier is called once, and what it added then takes its place."""
        for option in MODIFIERS:
            callback = getattr(self.attributes, option, None)
            if callback is not None and option not in self.score_mods:
                ports = self.ports()
                needed = ["q", "k", "v", *(port for port in _PAGE_TABLES if port in ports)]
                are_known = all(port in ports and len(ports[port].dim) == 4 for port in needed)
                mod = ScoreMod.traced(callback, self._score_dims() if are_known else [])
                self.score_mods[option] = mod
                setattr(self.attributes, option, mod)

    def inner_nodes(self) -> list[InnerNode]:
        return [node for mod in self.score_mods.values() for node in mod.nodes]

    def copied(self, copy_of: Callable[[TensorAttributes], TensorAttributes]) -> Node[A]:
        node = cast("SdpaNode[A]", super().copied(copy_of))
        node.score_mods = {option: mod.copied(copy_of) for option, mod in self.score_mods.items()}
        for option, mod in node.score_mods.items():
            setattr(node.attributes, option, mod)
        return node

    def _attached(self, *, inputs: bool, outputs: bool) -> dict[str, TensorAttributes]:
        ports = super()._attached(inputs=inputs, outputs=outputs)
        if inputs:
            own = {tensor for mod in self.score_mods.values() for tensor in mod.own}
            for option, mod in self.score_mods.items():
                read = (
                    t for t in mod.inputs if not (t in own or t.get_has_compile_time_constant())
                )
                ports |= {f"{option}_input_{number}": tensor for number, tensor in enumerate(read)}
        return ports

    def _qkv(self) -> tuple[TensorAttributes, TensorAttributes, TensorAttributes]:
        q, k, v = (getattr(self.attributes, port) for port in "qkv")
        for port, tensor in zip("qkv", (q, k, v), strict=True):
            rules.check_rank(port, tensor)
        return q, k, v

    def _batch(self) -> int:
        """The number of sequences."""
        starts = self.attributes.cu_seq_len_q
        return max(starts.get_volume() - 1, 1) if starts else self._qkv()[0].dim[BATCH]

    def _score_dims(self) -> list[int]:
        return [self._batch(), *self._qkv()[0].dim[HEADS:HEAD_DIM], self._key_count()]

    def _score_dims_for(
        self, tensor: TensorAttributes, unit: tuple[int, int] = (1, 1)
    ) -> list[int]:
        """On a packed axis a tensor may be shorter, and is then indexed within each sequence."""
        dims, found = self._score_dims(), [1] * 4 + tensor.dim
        packed = (self.attributes.cu_seq_len_q, self.attributes.cu_seq_len_kv)
        for axis, starts, per_element in zip((-2, -1), packed, unit, strict=True):
            dims[axis] = layout.cdiv(dims[axis], per_element)
            if starts is not None and tensor.dim:
                dims[axis] = min(dims[axis], found[axis])
        return dims

    def _check_qkv(self, *, paged_k: bool = False, paged_v: bool = False) -> None:
        q, k, v = self._qkv()
        for port, tensor, is_paged in (("k", k, paged_k), ("v", v, paged_v)):
            require(
                is_paged or self.attributes.cu_seq_len_kv or tensor.dim[BATCH] == self._batch(),
                f"{found_dims(port, tensor)}; its batch size must be q's, {self._batch()}",
            )
        rules.check_axis_matches(HEAD_DIM, "k", k, "q", q)
        if not (paged_k or paged_v):
            rules.check_axis_matches(LENGTH, "v", v, "k", k)
        rules.check_heads_divide("k", k, q.dim[HEADS])
        rules.check_heads_divide("v", v, q.dim[HEADS])

    def _check_ports(self) -> None:
        """Everything beside Q, K and V."""
        ports = self.ports()
        for port, dims in self._implied_dims().items():
            rules.check_dims_if_known(port, ports.get(port), dims)
        self._check_score_tensors(ports)
        self._check_sequences(ports)
        rules.check_scale(self.attributes)
        for port, tensor in ports.items():
            if port in _PORT_TYPES:
                rules.check_type(port, tensor, _PORT_TYPES[port])
            may_be_scalar = port in _SCALAR_PORTS or port.startswith(MODIFIERS)
            require(
                may_be_scalar or not tensor.is_pass_by_value,
                f"{port} is pass-by-value; it must be a buffer",
            )
            require(
                port in _MAY_BE_RAGGED or tensor.ragged_offset is None,
                f"{port} cannot have a ragged offset",
            )

    def _check_score_tensors(self, ports: dict[str, TensorAttributes]) -> None:
        batch, heads, _, _ = self._score_dims()
        for port in ("bias", "attn_mask"):
            if port in ports:
                rules.check_broadcasts(port, ports[port], self._score_dims_for(ports[port]))
        if (mask := ports.get("dropout_mask")) is not None:
            rules.check_dropout_mask(mask, self._score_dims_for(mask))
        if dump := ports.get("rng_dump"):
            rules.check_dims_if_known("rng_dump", dump, self._score_dims_for(dump))
        for port in lowering.BLOCK_MASKS:
            if (blocks := ports.get(port)) is not None:
                rules.check_rank(port, blocks)
                dims = self._score_dims_for(blocks, (MASK_BLOCK, 8 * MASK_BLOCK))
                rules.check_shape(port, blocks, [*blocks.dim[:2], *dims[2:]])
                rules.check_broadcasts(port, blocks, dims)
        if slopes := ports.get("alibi_slopes"):
            rules.check_broadcasts("alibi_slopes", slopes, [batch, heads])
        rules.check_dims_if_known("sink_token", ports.get("sink_token"), [1, heads, 1, 1])

    def _check_sequences(self, ports: dict[str, TensorAttributes]) -> None:
        batch = self._batch()
        if self.attributes.padding_mask:
            rules.check_lengths_present(self.attributes, "padding_mask")
        for side, members in _SIDES.items():
            lengths, starts = f"seq_len_{side}", f"cu_seq_len_{side}"
            if lengths in ports:
                rules.check_shape(lengths, ports[lengths], [batch, 1, 1, 1], DataType.INT32)
            if starts in ports:
                rules.check_prefix_sums(starts, ports[starts], batch)
            total = getattr(self.attributes, f"max_total_seq_len_{side}")
            require(
                total is None or total > 0,
                f"max_total_seq_len_{side} is {total}; it must be positive",
            )
            for port in ports.keys() & members:
                tensor = ports[port]
                require(
                    starts not in ports
                    or f"page_table_{port}" in ports
                    or (tensor.dim[:1] in ([], [1]) and not tensor.ragged_offset),
                    f"{found_dims(port, tensor)}; with {starts} it needs a batch size of 1 and "
                    "no ragged offset",
                )
                if tensor.ragged_offset is not None:
                    rules.check_prefix_sums(f"{port}'s ragged offset", tensor.ragged_offset, batch)
                    require(
                        lengths in ports,
                        f"{port} is ragged and needs {lengths}, which is not set",
                        ErrorCode.ATTRIBUTE_NOT_SET,
                    )

    def _infer(self) -> None:
        outputs = self.outputs()
        implied = self._implied_dims() | {"rng_dump": self._score_dims()}
        for port in outputs.keys() & implied.keys():
            tensor = outputs[port]
            tensor.set_dim(tensor.dim or implied[port])
            order = layout.row_major(tensor.dim)
            if tensor.has_ragged_offset():  # Offsets count whole tokens, so those come first.
                order = [4, 2, 3, 1]
            tensor.stride = tensor.stride or layout.packed_like(tensor.dim, order)
        in_double = self._qkv()[0].data_type is DataType.DOUBLE
        for port, tensor in self.ports().items():
            if port in _FLOAT_UNLESS_SET and tensor.data_type is DataType.NOT_SET:
                keeps_digits = in_double and tensor.is_virtual and port in _ROW_RESULTS
                tensor.set_data_type(DataType.DOUBLE if keeps_digits else DataType.FLOAT)
        for option, mod in self.score_mods.items():
            mod.infer(option, self._score_dims())
        if mask := self.score_mods.get("mask_mod"):
            mask.check_is_mask()

    def _check_completeness(self) -> None:
        rules.check_dropout(self.attributes)
        ports, has_scores = self.ports(), self._has_scores()
        for port, tensor in ports.items():
            if port in _FACTORS:
                rules.check_scalar(port, tensor)
            require(
                tensor.get_volume() or not has_scores,
                f"{found_dims(port, tensor)}; it may be empty only if there is no query or no key",
            )
        for side, members in _SIDES.items():
            total = getattr(self.attributes, f"max_total_seq_len_{side}")
            tokens = ports[members[0]].dim[BATCH] * ports[members[0]].dim[LENGTH]
            require(
                total is None
                or total >= tokens
                or ports.keys() & {f"seq_len_{side}", f"cu_seq_len_{side}"},
                f"max_total_seq_len_{side} is {total}, but there are {tokens} tokens",
            )

    @abc.abstractmethod
    def _attend(self, builder: Builder, inputs: list[int], outputs: list[int]) -> None:
        """Adds the operations, given the uids of its tensors."""

    def _has_scores(self) -> bool:
        return 0 not in (*self._qkv()[0].dim[:HEAD_DIM], self._key_count())

    def unimplemented_options(self) -> list[str]:
        found, ports = super().unimplemented_options(), self.ports()
        if not self._has_scores():
            if any(t.has_ragged_offset() and t.get_volume() for t in self.outputs().values()):
                found.append("a ragged result of attention with no query or no key")
            has_lengths = ports.keys() & {"seq_len_q", "cu_seq_len_q"}
            if has_lengths and "sink_token" in ports and ports["q"].get_volume():
                found.append("sinks and query lengths with no key")
        return found

    @abc.abstractmethod
    def _without_scores(self, builder: Builder, port: str) -> TensorSpec:
        """What an output holds when there is no query or no key."""

    def lower(self, builder: Builder) -> None:
        if not self._has_scores():
            for port, tensor in self.outputs().items():
                if tensor.get_volume():
                    builder.add(copy(self._without_scores(builder, port), spec_of(tensor)))
            return
        inputs, outputs = self.inputs().values(), self.outputs().values()
        self._attend(builder, [t.get_uid() for t in inputs], [t.get_uid() for t in outputs])

    def _program(self, option: str) -> Chain | None:
        return self.score_mods[option].lower() if option in self.score_mods else None

    def _common_problem_fields(self) -> dict[str, Any]:
        fields = lowering.common_fields(self.attributes, self._specs(), self._batch())
        mask = self.score_mods.get("mask_mod")
        return fields | {
            "score_mod": self._program("score_mod"),
            "mask_mod": mask and mask.hiding(),
        }
