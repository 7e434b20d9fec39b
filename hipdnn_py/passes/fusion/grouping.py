"""Which records share a kernel, decided in one pass over the running order.

A pointwise result stays *pending* until something needs it. Its consumer then computes it, along
with the pending results behind it, or has it placed in a group that writes it to memory. Work only
joins a group that runs after all that it reads, so groups never depend on each other in a circle.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.primitives import Alias, Elementwise, Fold, Product, Quantization, copy
from hipdnn_py.ir.problems import (
    Convolution,
    Matmul,
    Pointwise,
    Problem,
    ProductType,
    Quantize,
    Reduction,
)
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.operation_graph import Operation, Tensors
from hipdnn_py.passes.fusion import operands, precision

# These bound the time that one kernel takes to compile.
_LONGEST_CHAIN, _LONGEST_EPILOGUE = 128, 64

# Pointwise operations in running order, by the uids of their results.
Cone = dict[int, Operation]


@attrs.frozen
class Group:
    """What runs as one problem."""

    nodes: tuple[str, ...]
    problem: Problem
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    chains: tuple[Chain, ...] = ()
    remarks: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.nodes[0]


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


def grouped(operations: Sequence[Operation], tensors: Tensors) -> list[Group]:
    return _Grouper(operations, tensors).groups()


def _records(cone: Cone) -> list[Elementwise]:
    return [operation.record for operation in cone.values()]


def _leaves(cone: Cone) -> Iterator[tuple[int, bool]]:
    """The uids that it takes from outside, and whether each could come in registers."""
    for record in _records(cone):
        for number, tensor in enumerate(record.inputs, 1):
            is_scale = bool(record.block) and number == len(record.inputs)
            if not tensor.is_pass_by_value and (is_scale or tensor.uid not in cone):
                yield tensor.uid, not is_scale


class _Grouper:
    def __init__(self, operations: Sequence[Operation], tensors: Tensors) -> None:
        self._tensors = tensors
        self._used = {uid for operation in operations for uid in operation.inputs}
        self._folded = {op.record.source.uid for op in operations if isinstance(op.record, Fold)}
        self._order = {uid: at for at, op in enumerate(operations) for uid in op.outputs}
        self._drafts: list[_Draft] = []
        self._pending: dict[int, Cone] = {}
        self._ready_after: dict[int, int] = {}  # The position of the group that makes a tensor.
        self._homes: dict[int, _Stage] = {}  # Where a placed result is in registers.
        self._stored: set[int] = set()
        self._stored_operands: dict[tuple[int, DataType, Sequence[int]], TensorSpec] = {}
        self._newest_by_dims: dict[tuple[int, ...], _Stage] = {}
        adders: Mapping[type, Any] = {
            Elementwise: self._add_elementwise,
            Alias: self._add_alias,
            Product: self._add_product,
            Fold: self._add_fold,
            Quantization: self._add_quantization,
        }
        for operation in operations:
            adders.get(type(operation.record), self._add_whole)(operation)

    # Each kind of record

    def _add_elementwise(self, operation: Operation) -> None:
        record: Elementwise = operation.record
        output = record.output
        cone: Cone = {}
        if record.block:
            self._store(record.inputs[-1])
        for tensor in record.inputs:
            cone |= self._pending.get(tensor.uid, {})
        self._pending[output.uid] = cone = cone | {output.uid: operation}
        if not output.is_virtual or output.uid not in self._used or len(cone) >= _LONGEST_CHAIN:
            self._store(output)
        elif output.uid not in self._folded and any(
            home.argument for tensor in record.inputs if (home := self._homes.get(tensor.uid))
        ):
            stage = self._stage_that_takes(cone, output.dims)
            if stage and stage.argument:
                self._place(output, stage)

    def _add_alias(self, operation: Operation) -> None:
        source, output = operation.record.source, operation.record.output
        if operation.record.is_written:
            source, output = output, source
        self._store(source)
        self._ready_after[output.uid] = self._ready_after.get(source.uid, -1)

    def _add_product(self, operation: Operation) -> None:
        product: Product = operation.record
        values = (
            precision.values_of(tensor, _records(self._pending.get(tensor.uid, {})))
            for tensor in (product.a, product.b)
        )
        draft = _Draft(operation, product_type=precision.product_type(product, *values))
        prepared = [self._prepared(operation, side, draft) for side in (0, 1)]
        position = self._start(draft)
        draft.stages += [self._prologue(position, operand) for operand in prepared]
        self._add_epilogue(position, product.output)

    def _add_fold(self, operation: Operation) -> None:
        fold: Fold = operation.record
        cone = self._pending.get(fold.source.uid, {})
        stage = self._stage_that_takes(cone, fold.source.dims) if cone else None
        if stage is None or self._drafts[stage.position].anchor:
            stage = self._new_chain(fold.source.dims)
        if cone:
            self._place(fold.source, stage)
        stage.result, self._drafts[stage.position].anchor = fold.source, operation
        self._add_epilogue(stage.position, fold.output)

    def _add_quantization(self, operation: Operation) -> None:
        position = self._start(draft := _Draft(operation))
        draft.stages.append(self._prologue(position, operation.record.source))
        self._ready_after |= dict.fromkeys(operation.outputs, position)

    def _add_whole(self, operation: Operation) -> None:
        for uid in operation.inputs:
            self._store(self._tensors[uid])
        self._ready_after |= dict.fromkeys(operation.outputs, self._start(_Draft(operation)))

    # Prologues and epilogues

    def _prepared(self, operation: Operation, side: int, draft: _Draft) -> TensorSpec:
        """An operand of a product, stored first if that makes the whole faster."""
        product: Product = operation.record
        cones = [self._pending.get(tensor.uid, {}) for tensor in (product.a, product.b)]
        operand, cone = (product.a, product.b)[side], cones[side]
        staging = operands.staging(product, side, list(map(_records, cones)), draft.product_type)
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
                cone.get(operand.uid, operation), record=copy(operand, stored)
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
        written = {uid for uid in self._stored & stage.cone.keys() if self._homes.get(uid) is stage}
        # Joined cones may be out of order: one can compute a result that another only reads.
        records = sorted(_records(stage.cone), key=lambda record: self._order[record.output.uid])
        return Chain.of(stage.dims, records, written, stage.argument, stage.result)

    def _group(self, draft: _Draft) -> Group:
        anchor, chains = draft.anchor, list(map(self._chain, draft.stages))
        problem: Any = anchor and anchor.record
        outputs = [write.tensor.uid for chain in chains for write in chain.writes]
        match problem:
            case None:
                problem = Pointwise(*chains)
            case Product(output=sums, window=window):
                parts = chains[0], chains[1], draft.product_type, sums.data_type, chains[2]
                problem = Convolution(*parts, window) if window else Matmul(*parts)
            case Fold(output=total, combine=combine):
                problem = Reduction(chains[0], combine, total.data_type, chains[1])
            case Quantization(output=output, scale=scale):
                problem, outputs = Quantize(chains[0], problem), [output.uid, scale.uid]
            case _:
                assert anchor is not None
                return Group((anchor.node,), problem, anchor.inputs, anchor.outputs)
        members = [anchor, *(member for stage in draft.stages for member in stage.cone.values())]
        reads = [read.tensor for chain in chains for read in chain.reads]
        return Group(
            nodes=tuple(dict.fromkeys(member.node for member in members if member)),
            problem=problem,
            inputs=tuple(dict.fromkeys(read.uid for read in reads if read.constant is None)),
            outputs=tuple(outputs),
            chains=tuple(chains),
            remarks=tuple(draft.remarks),
        )
