"""A plan for every size: it reads the sizes from a pack, and finds or builds their variant."""

import collections
import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence

import attrs
import torch

from hipdnn_py.common.buffers import as_torch
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.errors import ErrorCode, HipdnnError, refuse, require
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.sizes.guard_table import GuardTable
from hipdnn_py.ir.sizes.tracing import Guards
from hipdnn_py.ir.sizes.variants import MOST_VARIANTS, SIZES_KEPT, Variant, Variants
from hipdnn_py.runtime.operation_graph import OperationGraph
from hipdnn_py.runtime.pack import Pack
from hipdnn_py.runtime.plan import Plan
from hipdnn_py.runtime.size_reader import Shapes, SizeReader
from hipdnn_py.tensor import TensorAttributes

_MOST_COMBINATIONS = 2**22  # Of sizes, for `build_variants` to go through.

GraphPlan = Plan[TensorAttributes]
_Keys = tuple[TensorAttributes, int, str]  # Each may stand for the tensor in a pack.


class SizedPlan:
    def __init__(self, graph: OperationGraph, selector: Selector) -> None:
        """Builds the variant for the hints."""
        self._graph, self._selector = graph, selector
        outputs = set(graph.outputs)
        buffers = {t: s for t, s in graph.specs.items() if not (s.is_virtual or s.is_pass_by_value)}
        inputs = {tensor: spec for tensor, spec in buffers.items() if spec.uid not in outputs}
        self._reader = SizeReader(graph.symbols, list(inputs.values()))
        self._keys = [(tensor, spec.uid, spec.name) for tensor, spec in inputs.items()]
        self._keys_read = [self._keys[position] for position in self._reader.used]
        self._by_shapes: dict[Hashable, tuple[GraphPlan, Sizes]] = {}
        self._variants = Variants(self._variant, selector.sizes_to_trace)
        self.at_hints = self.at({})
        # Pins are for the hints, and tuning would make `execute` wait for the GPU.
        self._selector = attrs.evolve(selector, tune=False, pins_are_optional=True)

    @property
    def guards(self) -> list[str]:
        return [str(variant.guards) for variant in self._variants.found]

    def at(self, given: Sizes) -> GraphPlan:
        """The sizes that are not given have their hints."""
        sizes = self._reader.read((), self._graph.hints | self._reader.checked(given))
        return self._variant_at(sizes).at(sizes)

    def execute(
        self, pack: Pack, workspace: object, check_lengths: bool, given: Sizes | None
    ) -> dict[TensorAttributes, torch.Tensor]:
        key: Shapes | None = None
        if given is None and type(pack) is dict:
            key = self._shapes(pack, self._keys_read)
        plan, sizes = self._by_shapes.get(key) or self._for_new_shapes(pack, given or {}, key)
        try:
            return plan.execute(pack, workspace, check_lengths, sizes)
        except HipdnnError:
            self._reader.require_agreement(self._shapes(pack, self._keys), sizes, given or {})
            raise

    def build_variants(self) -> None:
        """For all sizes in the declared ranges at which the graph is valid."""
        require(
            self._can_build_ahead(),
            f"the ranges of {', '.join(map(repr, self._graph.symbols))} have over 2^22 "
            "combinations; give each size a narrower min and max",
        )
        for sizes in self._all_sizes():
            self._built_ahead(sizes)

    def with_guard_tables(self) -> list[tuple[GraphPlan, GuardTable]]:
        """The variants for all sizes if they can be built ahead, and else those that are built."""
        in_use = [self.at_hints.sizes, *(sizes for _, sizes in [*self._by_shapes.values()])]
        served: dict[Guards, list[Sizes]] = collections.defaultdict(list)
        for sizes in self._all_sizes() if self._can_build_ahead() else in_use:
            served[self._built_ahead(sizes).guards].append(sizes)
        return [
            (variant.built, GuardTable.of(variant.guards, served[variant.guards]))
            for variant in self._variants.found
            if isinstance(variant.built, Plan)
        ]

    def _can_build_ahead(self) -> bool:
        symbols = self._graph.symbols.values()
        return math.prod(symbol.max - symbol.min + 1 for symbol in symbols) <= _MOST_COMBINATIONS

    def _all_sizes(self) -> Iterator[Sizes]:
        symbols = self._graph.symbols
        ranges = [range(symbol.min, symbol.max + 1) for symbol in symbols.values()]
        return (dict(zip(symbols, values, strict=True)) for values in itertools.product(*ranges))

    def _built_ahead(self, sizes: Sizes) -> Variant[GraphPlan | HipdnnError]:
        variant = self._variants.variant_at(sizes)
        message = f"the ranges need {MOST_VARIANTS} variants or more, which is the limit"
        require(len(self._variants.found) < MOST_VARIANTS or not self._can_build_ahead(), message)
        return variant

    def _for_new_shapes(
        self, pack: Pack, given: Sizes, key: Shapes | None
    ) -> tuple[GraphPlan, Sizes]:
        if key is None and not isinstance(pack, Mapping):
            message = f"the pack is of type {type(pack).__name__}; it must map tensors to buffers"
            refuse(message, ErrorCode.INVALID_VARIANT_PACK)
        sizes = self._reader.read(key or self._shapes(pack, self._keys_read), given)
        known = self._variants.known_at(sizes)
        if not isinstance(known, Plan):  # The check keeps a wrong pack from compiling anything.
            self._reader.require_agreement(self._shapes(pack, self._keys), sizes, given)
            known = self._variant_at(sizes)
        if key is not None:
            if len(self._by_shapes) >= SIZES_KEPT:
                self._by_shapes.clear()
            self._by_shapes[key] = known, sizes
        return known, sizes

    def _shapes(self, pack: Pack, of: Sequence[_Keys]) -> Shapes:
        return tuple([_shape_in(pack, keys) for keys in of])

    def _variant_at(self, sizes: Sizes) -> GraphPlan:
        variant = self._variants.at(sizes)
        if isinstance(variant, HipdnnError):
            values = ", ".join(f"{name} = {value}" for name, value in sizes.items())
            try:  # The plain numbers give the plainest message.
                self._planned(sizes)
            except HipdnnError as failure:
                raise HipdnnError(failure.code, f"with {values}: {failure.err_msg}") from None
            raise variant
        return variant

    def _variant(self, sizes: Sizes) -> GraphPlan | HipdnnError:
        """Sizes at which the graph is not valid have their guards too."""
        try:
            graph = self._graph.at(sizes)
        except HipdnnError as failure:
            return failure
        return self._plan_of(graph)

    def _planned(self, sizes: Sizes) -> GraphPlan:
        return self._plan_of(self._graph.at(sizes))

    def _plan_of(self, graph: OperationGraph) -> GraphPlan:
        schedule = graph.schedule(self._selector.fusion)
        self._selector.check_support(schedule)
        return Plan(graph.specs, graph.outputs, schedule, self._selector)


def _shape_in(pack: Pack, keys: _Keys) -> torch.Size | None:
    for key in keys:
        if (buffer := pack.get(key)) is not None:
            if not isinstance(buffer, torch.Tensor):
                buffer = as_torch(buffer, f"tensor {keys[2]!r}")
            return buffer.shape
    return None
