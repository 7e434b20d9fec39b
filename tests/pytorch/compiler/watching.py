"""Compiling a function, and seeing what became of its ops."""

import torch

from hipdnn_py.pytorch.compiler.nodes import is_view, tensors_of
from hipdnn_py.pytorch.compiler.settings import Settings
from hipdnn_py.pytorch.compiler.tracing import compiled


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
