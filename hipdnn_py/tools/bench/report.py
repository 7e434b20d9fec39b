"""The benchmark's results, as tables or as JSON."""

import json
import math
import statistics
from collections.abc import Mapping, Sequence

import attrs
import torch
from rich.table import Column

from hipdnn_py.dispatch import timing
from hipdnn_py.tools.bench.contest import Row, by_suite
from hipdnn_py.tools.tables import print_table

_SLOWEST = 10


def measure_machine() -> dict[str, str | int]:
    """The speed of a plain copy tells whether this GPU is as fast as others of its model."""
    import triton

    source, destination = torch.zeros(2, 2**30, dtype=torch.uint8, device="cuda")
    seconds = timing.median_seconds({"copy": lambda: destination.copy_(source)}, source.device)
    return {
        "GPU": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "Triton": triton.__version__,
        "cuDNN": str(torch.backends.cudnn.version()),  # type: ignore[no-untyped-call]
        "copy GB/s": round(2 * source.nbytes / seconds["copy"] / 1e9),  # Read and written.
    }


def as_json(machine: Mapping[str, str | int], rows: Sequence[Row]) -> str:
    listed = [{**attrs.asdict(row), "ratio": row.ratio} for row in rows]
    return json.dumps({"machine": machine, "rows": listed}, indent=2)


def print_tables(all_rows: Sequence[Row]) -> None:
    for suite, rows in by_suite(all_rows).items():
        print(f"\n{suite}: {rows[0].unit} (peak MiB); ratio to the fastest peer")
        names = list(dict.fromkeys(n for row in rows for n in (*row.measurements, *row.failures)))
        columns = [Column(name, justify="right") for name in (*names, "ratio")]
        print_table(["shape", *columns], [_cells(row, names) for row in rows])
        if ratios := [row.ratio for row in rows if row.ratio]:
            mean = statistics.geometric_mean(ratios)
            print(f"geometric mean {mean:.2f}, lowest {min(ratios):.2f}")
        if len(ratios) > 2 * _SLOWEST:  # In so long a table they would be hard to find.
            for row in sorted(rows, key=lambda row: row.ratio or math.inf)[:_SLOWEST]:
                print(f"{row.ratio:.2f} {row.workload.label}")
        for row in rows:
            if row.remark:
                print(f"{row.workload.label}: {row.remark}")
            for peer, reason in row.failures.items():
                print(f"{peer}, {row.workload.label}: {reason}")


def _cells(row: Row, names: Sequence[str]) -> list[str]:
    found = [row.measurements.get(name) for name in names]
    figures = [f"{one.rate:.0f} ({one.peak_mib:.0f})" if one else "-" for one in found]
    return [row.workload.label, *figures, f"{row.ratio:.2f}" if row.ratio else "-"]
