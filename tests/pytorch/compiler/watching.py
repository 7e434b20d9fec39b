"""Compiling a function, and seeing what became of its ops."""

import copy

import torch
from torch.utils import _pytree

from hipdnn_py.pytorch.compiler.nodes import is_view, tensors_of
from hipdnn_py.pytorch.compiler.settings import Settings
from hipdnn_py.pytorch.compiler.tracing import compiled
from tests.support.memory import DEVICE


class Watched:
    def __init__(self, function, **options):
        self.programs = []
        self._compiled = torch.compile(function, backend=self._backend, **options)

    def __call__(self, *arguments, **keywords):
        return self._compiled(*arguments, **keywords)

    def _backend(self, module, examples):
        return compiled(module, examples, Settings(), self._noted)

    def _noted(self, program, *_):
        self.programs.append(program)
        return program

    @property
    def regions(self):
        return [region for program in self.programs for region in program.regions]

    @property
    def taken(self):
        """The ops of the regions, and the views that those read."""
        nodes = [node for region in self.regions for node in region.part.nodes]
        for node in nodes:
            nodes += filter(is_view, node.all_input_nodes)
        return {node.target for node in nodes}

    @property
    def left_out(self):
        return {
            str(node.target): reason
            for program in self.programs
            for node, reason in program.partition.objections.items()
            if tensors_of(node) and not is_view(node)
        }

    @property
    def builds(self):
        return [region.built(*region.latest) for region in self.regions if region.latest]

    @property
    def groups(self):
        return [group for built in self.builds for group in built.schedule.groups]


def randn(*dims, grad=False):
    return torch.randn(dims, device=DEVICE, requires_grad=grad)


def _all_that_shows(function, inputs, parameters):
    """The results, the inputs as they are afterwards, and the gradients."""
    inputs = copy.deepcopy(inputs)
    results = _pytree.tree_leaves(function(*inputs))
    reached = [one for one in results if isinstance(one, torch.Tensor) and one.requires_grad]
    varied = [one for one in (*inputs, *parameters) if one.requires_grad]
    torch.manual_seed(1)
    seeds = [torch.randn(one.shape).to(one) for one in reached]
    gradients = (
        torch.autograd.grad(reached, varied, seeds, materialize_grads=True) if reached else ()
    )
    return [*results, *inputs], gradients


def assert_as_eager(function, *inputs, tolerance=1e-5, watched=None):
    """`tolerance` is a share of the largest element. Results have eager's strides too."""
    watched = Watched(function) if watched is None else watched
    parameters = list(function.parameters()) if isinstance(function, torch.nn.Module) else []
    expected, expected_gradients = _all_that_shows(function, inputs, parameters)
    found, gradients = _all_that_shows(watched, inputs, parameters)
    # Some gradients are zero but for rounding, so each is judged beside the largest.
    floor = max([0, *map(_largest, expected_gradients)])
    for ours, eager in zip([*found, *gradients], [*expected, *expected_gradients], strict=True):
        scale = max(_largest(eager), floor) if isinstance(eager, torch.Tensor) else 0
        torch.testing.assert_close(ours, eager, rtol=0, atol=tolerance * scale, equal_nan=True)
    for ours, eager in zip(found, expected, strict=True):
        if isinstance(eager, torch.Tensor):
            assert _steps(ours) == _steps(eager)
    return watched


def _largest(tensor):
    return tensor.double().nan_to_num(0, 0, 0).abs().max().item() if tensor.numel() else 0


def _steps(tensor):
    return [step for step, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1]
