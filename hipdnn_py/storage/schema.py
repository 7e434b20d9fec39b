"""What saving and loading agree on."""

import typing
from typing import Any

import attrs

from hipdnn_py.errors import require
from hipdnn_py.ops.attributes import Input, Output

FORMAT, VERSION = "hipdnn_py graph", 1
SCORE_MODS = ("score_mod", "score_mod_bprop")
MAX_LENGTH = 16 * 2**20


def attributes_class(kind: Any) -> Any:
    return typing.get_args(kind.__orig_bases__[0])[0]


def saved_fields(kind: Any) -> dict[str, Any]:
    """Of an attrs class, by keyword. A graph may be loaded for any device."""
    fields = attrs.fields(kind)
    return {field.alias: field for field in fields if field.init and field.alias != "device"}


def is_tensor_field(field: Any) -> bool:
    return field.type in (Input, Output) or field.name == "ragged_offset"


def check_length(text: str | bytes) -> None:
    message = f"the saved graph is longer than the limit of {MAX_LENGTH // 2**20} MiB"
    require(len(text) <= MAX_LENGTH, message)
