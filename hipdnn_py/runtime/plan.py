"""A compiled graph: its steps, and the function that runs them."""

import functools
import logging
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Generic

import attrs
import torch

from hipdnn_py.dispatch.dispatcher import Choice
from hipdnn_py.dispatch.engine import Buffers, Runner, runner_of
from hipdnn_py.dispatch.gpu_step import SCRATCH
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.errors import naming_node
from hipdnn_py.ir import sizes as symbolic
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.ir.sizes.programs import Code, Program, call_of
from hipdnn_py.ir.sizes.variants import SIZES_KEPT
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime import running
from hipdnn_py.runtime.index_checks import checks_by_position
from hipdnn_py.runtime.pack import Binder, K, Pack, with_overwritten_inputs_copied
from hipdnn_py.runtime.workspace import Workspace

_LOG = logging.getLogger("hipdnn_py")
_MOST_NAMES = 12
_GIVEN_WORKSPACE = Code("workspace")

# From the arguments of `run` to every buffer that the steps use, and their scratch memory.
_Placer = Callable[[Sizes, Buffers, torch.Tensor | None], tuple[Buffers, torch.Tensor | None]]


class Plan(Generic[K]):
    """`execute` is `binder.bind` and then `run`. A caller may keep what the first gives.

    `run` takes the sizes, the buffers by uid, and the bytes of a workspace or None.
    """

    def __init__(
        self,
        declared: Mapping[K, TensorSpec],
        outputs: Collection[int],
        schedule: Schedule,
        selector: Selector,
    ) -> None:
        """`declared` has the values that a pack may name, by the keys that results come under."""
        self.declared_with_sizes, self.schedule, self.selector = declared, schedule, selector
        self.sizes: Sizes = {}
        self.target = selector.dispatcher.target
        self.choices = selector.choose(schedule)
        self.steps = [choice.step for choice in self.choices]
        self.outputs = frozenset(outputs)
        self._misaligned_plans: dict[Hashable, Plan[K]] = {}
        self.workspace = Workspace(schedule, self.steps)
        self.workspace_bytes = self.workspace.size
        self._workspace_bytes_at = symbolic.function_of(self.workspace_bytes)
        self.binder = Binder(declared, self.outputs, schedule, self.target)
        if symbolic.is_tracing():
            given = ((key, spec) for key, spec in declared.items() if not spec.is_virtual)
            self._layouts_at = symbolic.function_of({k: (s.dims, s.strides) for k, s in given})

        program = self._new_program()
        self.workspace.add_steps(program, _GIVEN_WORKSPACE)
        self.run: Runner = program.returning(None)
        self.placer = functools.cache(self._new_placer)

    def _new_program(self) -> Program:
        program = Program("sizes", "buffers", "workspace")
        running.begin(program, self.target)
        if not self.schedule.is_fused:
            copied = call_of(
                with_overwritten_inputs_copied, Code("buffers"), self.schedule.function
            )
            program.add("buffers = {}", copied)
        return program

    def _new_placer(self) -> _Placer:
        """For those who launch the steps themselves."""
        program, schedule = self._new_program(), self.schedule
        self.workspace.add_memory(program, _GIVEN_WORKSPACE)
        uids = [uid for group in schedule.groups for uid in (*group.inputs, *group.outputs)]
        uids += [view.alias.uid for view in schedule.views]
        buffers = Code("{} | {}", Code("buffers"), running.buffers_of(uids, schedule))
        return program.returning((buffers, SCRATCH))

    def at(self, sizes: Sizes) -> "Plan[K]":
        """A copy of a traced plan, which has numbers in place of its formulas."""
        plan = object.__new__(type(self))
        plan.__dict__ = vars(self).copy()
        plan.sizes, plan.workspace_bytes = sizes, self._workspace_bytes_at(sizes)
        return plan

    @functools.cached_property
    def declared(self) -> Mapping[K, TensorSpec]:
        declared = dict(self.declared_with_sizes)
        if self.sizes:
            for key, (dims, strides) in self._layouts_at(self.sizes).items():
                declared[key] = attrs.evolve(declared[key], dims=dims, strides=strides)
        return declared

    def execute(
        self, pack: Pack, workspace: object, check_lengths: bool, sizes: Sizes | None = None
    ) -> dict[K, torch.Tensor]:
        """A traced plan needs `sizes`, unless it is a copy that has its own."""
        sizes, memory = sizes or self.sizes, None
        if workspace is not None:
            memory = self.binder.checked_workspace(workspace, self._workspace_bytes_at(sizes))
        buffers, outputs, misaligned = self.binder.bind(pack, memory, sizes)
        plan = self.for_misaligned(misaligned, sizes) if misaligned else self
        if check_lengths:
            plan._run_checking_lengths(sizes, buffers, memory)
        else:
            plan.run(sizes, buffers, memory)
        return outputs

    def explain(self, with_source: bool) -> str:
        target, backend = self.target, self.selector.dispatcher.backend
        lines = [
            f"{backend} backend on {target.device} ({target.arch}), "
            f"workspace {self.workspace_bytes:,} bytes"
        ]
        if self.sizes:
            lines[0] += "".join(f", {name} = {value}" for name, value in self.sizes.items())
        lines += explained(self.schedule, self.choices, with_source)
        if views := list(dict.fromkeys(view.origin.name for view in self.schedule.views)):
            lines.append(f"{_listed(views)}: only another view of the same memory")
        return "\n".join(lines)

    def for_misaligned(self, misaligned: Sequence[int], sizes: Sizes) -> "Plan[K]":
        """The plan for buffers with these uids that are less aligned than they promised."""
        key = frozenset(misaligned), *sizes.values()
        if (plan := self._misaligned_plans.get(key)) is None:
            names = [self.schedule.tensors[uid].name for uid in sorted(misaligned)]
            _LOG.info("building slower kernels, for the misaligned buffers of %s", names)
            function, declared = self.schedule.function, self.declared_with_sizes
            if sizes:
                function, declared = symbolic.at_sizes((function, declared), sizes)
            schedule = Schedule(function, self.schedule.fusion, frozenset(misaligned))
            plan = Plan(declared, self.outputs, schedule, Selector(self.selector.dispatcher))
            if len(self._misaligned_plans) >= SIZES_KEPT:
                self._misaligned_plans.clear()
            self._misaligned_plans[key] = plan
        return plan

    def _run_checking_lengths(
        self, sizes: Sizes, buffers: Buffers, workspace: torch.Tensor | None
    ) -> None:
        buffers, scratch = self.placer()(sizes, buffers, workspace)
        checks = checks_by_position(self.schedule, sizes)
        for position, step in enumerate([*self.steps, None]):
            for name, check in checks.get(position, ()):
                with naming_node(name):
                    check(buffers)
            if step:
                runner_of(step)(sizes, buffers, scratch)


def _listed(nodes: Sequence[str]) -> str:
    names = ", ".join(map(repr, nodes[:_MOST_NAMES]))
    if len(nodes) > _MOST_NAMES:
        names += f" and {len(nodes) - _MOST_NAMES} more"
    return f"nodes {names}" if len(nodes) > 1 else f"node {names}"


def explained(
    schedule: Schedule, choices: Sequence[Choice], with_source: bool = False
) -> list[str]:
    pairs = zip(schedule.groups, choices, strict=True)
    return [line for group, choice in pairs for line in _explained(group, choice, with_source)]


def _explained(group: Group, choice: Choice, with_source: bool) -> list[str]:
    lines = [f"{_listed(group.nodes)}: {group.problem.describe()}"]
    lines += [f"  {remark}" for remark in group.remarks]
    lines.append(f"  runs on {choice.engine_name}{choice.chosen_by and f', {choice.chosen_by}'}")
    lines += [f"    {key.identifier}" for key in choice.step.kernels]
    lines += [f"  passed over {reason}" for reason in choice.passed_over]
    if with_source:
        lines += [f"  | {line}" for line in choice.step.generated_source.splitlines()]
    return lines
