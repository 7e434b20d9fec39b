"""A built plan as data, and building a graph again from it.

The passes run again when a plan is loaded, since they are quick and the checks of `execute` need
their results. The file stands in for the backend: it has the step for each problem that they give.
"""

import hashlib
import itertools
import warnings
from collections.abc import Sequence

import attrs

from hipdnn_py.dispatch.dispatcher import Choice, Dispatcher
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.launches import BinaryLaunch, CompiledStep
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.sizes import Sizes, traced_values
from hipdnn_py.ir.sizes.guard_table import GuardTable
from hipdnn_py.ir.sizes.tracing import in_mode
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime.binaries.step import BinaryStep
from hipdnn_py.runtime.pack import K
from hipdnn_py.runtime.plan import Plan


@attrs.frozen
class SavedStep:
    launches: tuple[BinaryLaunch, ...]
    kernels: tuple[KernelKey, ...]
    scratch_bytes: int
    generated_source: str
    engine_name: str
    passed_over: tuple[str, ...]
    chosen_by: str

    @classmethod
    def of(cls, choice: Choice) -> "SavedStep":
        step = choice.step
        assert isinstance(step, CompiledStep)
        parts = step.kernels, step.scratch_bytes, step.generated_source
        how = choice.engine_name, choice.passed_over, choice.chosen_by
        return cls(tuple(step.binary_launches()), *parts, *how)

    def loaded(self, target: Target) -> Choice:
        parts = self.launches, self.kernels, self.scratch_bytes, self.generated_source
        return Choice(
            self.engine_name, BinaryStep(*parts, target), self.passed_over, self.chosen_by
        )


@attrs.frozen
class SavedVariant:
    guards: GuardTable
    digest: str  # Of the problems that the steps solve.
    steps: tuple[SavedStep, ...]


@attrs.frozen
class SavedPlan:
    backend: str
    tier: str | None
    arch: str
    sm_count: int
    variants: tuple[SavedVariant, ...]


def saved_plan(built: Sequence[tuple[Plan[K], GuardTable]]) -> SavedPlan:
    dispatcher = built[0][0].selector.dispatcher
    target, variants = dispatcher.target, filter(None, itertools.starmap(_saved_variant, built))
    return SavedPlan(
        dispatcher.backend, dispatcher.tier, target.arch, target.sm_count, (*variants,)
    )


def selector_for(plan: SavedPlan, target: Target) -> Selector:
    """For a target of the plan's architecture. Its kernels suit any count of SMs."""
    target = attrs.evolve(target, sm_count=min(target.sm_count, plan.sm_count))
    dispatcher = Dispatcher(plan.backend, target, plan.tier)
    return (
        SavedSelector(dispatcher, variants=plan.variants) if plan.variants else Selector(dispatcher)
    )


def _saved_variant(plan: Plan[K], guards: GuardTable) -> SavedVariant | None:
    """None if some step is not machine code, as with the reference backend."""
    if not plan.schedule.is_fused or not all(isinstance(one, CompiledStep) for one in plan.steps):
        return None
    return SavedVariant(guards, _digest_of(plan.schedule), tuple(map(SavedStep.of, plan.choices)))


def _digest_of(schedule: Schedule) -> str:
    with in_mode(False):  # Sizes then print as their formulas.
        text = repr([group.problem for group in schedule.groups])
    return hashlib.sha256(text.encode()).hexdigest()


@attrs.frozen(kw_only=True)
class SavedSelector(Selector):
    """It turns to the backend only for what no saved variant serves."""

    variants: Sequence[SavedVariant]

    @property
    def fuses(self) -> bool:
        return True

    def sizes_to_trace(self, sizes: Sizes) -> Sizes:
        serving = (one.guards for one in self.variants if one.guards.holds(sizes))
        return next((dict(guards.traced_at) for guards in serving), sizes)

    def check_support(self, schedule: Schedule) -> None:
        """`choose` asks the backend, if it comes to that."""

    def choose(self, schedule: Schedule) -> list[Choice]:
        sizes = traced_values()
        saved = next((one for one in self.variants if dict(one.guards.traced_at) == sizes), None)
        if saved and not self.tune:
            if saved.digest == _digest_of(schedule):
                saved.guards.impose()
                return [step.loaded(self.dispatcher.target) for step in saved.steps]
            message = "the plan was saved by other code than this, so its graph is built again"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        super().check_support(schedule)
        return super().choose(schedule)
