"""A picture in Graphviz's language."""

from collections.abc import Iterable

from hipdnn_py.drawing.picture import Picture

# Graphviz reads its own escapes in a label, and HTML's entities.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def of(picture: Picture) -> str:
    lines = [
        f"label={_quoted([picture.title])}; labelloc=t; fontname=monospace",
        "node [shape=box, style=filled, fontname=monospace, fontsize=10]",
    ]
    clusters: dict[int, list[str]] = {}
    for at, box in enumerate(picture.boxes):
        style = ', style="filled,rounded"' * box.is_node
        lines.append(f'b{at} [label={_quoted(box.lines)}, fillcolor="{box.colour}"{style}]')
        if box.group:
            clusters.setdefault(box.group, []).append(f"b{at}")
    for group, members in sorted(clusters.items()):
        lines.append(f'subgraph cluster_{group} {{ label=""; style=dashed; {"; ".join(members)} }}')
    lines += [f"b{source} -> b{target}" for source, target in picture.arrows]
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _quoted(lines: Iterable[str]) -> str:
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'
