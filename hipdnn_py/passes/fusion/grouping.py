"""Which operations share a kernel, decided in one pass over the running order.

A pointwise result stays *pending* until something needs it. Its consumer then computes it, along
with the pending results behind it, or has it placed in a group that writes it to memory. Work only
joins a group that runs after all that it reads, so groups never depend on each other in a circle.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import cast

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.function import Operation, Values
from hipdnn_py.ir.primitives import Dot, Map, Quantization, Reduce, View, copy
from hipdnn_py.ir.problems import ProductType
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion import operands, precision
from hipdnn_py.passes.fusion.group import Group

# These bound the time that one kernel takes to compile.
_LONGEST_CHAIN, _LONGEST_EPILOGUE = 128, 64

# Pointwise operations in running order, by the uids of their results.
Cone = dict[int, Operation]


@attrs.define(eq=False)
class _Stage:
    """A chain that may still grow."""

    position: int  # Of its group.
    dims: tuple[int, ...]
    cone: Cone = attrs.Factory(dict)
    argument: TensorSpec | None = None
    result: TensorSpec | None = None


@attrs.define(eq=False)
class _Draft:
    anchor: Operation | None = None
    stages: list[_Stage] = attrs.Factory(list)
    product_type: ProductType = ProductType.FP32
    remarks: list[str] = attrs.Factory(list)


def grouped(operations: Sequence[Operation], tensors: Values) -> list[Group]:
    return _Grouper(operations, tensors).groups()


def _maps(cone: Cone) -> list[Map]:
    return [cast(Map, operation.primitive) for operation in cone.values()]


def _leaves(cone: Cone) -> Iterator[tuple[int, bool]]:
    """The uids that it takes from outside, and whether each could come in registers."""
    for one_map in _maps(cone):
        for number, tensor in enumerate(one_map.inputs, 1):
            is_scale = bool(one_map.block) and number == len(one_map.inputs)
            if not tensor.is_pass_by_value and (is_scale or tensor.uid not in cone):
                yield tensor.uid, not is_scale


class _Grouper:
    def __init__(self, operations: Sequence[Operation], tensors: Values) -> None:
        self._tensors = tensors
        self._used = {uid for operation in operations for uid in operation.inputs}
        self._reduced = {
            op.primitive.source.uid for op in operations if isinstance(op.primitive, Reduce)
        }
        self._order = {uid: at for at, op in enumerate(operations) for uid in op.outputs}
        self._drafts: list[_Draft] = []
        self._pending: dict[int, Cone] = {}
        self._ready_after: dict[int, int] = {}  # The position of the group that makes a tensor.
        self._homes: dict[int, _Stage] = {}  # Where a placed result is in registers.
        self._stored: set[int] = set()
        self._stored_operands: dict[tuple[int, DataType, Sequence[int]], TensorSpec] = {}
        self._newest_by_dims: dict[tuple[int, ...], _Stage] = {}
        for operation in operations:
            match primitive := operation.primitive:
                case Map():
                    self._add_map(operation, primitive)
                case View():
                    self._add_view(primitive)
                case Dot():
                    self._add_dot(operation, primitive)
                case Reduce():
                    self._add_reduce(operation, primitive)
                case Quantization():
                    self._add_quantization(operation, primitive)
                case _:
                    self._add_whole(operation)

    # Each kind of primitive

    def _add_map(self, operation: Operation, one_map: Map) -> None:
        output = one_map.output
        cone: Cone = {}
        if one_map.block:
            self._store(one_map.inputs[-1])
        for tensor in one_map.inputs:
            cone |= self._pending.get(tensor.uid, {})
        self._pending[output.uid] = cone = cone | {output.uid: operation}
        if not output.is_virtual or output.uid not in self._used or len(cone) >= _LONGEST_CHAIN:
            self._store(output)
        elif output.uid not in self._reduced and any(
            home.argument for tensor in one_map.inputs if (home := self._homes.get(tensor.uid))
        ):
            stage = self._stage_that_takes(cone, output.dims)
            if stage and stage.argument:
                self._place(output, stage)

    def _add_view(self, view: View) -> None:
        source, output = view.source, view.output
        if view.index_map is None:
            source, output = output, source
        self._store(source)
        self._ready_after[output.uid] = self._ready_after.get(source.uid, -1)

    def _add_dot(self, operation: Operation, product: Dot) -> None:
        values = (
            precision.values_of(tensor, _maps(self._pending.get(tensor.uid, {})))
            for tensor in (product.a, product.b)
        )
        draft = _Draft(operation, product_type=precision.product_type(product, *values))
        prepared = [self._prepared(operation, product, side, draft) for side in (0, 1)]
        position = self._start(draft)
        draft.stages += [self._prologue(position, operand) for operand in prepared]
        self._add_epilogue(position, product.output)

    def _add_reduce(self, operation: Operation, reduce: Reduce) -> None:
        cone = self._pending.get(reduce.source.uid, {})
        stage = self._stage_that_takes(cone, reduce.source.dims) if cone else None
        if stage is None or self._drafts[stage.position].anchor:
            stage = self._new_chain(reduce.source.dims)
        if cone:
            self._place(reduce.source, stage)
            self._pending[reduce.source.uid] = cone  # Any other reader computes the terms again.
        else:
            self._store(reduce.source)
        stage.result, self._drafts[stage.position].anchor = reduce.source, operation
        self._add_epilogue(stage.position, reduce.output)

    def _add_quantization(self, operation: Operation, quantization: Quantization) -> None:
        position = self._start(draft := _Draft(operation))
        draft.stages.append(self._prologue(position, quantization.source))
        self._ready_after |= dict.fromkeys(operation.outputs, position)

    def _add_whole(self, operation: Operation) -> None:
        for uid in operation.inputs:
            self._store(self._tensors[uid])
        self._ready_after |= dict.fromkeys(operation.outputs, self._start(_Draft(operation)))

    # Prologues and epilogues

    def _prepared(self, operation: Operation, product: Dot, side: int, draft: _Draft) -> TensorSpec:
        """An operand of a product, stored first if that makes the whole faster."""
        cones = [self._pending.get(tensor.uid, {}) for tensor in (product.a, product.b)]
        operand, cone = (product.a, product.b)[side], cones[side]
        staging = operands.staging(product, side, list(map(_maps, cones)), draft.product_type)
        if staging is None:
            return operand
        draft.remarks.append(staging.remark)
        if not staging.order:
            self._store(operand)
            return operand
        wanted = operand.uid, draft.product_type.data_type, staging.order
        if wanted not in self._stored_operands:
            stored = self._tensors.temporary(wanted[1], operand.dims, wanted[2], operands.ROW_UNIT)
            conversion = attrs.evolve(
                cone.get(operand.uid, operation), primitive=copy(operand, stored)
            )
            self._pending[stored.uid] = cone | {stored.uid: conversion}
            self._order[stored.uid] = sys.maxsize
            self._store(stored)
            self._stored_operands[wanted] = stored
        return self._stored_operands[wanted]

    def _prologue(self, position: int, operand: TensorSpec) -> _Stage:
        cone = self._pending.get(operand.uid, {})
        self._stored.update([uid for uid, _ in _leaves(cone)] if cone else [operand.uid])
        return _Stage(position, operand.dims, cone, result=operand)

    def _add_epilogue(self, position: int, argument: TensorSpec) -> None:
        self._homes[argument.uid] = stage = _Stage(position, argument.dims, argument=argument)
        self._ready_after[argument.uid] = position
        self._drafts[position].stages.append(stage)
        if not argument.is_virtual:
            self._store(argument)

    # Placing pending results

    def _start(self, draft: _Draft) -> int:
        self._drafts.append(draft)
        return len(self._drafts) - 1

    def _new_chain(self, dims: tuple[int, ...]) -> _Stage:
        self._newest_by_dims[dims] = stage = _Stage(len(self._drafts), dims)
        self._start(_Draft(stages=[stage]))
        return stage

    def _store(self, tensor: TensorSpec) -> None:
        if cone := self._pending.get(tensor.uid):
            stage = self._stage_that_takes(cone, tensor.dims)
            self._place(tensor, stage or self._new_chain(tensor.dims))
        self._stored.add(tensor.uid)

    def _stage_that_takes(self, cone: Cone, dims: tuple[int, ...]) -> _Stage | None:
        """The one that made the latest of its inputs, or else the newest over the same dims."""
        leaves = list(_leaves(cone))
        homes = [self._homes[uid] for uid, _ in leaves if uid in self._homes]
        latest = max(homes, key=lambda home: home.position, default=None)
        for stage in (latest, self._newest_by_dims.get(dims)):
            if stage is None or stage.dims != dims:
                continue
            room = _LONGEST_EPILOGUE if stage.argument else _LONGEST_CHAIN
            if len(stage.cone.keys() | cone.keys()) <= room and all(
                self._ready_after.get(uid, -1) < stage.position
                or (in_registers and self._homes.get(uid) is stage)
                for uid, in_registers in leaves
            ):
                return stage
        return None

    def _place(self, tensor: TensorSpec, stage: _Stage) -> None:
        cone = self._pending.pop(tensor.uid)
        self._stored.update(uid for uid, _ in _leaves(cone) if self._homes.get(uid) is not stage)
        stage.cone |= cone
        self._homes[tensor.uid], self._ready_after[tensor.uid] = stage, stage.position

    # Freezing

    def groups(self) -> list[Group]:
        return list(map(self._group, self._drafts))

    def _chain(self, stage: _Stage) -> Chain:
        held = [*stage.cone, stage.argument.uid] if stage.argument else stage.cone
        written = {uid for uid in held if uid in self._stored and self._homes.get(uid) is stage}
        # Joined cones may be out of order: one can compute a result that another only reads.
        maps = sorted(_maps(stage.cone), key=lambda one_map: self._order[one_map.output.uid])
        return Chain.of(stage.dims, maps, written, stage.argument, stage.result)

    def _group(self, draft: _Draft) -> Group:
        chains = [self._chain(stage) for stage in draft.stages]
        members = [member for stage in draft.stages for member in stage.cone.values()]
        return Group.of(draft.anchor, chains, members, draft.product_type, draft.remarks)
