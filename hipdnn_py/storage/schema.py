"""What saving and loading agree on."""

from typing import Any

import attrs

from hipdnn_py.errors import require

FORMAT, VERSION = "hipdnn_py graph", 2
VERSION_WITHOUT_SIZES = 1  # Version 2 only adds sizes, so earlier releases can open such a graph.
MAX_LENGTH = 16 * 2**20


def saved_fields(kind: type) -> dict[str, Any]:
    """Of an attrs class, by keyword. It has no device, since a graph may be loaded for any."""
    return {one.alias: one for one in attrs.fields(kind) if one.init and one.alias != "device"}


def check_length(text: str | bytes) -> None:
    message = f"the saved graph is longer than the limit of {MAX_LENGTH // 2**20} MiB"
    require(len(text) <= MAX_LENGTH, message)
