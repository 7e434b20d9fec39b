"""The distinct layers of public models, which `derive` has written to a file for each op."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

WorkloadT = TypeVar("WorkloadT")


def file_of(op: str) -> Path:
    """Each of its lines has a layer's fields, and the first model that has the layer."""
    return Path(__file__).with_name(f"{op}.jsonl")


def layers(op: str, workload_of: Callable[..., WorkloadT]) -> list[WorkloadT]:
    lines = map(json.loads, file_of(op).read_bytes().splitlines())
    return [
        workload_of(**{k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()})
        for fields in lines
    ]


def origin(model: str, dtype: str) -> str:
    """The end of a workload's label."""
    return f" {dtype} ({model})" if model else ""
