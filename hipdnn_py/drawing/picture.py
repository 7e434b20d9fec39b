"""What a picture of a graph shows, whatever draws it."""

from collections.abc import Sequence

import attrs

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.errors import HipdnnError
from hipdnn_py.ops import topology
from hipdnn_py.ops.attributes import GraphAttributes
from hipdnn_py.ops.topology import AnyNode
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.runtime.operation_graph import OperationGraph
from hipdnn_py.tensor import TensorAttributes

_LONGEST_NAME, _LONGEST_TITLE = 60, 240
_GROUP_COLOURS = ("#cfe3f7", "#fbdcc0", "#d3ecd0", "#e6d6f2", "#f8efb9", "#f7d0d8", "#c9ecea")


@attrs.frozen
class Box:
    """A node, or a tensor that is not virtual. Its lines hold only printable characters."""

    lines: tuple[str, ...]
    is_node: bool = False
    group: int | None = None  # The first that runs it, counted from 1.

    @property
    def colour(self) -> str:
        return _GROUP_COLOURS[(self.group - 1) % len(_GROUP_COLOURS)] if self.group else "#ffffff"


@attrs.frozen
class Picture:
    title: str
    boxes: Sequence[Box]
    arrows: Sequence[tuple[int, int]]  # Between positions in `boxes`.

    @classmethod
    def of(cls, settings: GraphAttributes, nodes: Sequence[AnyNode]) -> "Picture":
        """The nodes stay as they are. A faulty graph is drawn too, with the fault as its title."""
        title, groups, nodes = settings.name, {}, topology.copied(nodes)
        try:
            groups = _groups(settings, nodes)
        except HipdnnError as failure:
            title = str(failure)
        boxes = [_node_box(node, groups.get(at, [])) for at, node in enumerate(nodes)]
        written = [(t, at) for at, n in enumerate(nodes) for t in n.outputs().values()]
        sources, arrows = dict(written), []
        for tensor, at in written:
            if not tensor.is_virtual:
                arrows.append((at, len(boxes)))
                boxes.append(_tensor_box(tensor))
        for at, node in enumerate(nodes):
            for tensor in dict.fromkeys(node.inputs().values()):
                if tensor not in sources:
                    sources[tensor] = len(boxes)
                    boxes.append(_tensor_box(tensor))
                arrows.append((sources[tensor], at))
        return cls(_printable(title, _LONGEST_TITLE), boxes, arrows)


def _groups(settings: GraphAttributes, nodes: Sequence[AnyNode]) -> dict[int, list[int]]:
    """Validates the nodes. By position, the groups that compute each."""
    ordered = topology.validate(nodes, must_be_connected=settings.strict_hipdnn)
    schedule = Schedule(OperationGraph.of(nodes, ordered).function())
    groups: dict[int, list[int]] = {}
    for number, group in enumerate(schedule.groups, 1):
        for origin in group.origins:
            groups.setdefault(origin.position, []).append(number)
    return groups


def _node_box(node: AnyNode, groups: list[int]) -> Box:
    mode = getattr(getattr(node.attributes, "mode", None), "name", "")
    lines = [f"{node.op} {mode}".strip().lower(), _printable(node.name)]
    lines += [f"with {option}" for option in getattr(node, "score_mods", ())]
    lines += [f"{port}: {_shape(t)}" for port, t in node.outputs().items() if t.is_virtual]
    if groups:
        lines.append(f"group{'s' * (len(groups) > 1)} {', '.join(map(str, groups))}")
    return Box(tuple(lines), is_node=True, group=groups[0] if groups else None)


def _tensor_box(tensor: TensorAttributes) -> Box:
    if tensor.get_has_compile_time_constant():
        return Box((f"{tensor.value:g}",))
    return Box((_printable(tensor.name), _shape(tensor)))


def _shape(tensor: TensorAttributes) -> str:
    data_type = "" if tensor.data_type is DataType.NOT_SET else short_name(tensor.data_type)
    return f"{data_type} {tensor.dim or '?'}".strip()


def _printable(text: object, longest: int = _LONGEST_NAME) -> str:
    whole = str(text)
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in whole[:longest])
    return shown + "…" * (len(whole) > longest)
