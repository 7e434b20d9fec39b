"""The benchmark's results as a bar chart."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hipdnn_py.tools.bench.contest import Row, by_suite

_COLOURS = ("#d9480f", "#5c7cfa", "#868e96", "#38a3a5", "#b197fc", "#c9a227")
_INCHES_PER_BAR = 0.14


def chart(title: str, all_rows: Sequence[Row]) -> Figure:
    """A plot for each suite, with a bar for each contender."""
    names = list(dict.fromkeys(name for row in all_rows for name in row.measurements))
    suites, pitch = by_suite(all_rows), len(names) + 1  # A bar's width is left between shapes.
    height = 0.7 + 0.8 * len(suites) + _INCHES_PER_BAR * pitch * len(all_rows)
    figure = Figure(figsize=(9, height), layout="constrained")
    figure.suptitle(title, fontsize="medium")
    grid = figure.add_gridspec(len(suites), height_ratios=[len(rows) for rows in suites.values()])
    for index, (suite, rows) in enumerate(suites.items()):
        plot = figure.add_subplot(grid[index], title=suite, xlabel=rows[0].unit, xmargin=0.1)
        for number, row in enumerate(rows):
            for name, found in row.measurements.items():
                slot = names.index(name)
                bar = plot.barh(number * pitch + slot, found.rate, color=_COLOURS[slot])
                plot.bar_label(bar, fmt="{:,.0f}", padding=2, fontsize="x-small")
        middles = [number * pitch + (len(names) - 1) / 2 for number in range(len(rows))]
        plot.set_yticks(middles, [row.workload.label for row in rows])
        plot.set_ylim(len(rows) * pitch - 1, -1)
    swatches = [Patch(color=_COLOURS[slot], label=name) for slot, name in enumerate(names)]
    figure.legend(handles=swatches, loc="outside lower center", ncols=len(names))
    return figure
