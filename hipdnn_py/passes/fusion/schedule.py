"""The groups in running order, and when each piece of memory is in use."""

import enum
from collections.abc import Collection, Mapping

import attrs

from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.primitives import Map, View
from hipdnn_py.ir.sizes import Dims, Sizes, at_sizes
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec, map_specs
from hipdnn_py.passes.fusion.by_image import with_products_by_image
from hipdnn_py.passes.fusion.few_filters import with_few_filters_gathered
from hipdnn_py.passes.fusion.folding import with_channels_folded
from hipdnn_py.passes.fusion.gates import with_gates_joined
from hipdnn_py.passes.fusion.group import Group, one_group_each
from hipdnn_py.passes.fusion.grouping import Grouper
from hipdnn_py.passes.fusion.ordering import in_frugal_order
from hipdnn_py.passes.fusion.patches import with_patches_as_channels
from hipdnn_py.passes.fusion.relayout import without_copies
from hipdnn_py.passes.fusion.rotations import is_rope, with_rope_in_epilogues
from hipdnn_py.passes.fusion.scattered_results import with_results_transposed_later
from hipdnn_py.passes.fusion.statistics import with_statistics
from hipdnn_py.passes.fusion.views import with_views_fused
from hipdnn_py.passes.gradient import without_own_gradients
from hipdnn_py.passes.simplify import simplify


class Fusion(enum.Enum):
    NONE = enum.auto()  # No pass runs.
    INVARIANT = enum.auto()  # No pass runs that changes a formula for some layouts only.
    FULL = enum.auto()


class Schedule:
    """An alias owns no memory: to use it is to use its owner."""

    def __init__(
        self,
        function: Function,
        fusion: Fusion = Fusion.FULL,
        misaligned: frozenset[int] = frozenset(),
        saved: Collection[int] | None = None,
    ) -> None:
        """
        Args:
            misaligned: The buffers that may start anywhere.
            saved: The inputs that are freed after their last use. If given, groups may change
                places to save memory.
        """
        self.fusion, self.is_fused = fusion, fusion is not Fusion.NONE
        if self.is_fused:
            self.function = simplify(without_own_gradients(function, keeps=is_rope))
            function = with_rope_in_epilogues(
                with_gates_joined(with_patches_as_channels(self.function))
            )
            # A gate may show only once the views between its matmuls and its maps have moved.
            function = with_gates_joined(with_views_fused(without_own_gradients(function)))
            if fusion is Fusion.FULL:
                function = with_statistics(function)
            function = with_few_filters_gathered(without_copies(function))
            function = with_products_by_image(with_channels_folded(function))
            function = with_results_transposed_later(function)
        else:
            self.function = function = without_own_gradients(function)
        builder = Builder(function)
        groups = (
            Grouper(builder).run() if self.is_fused else list(one_group_each(builder.operations))
        )
        self.tensors: Mapping[int, TensorSpec] = builder.values
        views = [one for one in builder.operations if isinstance(one, View)]
        # Each comes after the view that makes its base, so those that are turned run backwards.
        turned = [view for view in reversed(views) if view.index_map is None]
        self.views = turned + [view for view in views if view.index_map]
        maps = (one for one in builder.operations if isinstance(one, Map))
        self.index_checks = [one for one in maps if one.index_range]

        self._owners: dict[int, int] = {}
        self._offsets: dict[int, int] = {}
        alignments = dict.fromkeys(misaligned, 1)
        for view in self.views:
            base, uid = view.base, view.alias.uid
            self._owners[uid] = self.owner(base.uid)
            self._offsets[uid] = self.offset(base.uid) + view.offset
            alignments[uid] = layout.largest_unit(
                view.offset, alignments.get(base.uid, base.alignment)
            )
        alignments = {uid: size for uid, size in alignments.items() if size < FULL_ALIGNMENT}
        if saved is not None:
            freed = {*saved, *(uid for uid, one in self.tensors.items() if one.is_virtual)}
            groups = in_frugal_order(groups, self.tensors, self.owner, freed)
        self.groups = [_realigned(group, alignments) for group in groups]

        # By owner, the positions of the group that writes it and of the last that reads it.
        self.written_at: dict[int, int] = {}
        self.last_read_at: dict[int, int] = {}
        for position, group in enumerate(groups):
            self.written_at |= dict.fromkeys(map(self.owner, group.outputs), position)
            self.last_read_at |= dict.fromkeys(map(self.owner, group.inputs), position)

    def owner(self, uid: int) -> int:
        return self._owners.get(uid, uid)

    def offset(self, uid: int) -> int:
        """In bytes, from the start of its owner."""
        return self._offsets.get(uid, 0)

    def why_not_overwritten(
        self, source: int, output: int, sizes: Sizes, *, same_addresses: bool
    ) -> str | None:
        """Why an output may not share memory with an input of the graph. None if it may."""
        written_at, read_at = self.written_at[output], self.last_read_at.get(source, -1)
        if read_at < written_at:
            return None
        group = self.groups[read_at]
        if read_at > written_at:
            return f"node {group.name!r} reads it after it is overwritten"
        if same_addresses and self._reads_only_in_step(group, source, output, sizes):
            return None
        return f"node {group.name!r} needs other elements of it than the ones it is writing"

    def _reads_only_in_step(self, group: Group, source: int, output: int, sizes: Sizes) -> bool:
        """Whether each element is read only by the chain that writes there, at the same index."""
        if not group.chains or source in map(self.owner, group.read_at_any_index):
            return False
        for chain in group.chains:
            writes = [one.tensor for one in chain.writes if self.owner(one.tensor.uid) == output]
            for read in (one for one in chain.reads if self.owner(one.tensor.uid) == source):
                is_plain = max(read.block) == 1 and not read.samplings
                places = (self._place(tensor, sizes) for tensor in writes)
                if not is_plain or self._place(read.tensor, sizes) not in places:
                    return False
        return True

    def _place(self, tensor: TensorSpec, sizes: Sizes) -> tuple[int, Dims, Dims]:
        """Where each element lies in the memory of the tensor's owner."""
        place = self.offset(tensor.uid), tensor.dims, tensor.strides
        offset, dims, strides = at_sizes(place, sizes)
        return offset, dims, layout.effective_strides(dims, strides)


def _realigned(group: Group, alignments: Mapping[int, int]) -> Group:
    def lowered(spec: TensorSpec) -> TensorSpec:
        return attrs.evolve(spec, alignment=alignments.get(spec.uid, spec.alignment))

    if alignments.keys().isdisjoint([*group.inputs, *group.outputs]):
        return group
    return attrs.evolve(group, problem=map_specs(group.problem, lowered))
