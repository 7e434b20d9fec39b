"""A graph's execution plans: which there are, which the filters leave, and building them."""

import copy
import functools
import io
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import attrs
import torch

from hipdnn_py.common.fields import as_axes
from hipdnn_py.cudnn.addresses import Executable
from hipdnn_py.cudnn.enums import behavior_note, knob_type, member, numerical_note
from hipdnn_py.cudnn.errors import cudnnGraphNotSupportedError, supported_if, with_cudnn_errors
from hipdnn_py.cudnn.tensors import Layout
from hipdnn_py.cudnn.translation import Numerics
from hipdnn_py.dispatch.registry import default_backend
from hipdnn_py.dispatch.target import ARCHITECTURES, Target, as_target, find_target
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, refuse, require, require_good
from hipdnn_py.graph import Graph
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.sizes.variants import SIZES_KEPT, Variants
from hipdnn_py.ops.attention.node import SdpaNode
from hipdnn_py.runtime.binaries.cuda_graphs import can_fill_cuda_graphs
from hipdnn_py.runtime.saved_plan import SavedSelector

Note = numerical_note | behavior_note
Overrides = tuple[tuple[int, Layout], ...]


class knob(NamedTuple):
    """A setting of an engine, with the values that it takes. `max_value` is one of them."""

    type: knob_type
    min_value: int
    max_value: int
    stride: int


class Recipe(NamedTuple):
    numerics: Numerics = Numerics()
    kernel: str | None = None  # An identifier to pin.

    @property
    def name(self) -> str:
        exact = "_exact" if self.numerics.is_exact else ""
        deterministic = "_deterministic" if self.numerics.is_deterministic else ""
        invariant = "_invariant" if self.numerics.is_batch_invariant else ""
        return f"{self.kernel or 'heuristic'}{exact}{deterministic}{invariant}"


class PlanConfig(NamedTuple):
    """What `create_execution_plan` takes to make a plan again."""

    engine_id: int
    knobs: dict[knob_type, int]


@attrs.define
class Filters:
    """What a script has said of the plans. It still holds when the graph is built again."""

    wanted: set[Note] = attrs.Factory(set)
    unwanted: set[Note] = attrs.Factory(set)
    unwanted_names: list[str] = attrs.Factory(list)
    workspace_limit: int | None = None
    selected: Recipe | None = None


class Placement(NamedTuple):
    device: torch.device
    sm_count: int | None
    sm_version: int | None

    @property
    def target(self) -> Target:
        """Another architecture than the device's makes a deviceless build."""
        target, arch = find_target(self.device), f"sm_{self.sm_version}"
        if self.sm_version is not None and target.arch != arch:
            supported_if(arch in ARCHITECTURES, f"the graph is for {arch}, which has no kernels")
            target = as_target(arch)
        sm_count = self.sm_count or 0
        if sm_count > 0 and (target.is_absent or sm_count < target.sm_count):
            return attrs.evolve(target, sm_count=sm_count)
        return target

    def apply(self, graph: Graph) -> Graph:
        graph.create_execution_plans(target=self.target)
        return graph


class Plans:
    """Engines are the heuristic under each choice of numerics, and then each candidate kernel.

    A plan is an engine. A heuristic's knob can pin one of its candidates.
    """

    def __init__(
        self,
        graph: Graph,
        placement: Placement,
        filters: Filters,
        translate: Callable[[Numerics, Overrides], Graph] | None,
    ) -> None:
        """Without `translate`, the graph has no other numerics and no other shapes."""
        self._placement, self._filters, self._translate = placement, filters, translate
        self._graph = graph
        self._notes = functools.cache(lambda numerics: _notes_of(self._graph_for(numerics)))
        self._kernels = functools.cache(lambda numerics: _kernels_of(self._graph_for(numerics)))
        self._built: dict[Recipe | None, Executable] = {}
        self.reshaped = functools.lru_cache(SIZES_KEPT)(self._reshaped)
        self._variants_for = functools.lru_cache(SIZES_KEPT)(self._new_variants)
        self.has_every_engine = False
        self.added: list[Recipe] = []
        self.chosen: Recipe | None = None

    def check_support(self) -> None:
        require_good(self._placed.check_support())

    @functools.cached_property
    def _placed(self) -> Graph:
        return self._placement.apply(self._graph)

    @property
    def _heuristics(self) -> list[Recipe]:
        notes = self._notes(Numerics()) if self._translate else set()
        exact, deterministic = (
            (False, True) if note in notes else (False,)
            for note in (numerical_note.DOWN_CONVERT_INPUTS, numerical_note.NONDETERMINISTIC)
        )
        invariant = [
            bool(self._translate) and numerical_note.BATCH_INVARIANT in self._filters.wanted
        ]
        choices = itertools.product(exact, deterministic, invariant)
        return [Recipe(Numerics(*flags)) for flags in choices]

    @property
    def engines(self) -> list[Recipe]:
        return self._heuristics + [Recipe(kernel=name) for name in self._kernels(Numerics())]

    def knobs_of(self, engine_id: int) -> list[knob]:
        engine = self._engine(engine_id)
        if engine.kernel is not None:
            return []
        return [knob(knob_type.KERNEL_CFG, 0, len(self._kernels(engine.numerics)), 1)]

    def add(self, engine_id: int, settings: Mapping[knob_type, int]) -> None:
        """`KERNEL_CFG` counts the candidate kernels from 1. At 0 the heuristic chooses."""
        knobs = {one.type: one for one in self.knobs_of(engine_id)}
        for kind, value in settings.items():
            name = member(knob_type, kind).name
            supported_if(kind in knobs, f"engine {engine_id} has no knob {name}")
            least, most = knobs[kind].min_value, knobs[kind].max_value
            supported_if(least <= value <= most, f"{name} is {value}; it must be {least} to {most}")
        recipe = self._engine(engine_id)
        if choice := settings.get(knob_type.KERNEL_CFG):
            recipe = recipe._replace(kernel=self._kernels(recipe.numerics)[choice - 1])
        self.added.append(recipe)

    def config_of(self, recipe: Recipe) -> PlanConfig:
        if recipe in (engines := self.engines):
            return PlanConfig(engines.index(recipe), {})
        choice = self._kernels(recipe.numerics).index(recipe.kernel or "") + 1
        return PlanConfig(engines.index(Recipe(recipe.numerics)), {knob_type.KERNEL_CFG: choice})

    def _engine(self, engine_id: int) -> Recipe:
        count = len(self.engines)
        require(0 <= engine_id < count, f"there is no engine {engine_id}; there are {count}")
        return self.engines[engine_id]

    @property
    def recipes(self) -> list[Recipe]:
        return (self.engines if self.has_every_engine else []) + self.added

    def at(self, index: int) -> Recipe:
        recipes = self.recipes
        require(0 <= index < len(recipes), f"there is no plan {index}; there are {len(recipes)}")
        return recipes[index]

    def notes_of(self, recipe: Recipe) -> set[Note]:
        notes = self._notes(recipe.numerics)
        target = self._placement.target
        if can_fill_cuda_graphs(target, default_backend(target)):
            return notes | {behavior_note.SUPPORTS_CUDA_GRAPH_NATIVE_API}
        return notes

    def objection_to(self, recipe: Recipe) -> str | None:
        """Why the filters bar it, as far as that is known before it is built."""
        filters = self._filters
        notes = self.notes_of(recipe) if filters.wanted or filters.unwanted else set()
        found = [f"lacks the note {note.name}" for note in filters.wanted - notes]
        found += [f"has the note {note.name}" for note in filters.unwanted & notes]
        found += [
            f"has {name!r} in its name" for name in filters.unwanted_names if name in recipe.name
        ]
        return f"plan {recipe.name!r} {' and '.join(sorted(found))}" if found else None

    def check_filters(self) -> None:
        objections = (self.objection_to(recipe) for recipe in self._in_turn())
        first = next(objections)
        supported_if(first is None or None in objections, f"every plan is deselected: {first}")

    def build_first(self, *, and_the_rest: bool) -> None:
        built, failures = [], []
        for recipe in self._in_turn():
            try:
                with_cudnn_errors(self.build)(recipe)
            except cudnnGraphNotSupportedError as failure:
                failures.append(failure)
                continue
            built.append(recipe)
            if not and_the_rest:
                break
        if not built:
            raise failures[0]
        self.chosen = built[0]

    def _in_turn(self) -> Iterator[Recipe]:
        """The plans. Usually the first will do, and the candidate kernels are never listed."""
        require(
            self.has_every_engine or self.added, "there is no plan; call create_execution_plans"
        )
        if self._filters.selected:
            yield self._filters.selected
            return
        if self.has_every_engine:
            yield from self._heuristics
            yield from self.engines[len(self._heuristics) :]
        yield from self.added

    def build(self, recipe: Recipe) -> None:
        objection = self.objection_to(recipe)
        supported_if(objection is None, f"it is deselected: {objection}")
        built = self._built.get(recipe) or Executable(self._compiled(recipe, ()))
        size, limit = built.plan.workspace_bytes, self._filters.workspace_limit
        supported_if(
            limit is None or size <= limit,
            f"plan {recipe.name!r} needs a workspace of {size} bytes, and the limit is {limit}",
        )
        self._built[recipe], self.chosen = built, recipe

    def load(self, recipe: Recipe, saved_plan: bytes) -> None:
        graph = Graph.load_plan(io.BytesIO(saved_plan), target=self._placement.target)
        if isinstance(graph.plan.selector, SavedSelector):
            self._built[recipe] = Executable(graph)
        self.build(recipe)  # If the saved kernels do not serve, this keeps the recipe's pin.

    def executable(self, recipe: Recipe | None) -> Executable:
        """With None, the chosen plan's. If none is chosen yet, this builds the first."""
        if recipe is None and self.chosen is None:
            self.has_every_engine |= not self.added
            self.check_support()
            self.build_first(and_the_rest=False)
        if (built := self._built.get(recipe or self.chosen)) is None:
            refuse("the plan is not built; call build_plans or build_plan_at_index first")
        return built

    def _graph_for(self, numerics: Numerics, overrides: Overrides = ()) -> Graph:
        if numerics == Numerics() and not overrides:
            return self._placed
        if self._translate is None:
            refuse("a deserialized graph takes no shape overrides", ErrorCode.GRAPH_NOT_SUPPORTED)
        return self._placement.apply(self._translate(numerics, overrides))

    def _reshaped(self, recipe: Recipe, overrides: Overrides) -> Executable:
        """Each dim and stride of the overrides is a size, so one variant serves many shapes."""
        ranks = tuple((uid, len(dim), len(stride)) for uid, (dim, stride) in overrides)
        numbers = [n for _, layout in overrides for part in layout for n in as_axes(part)]
        sizes = {f"size{at}": number for at, number in enumerate(numbers)}
        return Executable(self._variants_for(recipe, ranks).at(sizes), sizes)

    def _new_variants(
        self, recipe: Recipe, ranks: tuple[tuple[int, int, int], ...]
    ) -> Variants[Graph]:
        def traced(sizes: Sizes) -> Graph:
            numbers = iter(sizes.values())
            overrides = tuple(
                (uid, Layout(*(tuple(itertools.islice(numbers, rank)) for rank in both)))
                for uid, *both in ranks
            )
            return self._compiled(recipe, overrides)

        return Variants(traced)

    def _compiled(self, recipe: Recipe, overrides: Overrides) -> Graph:
        graph = self._graph_for(recipe.numerics, overrides)
        # At other shapes, or on another GPU, the kernel may be no candidate.
        if recipe.kernel and recipe.kernel in _kernels_of(graph):
            graph = self._placement.apply(copy.copy(graph))  # Other plans may share the original.
            graph.pin(recipe.kernel)
        graph.build_plans()
        return graph


def _kernels_of(graph: Graph) -> list[str]:
    return list(dict.fromkeys(key.identifier for key in graph.candidates()))


def _notes_of(graph: Graph) -> set[Note]:
    """What may hold for a plan, whichever kernels it gets."""
    notes: set[Note] = {behavior_note.RUNTIME_COMPILATION, numerical_note.STRICT_NAN_PROP}
    if graph.batch_invariant:
        notes.add(numerical_note.BATCH_INVARIANT)
    for node in graph.nodes:
        allows_tf32 = getattr(node.attributes, "allow_tf32", None)
        if allows_tf32 is not None or isinstance(node, SdpaNode):
            operand_types = [t.data_type for t in node.inputs().values()][:2]
            has_float32 = DataType.FLOAT in operand_types
            if allows_tf32 or not has_float32:
                notes.add(numerical_note.TENSOR_CORE)
            if allows_tf32 and has_float32:
                notes.add(numerical_note.DOWN_CONVERT_INPUTS)
        if getattr(node.attributes, "deterministic_algorithm", None) is False:
            notes.add(numerical_note.NONDETERMINISTIC)
    return notes
