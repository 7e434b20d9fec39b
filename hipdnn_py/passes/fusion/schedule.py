"""The groups in running order, and when each piece of memory is in use."""

import math
from collections.abc import Mapping

import attrs

from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.chain import Read
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import View
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec, map_specs
from hipdnn_py.passes.fusion.group import Group, one_group_each
from hipdnn_py.passes.fusion.grouping import Grouper
from hipdnn_py.passes.fusion.relayout import without_copies
from hipdnn_py.passes.simplify import simplify


class Schedule:
    """An alias owns no memory: to use it is to use its owner."""

    def __init__(
        self, function: Function, *, fuses: bool = True, misaligned: frozenset[int] = frozenset()
    ) -> None:
        """Without `fuses` no pass runs. `misaligned` lists buffers that may start anywhere."""
        self.function, self.is_fused = simplify(function) if fuses else function, fuses
        builder = Builder(without_copies(self.function) if fuses else function)
        groups = Grouper(builder).run() if fuses else list(one_group_each(builder.operations))
        self.tensors: Mapping[int, TensorSpec] = builder.values
        self.views = [one for one in builder.operations if isinstance(one, View)]

        self._owners: dict[int, int] = {}
        alignments = dict.fromkeys(misaligned, 1)
        for view in self.views:
            base, uid = view.base, view.alias.uid
            self._owners[uid] = self.owner(base.uid)
            alignments[uid] = math.gcd(alignments.get(base.uid, base.alignment), view.offset)
        alignments = {uid: size for uid, size in alignments.items() if size < FULL_ALIGNMENT}
        self.groups = [_realigned(group, alignments) for group in groups]

        # By owner, the positions of the group that writes it and of the last that reads it.
        self.written_at: dict[int, int] = {}
        self.last_read_at: dict[int, int] = {}
        for position, group in enumerate(groups):
            self.written_at |= dict.fromkeys(map(self.owner, group.outputs), position)
            self.last_read_at |= dict.fromkeys(map(self.owner, group.inputs), position)

    def owner(self, uid: int) -> int:
        return self._owners.get(uid, uid)

    def why_not_overwritten(self, source: int, output: int, *, same_addresses: bool) -> str | None:
        """Why an output may not share memory with an input of the graph. None if it may."""
        written_at, read_at = self.written_at[output], self.last_read_at.get(source, -1)
        if read_at < written_at:
            return None
        group = self.groups[read_at]
        if read_at > written_at:
            return f"node {group.name!r} reads it after it is overwritten"
        if same_addresses and self._reads_only_in_step(group, source, output):
            return None
        return f"node {group.name!r} needs other elements of it than the ones it is writing"

    def _reads_only_in_step(self, group: Group, source: int, output: int) -> bool:
        """Whether each element is read only by the chain that writes the one of the same index."""
        return all(
            any(write.tensor.uid == output for write in chain.writes)
            and read == Read.broadcast(self.tensors[source], len(chain.dims))
            for chain in group.chains
            for read in chain.reads
            if self.owner(read.tensor.uid) == source
        ) and bool(group.chains)


def _realigned(group: Group, alignments: Mapping[int, int]) -> Group:
    def lowered(spec: TensorSpec) -> TensorSpec:
        return attrs.evolve(spec, alignment=alignments.get(spec.uid, spec.alignment))

    if alignments.keys().isdisjoint([*group.inputs, *group.outputs]):
        return group
    return attrs.evolve(group, problem=map_specs(group.problem, lowered))
