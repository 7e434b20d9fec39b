"""The benchmark's results, as tables or as JSON."""

import importlib.metadata
import json
import statistics
from collections.abc import Sequence

import attrs
import torch

from hipdnn_py.bench.contest import Row


def as_json(rows: Sequence[Row]) -> str:
    listed = [{**attrs.asdict(row), "ratio": row.ratio} for row in rows]
    return json.dumps({"machine": _machine(), "rows": listed}, indent=2)


def as_tables(rows: Sequence[Row]) -> str:
    parts = [", ".join(f"{name} {value}" for name, value in _machine().items())]
    for suite in dict.fromkeys(row.suite for row in rows):
        parts.append(_table([row for row in rows if row.suite == suite]))
    return "\n\n".join(parts)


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
