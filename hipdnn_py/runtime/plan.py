"""A compiled graph: its steps, and where its intermediates live."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic

import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.dispatch.dispatcher import Choice
from hipdnn_py.dispatch.engine import Buffers
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.errors import naming_node, out_of_memory
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.layout import WORKSPACE_ALIGNMENT, round_up_to_alignment
from hipdnn_py.ir.sequences import read_extents
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes import memory as placement
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime.pack import Binder, K, Pack, copy_inputs_that_are_overwritten

_LOG = logging.getLogger("hipdnn_py")
_MOST_NAMES = 12


class Plan(Generic[K]):
    """The workspace holds the scratch memory that the steps share, then the virtual tensors."""

    def __init__(
        self,
        declared: Mapping[K, TensorSpec],
        schedule: Schedule,
        selector: Selector,
        empty_outputs: Sequence[int] = (),
    ) -> None:
        """`declared` has the values that a pack may name, by the keys that results come under."""
        self._declared, self._schedule, self._selector = declared, schedule, selector
        self._target = selector.dispatcher.target
        self._choices = selector.choose(schedule)
        self._binder = Binder(declared, schedule, self._target, empty_outputs)
        self._misaligned_plans: dict[frozenset[int], Plan[K]] = {}
        scratch_bytes = max((choice.step.scratch_bytes for choice in self._choices), default=0)
        offsets, used = placement.lay_out(schedule, scratch_bytes)
        self._virtual = [(schedule.tensors[uid].stored, at) for uid, at in offsets.items()]
        self._virtual_types = {tensor.torch_type for tensor, _ in self._virtual}
        # The slack lets a workspace start at any address.
        self.workspace_bytes = used and round_up_to_alignment(used) + WORKSPACE_ALIGNMENT

    @property
    def is_tuned(self) -> bool:
        return self._selector.tune

    @property
    def kernels(self) -> list[KernelKey]:
        return [key for choice in self._choices for key in choice.step.kernels]

    def execute(self, pack: Pack, workspace: Any, check_lengths: bool) -> dict[K, torch.Tensor]:
        if workspace is not None:
            workspace = self._binder.checked_workspace(workspace, self.workspace_bytes)
        buffers, outputs, misaligned = self._binder.bind(pack, workspace)
        plan = self._for_misaligned(misaligned) if misaligned else self
        plan._run(buffers, workspace, check_lengths)
        return outputs

    def bound(self, pack: Pack, workspace: torch.Tensor | None) -> Callable[[Buffers], None]:
        """Checks the buffers once, for many runs. Each run takes the host scalars by uid."""
        buffers, _, misaligned = self._binder.bind(pack, workspace)
        plan = self._for_misaligned(misaligned) if misaligned else self
        has_room = plan.workspace_bytes <= (0 if workspace is None else workspace.nbytes)
        if not (has_room and plan._schedule.is_fused):
            # Each run allocates its own, since runs on different streams must not share one.
            return lambda scalars: plan._run({**buffers, **scalars}, None, False)
        scratch = plan._place_virtual(buffers, workspace)
        steps = [choice.step for choice in plan._choices]

        def run(scalars: Buffers) -> None:
            given = {**buffers, **scalars} if scalars else buffers
            for step in steps:
                step.run(given, scratch)

        return run

    def unchecked(
        self, inputs: Sequence[K | None], outputs: Sequence[K]
    ) -> Callable[[Sequence[Any]], list[torch.Tensor]]:
        """From buffers that are known to be as `inputs` declare, to new ones for `outputs`."""
        specs = self._declared
        given = [(at, specs[t]) for at, t in enumerate(inputs) if t is not None and t in specs]
        places = [(at, spec.uid) for at, spec in given]
        scalars = [spec.uid for _, spec in given if spec.is_pass_by_value]
        made = [(s.uid, s.dims, s.strides, s.torch_type) for s in map(specs.__getitem__, outputs)]

        steps = [choice.step for choice in self._choices]
        is_bare = not (self.workspace_bytes or self._schedule.views)
        allocator = torch_internals.allocator_for(self._target.device)

        def run(values: Sequence[Any]) -> list[torch.Tensor]:
            buffers, results = {}, []
            for at, uid in places:
                buffers[uid] = values[at]
            for uid in scalars:
                buffers[uid] = buffers[uid].item()
            allocate = allocator()
            for uid, dims, strides, dtype in made:
                buffers[uid] = allocate(dims, strides, dtype)
                results.append(buffers[uid])
            if is_bare:
                for step in steps:
                    step.run(buffers, None)
            else:
                self._run(buffers, None, False)
            return results

        return run

    def explain(self, with_source: bool) -> str:
        target, backend = self._target, self._selector.dispatcher.registry.backend
        lines = [
            f"{backend} backend on {target.device} ({target.arch}), "
            f"workspace {self.workspace_bytes:,} bytes"
        ]
        for group, choice in zip(self._schedule.groups, self._choices, strict=True):
            lines += _explained(group, choice, with_source)
        if views := list(dict.fromkeys(view.origin.name for view in self._schedule.views)):
            lines.append(f"{_listed(views)}: only another view of the same memory")
        return "\n".join(lines)

    def _for_misaligned(self, misaligned: Sequence[int]) -> "Plan[K]":
        if (uids := frozenset(misaligned)) not in self._misaligned_plans:
            names = [self._schedule.tensors[uid].name for uid in sorted(uids)]
            _LOG.info("building slower kernels, for the misaligned buffers of %s", names)
            by_rule = Selector(self._selector.dispatcher)
            function, fuses = self._schedule.function, self._schedule.is_fused
            schedule = Schedule(function, fuses=fuses, misaligned=uids)
            self._misaligned_plans[uids] = Plan(self._declared, schedule, by_rule)
        return self._misaligned_plans[uids]

    def _run(
        self, buffers: dict[int, Any], workspace: torch.Tensor | None, check_lengths: bool
    ) -> None:
        if not self._schedule.is_fused:
            copy_inputs_that_are_overwritten(buffers, self._schedule.function)
        scratch = self._place_virtual(buffers, workspace)
        checks = self._length_checks() if check_lengths else {}
        for position, choice in enumerate(self._choices):
            for name, problem in checks.get(position, ()):
                with naming_node(name):
                    read_extents(problem, buffers)
            choice.step.run(buffers, scratch)

    def _place_virtual(
        self, buffers: dict[int, Any], workspace: torch.Tensor | None
    ) -> torch.Tensor | None:
        """Add virtual tensors and views to `buffers`, and return the aligned workspace."""
        if size := self.workspace_bytes:
            # A plan for misaligned buffers may need more than the user was told.
            if workspace is None or workspace.nbytes < size:
                try:
                    workspace = torch.empty(size, dtype=torch.uint8, device=self._target.device)
                except RuntimeError as failure:
                    raise out_of_memory("the workspace", size, failure) from None
            skip = -workspace.data_ptr() % WORKSPACE_ALIGNMENT
            if skip or workspace.nbytes > size:
                workspace = workspace[skip : skip + size - WORKSPACE_ALIGNMENT]
            typed = {dtype: workspace.view(dtype) for dtype in self._virtual_types}
            for tensor, offset in self._virtual:
                buffers[tensor.uid] = tensor.seen_in(typed[tensor.torch_type], offset)
        for view in self._schedule.views:
            alias = view.alias
            buffers[alias.uid] = alias.seen_in(buffers[view.base.uid], view.offset)
        return workspace

    def _length_checks(self) -> dict[int, list[tuple[str, Attention]]]:
        """By the step that they precede: the first, unless the graph computes the lengths."""
        schedule = self._schedule
        checks: dict[int, list[tuple[str, Attention]]] = {}
        for group in schedule.groups:
            if isinstance(group.problem, Attention):
                owners = (schedule.owner(tensor.uid) for tensor in group.problem.length_tensors)
                ready = max((schedule.written_at.get(uid, -1) + 1 for uid in owners), default=0)
                checks.setdefault(ready, []).append((group.name, group.problem))
        return checks


def _listed(nodes: Sequence[str]) -> str:
    more = f" and {len(nodes) - _MOST_NAMES} more" * (len(nodes) > _MOST_NAMES)
    return f"node{'s' * (len(nodes) > 1)} {', '.join(map(repr, nodes[:_MOST_NAMES]))}{more}"


def _explained(group: Group, choice: Choice, with_source: bool) -> list[str]:
    lines = [f"{_listed(group.nodes)}: {group.problem.describe()}"]
    lines += [f"  {remark}" for remark in group.remarks]
    lines.append(f"  runs on {choice.engine.name}{choice.chosen_by and f', {choice.chosen_by}'}")
    lines += [f"    {key.identifier}" for key in choice.step.kernels]
    lines += [f"  passed over {reason}" for reason in choice.passed_over]
    if with_source:
        lines += [f"  | {line}" for line in choice.step.generated_source.splitlines()]
    return lines
