"""Score modifiers: a user's callback, traced into pointwise nodes and frozen into a chain."""

import copy
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import cast

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, INTEGER_TYPES, DataType
from hipdnn_py.errors import require, require_good
from hipdnn_py.ir import layout
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.primitives import Map
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import NO_UID, TensorSpec
from hipdnn_py.ops import integers, topology
from hipdnn_py.ops.attention.lookup import LookupNode
from hipdnn_py.ops.default_types import type_score_node
from hipdnn_py.ops.methods import op_method
from hipdnn_py.ops.pointwise import PointwiseNode
from hipdnn_py.ops.pointwise_graph import PointwiseGraph
from hipdnn_py.tensor import SCORE_GRAPH, TensorAttributes, spec_of

MODIFIERS = ("score_mod", "score_mod_bprop", "mask_mod")  # The options that take a callback.
InnerNode = PointwiseNode | LookupNode

_VALUE_TYPES = (*FLOAT_TYPES, *INTEGER_TYPES, DataType.BOOLEAN)


@attrs.frozen(eq=False)
class ScoreMod:
    """Called like the callback that it was traced from, it adds the same nodes again."""

    scores: TensorAttributes
    nodes: Sequence[InnerNode]
    result: TensorAttributes  # Whatever the callback returned, until validation has checked it.

    @classmethod
    def traced(cls, callback: Callable[..., TensorAttributes], dims: Sequence[int]) -> "ScoreMod":
        graph = _ScoreGraph(dims)
        outer = SCORE_GRAPH.set(graph)
        try:
            return graph.ending_in(callback(graph, graph.scores))
        finally:
            SCORE_GRAPH.reset(outer)

    def copied(self, copy_of: Callable[[TensorAttributes], TensorAttributes]) -> "ScoreMod":
        nodes = [cast(InnerNode, node.copied(copy_of)) for node in self.nodes]
        result = copy_of(self.result) if isinstance(self.result, TensorAttributes) else self.result
        return ScoreMod(copy_of(self.scores), nodes, result)

    def __call__(self, graph: PointwiseGraph, scores: TensorAttributes) -> TensorAttributes:
        shared = {id(tensor): tensor for tensor in self.inputs} | {id(self.scores): scores}
        nodes, result = copy.deepcopy((self.nodes, self.result), shared)
        graph.nodes += nodes
        return result

    @property
    def own(self) -> list[TensorAttributes]:
        return [self.scores, *topology.outputs_of(self.nodes)]

    @property
    def inputs(self) -> list[TensorAttributes]:
        own, used = set(self.own), topology.inputs_of(self.nodes)
        if isinstance(self.result, TensorAttributes):
            used.append(self.result)
        return [tensor for tensor in dict.fromkeys(used) if tensor not in own]

    def infer(self, option: str, score_dims: Sequence[int]) -> None:
        self.scores.dim, self.scores.stride = list(score_dims), layout.row_major(score_dims)
        known = {tensor: integers.held_by(tensor) for tensor in (self.scores, *self.inputs)}
        for node in self.nodes:
            require_good(node.pre_validate_node())
            with node.naming():
                are_ready = all(operand in known for operand in node.operands)
                require(are_ready, "it reads a result that comes later")
                require(node.output not in known, f"{node.output.label} is written twice")
                require(node.output.is_virtual, f"a result inside {option} must be virtual")
                operands = [known[operand] for operand in node.operands]
                if isinstance(node, PointwiseNode):
                    known[node.output] = type_score_node(node, operands, score_dims)
            require_good(node.infer_properties_node())
            known.setdefault(node.output, integers.held_by(node.output))
        read_in_step = {self.result, *(tensor for node in self.nodes for tensor in node.operands)}
        tables = {node.attributes.table for node in self.nodes if isinstance(node, LookupNode)}
        require(tables.isdisjoint(self.own), f"{option} indexes a result of its own")
        for tensor in known:
            is_only_a_table = tensor in tables and tensor not in read_in_step
            require(
                is_only_a_table or layout.broadcasts_to(tensor.dim, score_dims),
                f"{tensor.label} in {option} has dims {tensor.dim}; it must broadcast to "
                f"the scores, {list(score_dims)}",
            )
            require(
                tensor.data_type in _VALUE_TYPES and not tensor.has_ragged_offset(),
                f"{tensor.label} in {option} is ragged, or its type "
                f"({tensor.data_type.name}) is no plain float, integer or boolean",
            )

    def check_is_mask(self) -> None:
        kind = self.result.data_type
        require(kind is DataType.BOOLEAN, f"mask_mod returned {kind.name}; it must return a mask")
        for node in self.nodes:
            require(
                self.scores not in node.operands or _mode_of(node) is PointwiseMode.GEN_INDEX,
                "mask_mod may use the scores only for their indices; this is a score_mod",
            )

    def reads_from(self, other: "ScoreMod") -> bool:
        return not set(other.own).isdisjoint(self.inputs)

    def is_linear(self) -> bool:
        """Whether the result is the argument times something that does not depend on it."""
        linear = {self.scores}
        for node in self.nodes:
            mode, operands = _mode_of(node), node.operands
            if any(tensor in linear for tensor in operands):
                roles = ("x" if t in linear else "0" if t.value == 0 else "c" for t in operands)
                if "".join(roles) not in _linear_forms(mode):
                    return False
                linear.add(node.output)
        return self.result in linear

    def lower(self, bprop: "ScoreMod | None" = None) -> Chain:
        """A `bprop` that reads this one's results joins it, as a second argument and result."""
        mods = [self, bprop] if bprop else [self]
        own = {tensor for mod in mods for tensor in mod.own}
        unused_uids = itertools.count(NO_UID, -1)

        @functools.cache
        def value(tensor: TensorAttributes) -> TensorSpec:
            spec = spec_of(tensor)
            has_uid = tensor not in own and spec.constant is None  # The graph numbers no others.
            return spec if has_uid else attrs.evolve(spec, uid=next(unused_uids))

        maps = [
            Map(tuple(map(value, node.operands)), (value(node.output),), node.instruction())
            for mod in mods
            for node in mod.nodes
        ]
        arguments, results = [value(m.scores) for m in mods], [value(m.result) for m in mods]
        return Chain.from_maps(arguments[0].dims, maps, arguments=arguments, results=results)

    def hiding(self) -> Chain:
        """For a mask: the chain that turns the scores which it hides into -inf."""
        graph = _ScoreGraph(self.scores.dim)
        result = graph.pointwise(
            self.result, self.scores, -math.inf, mode=PointwiseMode.BINARY_SELECT
        )
        assert isinstance(result, TensorAttributes)
        selecting = ScoreMod(self.scores, graph.ending_in(result).nodes, result)
        selecting.infer("mask_mod", self.scores.dim)
        return ScoreMod(self.scores, [*self.nodes, *selecting.nodes], result).lower()


class _ScoreGraph(PointwiseGraph):
    """What a callback adds its nodes to."""

    look_up = op_method(LookupNode)

    def __init__(self, dims: Sequence[int]) -> None:
        super().__init__()
        self.scores = self.tensor(dims or None, None, DataType.FLOAT, name="scores")
        self.scores.is_virtual = True

    def ending_in(self, result: TensorAttributes) -> ScoreMod:
        nodes = [node for node in self.nodes if isinstance(node, InnerNode)]
        return ScoreMod(self.scores, nodes, result)

    def _adopt(self, tensors: Iterable[TensorAttributes]) -> None:
        """Tensors that it only reads stay those of the graph around it."""
        super()._adopt(tensor for tensor in tensors if tensor.home.graph is None)

    def _completed(self, tensor: TensorAttributes) -> TensorAttributes:
        @functools.cache
        def copy_of(original: TensorAttributes) -> TensorAttributes:
            twin = copy.copy(original)
            if original.home.graph is not self:
                twin.set_dim(original.shape).set_data_type(original._type())
            return twin

        mod = self.ending_in(tensor).copied(copy_of)
        mod.infer("the score modifier", self.scores.dim)
        return mod.result


def _mode_of(node: InnerNode) -> PointwiseMode:
    return node.attributes.mode if isinstance(node, PointwiseNode) else PointwiseMode.NOT_SET


def _linear_forms(mode: PointwiseMode) -> Sequence[str]:
    """A letter for each operand: x is linear in the argument, 0 is zero, and c is free of it."""
    forms = {
        PointwiseMode.ADD: "xx",
        PointwiseMode.BINARY_SELECT: "cxx cx0 c0x",
        PointwiseMode.DIV: "xc",
        PointwiseMode.IDENTITY: "x",
        PointwiseMode.MUL: "xc cx x0 0x",
        PointwiseMode.NEG: "x",
        PointwiseMode.SUB: "xx",
    }
    return ["xc"] if mode.name.endswith("_BWD") else forms.get(mode, "").split()
