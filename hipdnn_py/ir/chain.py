"""Pointwise work over one index space, as straight-line code."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import attrs

from hipdnn_py.ir import layout
from hipdnn_py.ir.primitives import Map
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.scalar.program import Instruction
from hipdnn_py.ir.values import TensorSpec

# For each new axis, the old ones that it runs through, outermost first.
Regrouping = Sequence[Sequence[int]]


@attrs.frozen
class Read:
    """The tensor has the chain's rank, and broadcasts where it has size 1."""

    tensor: TensorSpec
    block: tuple[int, ...]  # On each axis, how many indices share an element.

    @classmethod
    def broadcast(cls, tensor: TensorSpec, rank: int) -> "Read":
        return cls(tensor.with_rank(rank), (1,) * rank)


@attrs.frozen
class Write:
    value: int
    tensor: TensorSpec


@attrs.frozen
class Chain:
    """Value 0 is an epilogue's argument. The `reads` come next, then each instruction's result."""

    dims: tuple[int, ...]
    reads: tuple[Read, ...]
    instructions: tuple[Instruction, ...] = ()
    writes: tuple[Write, ...] = ()
    result: int | None = None  # The value that a product, reduction or quantization takes.

    @classmethod
    def of(
        cls,
        dims: tuple[int, ...],
        records: Collection[Map],
        written: Collection[int],
        argument: TensorSpec | None,
        result: TensorSpec | None,
    ) -> "Chain":
        """`written` has the uids of the results that go to memory."""
        known = [*([argument] if argument else []), *(record.output for record in records)]
        inside = {tensor.uid for tensor in known}

        def source(tensor: TensorSpec) -> Read | int:
            return tensor.uid if tensor.uid in inside else Read.broadcast(tensor, len(dims))

        operands: list[list[Read | int]] = []
        for record in records:
            operands.append(list(map(source, record.inputs)))
            if record.block:
                operands[-1][-1] = _scales_of(record, len(dims))
        wanted = [source(result)] if result else []
        used = (one for group in (*operands, wanted) for one in group)
        reads = tuple(dict.fromkeys(one for one in used if isinstance(one, Read)))
        values = [argument and argument.uid, *reads, *(record.output.uid for record in records)]
        position = {value: index for index, value in enumerate(values)}
        instructions = (
            attrs.evolve(record.instruction, operands=tuple(position[one] for one in group))
            for record, group in zip(records, operands, strict=True)
        )
        writes = (Write(position[t.uid], t) for t in known if t.uid in written)
        return cls(
            dims, reads, tuple(instructions), tuple(writes), position[wanted[0]] if result else None
        )

    def evaluate(
        self, m: Any, argument: Any, read: Callable[[Read], Any], index: Callable[[int], Any]
    ) -> list[Any]:
        """Every value. All reading is done before the caller writes anything."""
        values = [argument, *map(read, self.reads)]
        for instruction in self.instructions:
            values.append(instruction.apply(m, values, index))
        return values

    @property
    def inputs(self) -> list[TensorSpec]:
        """The tensors in device memory that it reads."""
        return [read.tensor for read in self.reads if not read.tensor.is_pass_by_value]

    @property
    def tensors(self) -> list[TensorSpec]:
        return [*(write.tensor for write in self.writes), *self.inputs]

    @property
    def bare_tensor(self) -> TensorSpec | None:
        """The tensor, if all that the chain does is to read it."""
        return self.inputs[0] if self.inputs and not self.instructions else None

    @property
    def op_names(self) -> list[str]:
        scales = {at for at, read in enumerate(self.reads, 1) if max(read.block) > 1}
        return [
            "dequantize"
            if scales.intersection(instruction.operands)
            else instruction.mode.name.lower().removesuffix("_fwd")
            for instruction in self.instructions
            if instruction.mode is not PointwiseMode.IDENTITY
        ]

    def can_merge(self, outer: int, inner: int) -> bool:
        """Whether one index can run through both axes. Axes count from 0."""
        indexed = {one.axis % len(self.dims) for one in self.instructions if one.axis is not None}
        if indexed & {outer, inner} or any(r.block[outer] * r.block[inner] > 1 for r in self.reads):
            return False
        strides = (tensor.effective_strides for tensor in self.tensors)
        return all(each[outer] == each[inner] * self.dims[inner] for each in strides)

    def regrouped(self, groups: Regrouping) -> "Chain":
        """The same work over other axes. An empty group is a new axis of size 1."""

        def product(sizes: Sequence[int]) -> tuple[int, ...]:
            return tuple(math.prod(sizes[axis] for axis in group) for group in groups)

        def tensor(old: TensorSpec) -> TensorSpec:
            def stride(group: Sequence[int]) -> int:
                moving = [old.strides[axis] for axis in group if old.dims[axis] > 1]
                return moving[-1] if moving else 0

            return attrs.evolve(old, dims=product(old.dims), strides=tuple(map(stride, groups)))

        def instruction(old: Instruction) -> Instruction:
            if old.axis is None:
                return old
            axis = next(new for new, g in enumerate(groups) if old.axis % len(self.dims) in g)
            return attrs.evolve(old, axis=axis - len(groups))

        return Chain(
            product(self.dims),
            tuple(Read(tensor(read.tensor), product(read.block)) for read in self.reads),
            tuple(map(instruction, self.instructions)),
            tuple(Write(write.value, tensor(write.tensor)) for write in self.writes),
            self.result,
        )


def merged_axes(axes: Iterable[int], *chains: Chain) -> list[list[int]]:
    """The axes longer than 1, in the order given, with neighbours merged where all chains can."""
    groups: list[list[int]] = []
    for axis in (axis for axis in axes if chains[0].dims[axis] > 1):
        if groups and all(chain.can_merge(groups[-1][-1], axis) for chain in chains):
            groups[-1].append(axis)
        else:
            groups.append([axis])
    return groups


def _scales_of(dequantization: Map, rank: int) -> Read:
    """Without their padding, so that nothing can read it."""
    scales, values = (
        dequantization.inputs[-1].with_rank(rank),
        dequantization.output.with_rank(rank),
    )
    block = (1,) * (rank - len(dequantization.block)) + dequantization.block
    dims = tuple(map(min, scales.dims, map(layout.cdiv, values.dims, block)))
    block = tuple(size if blocks > 1 else 1 for size, blocks in zip(block, dims, strict=True))
    return Read(attrs.evolve(scales, dims=dims), block)
