"""A chain: the one form of scalar program, which is straight-line code over one index space.

Pointwise kernels, prologues, epilogues and score modifiers are all chains.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

import attrs
import torch

from hipdnn_py.dtypes import INTEGER_TYPES, TORCH_TYPES, DataType
from hipdnn_py.ir import layout
from hipdnn_py.ir.index_maps import Sampling, Unshuffling
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec, as_scalar

if TYPE_CHECKING:
    from hipdnn_py.ir.primitives import Map

T = TypeVar("T")
# For each new axis, the old ones that it runs through, outermost first.
Regrouping = Sequence[Sequence[int]]


@attrs.frozen
class Instruction:
    mode: PointwiseMode
    compute_type: DataType
    result_type: DataType
    options: tuple[float | None, ...] = ()
    axis: int | None = None  # For GEN_INDEX, counted back from the last axis, which is -1.
    operands: tuple[int, ...] = ()  # In a chain, their positions among its values.
    # With it, a copy is a *quarter turn*. Elements this far apart on the last axis make pairs, and
    # each pair (a, b) becomes (-b, a). Only a matmul's epilogue can do that.
    pair_gap: int = 0
    # With it, a copy is a *lookup*, whose operands index its axes. Only score modifiers have these.
    table: TensorSpec | None = None

    @property
    def operand_types(self) -> list[DataType]:
        names = self.mode.operands
        return [DataType.BOOLEAN if name == "mask" else self.compute_type for name in names]

    @property
    def typed_options(self) -> list[float | None]:
        return [
            self._typed_clip(option) if option is not None and name.endswith("_clip") else option
            for name, option in zip(self.mode.options, self.options, strict=True)
        ]

    def _typed_clip(self, clip: float) -> float:
        """The clip as a number of the operand's own type, so that an operand can equal it."""
        if self.compute_type not in INTEGER_TYPES:
            return as_scalar(clip, self.compute_type)
        limits = torch.iinfo(TORCH_TYPES[self.compute_type])
        within = min(max(clip, limits.min), limits.max)
        return int(within) if within % 1 == 0 else clip


@attrs.frozen
class Read:
    """The tensor has the chain's rank, and broadcasts where it has size 1.

    On an axis where it is too short, and has no sampling, it repeats as by `numpy.tile`.
    """

    tensor: TensorSpec
    block: tuple[int, ...]  # On each axis, how many indices share an element.
    # If it has any, one for each axis. An axis with a sampling does not broadcast.
    samplings: tuple[Sampling | Unshuffling | None, ...] = ()
    fill: float = 0

    def sampling(self, axis: int) -> Sampling | Unshuffling | None:
        return self.samplings[axis] if self.samplings else None

    @property
    def is_preshuffled(self) -> bool:
        return Unshuffling() in self.samplings

    def repeats(self, axis: int, length: int) -> bool:
        size = self.tensor.dims[axis]
        return size > 1 and size * self.block[axis] < length and not self.sampling(axis)

    @classmethod
    def broadcast(cls, tensor: TensorSpec, rank: int) -> "Read":
        return cls(tensor.with_rank(rank), (1,) * rank)


@attrs.frozen
class Write:
    value: int
    tensor: TensorSpec


@attrs.frozen
class Chain:
    """Its values are the kernel's arguments, then the `reads`, then each instruction's result."""

    dims: tuple[int, ...]
    reads: tuple[Read, ...]
    instructions: tuple[Instruction, ...] = ()
    writes: tuple[Write, ...] = ()
    results: tuple[int, ...] = ()  # The values that it gives back to the kernel.
    argument_count: int = 1  # A kernel that has no value to pass, as for a prologue, passes 0.

    @classmethod
    def from_maps(
        cls,
        dims: tuple[int, ...],
        maps: Sequence["Map"] = (),
        *,
        arguments: Sequence[TensorSpec] = (),
        written: Collection[int] = (),
        results: Sequence[TensorSpec] = (),
    ) -> "Chain":
        """`written` has the uids of the values that go to memory. It reads what it lacks."""
        own = {value.uid: value for value in (*arguments, *(one.output for one in maps))}

        def source(value: TensorSpec) -> Read | int:
            return value.uid if value.uid in own else Read.broadcast(value, len(dims))

        def sources(one: "Map") -> list[Read | int]:
            if one.samplings:
                return [_sampled(one, len(dims))]
            found = [source(value) for value in one.inputs]
            return [*found[:-1], _block_scales(one, len(dims))] if one.block else found

        operands, returned = [sources(one) for one in maps], [source(one) for one in results]
        used = (one for group in (*operands, returned) for one in group)
        reads = tuple(dict.fromkeys(one for one in used if isinstance(one, Read)))
        passed: list[int | None] = [value.uid for value in arguments] or [None]
        values = [*passed, *reads, *(one.output.uid for one in maps)]
        position = {value: number for number, value in enumerate(values)}
        instructions = tuple(
            attrs.evolve(one.instruction, operands=tuple(position[value] for value in group))
            for one, group in zip(maps, operands, strict=True)
        )
        writes = tuple(Write(position[uid], value) for uid, value in own.items() if uid in written)
        positions = tuple(position[value] for value in returned)
        return cls(dims, reads, instructions, writes, positions, argument_count=len(passed))

    def evaluate(
        self,
        given: Iterable[T],
        index: Callable[[int], T],
        apply: Callable[[Instruction, list[T]], T],
        look_up: Callable[[Instruction, list[T]], T] | None = None,
    ) -> list[T]:
        """Every value, from the `given` arguments and reads. `index` has those along an axis."""
        values = list(given)
        for instruction in self.instructions:
            operands = [values[position] for position in instruction.operands]
            if instruction.axis is not None:
                operands = [index(instruction.axis)]
            step = apply if instruction.table is None else look_up
            assert step is not None
            values.append(step(instruction, operands))
        return values

    @property
    def reads_from_memory(self) -> list[Read]:
        return [read for read in self.reads if not read.tensor.is_pass_by_value]

    @property
    def inputs(self) -> list[TensorSpec]:
        """The tensors in device memory that it reads."""
        tables = [one.table for one in self.instructions if one.table]
        return [*(read.tensor for read in self.reads_from_memory), *tables]

    def positions_of(self, uid: int) -> list[int]:
        """Of the values that are read from this tensor, or looked up in it."""
        sources = [*(read.tensor for read in self.reads), *(one.table for one in self.instructions)]
        numbered = enumerate(sources, self.argument_count)
        return [position for position, source in numbered if source and source.uid == uid]

    def axes_behind(self) -> list[set[int]]:
        """For each value: the axes along which it can vary, counted back from the last, -1."""
        every_axis = range(-len(self.dims), 0)
        given = [set(every_axis)] * self.argument_count
        given += [
            {axis for axis in every_axis if read.tensor.dims[axis] > 1} for read in self.reads
        ]

        def joined(_: Instruction, operands: list[set[int]]) -> set[int]:
            return set().union(*operands)

        return self.evaluate(given, lambda axis: {axis}, joined, joined)

    @property
    def tensors(self) -> list[TensorSpec]:
        return [*(write.tensor for write in self.writes), *self.inputs]

    @property
    def bare_tensor(self) -> TensorSpec | None:
        """The tensor, if all that the chain does is to read it."""
        return self.inputs[0] if self.inputs and not self.instructions else None

    @property
    def op_names(self) -> list[str]:
        reads = enumerate(self.reads, self.argument_count)
        scales = {position for position, read in reads if max(read.block) > 1}
        names = ["sample" for read in self.reads if read.samplings and not read.is_preshuffled]
        for one in self.instructions:
            if one.pair_gap:
                names.append("turn")
            elif one.mode is not PointwiseMode.IDENTITY:
                names.append("dequantize" if scales & {*one.operands} else one.mode.short_name)
        return names

    @property
    def pair_gap(self) -> int:
        """The widest of its quarter turns, or 0."""
        return max((one.pair_gap for one in self.instructions), default=0)

    def with_arguments(self, reads: Sequence[Read]) -> "Chain":
        """With these of its reads as further arguments, for a kernel that loads them itself."""
        kept = tuple(read for read in self.reads if read not in reads)
        moved = {
            self.argument_count + self.reads.index(read): new
            for new, read in enumerate((*reads, *kept), self.argument_count)
        }

        def now(positions: Iterable[int]) -> tuple[int, ...]:
            return tuple(moved.get(position, position) for position in positions)

        return attrs.evolve(
            self,
            reads=kept,
            instructions=tuple(
                attrs.evolve(i, operands=now(i.operands)) for i in self.instructions
            ),
            writes=tuple(Write(now([one.value])[0], one.tensor) for one in self.writes),
            results=now(self.results),
            argument_count=self.argument_count + len(reads),
        )

    def can_merge(self, outer: int, inner: int) -> bool:
        """Whether one index can run through both axes. Axes count from 0."""
        indexed = {one.axis % len(self.dims) for one in self.instructions if one.axis is not None}
        if indexed & {outer, inner} or any(r.block[outer] * r.block[inner] > 1 for r in self.reads):
            return False
        if any(read.sampling(outer) or read.sampling(inner) for read in self.reads):
            return False
        if any(read.repeats(inner, self.dims[inner]) for read in self.reads):
            return False
        # Beside a quarter turn, a table that is the same along the outer axis may start to repeat.
        tables = [t for t in self.inputs if self.pair_gap and t.dims[outer] == 1]
        strides = (tensor.effective_strides for tensor in self.tensors if tensor not in tables)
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

        def read(old: Read) -> Read:
            samplings = [next(filter(None, map(old.sampling, group)), None) for group in groups]
            kept = tuple(samplings) if old.samplings else ()
            return Read(tensor(old.tensor), product(old.block), kept, old.fill)

        def instruction(old: Instruction) -> Instruction:
            if old.axis is None:
                return old
            axis = next(new for new, g in enumerate(groups) if old.axis % len(self.dims) in g)
            return attrs.evolve(old, axis=axis - len(groups))

        return Chain(
            product(self.dims),
            tuple(map(read, self.reads)),
            tuple(map(instruction, self.instructions)),
            tuple(Write(write.value, tensor(write.tensor)) for write in self.writes),
            self.results,
            self.argument_count,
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


def reading(tensor: TensorSpec) -> Chain:
    """A chain whose result is the tensor."""
    return Chain.from_maps(tensor.dims, results=[tensor])


def storing(tensor: TensorSpec) -> Chain:
    """A chain that writes its argument to the tensor."""
    return Chain.from_maps(tensor.dims, arguments=[tensor], written=[tensor.uid])


def _sampled(sample: "Map", rank: int) -> Read:
    samplings = (None,) * (rank - len(sample.samplings)) + sample.samplings
    return Read(sample.inputs[0].with_rank(rank), (1,) * rank, samplings, sample.fill)


def _block_scales(dequantization: "Map", rank: int) -> Read:
    """Without their padding, so that nothing can read it."""
    scales = dequantization.inputs[-1].with_rank(rank)
    values = dequantization.output.with_rank(rank)
    block = (1,) * (rank - len(dequantization.block)) + dequantization.block
    dims = tuple(map(min, scales.dims, map(layout.cdiv, values.dims, block)))
    block = tuple(size if blocks > 1 else 1 for size, blocks in zip(block, dims, strict=True))
    return Read(attrs.evolve(scales, dims=dims), block)
