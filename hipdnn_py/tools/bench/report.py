"""The benchmark's results, as tables, as JSON or as a chart."""

import importlib.metadata
import itertools
import json
import statistics
from collections.abc import Sequence

import attrs
import torch

from hipdnn_py.drawing import svg
from hipdnn_py.tools.bench.contest import Row

_COLOURS = ("#d9480f", "#5c7cfa", "#868e96", "#38a3a5", "#b197fc", "#c9a227")
_LONGEST_BAR = 360


def as_json(rows: Sequence[Row]) -> str:
    listed = [{**attrs.asdict(row), "ratio": row.ratio} for row in rows]
    return json.dumps({"machine": _machine(), "rows": listed}, indent=2)


def as_tables(rows: Sequence[Row]) -> str:
    return "\n\n".join([_heading(), *(_table(members) for _, members in _by_suite(rows))])


def as_chart(rows: Sequence[Row]) -> str:
    """SVG, with a bar for each contender. Each suite has its own scale."""
    names = list(dict.fromkeys(name for row in rows for name in row.measurements))
    colours = dict(zip(names, itertools.cycle(_COLOURS)))
    left = (max(len(row.workload.label) for row in rows) + 3) * svg.CHARACTER
    y, heading = svg.LINE, _heading()
    elements = [svg.text(svg.CHARACTER, y, heading, "start")]
    for suite, members in _by_suite(rows):
        y += 2 * svg.LINE
        elements.append(svg.text(svg.CHARACTER, y, f"{suite}, in {members[0].unit}", "start"))
        fastest = max(one.rate for row in members for one in row.measurements.values())
        for row in members:
            y += svg.LINE // 2
            elements.append(svg.text(left - svg.CHARACTER, y + svg.LINE, row.workload.label, "end"))
            for name, found in row.measurements.items():
                y, length = y + svg.LINE, _LONGEST_BAR * found.rate / fastest
                elements += [
                    f'<rect x="{left:.0f}" y="{y - 10}" width="{length:.1f}" height="12" '
                    f'fill="{colours[name]}"/>',
                    svg.text(
                        left + length + svg.CHARACTER, y, f"{found.rate:,.0f} {name}", "start"
                    ),
                ]
    beside = (max(map(len, names)) + 11) * svg.CHARACTER
    width = max(left + _LONGEST_BAR + beside, (len(heading) + 2) * svg.CHARACTER)
    return svg.document(width, y + svg.LINE, elements)


def _by_suite(rows: Sequence[Row]) -> list[tuple[str, list[Row]]]:
    suites = dict.fromkeys(row.suite for row in rows)
    return [(suite, [row for row in rows if row.suite == suite]) for suite in suites]


def _heading() -> str:
    return ", ".join(f"{name} {value}" for name, value in _machine().items())


def _machine() -> dict[str, str]:
    return {
        "GPU": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "Triton": importlib.metadata.version("triton"),
        "cuDNN": str(torch.backends.cudnn.version()),  # type: ignore[no-untyped-call]
    }


def _table(rows: Sequence[Row]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in (*row.measurements, *row.failures)))
    cells = [["shape", *names, "ratio"]]
    for row in rows:
        found = [row.measurements.get(name) for name in names]
        figures = [f"{one.rate:.0f} ({one.peak_mib:.0f})" if one else "-" for one in found]
        cells.append([row.workload.label, *figures, f"{row.ratio:.2f}" if row.ratio else "-"])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [f"{rows[0].suite}: {rows[0].unit} (peak MiB); ratio to the fastest peer"]
    for label, *figures in cells:
        padded = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=True))
        lines.append("  ".join([label.ljust(widths[0]), *padded]))
    if ratios := [row.ratio for row in rows if row.ratio]:
        mean = statistics.geometric_mean(ratios)
        lines.append(f"geometric mean {mean:.2f}, lowest {min(ratios):.2f}")
    for row in rows:
        lines += [f"{peer}, {row.workload.label}: {why}" for peer, why in row.failures.items()]
    return "\n".join(lines)
