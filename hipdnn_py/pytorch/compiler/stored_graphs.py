"""An aten graph of fixed shapes as plain data, which PyTorch's cache on disk can hold."""

import functools
import operator
from collections.abc import Callable
from typing import NamedTuple

import attrs
import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import Argument, map_aggregate

from hipdnn_py.common.garbage import uncollected
from hipdnn_py.pytorch.compiler import torch_internals
from hipdnn_py.pytorch.compiler.nodes import example_of, tensors_of
from hipdnn_py.pytorch.compiler.partition import ONLY_SAVED
from hipdnn_py.pytorch.compiler.torch_internals import Overload, leaves

_GETITEM = "getitem"


@attrs.frozen
class _Result:
    """Stands for a node, among the arguments of a later one."""

    name: str


@attrs.frozen
class _Example:
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    dtype: torch.dtype
    device: torch.device
    storage: int  # Its number. Views of one tensor have the same.


class _StoredNode(NamedTuple):
    kind: str
    name: str
    target: str
    arguments: Argument
    example: Argument
    is_only_saved: bool


class StoredGraph(NamedTuple):
    nodes: list[_StoredNode]
    storage_bytes: list[int]
    constants: dict[str, tuple[torch.Tensor, torch.device]]  # Each is on the CPU, with its device.


def stored(module: GraphModule) -> StoredGraph | None:
    """None if it has more than ops on plain tensors, such as a subgraph or a symbolic dim."""
    if not all(_is_plain(node, module) for node in module.graph.nodes):
        return None
    storages: dict[torch.UntypedStorage, int] = {}

    def as_data(value: object) -> object:
        if isinstance(value, Node):
            return _Result(value.name)
        if not isinstance(value, torch.Tensor):
            return value
        storage = storages.setdefault(value.untyped_storage(), len(storages))
        layout = tuple(value.shape), value.stride(), int(value.storage_offset())
        return _Example(*layout, value.dtype, value.device, storage)

    nodes = [
        _StoredNode(
            kind=node.op,
            name=node.name,
            target=_GETITEM if node.target is operator.getitem else str(node.target),
            arguments=_mapped((node.args, node.kwargs), as_data),
            example=_mapped(example_of(node), as_data),
            is_only_saved=bool(node.meta.get(ONLY_SAVED)),
        )
        for node in module.graph.nodes
    ]
    # The cache pickles them under the tracer, which would refuse to copy one from a GPU.
    with torch_internals.outside_the_tracer():
        names = (one.target for one in nodes if one.kind == "get_attr")
        tensors = {name: getattr(module, name) for name in names}
        constants = {name: (tensor.cpu(), tensor.device) for name, tensor in tensors.items()}
    return StoredGraph(nodes, [storage.nbytes() for storage in storages], constants)


def _is_plain(node: Node, module: GraphModule) -> bool:
    if node.op == "get_attr":
        constant = getattr(module, str(node.target), None)
        return type(constant) is torch.Tensor and constant.is_contiguous()
    is_op = isinstance(node.target, Overload) or node.target is operator.getitem
    examples = leaves(example_of(node))
    return (
        (is_op or node.op in ("placeholder", "output"))
        and all(isinstance(one, torch.Tensor | int | float | None) for one in examples)
        and all(map(is_fixed_and_dense, tensors_of(node)))
    )


def is_fixed_and_dense(tensor: torch.Tensor) -> bool:
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized:
        return False
    numbers = *tensor.shape, *tensor.stride(), tensor.storage_offset()
    is_lazy = tensor.is_neg() or tensor.is_conj()
    return not is_lazy and all(isinstance(number, int) for number in numbers)


@uncollected()
def restored(graph: StoredGraph) -> GraphModule:
    storages = [
        torch.empty(size, dtype=torch.uint8, device="meta").untyped_storage()
        for size in graph.storage_bytes
    ]
    nodes: dict[str, Node] = {}
    example_on = torch_internals.maker_of_examples()

    def as_value(data: object) -> object:
        if isinstance(data, _Result):
            return nodes[data.name]
        if not isinstance(data, _Example):
            return data
        tensor = torch.empty(0, dtype=data.dtype, device="meta")
        tensor.set_(storages[data.storage], data.offset, data.shape, data.strides)
        return example_on(tensor, data.device)

    result = Graph()
    for one in graph.nodes:
        target = _op_named(one.target) if one.kind == "call_function" else one.target
        args, kwargs = _mapped(one.arguments, as_value)  # type: ignore[misc]
        node = nodes[one.name] = result.create_node(one.kind, target, args, kwargs, one.name)  # type: ignore[arg-type]
        node.meta = {"val": _mapped(one.example, as_value), ONLY_SAVED: one.is_only_saved}
    constants = {name: tensor.to(device) for name, (tensor, device) in graph.constants.items()}
    return GraphModule(constants, result)


def _mapped(nested: object, function: Callable[[object], object]) -> Argument:
    return map_aggregate(nested, function)  # type: ignore[arg-type,return-value,type-var]


@functools.cache
def _op_named(name: str) -> Callable[..., object]:
    op: Callable[..., object] = (
        operator.getitem if name == _GETITEM else operator.attrgetter(name)(torch.ops)
    )
    return op
