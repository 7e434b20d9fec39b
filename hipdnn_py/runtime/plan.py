"""A compiled graph: its steps, and where its intermediates live."""

import functools
import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Generic

import attrs
import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.dispatch.dispatcher import Choice
from hipdnn_py.dispatch.engine import Buffers, runner_of
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.errors import naming_node, out_of_memory
from hipdnn_py.ir import sizes as symbolic
from hipdnn_py.ir.layout import WORKSPACE_ALIGNMENT, round_up_to_alignment
from hipdnn_py.ir.sizes import Dims, Sizes
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes import memory as placement
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime.index_checks import checks_by_position
from hipdnn_py.runtime.pack import Binder, BoundBuffers, K, Pack, copy_inputs_that_are_overwritten

_LOG = logging.getLogger("hipdnn_py")
_MOST_NAMES = 12

# A tensor's uid, that of the buffer in which it lies, its dims, strides and offset, and its type.
_Place = tuple[int, Any, Dims, Dims, int, torch.dtype]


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
        self.declared_with_sizes, self.schedule, self.selector = declared, schedule, selector
        self.sizes: Sizes = {}
        self.target = selector.dispatcher.target
        self.choices = selector.choose(schedule)
        self.steps = [choice.step for choice in self.choices]
        self._runners = [*map(runner_of, self.steps)]
        self.outputs = frozenset(outputs)
        self._misaligned_plans: dict[frozenset[int], Plan[K]] = {}
        scratch_bytes = max((step.scratch_bytes for step in self.steps), default=0)
        offsets, used = placement.lay_out(schedule, scratch_bytes)
        self._virtual = [_place(schedule.tensors[uid], None, at) for uid, at in offsets.items()]
        self._virtual_types = {place[-1] for place in self._virtual}
        self._views = [_place(view.alias, view.base.uid, view.offset) for view in schedule.views]
        # The slack lets a workspace start at any address.
        self.workspace_bytes = used and round_up_to_alignment(used) + WORKSPACE_ALIGNMENT
        self.needs_preparing = bool(self.workspace_bytes or schedule.views or not schedule.is_fused)
        self._allocator = torch_internals.allocator_for(self.target.device)
        self.binder = Binder(declared, self.outputs, schedule, self.target)
        if symbolic.is_tracing():
            self._keys = [key for key, spec in declared.items() if not spec.is_virtual]
            layouts = [(declared[key].dims, declared[key].strides) for key in self._keys]
            self._layouts_at = symbolic.function_of(layouts)
            self._memory_at = symbolic.function_of(
                (self.workspace_bytes, self._virtual, self._views)
            )

    def at(self, sizes: Sizes) -> "Plan[K]":
        """A traced plan runs only as such a copy, which has numbers in place of its formulas."""
        plan = object.__new__(type(self))
        plan.__dict__ = vars(self).copy()
        plan.sizes, plan._misaligned_plans = sizes, {}
        plan.workspace_bytes, plan._virtual, plan._views = self._memory_at(sizes)
        return plan

    @functools.cached_property
    def declared(self) -> Mapping[K, TensorSpec]:
        declared = dict(self.declared_with_sizes)
        if self.sizes:
            for key, (dims, strides) in zip(self._keys, self._layouts_at(self.sizes), strict=True):
                declared[key] = attrs.evolve(declared[key], dims=dims, strides=strides)
        return declared

    def execute(self, pack: Pack, workspace: object, check_lengths: bool) -> dict[K, torch.Tensor]:
        memory = None
        if workspace is not None:
            memory = self.binder.checked_workspace(workspace, self.workspace_bytes)
        buffers, outputs, misaligned = self.binder.bind(pack, memory, self.sizes)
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
                    workspace = self._allocator()((size,), (1,), torch.uint8)
                except RuntimeError as failure:
                    raise out_of_memory("the workspace", size, failure) from None
            skip = -workspace.data_ptr() % WORKSPACE_ALIGNMENT
            if skip or workspace.nbytes > size:
                workspace = workspace[skip : skip + size - WORKSPACE_ALIGNMENT]
            typed = {dtype: workspace.view(dtype) for dtype in self._virtual_types}
            for uid, _, dims, strides, offset, dtype in self._virtual:
                base = typed[dtype]
                buffers[uid] = base.as_strided(dims, strides, base.storage_offset() + offset)
        for uid, base_uid, dims, strides, offset, _ in self._views:
            base = buffers[base_uid]
            buffers[uid] = base.as_strided(dims, strides, base.storage_offset() + offset)
        return workspace

    def launch(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        for run in self._runners:
            run(self.sizes, buffers, scratch)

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

    def for_misaligned(self, misaligned: Sequence[int]) -> "Plan[K]":
        """The plan for buffers with these uids that are less aligned than they promised."""
        if (uids := frozenset(misaligned)) not in self._misaligned_plans:
            names = [self.schedule.tensors[uid].name for uid in sorted(uids)]
            _LOG.info("building slower kernels, for the misaligned buffers of %s", names)
            by_rule = Selector(self.selector.dispatcher)
            function, declared = self.schedule.function, self.declared
            if self.sizes:
                function, declared = symbolic.at_sizes((function, declared), self.sizes)
            schedule = Schedule(function, self.schedule.fusion, misaligned=uids)
            self._misaligned_plans[uids] = Plan(declared, self.outputs, schedule, by_rule)
        return self._misaligned_plans[uids]

    def _launch_checking_lengths(self, buffers: Buffers, scratch: torch.Tensor | None) -> None:
        checks = checks_by_position(self.schedule, self.sizes)
        for position, run in enumerate([*self._runners, None]):
            for name, check in checks.get(position, ()):
                with naming_node(name):
                    check(buffers)
            if run:
                run(self.sizes, buffers, scratch)


def _place(tensor: TensorSpec, base_uid: int | None, offset: int) -> _Place:
    stored = tensor.stored
    elements = offset // stored.torch_type.itemsize
    return tensor.uid, base_uid, stored.dims, stored.strides, elements, stored.torch_type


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
