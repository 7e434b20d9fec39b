"""Products, reductions, views and block scaling, with cuDNN's signatures and conventions."""

import builtins
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hipdnn_py.cudnn import enums, layouts
from hipdnn_py.cudnn.enums import as_type, member
from hipdnn_py.cudnn.errors import supported_if
from hipdnn_py.cudnn.layouts import channels_last
from hipdnn_py.cudnn.recorder import NOT_SET, Recorder, Tensor, Type, new_output
from hipdnn_py.cudnn.translation import Translation
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ops.convolution import ConvolutionMode
from hipdnn_py.ops.reduction import ReductionMode

_ABSENT = (
    *("adalayernorm", "batchnorm", "instancenorm", "layernorm", "rmsnorm"),
    *("adalayernorm_backward", "batchnorm_backward", "instancenorm_backward"),
    *("layernorm_backward", "rmsnorm_backward", "batchnorm_inference", "genstats", "concatenate"),
    *("moe_grouped_matmul", "moe_grouped_matmul_bwd"),
    *("sdpa_fp8_backward", "sdpa_mxfp8", "sdpa_mxfp8_backward"),
)


class Ops(Recorder):
    def matmul(
        self,
        A: Tensor,
        B: Tensor,
        compute_data_type: Type = NOT_SET,
        padding: float = 0.0,  # In cuDNN's Python frontend too, nothing is ever padded.
        name: str = "",
    ) -> Tensor:
        name = self._named(name, A, B, suffixes="AB")
        c, common = new_output(name, "C"), _common(name, compute_data_type)

        def call(to: Translation) -> None:
            to.add("matmul", A, B, c=c, allow_tf32=not to.variant.is_exact, **common)
            to.settle(c, layout.row_major)

        self._record(call)
        return c

    def conv_fprop(self, image: Tensor, weight: Tensor, *arguments: Any, **options: Any) -> Tensor:
        """Then `padding`, or `pre_padding` and `post_padding`; `stride`, `dilation` and so on."""
        return self._convolution("fprop", {"x": image, "w": weight}, "y", arguments, options)

    def conv_dgrad(self, loss: Tensor, filter: Tensor, *arguments: Any, **options: Any) -> Tensor:
        return self._convolution("dgrad", {"dy": loss, "w": filter}, "dx", arguments, options)

    def conv_wgrad(self, image: Tensor, loss: Tensor, *arguments: Any, **options: Any) -> Tensor:
        return self._convolution("wgrad", {"x": image, "dy": loss}, "dw", arguments, options)

    def reduction(
        self,
        input: Tensor,
        mode: enums.reduction_mode,
        compute_data_type: Type = NOT_SET,
        name: str = "",
    ) -> Tensor:
        name, how = self._named(name, input), ReductionMode[member(enums.reduction_mode, mode).name]
        y, common = new_output(name, "Y"), _common(name, compute_data_type)

        def call(to: Translation) -> None:
            if to.twin_of(y).dim not in ([], to.twin_of(input).dim):
                to.add("reduction", input, y, mode=how, **common)
            elif how is ReductionMode.MUL_NO_ZEROS:  # The rest reduce each element alone.
                to.add("binary_select", input, 1, input, output_0=y, **common)
            else:
                is_norm = how in (ReductionMode.AMAX, ReductionMode.NORM1, ReductionMode.NORM2)
                to.add("abs" if is_norm else "identity", input, output_0=y, **common)
            to.settle(y, channels_last)

        self._record(call)
        return y

    def reshape(
        self,
        input: Tensor,
        name: str = "",
        reshape_mode: enums.reshape_mode = enums.reshape_mode.VIEW_ONLY,
    ) -> Tensor:
        name, mode = self._named(name, input), member(enums.reshape_mode, reshape_mode)
        y = new_output(name, "Y")

        def call(to: Translation) -> None:
            message = f"node {name!r}: set the dims of its result"
            require(to.layout_of(y).dim, message, ErrorCode.ATTRIBUTE_NOT_SET)
            if mode is enums.reshape_mode.LOGICAL:
                to.add("reshape", input, y=y, name=name)
            else:
                layouts.add_view_only_reshape(to, name, input, y)
            to.settle(y, channels_last)

        self._record(call)
        return y

    def transpose(
        self,
        input: Tensor,
        permutation: Sequence[int],
        compute_data_type: Type = NOT_SET,
        name: str = "",
    ) -> Tensor:
        axes = [*permutation]
        return self._view(
            "transpose", input, axes, compute_data_type, name, lambda old: [old[a] for a in axes]
        )

    def slice(
        self,
        input: Tensor,
        slices: Sequence[builtins.slice] = (),
        compute_data_type: Type = NOT_SET,
        name: str = "",
    ) -> Tensor:
        parts = [*slices]

        def stepped(old: Sequence[int]) -> list[int]:
            steps = [part.step or 1 for part in parts] + [1] * len(old)
            return [stride * step for stride, step in zip(old, steps, strict=False)]

        return self._view("slice", input, parts, compute_data_type, name, stepped)

    def block_scale_quantize(
        self,
        input: Tensor,
        block_size: int,
        axis: int | None = None,
        transpose: bool = False,
        compute_data_type: Type = NOT_SET,
        name: str = "",
    ) -> list[Tensor]:
        name, along = self._named(name, input), -1 if axis is None else axis
        y, scale = new_output(name, "Y"), new_output(name, "scale")
        options = {"block_size": block_size, "axis": along, **_common(name, compute_data_type)}

        def call(to: Translation) -> None:
            dims, strides = to.layout_of(input)
            order = partial(layouts.dense_along, axis, strides)
            of_scale = order if transpose else partial(layout.packed_like, strides=strides)
            if not to.layout_of(scale).dim and block_size > 0 and -len(dims) <= along < len(dims):
                blocks = [*dims]
                blocks[along] = layout.cdiv(dims[along], block_size)
                to.layouts[scale] = to.layout_of(scale)._replace(dim=blocks)
            if layouts.is_tiled(scale):
                layouts.write_tiled(to, scale, along)
            to.add("block_scale_quantize", input, y=y, scale=scale, transpose=transpose, **options)
            to.settle(y, order if transpose else lambda _: strides)
            to.settle(scale, of_scale)
            if layouts.is_tiled(scale):
                layouts.store_tiled(to, scale)

        self._record(call)
        return [y, scale]

    def block_scale_dequantize(
        self,
        input: Tensor,
        descale: Tensor,
        block_size: Sequence[int],
        is_negative_scale: bool = False,  # It permits them, and here they always are permitted.
        compute_data_type: Type = NOT_SET,
        name: str = "",
    ) -> Tensor:
        name, sizes = self._named(name, input, descale), [*block_size]
        y, common = new_output(name, "Y"), _common(name, compute_data_type)

        def call(to: Translation) -> None:
            if layouts.is_tiled(descale) and descale not in to.twins:
                layouts.read_tiled(to, descale, -2 if sizes[-1:] == [1] else -1)
            to.add("block_scale_dequantize", input, descale, y=y, block_size=sizes, **common)
            to.settle(y, lambda _: to.layout_of(input).stride)

        self._record(call)
        return y

    def _convolution(
        self,
        direction: str,
        operands: dict[str, Tensor],
        port: str,
        arguments: Sequence[Any],
        keywords: dict[str, Any],
    ) -> Tensor:
        lists = sum(isinstance(a, Sequence) and not isinstance(a, str) for a in arguments)
        is_uneven = lists == 4 or keywords.keys() & {"pre_padding", "post_padding"}
        options = (_uneven_window if is_uneven else _even_window)(*arguments, **keywords)
        suffixes = [key.upper() for key in operands]
        options["name"] = self._named(options["name"], *operands.values(), suffixes=suffixes)
        result = new_output(options["name"], port.upper())

        def call(to: Translation) -> None:
            ports = operands | {port: result}
            to.add(f"conv_{direction}", **ports, allow_tf32=not to.variant.is_exact, **options)
            to.settle(result, channels_last)

        self._record(call)
        return result

    def _view(
        self,
        op: str,
        x: Tensor,
        argument: list[Any],
        compute_data_type: Type,
        name: str,
        new_strides: Callable[[Sequence[int]], Sequence[int]],
    ) -> Tensor:
        name = self._named(name, x)
        y, common = new_output(name, "Y"), _common(name, compute_data_type)

        def call(to: Translation) -> None:
            to.add(op, x, argument, y=y, **common)
            to.settle(y, lambda _: new_strides(to.layout_of(x).stride))

        self._record(call)
        return y


def _common(name: str, compute_data_type: Type) -> dict[str, Any]:
    return {"name": name, "compute_data_type": as_type(compute_data_type)}


def _uneven_window(
    pre_padding: Sequence[int] = (),
    post_padding: Sequence[int] = (),
    stride: Sequence[int] = (),
    dilation: Sequence[int] = (),
    convolution_mode: enums.convolution_mode = enums.convolution_mode.CROSS_CORRELATION,
    compute_data_type: Type = NOT_SET,
    name: str = "",
) -> dict[str, Any]:
    return {
        "pre_padding": [*pre_padding],
        "post_padding": [*post_padding],
        "stride": [*stride],
        "dilation": [*dilation],
        "convolution_mode": ConvolutionMode[member(enums.convolution_mode, convolution_mode).name],
        **_common(name, compute_data_type),
    }


def _even_window(padding: Sequence[int] = (), *arguments: Any, **keywords: Any) -> dict[str, Any]:
    return _uneven_window(padding, padding, *arguments, **keywords)


def _refusal_of(op: str) -> Callable[..., None]:
    return lambda *_, **__: supported_if(False, f"hipdnn_py has no {op} op")


for _op in _ABSENT:
    setattr(Ops, _op, _refusal_of(_op))
