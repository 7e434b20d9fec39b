"""A compiled graph: its steps, and where its intermediates live."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Generic

import torch

from hipdnn_py.dispatch.dispatcher import Choice
from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.errors import naming_node, out_of_memory
from hipdnn_py.ir.layout import WORKSPACE_ALIGNMENT, round_up_to_alignment
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes import memory as placement
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime.index_checks import checks_by_position
from hipdnn_py.runtime.pack import Binder, BoundBuffers, K, Pack, copy_inputs_that_are_overwritten

_LOG = logging.getLogger("hipdnn_py")
_MOST_NAMES = 12


class Plan(Generic[K]):
    """A run has three parts: `binder.bind`, `prepare` and `launch`.

    `execute` does all three. A caller that knows its buffers may skip a part, or keep its result.
    The workspace holds the scratch memory that the steps share, and then the virtual tensors.
    """

    def __init__(
        self,
        declared: Mapping[K, TensorSpec],
        outputs: Collection[int],
        schedule: Schedule,
        selector: Selector,
    ) -> None:
        """`declared` has the values that a pack may name, by the keys that results come under."""
        self.declared, self.schedule, self.selector = declared, schedule, selector
        self.target = selector.dispatcher.target
        self.choices = selector.choose(schedule)
        self.steps = [choice.step for choice in self.choices]
        self.outputs = frozenset(outputs)
        self.binder = Binder(declared, self.outputs, schedule, self.target)
        self._misaligned_plans: dict[frozenset[int], Plan[K]] = {}
        scratch_bytes = max((step.scratch_bytes for step in self.steps), default=0)
        offsets, used = placement.lay_out(schedule, scratch_bytes)
        self._virtual = [(schedule.tensors[uid].stored, at) for uid, at in offsets.items()]
        self._virtual_types = {tensor.torch_type for tensor, _ in self._virtual}
        # The slack lets a workspace start at any address.
        self.workspace_bytes = used and round_up_to_alignment(used) + WORKSPACE_ALIGNMENT
        self.needs_preparing = bool(self.workspace_bytes or schedule.views or not schedule.is_fused)

    def execute(self, pack: Pack, workspace: object, check_lengths: bool) -> dict[K, torch.Tensor]:
        memory = None
        if workspace is not None:
            memory = self.binder.checked_workspace(workspace, self.workspace_bytes)
        buffers, outputs, misaligned = self.binder.bind(pack, memory)
        plan = self.for_misaligned(misaligned) if misaligned else self
        scratch = plan.prepare(buffers, memory) if plan.needs_preparing else None
        if check_lengths:
            plan._launch_checking_lengths(buffers, scratch)
        else:
            plan.launch(buffers, scratch)
        return outputs

    def prepare(self, buffers: BoundBuffers, workspace: torch.Tensor | None) -> torch.Tensor | None:
        """Adds the virtual tensors and the views to `buffers`, and returns the scratch memory."""
        if not self.schedule.is_fused:
            copy_inputs_that_are_overwritten(buffers, self.schedule.function)
        if size := self.workspace_bytes:
            # A plan for misaligned buffers may need more than the user was told.
            if workspace is None or workspace.nbytes < size:
                try:
                    workspace = torch.empty(size, dtype=torch.uint8, device=self.target.device)
                except RuntimeError as failure:
                    raise out_of_memory("the workspace", size, failure) from None
            skip = -workspace.data_ptr() % WORKSPACE_ALIGNMENT
            if skip or workspace.nbytes > size:
                workspace = workspace[skip : skip + size - WORKSPACE_ALIGNMENT]
            typed = {dtype: workspace.view(dtype) for dtype in self._virtual_types}
            for tensor, offset in self._virtual:
                buffers[tensor.uid] = tensor.seen_in(typed[tensor.torch_type], offset)
        for view in self.schedule.views:
            alias = view.alias
            buffers[alias.uid] = alias.seen_in(buffers[view.base.uid], view.offset)
        return workspace

    def launch(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        for step in self.steps:
            step.run(buffers, scratch)

    def explain(self, with_source: bool) -> str:
        target, backend = self.target, self.selector.dispatcher.registry.backend
        lines = [
            f"{backend} backend on {target.device} ({target.arch}), "
            f"workspace {self.workspace_bytes:,} bytes"
        ]
        for group, choice in zip(self.schedule.groups, self.choices, strict=True):
            lines += _explained(group, choice, with_source)
        if views := list(dict.fromkeys(view.origin.name for view in self.schedule.views)):
            lines.append(f"{_listed(views)}: only another view of the same memory")
        return "\n".join(lines)

    def for_misaligned(self, misaligned: Sequence[int]) -> "Plan[K]":
        """The plan for buffers with these uids that are less aligned than they promised."""
        if (uids := frozenset(misaligned)) not in self._misaligned_plans:
            names = [self.schedule.tensors[uid].name for uid in sorted(uids)]
            _LOG.info("building slower kernels, for the misaligned buffers of %s", names)
            by_rule = Selector(self.selector.dispatcher)
            function, fuses = self.schedule.function, self.schedule.is_fused
            schedule = Schedule(function, fuses=fuses, misaligned=uids)
            self._misaligned_plans[uids] = Plan(self.declared, self.outputs, schedule, by_rule)
        return self._misaligned_plans[uids]

    def _launch_checking_lengths(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        checks = checks_by_position(self.schedule)
        for position, step in enumerate([*self.steps, None]):
            for name, check in checks.get(position, ()):
                with naming_node(name):
                    check(buffers)
            if step:
                step.run(buffers, scratch)


def _listed(nodes: Sequence[str]) -> str:
    names = ", ".join(map(repr, nodes[:_MOST_NAMES]))
    if len(nodes) > _MOST_NAMES:
        names += f" and {len(nodes) - _MOST_NAMES} more"
    return f"nodes {names}" if len(nodes) > 1 else f"node {names}"


def _explained(group: Group, choice: Choice, with_source: bool) -> list[str]:
    lines = [f"{_listed(group.nodes)}: {group.problem.describe()}"]
    lines += [f"  {remark}" for remark in group.remarks]
    lines.append(f"  runs on {choice.engine.name}{choice.chosen_by and f', {choice.chosen_by}'}")
    lines += [f"    {key.identifier}" for key in choice.step.kernels]
    lines += [f"  passed over {reason}" for reason in choice.passed_over]
    if with_source:
        lines += [f"  | {line}" for line in choice.step.generated_source.splitlines()]
    return lines
