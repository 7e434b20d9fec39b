"""Checks of one attention tensor or option each. The nodes put them in hipDNN's order."""

import math
import numbers
from collections.abc import Sequence

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ops.attention.attributes import CommonSdpaAttributes
from hipdnn_py.ops.base import found_dims
from hipdnn_py.tensor import TensorAttributes

BATCH, HEADS, LENGTH, HEAD_DIM = range(4)
_AXIS_NAMES = ("batch size", "head count", "sequence length", "head dim")


def check_bounds(attributes: CommonSdpaAttributes) -> None:
    left, right = attributes.diagonal_band_left_bound, attributes.diagonal_band_right_bound
    require(
        left is None or left == -1 or left >= 1,
        f"diagonal_band_left_bound is {left}; it must be at least 1, or -1 for no bound",
    )
    require(
        right is None or right >= -1,
        f"diagonal_band_right_bound is {right}; it must be at least 0, or -1 for no bound",
    )
    require(
        not (attributes.causal_mask and attributes.causal_mask_bottom_right),
        "causal_mask and causal_mask_bottom_right are both set; choose one",
    )
    if (window := attributes.window) is not None:
        sides = [side for side in window if side is not None]
        require(
            len(window) == 2
            and all(isinstance(side, numbers.Integral) and side >= -1 for side in sides),
            f"window is {window!r}; it must be (left, right), each at least 0, or None or -1 "
            "for no bound",
        )


def check_rank(port: str, tensor: TensorAttributes) -> None:
    require(
        len(tensor.dim) == 4,
        f"{found_dims(port, tensor)}, of rank {len(tensor.dim)}; it needs rank 4: "
        "[batch, heads, length, head dim]",
    )


def check_axis_matches(
    axis: int, port: str, tensor: TensorAttributes, other_port: str, other: TensorAttributes
) -> None:
    require(
        tensor.dim[axis] == other.dim[axis],
        f"{found_dims(port, tensor)}; its {_AXIS_NAMES[axis]} must be {other_port}'s, "
        f"{other.dim[axis]}",
    )


def check_heads_divide(port: str, tensor: TensorAttributes, query_heads: int) -> None:
    heads = tensor.dim[HEADS]
    require(
        heads > 0 and query_heads % heads == 0,
        f"{found_dims(port, tensor)}; its head count, {heads}, must be positive and divide q's, "
        f"{query_heads}",
    )


def check_dims_if_known(port: str, tensor: TensorAttributes | None, dims: Sequence[int]) -> None:
    if tensor is not None and tensor.dim:
        check_shape(port, tensor, dims)


def check_shape(
    port: str,
    tensor: TensorAttributes,
    dims: Sequence[int],
    data_type: DataType | None = None,
) -> None:
    require(tensor.dim == list(dims), f"{found_dims(port, tensor)}; it needs {list(dims)}")
    require(
        data_type in (None, tensor.data_type),
        f"{port} has type {tensor.data_type.name}; it needs {data_type and data_type.name}",
    )


def check_type(port: str, tensor: TensorAttributes, accepted: Sequence[DataType]) -> None:
    """An unset type passes: a node alone has none, and in a graph it is filled in first."""
    require(
        tensor.data_type in (*accepted, DataType.NOT_SET),
        f"{port} has type {tensor.data_type.name}; it needs "
        + " or ".join(data_type.name for data_type in accepted),
    )


def check_scalar(port: str, tensor: TensorAttributes) -> None:
    require(tensor.dim, f"{port} has no dims", ErrorCode.ATTRIBUTE_NOT_SET)
    require(tensor.get_volume() == 1, f"{found_dims(port, tensor)}; it needs one element")


def check_broadcasts(port: str, tensor: TensorAttributes, dims: Sequence[int]) -> None:
    require(
        layout.broadcasts_to(tensor.dim, dims),
        f"{found_dims(port, tensor)}; it must broadcast to {list(dims)}",
    )


def check_dropout_mask(mask: TensorAttributes, score_dims: Sequence[int]) -> None:
    check_rank("dropout_mask", mask)
    require(
        layout.broadcasts_to(mask.dim, score_dims) and mask.dim[2:] == list(score_dims[2:]),
        f"{found_dims('dropout_mask', mask)}; it needs the scores' dims, {list(score_dims)}, "
        "where batch and heads may be 1",
    )


def check_dropout(attributes: CommonSdpaAttributes) -> None:
    """That one form of dropout is complete. hipDNN's first checks let these pass."""
    probability, mask = attributes.dropout_probability, attributes.dropout_mask
    require(
        probability is None or mask is None,
        "dropout_probability and dropout_mask are both set; choose one",
    )
    require(
        probability is None or 0 <= probability <= 1,
        f"dropout_probability is {probability}; it must be from 0 to 1",
    )
    ports_of_form = {
        "dropout_probability": ("seed", "offset", "rng_dump"),
        "dropout_mask": ("dropout_scale", "dropout_scale_inv"),
    }
    for form, ports in ports_of_form.items():
        for port in ports:
            tensor = getattr(attributes, port, None)
            require(
                tensor is None or getattr(attributes, form) is not None,
                f"{port} needs {form}, which is not set",
                ErrorCode.ATTRIBUTE_NOT_SET,
            )
            if tensor is not None and port != "rng_dump":
                check_scalar(port, tensor)
    needed = [] if mask is None else ["dropout_scale"]
    if probability or attributes.rng_dump is not None:
        needed = ["seed", "offset"]
    for port in needed:
        require(
            getattr(attributes, port) is not None,
            f"dropout needs {port}, which is not set",
            ErrorCode.ATTRIBUTE_NOT_SET,
        )


def check_prefix_sums(port: str, tensor: TensorAttributes, batch: int) -> None:
    require(
        tensor.dim in ([batch + 1], [batch + 1, 1, 1, 1]),
        f"{found_dims(port, tensor)}; for {batch} sequences it needs [{batch + 1}] or "
        f"[{batch + 1}, 1, 1, 1]",
    )
    check_type(port, tensor, (DataType.INT32, DataType.INT64))


def check_lengths_present(attributes: CommonSdpaAttributes, needed_by: str) -> None:
    for port in ("seq_len_q", "seq_len_kv"):
        require(
            getattr(attributes, port) or getattr(attributes, f"cu_{port}"),
            f"{needed_by} needs {port}, which is not set",
            ErrorCode.ATTRIBUTE_NOT_SET,
        )


def check_page_table(
    port: str, table: TensorAttributes, batch: int, page_size: int, max_keys: int | None
) -> None:
    check_rank(port, table)
    require(page_size > 0, f"the pages behind {port} have size {page_size}; it must be positive")
    pages = max(table.dim[LENGTH], 1)
    if table.ragged_offset is not None:
        check_prefix_sums(f"{port}'s ragged offset", table.ragged_offset, batch)
    elif max_keys is not None:
        pages = layout.cdiv(max_keys, page_size)
    check_shape(port, table, [batch, 1, pages, 1], DataType.INT32)


def check_scale(attributes: CommonSdpaAttributes) -> None:
    tensor, value = attributes.attn_scale, attributes.attn_scale_value
    require(
        tensor is None or value is None,
        "attn_scale and attn_scale_value are both set; choose one",
    )
    require(value is None or math.isfinite(value), f"attn_scale is {value}; it must be finite")
    if tensor is not None:
        check_scalar("attn_scale", tensor)
        require(
            tensor.is_pass_by_value,
            "attn_scale must be a host scalar: call set_value or set_as_runtime_parameter on it",
        )
