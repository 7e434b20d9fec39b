"""One row of the benchmark: check each contender, then time them side by side."""

import concurrent.futures
import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

import attrs
import torch

from hipdnn_py.dispatch import timing
from hipdnn_py.errors import ErrorCode, HipdnnError, require

OURS = "hipdnn_py"
Run = Callable[[], torch.Tensor]
Result = TypeVar("Result")

# Relative, in the Frobenius norm. Right bfloat16 results are near a third of this.
MAX_ERROR = 1e-2


class Labelled(Protocol):
    @property
    def label(self) -> str: ...


@attrs.frozen
class Measurement:
    milliseconds: float
    rate: float  # In the row's unit.
    peak_mib: float


@attrs.frozen
class Row:
    suite: str
    workload: Labelled  # A frozen record, whose fields go into the JSON.
    unit: str
    measurements: dict[str, Measurement]
    failures: dict[str, str]  # Why a peer has no measurement.
    remark: str = ""  # It is printed below the table.

    @property
    def ratio(self) -> float | None:
        """Our speed over the fastest peer's."""
        peers = [found.rate for name, found in self.measurements.items() if name != OURS]
        return self.measurements[OURS].rate / max(peers) if peers else None


def by_suite(rows: Sequence[Row]) -> dict[str, list[Row]]:
    suites = dict.fromkeys(row.suite for row in rows)
    return {suite: [row for row in rows if row.suite == suite] for suite in suites}


def error_of(found: torch.Tensor, expected: torch.Tensor) -> float:
    return float((found.float() - expected).norm() / expected.float().norm())


def check_close(
    found: torch.Tensor, expected: torch.Tensor, who: str, limit: float = MAX_ERROR
) -> None:
    error = error_of(found, expected)
    message = f"{who} differs from the reference by {error:.2g}"
    require(error < limit, message, ErrorCode.HIPDNN_BACKEND_ERROR)


def contest(
    ours: Callable[[], Result],
    peers: Mapping[str, Callable[[], Callable[[], Result] | None]],
    check: Callable[[str, Result], None],
    work: float,
    method: timing.Method = timing.USUAL,
) -> tuple[dict[str, Measurement], dict[str, str]]:
    """A peer that cannot express the workload gives None. A rate is `work` per second."""
    check(OURS, ours())
    runs, failures = {OURS: ours}, {}
    for name, prepare in peers.items():
        try:
            if run := prepare():
                check(name, run())
                runs[name] = run
        except torch.AcceleratorError as fault:  # After most of these, no call can use the GPU.
            message = f"the peer {name} ended in an error of the GPU; leave it out of --peers"
            raise HipdnnError(ErrorCode.HIPDNN_BACKEND_ERROR, message) from fault
        except Exception as failure:  # Each has its own kinds of refusal.
            failures[name] = str(failure).partition("\n")[0]
    measurements = {
        name: Measurement(seconds * 1e3, work / seconds, _peak_bytes(runs[name]) / 2**20)
        for name, seconds in timing.median_seconds(runs, torch.device("cuda"), method).items()
    }
    return measurements, failures


def in_a_new_process(function: Callable[..., Result], *arguments: object) -> Result:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _peak_bytes(run: timing.Run) -> int:
    """The most memory that one run adds: its results and its workspace."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run()
    return torch.cuda.max_memory_allocated() - before
