"""Moving views out from between maps, so that the maps on both sides can fuse.

A view needs its base in memory. Where that base is computed only from memory, the view *sinks*: it
becomes the same maps on views of their inputs. Where it follows from a product or a reduction, the
maps after the view are *hoisted* before it, and so join that group.
"""

import collections
from typing import NamedTuple

import attrs

from hipdnn_py.dtypes import PACKED_TYPES
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.function import Function
from hipdnn_py.ir.index_maps import IndexMap, Layout, Permute, Reshape, Slice, Span, dims_after
from hipdnn_py.ir.primitives import Dot, Gather, Map, Operation, Reduce, View
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.rows import towards_reductions
from hipdnn_py.passes.fusion.slices import only_sliced
from hipdnn_py.passes.simplify import remove_dead_code

_MOST_MAPS_SUNK = 16  # For one view. It keeps the pass linear in the size of the graph.


class _Viewing(NamedTuple):
    """An index map, and the dims that it applies to."""

    index_map: IndexMap
    dims: Dims

    def of(self, value: TensorSpec) -> Layout | None:
        """For a value that broadcasts to the dims. The result has size 1 where it broadcasts."""
        strides = value.with_rank(len(self.dims)).effective_strides
        view = self.index_map.apply(Layout(self.dims, strides))
        if view is None or value.data_type in PACKED_TYPES:
            return None
        sizes = tuple(n if stride else 1 for n, stride in zip(view.dims, view.strides, strict=True))
        return view._replace(dims=sizes)


class _Viewed(NamedTuple):
    base: TensorSpec
    index_map: Reshape | Permute

    @property
    def way_back(self) -> _Viewing:
        dims = dims_after(self.index_map, self.base.dims)
        if isinstance(self.index_map, Reshape):
            return _Viewing(Reshape(self.base.dims), dims)
        order = self.index_map.order
        return _Viewing(Permute(tuple(sorted(range(len(order)), key=order.__getitem__))), dims)


def with_views_fused(function: Function) -> Function:
    if not function.outputs or not any(isinstance(one, View) for one in function.operations):
        return function
    mover = _ViewMover(function)
    for operation in function.operations:
        mover.add(operation)
    return remove_dead_code(mover.builder.finish())


class _ViewMover:
    def __init__(self, function: Function) -> None:
        self.builder = Builder(function.with_operations(()))
        self._readers: dict[int, list[Operation]] = collections.defaultdict(list)
        for operation in function.operations:
            for uid in set(operation.input_uids):
                self._readers[uid].append(operation)
        self._only_sliced = only_sliced(function, self._readers)
        self._widest_stored = _widest_stored(function)
        self._towards_reductions = towards_reductions(function.operations)
        # The virtual results of maps that follow only from memory, by uid.
        self._sinkable: dict[int, Map] = {}
        self._tied_to_indices: set[int] = set()  # Those of the other maps, which cannot move.
        self._anchored: set[int] = set()  # The results that a product or a reduction leads to.
        self._mapped: set[int] = set()  # The results of all maps.
        # The views of the last two kinds that did not sink, by uid.
        self._viewed: dict[int, _Viewed] = {}
        # Equal views share one alias, or else a kernel would load the same tensor twice.
        self._aliases: dict[tuple[int, _Viewing], TensorSpec] = {}
        self._in_outputs = set(function.outputs)  # The uids of all that lies in their memory.

    def add(self, operation: Operation) -> None:
        self.builder.origin = operation.origin
        if isinstance(operation, View) and (self._sink(operation) or self._halve_first(operation)):
            return
        if isinstance(operation, Map) and self._hoist(operation):
            return
        self._append(operation)

    def _append(self, operation: Operation) -> None:
        self.builder.operations.append(operation)
        result = operation.output
        is_after_anchor = not self._anchored.isdisjoint(operation.input_uids)
        if isinstance(operation, Map):
            self._mapped.add(result.uid)
        match operation:
            case Dot() | Reduce() | Gather():
                self._anchored.update(operation.output_uids)
            case Map() if is_after_anchor and result.uid not in self._only_sliced:
                self._anchored.add(result.uid)
            case Map() if result.is_virtual and _is_plain(operation):
                self._sinkable[result.uid] = operation
            case Map() if result.is_virtual:
                self._tied_to_indices.add(result.uid)
            case View([base], index_map=Reshape() | Permute() as index_map):
                kinds = self._anchored, self._mapped, self._viewed
                if any(base.uid in uids for uids in kinds):
                    self._viewed[result.uid] = _Viewed(base, index_map)

    # Sinking

    def _sink(self, view: View) -> bool:
        base, maker = view.base, self._sinkable.get(view.base.uid)
        is_only_viewed = all(isinstance(one, View) for one in self._readers[base.uid])
        if maker is None or view.index_map is None or not is_only_viewed:
            return False
        viewing = _Viewing(view.index_map, base.dims)
        if not self._can_view(maker.inputs, viewing):
            return False
        inputs = self._views_of(maker.inputs, viewing)
        self._append(attrs.evolve(maker, inputs=inputs, outputs=view.outputs))
        return True

    def _can_view(self, values: tuple[TensorSpec, ...], viewing: _Viewing) -> bool:
        waiting = list(values)
        seen: set[int] = set()
        while waiting and len(seen) <= _MOST_MAPS_SUNK:
            value = waiting.pop()
            if value.is_pass_by_value:
                if len(value.dims) > 1:  # It could have more axes than the view.
                    return False
            elif viewing.of(value) is None or value.uid in self._tied_to_indices:
                return False
            elif value.uid in self._sinkable and value.uid not in seen:
                seen.add(value.uid)
                waiting += self._sinkable[value.uid].inputs
        return not waiting

    def _views_of(
        self, values: tuple[TensorSpec, ...], viewing: _Viewing
    ) -> tuple[TensorSpec, ...]:
        made: dict[int, TensorSpec] = {}

        def view_of(value: TensorSpec) -> TensorSpec:
            if value.is_pass_by_value:
                return value
            if value.uid not in made:
                made[value.uid] = self._known_view(value, viewing) or new_view_of(value)
            return made[value.uid]

        def new_view_of(value: TensorSpec) -> TensorSpec:
            view = viewing.of(value)
            assert view is not None
            result = self.builder.temporary(value.data_type, view.dims, view.strides)
            if maker := self._sinkable.get(value.uid):
                inputs = tuple(map(view_of, maker.inputs))
                self._append(attrs.evolve(maker, inputs=inputs, outputs=(result,)))
                return result
            if (value.uid, viewing) not in self._aliases:
                alias = self.builder.update(attrs.evolve(result, strides=view.strides))
                offset = view.offset * value.torch_type.itemsize
                self.builder.add(View((value,), (alias,), offset, viewing.index_map))
                self._aliases[value.uid, viewing] = alias
            return self._aliases[value.uid, viewing]

        return tuple(map(view_of, values))

    def _known_view(self, value: TensorSpec, viewing: _Viewing) -> TensorSpec | None:
        """Its base, if `viewing` only undoes the view that it is."""
        viewed = self._viewed.get(value.uid)
        return viewed.base if viewed and viewed.way_back == viewing else None

    # Hoisting

    def _halve_first(self, view: View) -> bool:
        """Half of a reshaped product becomes a reshaped half, so that a gate can be hoisted."""
        viewed, result = self._viewed.get(view.base.uid), view.output
        if not (viewed and viewed.base.uid in self._anchored and isinstance(view.index_map, Slice)):
            return False
        base, (*rows, columns) = viewed.base, view.index_map.spans
        is_half = rows == [*map(Span, view.base.dims[:-1])] and 2 * columns.length == base.dims[-1]
        keeps_columns = (
            isinstance(viewed.index_map, Reshape) and view.base.dims[-1] == base.dims[-1]
        )
        if not (is_half and keeps_columns):
            return False
        halving, reshape = Slice((*map(Span, base.dims[:-1]), columns)), Reshape(result.dims)
        placed = reshape.apply(halving.apply(Layout(base.dims, base.strides)))
        if not placed or layout.effective_strides(*placed[:2]) != result.effective_strides:
            return False
        half = self.builder.view(base, halving)
        self._anchored.add(half.uid)
        self._append(View((half,), (result,), 0, reshape, origin=view.origin))
        return True

    def _hoist(self, one: Map) -> bool:
        result = one.output
        views = [v for v in one.inputs if v.uid in self._viewed and v.dims == result.dims]
        views = [view for view in views if self._is_worth_hoisting(one, view)]
        if not views or not _is_plain(one):
            return False
        viewed = self._viewed[views[0].uid]
        base, way_back = viewed.base, viewed.way_back
        placed = way_back.of(result)
        if placed is None or placed.dims != base.dims or not self._can_view(one.inputs, way_back):
            return False
        dense_axis = layout.unit_stride_axis(base.dims, base.strides)
        if layout.unit_stride_axis(placed.dims, placed.strides) != dense_axis:
            return False  # The group would store it across its own rows.

        early = self.builder.temporary(result.data_type, base.dims)
        early = attrs.evolve(early, strides=placed.strides, alignment=result.alignment)
        inputs = self._views_of(one.inputs, way_back)
        self._readers[early.uid] = self._readers[result.uid]
        self._widest_stored[early.uid] = self._widest_stored.get(result.uid, 0)
        if is_turned := result.uid in self._in_outputs:  # An output owns its memory.
            self._in_outputs.add(early.uid)
        self.add(attrs.evolve(one, inputs=inputs, outputs=(self.builder.update(early),)))
        self.builder.add(View((early,), (result,), 0, None if is_turned else viewed.index_map))
        self._viewed[result.uid] = viewed._replace(base=early)
        return True

    def _is_worth_hoisting(self, one: Map, view: TensorSpec) -> bool:
        """The group must not end up storing more than it did."""
        is_wider = self._widest_stored.get(one.output.uid, 0) > view.torch_type.itemsize
        can_all_move = all(_is_plain(r) or isinstance(r, View) for r in self._readers[view.uid])
        readers = self._readers[view.uid]
        if len(readers) > 1 and any(r.output.uid in self._towards_reductions for r in readers):
            return False  # One row region reads the view for them all.
        is_stored_anyway = not self._viewed[view.uid].base.is_virtual
        return (can_all_move or is_stored_anyway) and not (is_wider and one.output.is_virtual)


def _is_plain(operation: Operation) -> bool:
    return isinstance(operation, Map) and operation.is_plain


def _widest_stored(function: Function) -> dict[int, int]:
    """By uid: the bytes of the widest element that its maps and views lead to, and end in."""
    widest = {uid: function.values[uid].torch_type.itemsize for uid in function.outputs}
    for operation in reversed(function.operations):
        for value in operation.inputs:
            size = value.torch_type.itemsize
            if isinstance(operation, View) or (
                _is_plain(operation) and value.dims == operation.output.dims
            ):
                size = widest.get(operation.output.uid, 0)
            widest[value.uid] = max(widest.get(value.uid, 0), size)
    return widest
