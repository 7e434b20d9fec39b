"""Block-scaled tensors: quantize, dequantize, and the padding of their scales."""

import numbers
from collections.abc import Sequence
from typing import ClassVar

import attrs

from hipdnn_py.dtypes import LARGEST, PACKED_TYPES, DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.index_maps import Unshuffling
from hipdnn_py.ir.primitives import Map, Quantization, constant, copy
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import Input, OpAttributes, Output
from hipdnn_py.ops.base import Node, NodeType
from hipdnn_py.tensor import TensorAttributes

_BLOCKS_MULTIPLE, _ROWS_MULTIPLE = 8, 32
_MAX_BLOCK_SIZE = 2**14  # A block stays in registers while its scale is found.
_SCALE_TYPES = (
    DataType.FP8_E8M0,
    DataType.FP8_E4M3,
    DataType.HALF,
    DataType.BFLOAT16,
    DataType.FLOAT,
)


def mx_scale_dims(dims: Sequence[int], axis: int, block_size: int) -> tuple[int, ...]:
    """The padded dims of the scales of a tensor that has blocks along `axis`.

    The count of blocks is rounded up to a multiple of 8. If `axis` is one of the last two, the
    other is rounded up to a multiple of 32.
    """
    rank = len(dims)
    require(-rank <= axis < rank, f"axis is {axis}, but the dims are {list(dims)}")
    require(block_size > 0, f"block_size is {block_size}; it must be positive")
    padded, axis = list(dims), axis % rank - rank
    padded[axis] = layout.round_up(layout.cdiv(dims[axis], block_size), _BLOCKS_MULTIPLE)
    if rank > 1 and axis >= -2:
        padded[-3 - axis] = layout.round_up(dims[-3 - axis], _ROWS_MULTIPLE)
    return tuple(padded)


def _check_same_dims(x: TensorAttributes, y: TensorAttributes) -> None:
    require(
        not (x.dim and y.dim) or x.dim == y.dim,
        f"y ({y.label}) has dims {y.dim}; it needs x's, {x.dim}",
    )


def _check_scale_covers(
    x: TensorAttributes, scale: TensorAttributes, block: Sequence[int], *, may_broadcast: bool
) -> None:
    rank, needed = len(x.dim), list(map(layout.cdiv, x.dim, block))
    dims = [1] * (rank - len(scale.dim)) + scale.dim if may_broadcast else scale.dim

    def covers(axis: int) -> bool:
        if may_broadcast and dims[axis] == block[axis] == 1:
            return True
        may_be_padded = axis >= rank - 2 or block[axis] > 1
        return dims[axis] >= needed[axis] if may_be_padded else dims[axis] == needed[axis]

    require(
        len(dims) == rank and all(map(covers, range(rank))),
        f"scale ({scale.label}) has dims {scale.dim}; x has {x.dim} in blocks of {list(block)}, "
        f"which needs {needed}, with or without padding",
    )


@attrs.define(kw_only=True)
class BlockScaleQuantizeAttributes(OpAttributes):
    """The ports and options of `Graph.block_scale_quantize`.

    Attributes:
        x: The values to quantize.
        y: The narrow values. They are `FP8_E4M3` unless you set their type.
        scale: A scale for each block, padded as `mx_scale_dims` says. It is `FP8_E8M0` unless set.
        block_size: How many consecutive elements share a scale: 32 for MX, and 16 for NVFP4.
        axis: The axis along which the blocks lie, which defaults to the last.
        transpose: Whether both results are dense along `axis`, in place of following `x`.
        round_scale_down: Whether scales follow the OCP rule, under which large values may clip.
    """

    x: Input = None
    y: Output = None
    scale: Output = None

    block_size: int | None = None
    axis: int | None = None
    transpose: bool = False
    round_scale_down: bool = False


class BlockScaleQuantizeNode(Node[BlockScaleQuantizeAttributes]):
    """Returns narrow values, and a scale for each block of them. By default, that is MXFP8."""

    node_type = NodeType.BLOCK_SCALE_QUANTIZE
    required_ports = ("x", "y", "scale")
    method = "block_scale_quantize"
    _suffixes: ClassVar = {"scale": "Scale"}

    @property
    def _axis(self) -> int:
        axis = self.attributes.axis
        return (-1 if axis is None else int(axis)) % len(self.ports()["x"].dim)

    @property
    def _block_size(self) -> int:
        size = self.attributes.block_size
        require(size is not None, "block_size is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        return int(size or 0)

    def _check_rules(self) -> None:
        ports, size, axis = self.ports(), self._block_size, self.attributes.axis
        x, is_strict = ports["x"], self.graph_attributes.strict_hipdnn
        require(size > 0, f"block_size is {size}; it must be positive")
        if x.dim:
            found = f"x ({x.label}) has dims {x.dim}"
            axes = range(0 if is_strict else -len(x.dim), len(x.dim))
            require(axis is None or axis in axes, f"axis is {axis}, but {found}")
            require(
                not is_strict or x.dim[self._axis] % size == 0,
                f"{found}; strict_hipdnn needs axis {self._axis} to be a multiple of {size}",
            )
        _check_same_dims(x, ports["y"])

    def _infer(self) -> None:
        x, y, scale = self._required
        require(x.dim, f"x ({x.label}) has no dims", ErrorCode.ATTRIBUTE_NOT_SET)
        for tensor, default in ((y, DataType.FP8_E4M3), (scale, DataType.FP8_E8M0)):
            if tensor.data_type is DataType.NOT_SET:
                tensor.set_data_type(default)
        order = list(x.stride or layout.row_major(x.dim))
        if self.attributes.transpose:
            order[self._axis] = -1
        y.set_dim(y.dim or x.dim)
        scale.set_dim(scale.dim or mx_scale_dims(x.dim, self._axis, self._block_size))
        for tensor in (y, scale):
            tensor.infer_strides(order if len(order) == len(tensor.dim) else ())

    def _check_completeness(self) -> None:
        x, y, scale = self._required
        block = [self._block_size if axis == self._axis else 1 for axis in range(len(x.dim))]
        _check_scale_covers(x, scale, block, may_broadcast=False)
        require(
            not self.attributes.round_scale_down or scale.data_type is DataType.FP8_E8M0,
            f"round_scale_down is the rule for FP8_E8M0 scales, not {scale.data_type.name}",
        )
        require(
            y.data_type not in PACKED_TYPES or self._block_size % 2 == 0,
            f"block_size is {self._block_size}; for {y.data_type.name} it must be even",
        )

    def unimplemented_options(self) -> list[str]:
        found = super().unimplemented_options()
        for port, choices in (("y", LARGEST), ("scale", _SCALE_TYPES)):
            if (data_type := self.ports()[port].data_type) not in choices:
                names = ", ".join(choice.name for choice in choices)
                found.append(f"{port} of type {data_type.name} (choose from {names})")
        if self.attributes.compute_data_type is DataType.DOUBLE:
            found.append("quantizing with a compute type of DOUBLE")
        if self._block_size > _MAX_BLOCK_SIZE:
            found.append("a block_size above 2^14")
        return found

    def lower(self, builder: Builder) -> None:
        x, y, scale = self._specs().values()
        if x.is_empty:  # The scales that the user declared are all padding.
            builder.add(copy(constant(0), scale))
            return
        down = self.attributes.round_scale_down
        builder.add(Quantization((x,), (y, scale), self._axis, self._block_size, down))


@attrs.define(kw_only=True)
class BlockScaleDequantizeAttributes(OpAttributes):
    """The ports and options of `Graph.block_scale_dequantize`.

    Attributes:
        x: The narrow values.
        scale: A scale for each block, with or without padding.
        y: The scaled values.
        block_size: The size of a block on each of the last axes, such as `[1, 32]`.
        is_negative_scale: Whether to multiply by `2^-scale`, in place of `scale`.
        is_preshuffled: Whether `x` has 4-bit values in the order that `preshuffle` gives them.
    """

    x: Input = None
    scale: Input = None
    y: Output = None

    block_size: Sequence[int] | int = ()
    is_negative_scale: bool = False
    is_preshuffled: bool = False


class BlockScaleDequantizeNode(Node[BlockScaleDequantizeAttributes]):
    """Multiplies each element by its block's scale. It fuses into a matmul that reads it."""

    node_type = NodeType.BLOCK_SCALE_DEQUANTIZE
    required_ports = ("x", "scale", "y")
    method = "block_scale_dequantize"

    @property
    def _sizes(self) -> list[int]:
        sizes = self.attributes.block_size
        return list(sizes) if isinstance(sizes, Sequence) else [sizes]

    @property
    def _block(self) -> tuple[int, ...]:
        return (*[1] * (len(self.ports()["x"].dim) - len(self._sizes)), *map(int, self._sizes))

    def _check_rules(self) -> None:
        x, y, sizes = self.ports()["x"], self.ports()["y"], self._sizes
        require(
            y.is_virtual or not self.graph_attributes.strict_hipdnn,
            f"strict_hipdnn needs y ({y.label}) to be virtual",
        )
        require(sizes, "block_size is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        _check_same_dims(x, y)
        require(
            all(isinstance(size, numbers.Integral) and size > 0 for size in sizes),
            f"block_size is {sizes}; each must be a positive integer",
        )
        require(
            not x.dim or len(sizes) <= len(x.dim),
            f"block_size is {sizes}, but x ({x.label}) has dims {x.dim}",
        )

    def _infer(self) -> None:
        x, y = self.ports()["x"], self.ports()["y"]
        y.set_dim(y.dim or x.dim).infer_strides(x.stride if x.dim == y.dim else ())

    def _check_completeness(self) -> None:
        ports = self.ports()
        _check_scale_covers(ports["x"], ports["scale"], self._block, may_broadcast=True)
        if self.attributes.is_preshuffled:
            _check_can_be_preshuffled(ports["x"])

    def lower(self, builder: Builder) -> None:
        (x, scale, y), stated = self._specs().values(), self.attributes.compute_data_type
        if self.attributes.is_negative_scale:
            factor = builder.temporary(DataType.FLOAT, scale.dims, scale.strides)
            builder.add(Map.create(PointwiseMode.POW, [constant(0.5), scale], factor, stated))
            scale = factor
        if self.attributes.is_preshuffled and not x.is_empty:
            x = _unshuffled(builder, x)
        product = Map.create(PointwiseMode.MUL, [x, scale], y, stated)
        builder.add(attrs.evolve(product, block=self._block))


def _check_can_be_preshuffled(x: TensorAttributes) -> None:
    require(
        x.data_type in PACKED_TYPES,
        f"is_preshuffled is for 4-bit types, but x ({x.label}) is {x.data_type.name}",
    )
    axis = layout.unit_stride_axis(x.dim, x.stride)
    require(
        0 in x.dim or (axis is not None and x.dim[axis] % Unshuffling.RUN == 0),
        f"x ({x.label}) has dims {x.dim} and strides {x.stride}; preshuffled, it needs a multiple "
        f"of {Unshuffling.RUN} elements along its stride of 1",
    )


def _unshuffled(builder: Builder, x: TensorSpec) -> TensorSpec:
    in_order = builder.temporary(DataType.FLOAT, x.dims, x.strides)
    by_axis = (Unshuffling() if axis == x.packed_axis else None for axis in range(len(x.dims)))
    return builder.add(attrs.evolve(copy(x, in_order), samplings=tuple(by_axis)))
