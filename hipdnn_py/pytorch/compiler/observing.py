"""Running a model once to see its programs, and putting each of them in words."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch.fx import GraphModule, Node

from hipdnn_py.dispatch.target import Target
from hipdnn_py.pytorch.compiler.nodes import is_view, tensors_of
from hipdnn_py.pytorch.compiler.program import Program
from hipdnn_py.pytorch.compiler.region import Region
from hipdnn_py.pytorch.compiler.region_plan import RegionPlan
from hipdnn_py.pytorch.compiler.settings import Settings
from hipdnn_py.pytorch.compiler.torch_internals import Boxed, Overload, leaves
from hipdnn_py.pytorch.compiler.tracing import compiled
from hipdnn_py.runtime.plan import explained


def programs_run_by(
    model: Callable[..., object], inputs: Sequence[object], keywords: Mapping[str, object]
) -> list[tuple[Program, str]]:
    """Each time that one ran, with its direction."""
    calls = []

    def noted(program: Program, direction: str, *_: object) -> Boxed:
        def run(arguments: list[object]) -> object:
            calls.append((program, direction))
            return program(arguments)

        return run

    def backend(module: GraphModule, examples: Sequence[object]) -> Callable[..., object]:
        return compiled(module, examples, Settings(), noted)

    results = leaves(torch.compile(model, backend=backend)(*inputs, **keywords))
    outputs = [one for one in results if isinstance(one, torch.Tensor) and one.grad_fn]
    if outputs:
        seeds = [torch.ones_like(output) for output in outputs]
        torch.autograd.grad(outputs, _variables_behind(outputs), seeds, allow_unused=True)
    return calls


def _variables_behind(outputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    waiting = [output.grad_fn for output in outputs]
    seen = set()
    while waiting:
        if (function := waiting.pop()) is not None and function not in seen:
            seen.add(function)
            waiting += [earlier for earlier, _ in function.next_functions]
    return [function.variable for function in seen if hasattr(function, "variable")]


class Account:
    """Of one program that has run."""

    def __init__(self, program: Program, direction: str, target: Target | None) -> None:
        self.launches, self.lines = 0, [f"{direction.capitalize()} graph:"]
        self.left_out: list[tuple[str, str]] = []
        self._selector = Settings().selector_for(target) if target else None
        regions = {region.part: region for region in program.regions}
        for one in program.partition.order:
            if not isinstance(one, Node):
                self._add_region(regions[one])
            elif one in program.partition.objections and not is_view(one) and _has_tensors(one):
                self._leave_out(one, program.partition.objections[one])

    def _add_region(self, region: Region) -> None:
        built = region.latest and region.built(*region.latest, self._selector)
        if not isinstance(built, RegionPlan):
            reason = f"its region does not build: {built or 'an input is not as traced'}"
            for node in region.part.nodes:
                self._leave_out(node, reason)
            return
        self.launches += sum(len(choice.step.kernels) for choice in built.choices)
        self.lines += [f"  {line}" for line in explained(built.schedule, built.choices)]

    def _leave_out(self, node: Node, reason: str) -> None:
        target = node.target
        op = str(target) if isinstance(target, Overload | str) else target.__name__
        self.left_out.append((op, reason))
        self.lines.append(f"  node {node.name!r}: {op} is left to PyTorch, since {reason}")


def _has_tensors(node: Node) -> bool:
    """The others do arithmetic on sizes, or check one."""
    return any(tensors_of(one) for one in (node, *node.all_input_nodes))
