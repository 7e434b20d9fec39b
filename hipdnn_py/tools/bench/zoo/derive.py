"""Rewrites the zoo's files: `python -m hipdnn_py.tools.bench.zoo.derive`.

It needs Transformers, timm and diffusers. It runs on the meta device, with no GPU and no weights.
"""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from hipdnn_py.tools.bench import zoo
from hipdnn_py.tools.bench.zoo.models import FIELDS, Model

Fields = dict[str, object]


def _linear(model: Model, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Fields:
    outputs, inputs = weight.shape
    dense_axes = "kk" if weight.is_contiguous() else "kn"
    return {"m": math.prod(x.shape[:-1]), "n": outputs, "k": inputs, "dense_axes": dense_axes}


def _addmm(model: Model, bias: Tensor, x: Tensor, weight: Tensor) -> Fields:
    return _linear(model, x, weight.mT)


def _matmul(model: Model, x: Tensor, weight: Tensor) -> Fields:
    return _linear(model, x, weight.mT) if weight.ndim == 2 else {}


def _conv(
    model: Model,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
) -> Fields:
    assert set(dilation) == {1}, "the benchmark has no dilation"
    batch, channels, *image = x.shape
    filters, _, *taps = weight.shape
    sizes = {"batch": batch, "channels": channels, "filters": filters, "image": image}
    window = {"taps": taps, "stride": stride, "padding": padding}
    return {**sizes, **window, "groups": groups, "channels_first": model.channels_first}


def _attention(
    model: Model,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **_: object,
) -> Fields:
    assert attn_mask is None or attn_mask.is_floating_point(), "the benchmark has no dense mask"
    batch, heads, length, head_dim = query.shape
    _batch, kv_heads, keys, v_dim = value.shape
    return {
        **{"batch": batch, "heads": heads, "length": length, "head_dim": head_dim},
        **{"causal": is_causal, "kv_heads": kv_heads, "keys": keys, "v_dim": v_dim},
        "layout": "bshd" if query.stride(1) < query.stride(2) else "bhsd",
        "bias": attn_mask is not None,
    }


_READERS: Mapping[object, tuple[str, Callable[..., Fields]]] = {
    functional.linear: ("matmul", _linear),
    torch.addmm: ("matmul", _addmm),
    Tensor.matmul: ("matmul", _matmul),
    **dict.fromkeys((torch.conv1d, torch.conv2d, torch.conv3d), ("conv", _conv)),
    functional.scaled_dot_product_attention: ("attention", _attention),
}


class _Recorder(TorchFunctionMode):
    def __init__(self, model: Model, lines: Mapping[str, dict[str, str]]) -> None:
        super().__init__()
        self._model, self._lines = model, lines

    def __torch_function__(
        self, function: Any, types: object, args: Sequence[object] = (), kwargs: Any = None
    ) -> object:
        if function in _READERS:
            op, read = _READERS[function]
            if fields := read(self._model, *args, **kwargs or {}):
                fields["dtype"] = self._model.dtype
                line = json.dumps({"model": self._model.name, **fields})
                self._lines[op].setdefault(json.dumps(fields), line)
        return function(*args, **kwargs or {})


def main() -> None:
    lines: dict[str, dict[str, str]] = {op: {} for op, _ in _READERS.values()}
    with torch.device("meta"), torch.no_grad():
        for field in FIELDS:
            for model in field():
                with _Recorder(model, lines):
                    model.run(model.network.eval())
                print(model.name, {op: len(distinct) for op, distinct in lines.items()})
    for op, distinct in lines.items():
        zoo.file_of(op).write_text("\n".join(distinct.values()) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
