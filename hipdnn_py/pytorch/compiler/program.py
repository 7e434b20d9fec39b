"""An aten graph as a new one, in which a call of a region stands for its nodes."""

import functools
import operator
from collections.abc import Callable

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import Argument

from hipdnn_py.common.garbage import uncollected
from hipdnn_py.common.torch_internals import hint_of
from hipdnn_py.ir.sizes import Sizes
from hipdnn_py.pytorch.compiler import rewrites
from hipdnn_py.pytorch.compiler.build_cache import BuildCache
from hipdnn_py.pytorch.compiler.input_layouts import dense_in_order
from hipdnn_py.pytorch.compiler.nodes import example_of, tensor_of, tensors_of
from hipdnn_py.pytorch.compiler.partition import ONLY_SAVED, Objections, Part, Partition
from hipdnn_py.pytorch.compiler.region import Region
from hipdnn_py.pytorch.compiler.settings import Flags, Settings
from hipdnn_py.pytorch.compiler.support import Support
from hipdnn_py.pytorch.compiler.symbols import symbol_of, symbols_in, value_at
from hipdnn_py.pytorch.compiler.torch_internals import has_hint

_CPU = torch.device("cpu")


class Program:
    """It takes its arguments as a list, and empties that, so that each is freed after its use."""

    @uncollected()
    def __init__(self, module: GraphModule, settings: Settings) -> None:
        devices = (one.device for node in module.graph.nodes for one in tensors_of(node))
        self.device = next((device for device in devices if device.type == "cuda"), _CPU)
        self._selector = settings.selector_for(self.device)
        self._cache = BuildCache.of(module, self._selector)
        rewrites.apply(module.graph)
        placeholders = module.graph.find_nodes(op="placeholder")

        self._graph, self._new = Graph(), dict[Node, Node]()
        arguments = self._graph.placeholder("arguments")
        for position, node in enumerate(placeholders):
            self._new[node] = self._call(operator.getitem, arguments, position)
        self._graph.call_method("clear", (arguments,))
        self._symbols: dict[str, Node] = {}
        hints = {name: hint_of(number) for name, number in self._find_symbols(placeholders)}

        self.partition = Partition(module.graph, hints, self._objections(module.graph, hints))
        self.regions: list[Region] = []
        for one in self.partition.order:
            if isinstance(one, Part):
                self._add_region(one)
            elif one.op != "placeholder":
                self._new[one] = self._graph.node_copy(one, self._argument)
            elif one.meta.get(ONLY_SAVED) and self.partition.is_read_by_pytorch(one):
                self._restore_layout(one)
        self._run = GraphModule(module, self._graph).forward

    def __call__(self, arguments: list[object]) -> object:
        return self._run(arguments)

    def _objections(self, graph: Graph, hints: Sizes) -> Objections:
        find = functools.partial(Support(self.device, hints, self._selector).objections_in, graph)
        return self._cache.objections(Flags.now(self.device), find) if self._cache else find()

    def _call(self, function: Callable[..., object], *arguments: Argument) -> Node:
        return self._graph.call_function(function, arguments)

    def _find_symbols(self, placeholders: list[Node]) -> list[tuple[str, torch.SymInt]]:
        """Each is an argument, or a dim or a stride of one. Those from the data have no hint."""
        found = []
        for node in placeholders:
            example, new = example_of(node), self._new[node]
            places: list[tuple[object, str, int]] = [(example, "", 0)]
            if isinstance(example, torch.Tensor) and example.layout is torch.strided:
                places += [(n, "size", axis) for axis, n in enumerate(example.shape)]
                places += [(n, "stride", axis) for axis, n in enumerate(example.stride())]
            for number, method, axis in places:
                if not isinstance(number, torch.SymInt) or not has_hint(number):
                    continue
                if (name := symbol_of(number)) and name not in self._symbols:
                    self._symbols[name] = (
                        self._graph.call_method(method, (new, axis)) if method else new
                    )
                    found.append((name, number))
        return found

    def _argument(self, node: Node) -> Node:
        if node not in self._new:  # It is a formula of the symbols.
            number, names = example_of(node), sorted({*symbols_in(example_of(node))})

            def formula(*values: int) -> int:
                return value_at(number, dict(zip(names, values, strict=True)))  # type: ignore[arg-type]

            is_symbol = symbol_of(number) is not None
            symbols = [self._symbols[name] for name in names]
            self._new[node] = symbols[0] if is_symbol else self._call(formula, *symbols)
        return self._new[node]

    def _add_region(self, part: Part) -> None:
        self.regions.append(region := Region(part, self.device, self._selector, self._cache))

        def run_region(values: tuple[int, ...], tensors: list[torch.Tensor]) -> list[torch.Tensor]:
            return region(values, tensors)

        # The list is made in a statement of its own, after which the graph lets go of the tensors.
        tensors = self._call(list, tuple(self._new[node] for node in part.inputs))
        results = self._call(
            run_region, tuple(self._symbols[name] for name in part.symbols), tensors
        )
        for position, node in enumerate(part.outputs):
            self._new[node] = self._call(operator.getitem, results, position)

    def _restore_layout(self, node: Node) -> None:
        """The forward graph may have saved it in another layout than PyTorch's ops expect."""
        strides = tensor_of(node).stride()
        if all(map(has_hint, strides)):
            self._new[node] = self._call(dense_in_order, self._new[node], [*map(hint_of, strides)])
