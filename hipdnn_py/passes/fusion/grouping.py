"""Which operations share a kernel, decided in one pass over the running order.

A map's result stays *pending* until something needs it. Its consumer then computes it, along with
the pending results that produce it, or has it placed in a group that writes it to memory. Work only
joins a group that runs after all that it reads, so groups never depend on each other in a circle.
"""

import collections
import math
import sys
from collections.abc import Iterator, Sequence

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.index_maps import Permute
from hipdnn_py.ir.primitives import (
    Dot,
    Gather,
    Map,
    Overwrite,
    Quantization,
    Reduce,
    ScatterAdd,
    View,
    copy,
)
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion import operands, precision
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.passes.fusion.open_groups import (
    OpenChain,
    OpenGroup,
    OpenProduct,
    OpenRegion,
    Subgraph,
    leaves,
)
from hipdnn_py.passes.fusion.rows import towards_reductions

# These bound the time that one kernel takes to compile.
_LONGEST_CHAIN, _LONGEST_EPILOGUE = 128, 64
_MOST_TAPS_IN_REGION = 6  # Each pass over long rows repeats the body, several times unrolled.
_FEW_ELEMENTS = 2**16  # A launch takes longer than reading so many, in any layout.

Needs = Sequence[tuple[int, bool]]  # As `leaves` gives them.


class Grouper:
    """Groups a builder's operations. It adds to the builder the values that it stores first."""

    def __init__(self, builder: Builder) -> None:
        self._builder, operations = builder, builder.operations
        self._readers = collections.Counter(uid for one in operations for uid in {*one.input_uids})
        self._towards_reduction = towards_reductions(operations)
        self._permutes = {
            one.output.uid: one
            for one in operations
            if isinstance(one, View) and isinstance(one.index_map, Permute)
        }
        self._order = {uid: at for at, one in enumerate(operations) for uid in one.output_uids}
        self._groups: list[OpenGroup] = []
        self._pending: dict[int, Subgraph] = {}  # Each with the maps that produce it.
        self._ready_after: dict[int, int] = {}  # The position of the group that makes a tensor.
        self._computed_in: dict[int, OpenChain] = {}  # Where a placed result is in registers.
        self._stored: set[int] = set()
        self._stored_operands: dict[tuple[int, DataType, Sequence[int]], TensorSpec] = {}
        self._newest_by_dims: dict[tuple[int, ...], OpenChain] = {}
        self._last_product = OpenProduct()

    def run(self) -> list[Group]:
        for operation in self._builder.operations:
            match operation:
                case Map():
                    self._add_map(operation)
                case Dot():
                    self._add_dot(operation)
                case Reduce():
                    if not self._add_to_product(operation):
                        self._add_reduce(operation)
                case View([source], [result]):
                    self._store(source)
                    self._ready_after[result.uid] = self._ready_after.get(source.uid, -1)
                case Gather(inputs):
                    for tensor in inputs:
                        self._store(tensor)
                    self._add_epilogue(self._start(OpenGroup(operation)), operation.outputs)
                case (
                    Quantization([source, *indices])
                    | ScatterAdd([source, *indices])
                    | Overwrite([source, *indices])
                ):
                    for tensor in indices:
                        self._store(tensor)
                    prologue = self._prologue(len(self._groups), source)
                    self._start(OpenGroup(operation, [prologue]))
                case _:
                    for tensor in operation.inputs:
                        self._store(tensor)
                    self._start(OpenGroup(operation))
        return [group.frozen(self._written_by, self._order) for group in self._groups]

    def _add_map(self, operation: Map) -> None:
        output = operation.output
        if operation.input_in_memory:
            self._store(operation.input_in_memory)
        if operation.index_range:  # So that `execute` can look at them.
            self._store(operation.inputs[0])
        maps: Subgraph = {}
        for tensor in operation.inputs:
            maps |= self._pending.get(tensor.uid, {})
        self._pending[output.uid] = maps = maps | {output.uid: operation}
        if operation.instruction.pair_gap:  # `rotations.py` has seen to it that this fits.
            self._place(output, self._last_product.chains[-1])
        elif not output.is_virtual or not self._readers[output.uid] or len(maps) >= _LONGEST_CHAIN:
            self._store(output)
        elif self._readers[output.uid] > 1 and _is_dear_to_repeat(maps, output):
            self._compute(output)
        elif any(self._extends_epilogue(operand, output) for operand in operation.inputs):
            chain = next(self._chains_that_take(maps, output.dims), None)
            if chain and chain.arguments:
                self._place(output, chain)

    def _extends_epilogue(self, operand: TensorSpec, result: TensorSpec) -> bool:
        """A reduction can compute the result itself, so for one the epilogue stores no more."""
        chain = self._computed_in.get(operand.uid)
        if chain is None or not chain.arguments:
            return False
        is_no_wider = result.torch_type.itemsize <= operand.torch_type.itemsize
        replaces_operand = is_no_wider and self._readers[operand.uid] == 1
        return replaces_operand or result.uid not in self._towards_reduction

    def _add_dot(self, dot: Dot) -> None:
        product_type = precision.product_type(dot, self._producers(dot))
        self._last_product = group = OpenProduct(dot, product_type=product_type)
        prepared = [self._prepared(dot, number, group) for number in range(len(dot.operands))]
        for offsets in dot.offsets:
            self._store(offsets)
        position = self._start(group)
        group.chains += [self._prologue(position, operand) for operand in prepared]
        self._add_epilogue(position, dot.outputs)

    def _add_to_product(self, reduce: Reduce) -> bool:
        """As a statistic of a matmul or a convolution, if its terms follow from one result."""
        (terms,) = reduce.inputs
        maps = self._pending.get(terms.uid, {})
        uids = {uid for uid, _ in leaves(maps)} if maps else {terms.uid}
        if len(uids) != 1 or (epilogue := self._computed_in.get(uid := uids.pop())) is None:
            return False
        group, source = self._groups[epilogue.position], self._builder.values[uid]
        if not isinstance(group, OpenProduct) or epilogue is not group.chains[-1]:
            return False
        if not group.takes_statistic(reduce, maps, source):
            return False
        self._stored.add(uid)
        self._define_in(group.add_statistic(reduce, maps, source), reduce.output)
        return True

    def _add_reduce(self, reduce: Reduce) -> None:
        (terms,) = reduce.inputs
        maps = self._pending.get(terms.uid, {})
        needs = list(leaves(maps)) if maps else [(terms.uid, True)]
        chains = self._chains_that_take(maps, terms.dims, needs)
        bodies = (chain for chain in chains if self._can_reduce_in(chain, reduce, maps, needs))
        body = next(bodies, None) or self._new_chain(terms.dims)
        region = self._groups[body.position]
        if not isinstance(region, OpenRegion):
            region = self._groups[body.position] = OpenRegion(reduce, [body])
        if maps:
            self._place(terms, body)
            self._pending[terms.uid] = maps  # Any other reader computes the terms again.
        elif not region.sees(body, self._computed_in.get(terms.uid)):
            self._store(terms)
        self._define_in(region.add(reduce), reduce.output)

    def _can_reduce_in(self, body: OpenChain, reduce: Reduce, maps: Subgraph, needs: Needs) -> bool:
        group = self._groups[body.position]
        if sum(bool(one.samplings) for one in body.maps.values()) > _MOST_TAPS_IN_REGION:
            return False
        if body.arguments or not isinstance(group, OpenRegion):
            return group.anchor is None
        if math.prod(body.dims) <= _FEW_ELEMENTS:
            return group.takes(reduce, maps)
        # With no value in common there is no read to save, and the layouts may differ.
        held = {uid for uid, _ in leaves(body.maps)} | {one.inputs[0].uid for one in group.reduces}
        is_related = any(
            uid in held or group.sees(body, self._computed_in.get(uid)) for uid, _ in needs
        )
        return is_related and group.takes(reduce, maps)

    # Prologues and epilogues

    def _producers(self, dot: Dot) -> list[list[Map]]:
        return [list(self._pending.get(operand.uid, {}).values()) for operand in dot.operands]

    def _prepared(self, dot: Dot, number: int, group: OpenProduct) -> TensorSpec:
        """An operand, stored first if that makes the whole faster."""
        operand, data_type = dot.inputs[number], group.product_type.data_type
        staging = operands.staging(dot, number, self._producers(dot), group.product_type)
        if staging is None:
            return operand
        group.remarks.append(staging.remark)
        if not staging.order:
            self._store(operand)
            return operand
        permuting = self._permutes.get(operand.uid)
        if permuting and permuting.index_map and not dot.window:
            # Both gradients of a layer then read one copy.
            base = self._copied(permuting.base, data_type, permuting.base.strides, dot)
            alias = self._builder.view(base, permuting.index_map)
            self._ready_after[alias.uid] = self._ready_after[base.uid]
            return alias
        return self._copied(operand, data_type, staging.order, dot)

    def _copied(
        self, operand: TensorSpec, data_type: DataType, order: Sequence[int], dot: Dot
    ) -> TensorSpec:
        strides = tuple(layout.packed_like(operand.dims, order, operands.ROW_UNIT))
        is_ours = operand.uid in self._pending or operand.uid in self._computed_in
        if (
            is_ours
            and operand.is_virtual
            and (operand.data_type, operand.strides) == (data_type, strides)
        ):
            self._store(operand)  # A copy would lie just as it does.
            return operand
        wanted = operand.uid, data_type, order
        if wanted not in self._stored_operands:
            maps = self._pending.get(operand.uid, {})
            stored = self._builder.temporary(data_type, operand.dims, order, operands.ROW_UNIT)
            origin = maps.get(operand.uid, dot).origin
            conversion = attrs.evolve(copy(operand, stored), origin=origin)
            self._pending[stored.uid] = maps | {stored.uid: conversion}
            self._order[stored.uid] = sys.maxsize
            self._store(stored)
            self._stored_operands[wanted] = stored
        return self._stored_operands[wanted]

    def _prologue(self, position: int, operand: TensorSpec) -> OpenChain:
        maps = self._pending.get(operand.uid, {})
        self._stored.update([uid for uid, _ in leaves(maps)] if maps else [operand.uid])
        return OpenChain(position, operand.dims, maps, results=[operand])

    def _add_epilogue(self, position: int, accumulators: Sequence[TensorSpec]) -> None:
        chain = OpenChain(position, accumulators[0].dims, arguments=accumulators)
        self._groups[position].chains.append(chain)
        for accumulator in accumulators:
            self._define_in(chain, accumulator)

    def _define_in(self, epilogue: OpenChain, accumulator: TensorSpec) -> None:
        self._computed_in[accumulator.uid] = epilogue
        self._ready_after[accumulator.uid] = epilogue.position
        if not accumulator.is_virtual:
            self._store(accumulator)

    # Placing pending results

    def _start(self, group: OpenGroup) -> int:
        position = len(self._groups)
        self._groups.append(group)
        if group.anchor:
            self._ready_after |= dict.fromkeys(group.anchor.output_uids, position)
        return position

    def _new_chain(self, dims: tuple[int, ...]) -> OpenChain:
        self._newest_by_dims[dims] = chain = OpenChain(len(self._groups), dims)
        self._start(OpenGroup(chains=[chain]))
        return chain

    def _store(self, tensor: TensorSpec) -> None:
        self._compute(tensor)
        self._stored.add(tensor.uid)

    def _compute(self, tensor: TensorSpec) -> None:
        """Once only. It is stored if some reader ends up in another chain."""
        if maps := self._pending.get(tensor.uid):
            chain = next(self._chains_that_take(maps, tensor.dims), None)
            self._place(tensor, chain or self._new_chain(tensor.dims))

    def _chains_that_take(
        self, maps: Subgraph, dims: tuple[int, ...], needs: Needs | None = None
    ) -> Iterator[OpenChain]:
        """Those of the group that made their latest input, and then the newest over these dims."""
        needs = list(leaves(maps)) if needs is None else needs
        sources = [self._computed_in[uid] for uid, _ in needs if uid in self._computed_in]
        latest = max(sources, key=lambda source: source.position, default=None)
        choices = [latest, self._newest_by_dims.get(dims)]
        if latest and isinstance(region := self._groups[latest.position], OpenRegion):
            choices[1:1] = region.chains
        for chain in choices:
            if chain is None or chain.dims != dims:
                continue
            group = self._groups[chain.position]
            room = _LONGEST_EPILOGUE if chain.arguments else _LONGEST_CHAIN
            if len(chain.maps.keys() | maps.keys()) <= room and all(
                self._ready_after.get(uid, -1) < chain.position
                or (in_registers and group.sees(chain, self._computed_in.get(uid)))
                for uid, in_registers in needs
            ):
                yield chain

    def _place(self, tensor: TensorSpec, chain: OpenChain) -> None:
        maps, group = self._pending.pop(tensor.uid), self._groups[chain.position]
        for uid, _ in leaves(maps):
            if not group.sees(chain, self._computed_in.get(uid)):
                self._stored.add(uid)
        chain.maps |= maps
        self._computed_in[tensor.uid], self._ready_after[tensor.uid] = chain, chain.position

    def _written_by(self, chain: OpenChain) -> set[int]:
        held = [*chain.maps, *(argument.uid for argument in chain.arguments)]
        return {uid for uid in held if uid in self._stored and self._computed_in.get(uid) is chain}


def _is_dear_to_repeat(maps: Subgraph, result: TensorSpec) -> bool:
    """Else a model's running sum of residuals would read every earlier layer's result again."""
    reads = operands.large_reads(maps.values(), result)
    is_more_traffic = (
        2 * sum(one.torch_type.itemsize for one in reads) >= 3 * result.torch_type.itemsize
    )
    return len(reads) > 1 and is_more_traffic
