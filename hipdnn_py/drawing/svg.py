"""A picture as SVG, laid out in rows, so that a notebook needs no Graphviz."""

import itertools
import statistics
from collections.abc import Hashable, Iterable
from html import escape
from typing import Any, NamedTuple

import networkx as nx

from hipdnn_py.drawing.picture import Box, Picture

# Pixels.
CHARACTER, LINE = 7.3, 15
_PADDING, _GAP, _ROW_GAP = 8, 16, 36
_ARROWHEAD = (
    '<marker id="head" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" '
    'orient="auto"><path d="M0 0L8 4L0 8z" fill="#555"/></marker>'
)


class _Place(NamedTuple):
    centre: float
    top: float
    width: float
    height: float


def document(width: float, height: float, elements: Iterable[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="monospace" font-size="12">\n'
        '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(elements) + "\n</svg>\n"
    )


def text(x: float, y: float, content: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(content)}</text>'


def of(picture: Picture) -> str:
    levels = _levels(picture)
    # An arrow has a stop in each row that it passes, which keeps it clear of the boxes there.
    routes: list[list[Hashable]] = []
    for source, target in picture.arrows:
        stops = [(source, level) for level in range(levels[source] + 1, levels[target])]
        levels |= {stop: stop[1] for stop in stops}
        routes.append([source, *stops, target])
    places = _places(picture, _rows(levels, routes))
    width = max(
        [len(picture.title) * CHARACTER, *(p.centre + p.width / 2 for p in places.values())]
    )
    height = max((place.top + place.height for place in places.values()), default=LINE)
    elements = [_ARROWHEAD, text(_GAP, _GAP, picture.title, "start")]
    elements += [_arrow([places[stop] for stop in route]) for route in routes]
    elements += [_box(box, places[at]) for at, box in enumerate(picture.boxes)]
    return document(width + 2 * _GAP, height + _GAP, elements)


def _levels(picture: Picture) -> dict[Any, int]:
    """An input sits just above its first reader. The members of a cycle share a row."""
    flow: nx.DiGraph[int] = nx.DiGraph(picture.arrows)
    flow.add_nodes_from(range(len(picture.boxes)))
    acyclic = nx.condensation(flow)
    generations = enumerate(nx.topological_generations(acyclic))
    levels = {
        at: n for n, parts in generations for p in parts for at in acyclic.nodes[p]["members"]
    }
    for at in flow:
        if not flow.in_degree(at) and flow.out_degree(at):
            levels[at] = min(levels[reader] for reader in flow.successors(at)) - 1
    return levels


def _rows(levels: dict[Any, int], routes: list[list[Hashable]]) -> list[list[Any]]:
    """Sorted, up and then down, by where the neighbours are, which undoes most crossings."""
    links: nx.Graph[Any] = nx.Graph(pair for route in routes for pair in itertools.pairwise(route))
    links.add_nodes_from(levels)
    by_level = itertools.groupby(sorted(levels, key=levels.__getitem__), levels.__getitem__)
    rows = [list(members) for _, members in by_level]
    for settled, row in (*itertools.pairwise(rows[::-1]), *itertools.pairwise(rows)):
        shares = {member: (at + 0.5) / len(settled) for at, member in enumerate(settled)}
        pulls = {
            member: [shares[other] for other in links[member] if other in shares]
            or [(at + 0.5) / len(row)]
            for at, member in enumerate(row)
        }
        row.sort(key={member: statistics.fmean(pull) for member, pull in pulls.items()}.__getitem__)
    return rows


def _places(picture: Picture, rows: list[list[Any]]) -> dict[Any, _Place]:
    def size_of(member: Any) -> tuple[float, float]:
        if not isinstance(member, int):
            return 0, 0
        lines = picture.boxes[member].lines
        return max(map(len, lines)) * CHARACTER + 2 * _PADDING, len(lines) * LINE + _PADDING

    widths = [sum(size_of(member)[0] + _GAP for member in row) for row in rows]
    places, top, widest = {}, 2.0 * _GAP, max(widths, default=0)
    for row, row_width in zip(rows, widths, strict=True):
        left, tallest = (widest - row_width) / 2 + _GAP, max(size_of(member)[1] for member in row)
        for member in row:
            width, height = size_of(member)
            height = height or tallest
            places[member] = _Place(left + width / 2, top + (tallest - height) / 2, width, height)
            left += width + _GAP
        top += tallest + _ROW_GAP
    return places


def _arrow(stops: list[_Place]) -> str:
    path: list[str] = []
    for above, below in itertools.pairwise(stops):
        start = above.top + above.height
        # Arrows spread over the top of a box, each on the side that it comes from.
        end = below.centre + max(
            -below.width / 3, min(below.width / 3, (above.centre - below.centre) / 3)
        )
        middle = (start + below.top) / 2
        path.append(f"{'L' if path else 'M'}{above.centre:.0f} {start:.0f}")
        path.append(
            f"C{above.centre:.0f} {middle:.0f} {end:.0f} {middle:.0f} {end:.0f} {below.top:.0f}"
        )
    return f'<path d="{"".join(path)}" fill="none" stroke="#555" marker-end="url(#head)"/>'


def _box(box: Box, place: _Place) -> str:
    frame = (
        f'<rect x="{place.centre - place.width / 2:.0f}" y="{place.top:.0f}" '
        f'width="{place.width:.0f}" height="{place.height:.0f}" rx="{8 * box.is_node}" '
        f'fill="{box.colour}" stroke="#555"/>'
    )
    lines = enumerate(box.lines, 1)
    return frame + "".join(text(place.centre, place.top + n * LINE, line) for n, line in lines)
