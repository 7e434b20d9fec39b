"""Pictures of a graph's nodes, shapes and fusion groups. Graphviz lays them out."""

import collections
import shutil
from collections.abc import Sequence

from hipdnn_py.dtypes import DataType, short_name
from hipdnn_py.errors import require
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.tensor import TensorAttributes

_LONGEST_NAME, _LONGEST_TITLE = 60, 240
_MOST_NODES_IN_A_NOTEBOOK = 300  # Graphviz's time grows faster than the count of nodes.
_GROUP_COLOURS = ("#cfe3f7", "#fbdcc0", "#d3ecd0", "#e6d6f2", "#f8efb9", "#f7d0d8", "#c9ecea")
_NEEDS_DOT = (
    "a picture needs Graphviz's `dot` program; install it with `apt install graphviz`, "
    "`brew install graphviz` or `conda install graphviz`"
)


class Picture:
    """A round box for each node, and a square one for each tensor that is not virtual."""

    def __init__(self, title: str, nodes: Sequence[AnyNode], groups: Sequence[Group]) -> None:
        self._title, self.nodes = _printable(title, _LONGEST_TITLE), nodes
        # By a node's position, the groups that compute it, counted from 1.
        self._groups: dict[int, list[int]] = collections.defaultdict(list)
        for number, group in enumerate(groups, 1):
            for origin in group.origins:
                self._groups[origin.position].append(number)

    def to_dot(self) -> str:
        import graphviz  # Only programs that draw pay for its import.

        def label(*lines: str) -> str:
            """Graphviz would read backslashes, HTML's entities and <…> as its own markup."""
            escaped = [graphviz.escape(line.replace("&", "&amp;")) for line in lines]
            return graphviz.nohtml(r"\n".join(escaped))  # type: ignore[no-any-return]

        dot = graphviz.Digraph()
        dot.attr(label=label(self._title), labelloc="t", fontname="monospace")
        # `newrank` lets groups span any rows. `nslimit` bounds the time spent on long arrows.
        dot.attr(newrank="true", nslimit="5")
        dot.attr("node", shape="box", fontname="monospace", fontsize="10")
        sources: dict[TensorAttributes, str] = {}  # The box that a tensor's arrows start from.
        for position, node in enumerate(self.nodes):
            box, groups = f"node{position}", self._groups[position]
            dot.node(box, label(*self._lines_of(position)), style="rounded")
            if groups:
                colour = _GROUP_COLOURS[(groups[0] - 1) % len(_GROUP_COLOURS)]
                with dot.subgraph(name=f"cluster{groups[0]}") as cluster:
                    cluster.attr(label="", style="dashed")
                    cluster.node(box, style="filled,rounded", fillcolor=colour)
            for port, tensor in node.outputs().items():
                sources[tensor] = box
                if not tensor.is_virtual:
                    dot.node(f"{box}_{port}", label(*_tensor_lines(tensor)))
                    dot.edge(box, f"{box}_{port}")
        for position, node in enumerate(self.nodes):
            for tensor in dict.fromkeys(node.inputs().values()):
                if tensor not in sources:
                    sources[tensor] = f"input{len(sources)}"
                    dot.node(sources[tensor], label(*_tensor_lines(tensor)))
                dot.edge(sources[tensor], f"node{position}")
        return str(dot.source)

    def to_svg(self) -> str:
        import graphviz

        require(shutil.which("dot"), _NEEDS_DOT)
        return str(graphviz.pipe_string("dot", "svg", self.to_dot(), encoding="utf-8"))

    def for_notebook(self) -> dict[str, str]:
        """By MIME type: a line of text for each node, and the picture if it can be drawn."""
        lines = [self._title, *(" | ".join(self._lines_of(at)) for at in range(len(self.nodes)))]
        if not shutil.which("dot"):
            return {"text/plain": "\n".join([*lines, f"({_NEEDS_DOT})"])}
        if len(self.nodes) > _MOST_NODES_IN_A_NOTEBOOK:
            return {"text/plain": "\n".join([*lines, "(to_svg() draws it, which may take long)"])}
        return {"text/plain": "\n".join(lines), "image/svg+xml": self.to_svg()}

    def _lines_of(self, position: int) -> list[str]:
        node, groups = self.nodes[position], self._groups[position]
        mode = getattr(getattr(node.attributes, "mode", None), "name", "")
        lines = [f"{node.op} {mode}".strip().lower(), _printable(node.name)]
        lines += [f"with {option}" for option in getattr(node, "score_mods", ())]
        lines += [f"{port}: {_shape(t)}" for port, t in node.outputs().items() if t.is_virtual]
        if groups:
            lines.append(", ".join(f"group {number}" for number in groups))
        return lines


def _tensor_lines(tensor: TensorAttributes) -> list[str]:
    if tensor.get_has_compile_time_constant():
        return [f"{tensor.value:g}"]
    return [_printable(tensor.name), _shape(tensor)]


def _shape(tensor: TensorAttributes) -> str:
    data_type = "" if tensor.data_type is DataType.NOT_SET else short_name(tensor.data_type)
    return f"{data_type} {tensor.dim or '?'}".strip()


def _printable(text: object, longest: int = _LONGEST_NAME) -> str:
    """Of any name, since a graph that has one of the wrong type is drawn too."""
    whole = str(text)
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in whole[:longest])
    return f"{shown}…" if len(whole) > longest else shown
