"""Which operations share a kernel, decided in one pass over the running order.

A map's result stays *pending* until something needs it. Its consumer then computes it, along with
the pending results that produce it, or has it placed in a group that writes it to memory. Work only
joins a group that runs after all that it reads, so groups never depend on each other in a circle.
"""

import sys
from collections.abc import Iterator, Sequence

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.primitives import Dot, Map, Operation, Quantization, Reduce, View, copy
from hipdnn_py.ir.problems import ProductType
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion import operands, precision
from hipdnn_py.passes.fusion.group import Group, make_group

# These bound the time that one kernel takes to compile.
_LONGEST_CHAIN, _LONGEST_EPILOGUE = 128, 64

Subgraph = dict[int, Map]  # By the uids of their results.


@attrs.define(eq=False)
class _OpenChain:
    """A chain that may still grow."""

    position: int  # Of its group.
    dims: tuple[int, ...]
    maps: Subgraph = attrs.Factory(dict)
    arguments: Sequence[TensorSpec] = ()  # Only an epilogue has any.
    results: Sequence[TensorSpec] = ()


@attrs.define(eq=False)
class _OpenGroup:
    anchor: Operation | None = None
    chains: list[_OpenChain] = attrs.Factory(list)
    product_type: ProductType = ProductType.FP32
    remarks: list[str] = attrs.Factory(list)


def _leaves(maps: Subgraph) -> Iterator[tuple[int, bool]]:
    """The uids that they take from outside, and whether each could come in registers."""
    for operation in maps.values():
        for number, tensor in enumerate(operation.inputs, 1):
            is_scale = bool(operation.block) and number == len(operation.inputs)
            if not tensor.is_pass_by_value and (is_scale or tensor.uid not in maps):
                yield tensor.uid, not is_scale


class Grouper:
    """Groups a builder's operations. It adds to the builder the values that it stores first."""

    def __init__(self, builder: Builder) -> None:
        self._builder, operations = builder, builder.operations
        self._used = {uid for operation in operations for uid in operation.input_uids}
        self._reduced = {one.inputs[0].uid for one in operations if isinstance(one, Reduce)}
        self._order = {uid: at for at, one in enumerate(operations) for uid in one.output_uids}
        self._groups: list[_OpenGroup] = []
        self._pending: dict[int, Subgraph] = {}  # Each with the maps that produce it.
        self._ready_after: dict[int, int] = {}  # The position of the group that makes a tensor.
        self._computed_in: dict[int, _OpenChain] = {}  # Where a placed result is in registers.
        self._stored: set[int] = set()
        self._stored_operands: dict[tuple[int, DataType, Sequence[int]], TensorSpec] = {}
        self._newest_by_dims: dict[tuple[int, ...], _OpenChain] = {}

    def run(self) -> list[Group]:
        for operation in self._builder.operations:
            match operation:
                case Map():
                    self._add_map(operation)
                case Dot():
                    self._add_dot(operation)
                case Reduce():
                    self._add_reduce(operation)
                case View([source], [result]):
                    self._store(source)
                    self._ready_after[result.uid] = self._ready_after.get(source.uid, -1)
                case Quantization([source]):
                    prologue = self._prologue(len(self._groups), source)
                    self._start(_OpenGroup(operation, [prologue]))
                case _:
                    for tensor in operation.inputs:
                        self._store(tensor)
                    self._start(_OpenGroup(operation))
        return [self._finish(group) for group in self._groups]

    def _add_map(self, operation: Map) -> None:
        output = operation.output
        if operation.block:
            self._store(operation.inputs[-1])
        maps: Subgraph = {}
        for tensor in operation.inputs:
            maps |= self._pending.get(tensor.uid, {})
        self._pending[output.uid] = maps = maps | {output.uid: operation}
        sources = [self._computed_in.get(tensor.uid) for tensor in operation.inputs]
        if not output.is_virtual or output.uid not in self._used or len(maps) >= _LONGEST_CHAIN:
            self._store(output)
        elif output.uid not in self._reduced and any(one and one.arguments for one in sources):
            chain = self._chain_that_takes(maps, output.dims)
            if chain and chain.arguments:
                self._place(output, chain)

    def _add_dot(self, dot: Dot) -> None:
        group = _OpenGroup(dot, product_type=precision.product_type(dot, self._producers(dot)))
        prepared = [self._prepared(dot, side, group) for side in (0, 1)]
        position = self._start(group)
        group.chains += [self._prologue(position, operand) for operand in prepared]
        self._add_epilogue(position, dot.output)

    def _add_reduce(self, reduce: Reduce) -> None:
        (terms,) = reduce.inputs
        maps = self._pending.get(terms.uid, {})
        chain = self._chain_that_takes(maps, terms.dims) if maps else None
        if chain is None or self._groups[chain.position].anchor:
            chain = self._new_chain(terms.dims)
        if maps:
            self._place(terms, chain)
            self._pending[terms.uid] = maps  # Any other reader computes the terms again.
        else:
            self._store(terms)
        chain.results, self._groups[chain.position].anchor = [terms], reduce
        self._add_epilogue(chain.position, reduce.output)

    # Prologues and epilogues

    def _producers(self, dot: Dot) -> list[list[Map]]:
        return [list(self._pending.get(operand.uid, {}).values()) for operand in dot.inputs]

    def _prepared(self, dot: Dot, side: int, group: _OpenGroup) -> TensorSpec:
        """An operand, stored first if that makes the whole faster."""
        operand, data_type = dot.inputs[side], group.product_type.data_type
        staging = operands.staging(dot, side, self._producers(dot), group.product_type)
        if staging is None:
            return operand
        group.remarks.append(staging.remark)
        if not staging.order:
            self._store(operand)
            return operand
        wanted = operand.uid, data_type, staging.order
        if wanted not in self._stored_operands:
            maps = self._pending.get(operand.uid, {})
            stored = self._builder.temporary(data_type, operand.dims, wanted[2], operands.ROW_UNIT)
            origin = maps.get(operand.uid, dot).origin
            conversion = attrs.evolve(copy(operand, stored), origin=origin)
            self._pending[stored.uid] = maps | {stored.uid: conversion}
            self._order[stored.uid] = sys.maxsize
            self._store(stored)
            self._stored_operands[wanted] = stored
        return self._stored_operands[wanted]

    def _prologue(self, position: int, operand: TensorSpec) -> _OpenChain:
        maps = self._pending.get(operand.uid, {})
        self._stored.update([uid for uid, _ in _leaves(maps)] if maps else [operand.uid])
        return _OpenChain(position, operand.dims, maps, results=[operand])

    def _add_epilogue(self, position: int, accumulator: TensorSpec) -> None:
        chain = _OpenChain(position, accumulator.dims, arguments=[accumulator])
        self._computed_in[accumulator.uid], self._ready_after[accumulator.uid] = chain, position
        self._groups[position].chains.append(chain)
        if not accumulator.is_virtual:
            self._store(accumulator)

    # Placing pending results

    def _start(self, group: _OpenGroup) -> int:
        position = len(self._groups)
        self._groups.append(group)
        if group.anchor:
            self._ready_after |= dict.fromkeys(group.anchor.output_uids, position)
        return position

    def _new_chain(self, dims: tuple[int, ...]) -> _OpenChain:
        self._newest_by_dims[dims] = chain = _OpenChain(len(self._groups), dims)
        self._start(_OpenGroup(chains=[chain]))
        return chain

    def _store(self, tensor: TensorSpec) -> None:
        if maps := self._pending.get(tensor.uid):
            chain = self._chain_that_takes(maps, tensor.dims)
            self._place(tensor, chain or self._new_chain(tensor.dims))
        self._stored.add(tensor.uid)

    def _chain_that_takes(self, maps: Subgraph, dims: tuple[int, ...]) -> _OpenChain | None:
        """The one that made the latest of their inputs, or else the newest over the same dims."""
        leaves = list(_leaves(maps))
        sources = [self._computed_in[uid] for uid, _ in leaves if uid in self._computed_in]
        latest = max(sources, key=lambda source: source.position, default=None)
        for chain in (latest, self._newest_by_dims.get(dims)):
            if chain is None or chain.dims != dims:
                continue
            room = _LONGEST_EPILOGUE if chain.arguments else _LONGEST_CHAIN
            if len(chain.maps.keys() | maps.keys()) <= room and all(
                self._ready_after.get(uid, -1) < chain.position
                or (in_registers and self._computed_in.get(uid) is chain)
                for uid, in_registers in leaves
            ):
                return chain
        return None

    def _place(self, tensor: TensorSpec, chain: _OpenChain) -> None:
        maps = self._pending.pop(tensor.uid)
        self._stored |= {uid for uid, _ in _leaves(maps) if self._computed_in.get(uid) is not chain}
        chain.maps |= maps
        self._computed_in[tensor.uid], self._ready_after[tensor.uid] = chain, chain.position

    # Freezing

    def _finish(self, group: _OpenGroup) -> Group:
        chains = [self._finish_chain(chain) for chain in group.chains]
        maps = [one for chain in group.chains for one in chain.maps.values()]
        return make_group(group.anchor, chains, maps, group.product_type, group.remarks)

    def _finish_chain(self, chain: _OpenChain) -> Chain:
        held = [*chain.maps, *(argument.uid for argument in chain.arguments)]
        written = {
            uid for uid in held if uid in self._stored and self._computed_in.get(uid) is chain
        }
        # Joined subgraphs may be out of order: one can compute a result that another only reads.
        maps = [chain.maps[uid] for uid in sorted(chain.maps, key=self._order.__getitem__)]
        return Chain.from_maps(
            chain.dims, maps, arguments=chain.arguments, written=written, results=chain.results
        )
