"""The methods that add nodes to a graph. They derive from the node classes and their attributes."""

import functools
import inspect
import operator
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from hipdnn_py.common.signatures import REQUIRED, Parameter, describe
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode
from hipdnn_py.ops.attributes import OpAttributes, Output, apply_keywords, keywords_of, port_fields
from hipdnn_py.ops.base import AnyNode
from hipdnn_py.ops.pointwise import PointwiseAttributes, PointwiseNode
from hipdnn_py.tensor import TensorAttributes

if TYPE_CHECKING:
    from hipdnn_py.ops.pointwise_graph import PointwiseGraph

Method = Callable[..., object]
Parameters = Mapping[str, Parameter]


def op_method(node_class: type[AnyNode]) -> Method:
    """Its docstring is the node class's, followed by those of the attributes' fields."""
    kind = node_class.attributes_class()
    keywords, ports = dict(keywords_of(kind)), dict(port_fields(kind))
    positional = {}
    for name in node_class.arguments or node_class.required_inputs():
        parameter = keywords.pop(name)
        if parameter.accepted == TensorAttributes | None:
            parameter = parameter._replace(accepted=TensorAttributes)
        positional[name] = parameter._replace(default=REQUIRED)
    positional |= {name: keywords.pop(name) for name in node_class.optional_arguments}
    for name, parameter in positional.items():
        others: list[type] = [float] if node_class is PointwiseNode else []
        if not ports.get(name) or parameter.default is not REQUIRED:
            others.append(kind)  # The attributes may come straight after the required inputs.
        accepted = functools.reduce(operator.or_, others, parameter.accepted)
        positional[name] = parameter._replace(accepted=accepted)
    doc = "hipDNN's way to give the options. It is copied, and keywords win over it."
    positional["attributes"] = Parameter("attributes", kind | None, None, doc)
    summary = inspect.getdoc(node_class) or ""
    return _method(node_class, node_class.method, summary, positional, keywords, {})


def _method(
    node_class: type[AnyNode],
    name: str,
    summary: str,
    positional: Parameters,
    keyword_only: Parameters,
    fixed: Mapping[str, object],
) -> Method:
    kind, returned = node_class.attributes_class(), node_class.returned_ports()

    def method(self: "PointwiseGraph", *values: object, **options: object) -> object:
        attributes = options.pop("attributes", None)
        if values and isinstance(values[-1], OpAttributes):
            values, attributes = values[:-1], values[-1]
        named = {key: options.pop(key) for key in positional if key in options}
        bind = signature.bind if attributes is None else signature.bind_partial
        given = bind(self, *values, **named).arguments
        attributes = given.get("attributes", attributes)
        for key, parameter in positional.items():
            if key != "attributes" and given.get(key, parameter.default) is not parameter.default:
                options[parameter.keyword] = given[key]
        chosen = apply_keywords(kind, attributes, dict(**options, **fixed))
        self._add(node_class, chosen)
        # A list is copied, so that a caller who appends to it does not change the node.
        on_ports = (getattr(chosen, port) for port in returned)
        results = tuple(list(one) if isinstance(one, list) else one for one in on_ports)
        return results if len(results) > 1 else results[0]

    signature = describe(method, name, summary, positional, keyword_only, _result_type(node_class))
    return method


def _result_type(node_class: type[AnyNode]) -> object:
    results: list[object] = []
    for port in node_class.returned_ports():
        if port in node_class.required_ports:
            results.append(TensorAttributes)
        elif (
            typing.get_type_hints(node_class.attributes_class(), include_extras=True)[port]
            == Output
        ):
            results.append(TensorAttributes | None)
        else:
            results.append(list[TensorAttributes])
    return types.GenericAlias(tuple, tuple(results)) if len(results) > 1 else results[0]


def _mode_name(mode: PointwiseMode) -> str:
    return mode.name.lower().removesuffix("_fwd").replace("_bwd", "_backward")


# Each pointwise method's mode, and the parameters that it takes by position.
POINTWISE_METHODS: dict[str, tuple[PointwiseMode, Sequence[str]]] = {
    **{_mode_name(mode): (mode, mode.operands) for mode in MODES},
    "bias": (PointwiseMode.ADD, ("input", "bias")),
    "scale": (PointwiseMode.MUL, ("input", "scale")),
    "silu": (PointwiseMode.SWISH_FWD, ("input",)),
    "binary_select": (PointwiseMode.BINARY_SELECT, ("input0", "input1", "mask")),
    "gen_index": (PointwiseMode.GEN_INDEX, ("input", "axis")),
    "leaky_relu": (PointwiseMode.RELU_FWD, ("input", "negative_slope")),
    "leaky_relu_backward": (PointwiseMode.RELU_BWD, ("loss", "input", "negative_slope")),
}
# The methods that are not listed compute PyTorch's function of the same name.
_FORMULAS = {
    "add_square": "`a + b * b`",
    "bias": "`input + bias`",
    "binary_select": "`input0` where `mask` is true, and otherwise `input1`",
    "cmp_eq": "`input == comparison`",
    "cmp_ge": "`input >= comparison`",
    "cmp_gt": "`input > comparison`",
    "cmp_le": "`input <= comparison`",
    "cmp_lt": "`input < comparison`",
    "cmp_neq": "`input != comparison`",
    "floor_div": "`a // b`, which is exact on integers. An integer over 0 gives 0",
    "gelu_approx_tanh": "GELU's approximation by tanh",
    "gen_index": "its own index along `axis`. Only the shape of `input` is used",
    "identity": "a copy, which may have another type and other strides",
    "max": "the larger of `input0` and `input1`",
    "min": "the smaller of `input0` and `input1`",
    "mod": "the remainder of `input0 / input1`, with the sign of `input0`",
    "scale": "`input * scale`",
    "swish": "`input * sigmoid(swish_beta * input)`",
}


def pointwise_parameters(name: str) -> tuple[dict[str, Parameter], dict[str, Parameter]]:
    """What a pointwise method takes by position, and the options of its mode."""
    (mode, arguments), keywords = POINTWISE_METHODS[name], keywords_of(PointwiseAttributes)
    operands = mode.operands if name == "binary_select" else arguments
    positional = {}
    for key in arguments:
        if key in keywords:
            positional[key] = keywords[key]._replace(default=REQUIRED)
        else:
            port = f"input_{operands.index(key)}"
            positional[key] = keywords[port]._replace(
                accepted=TensorAttributes | float, default=REQUIRED
            )
    own = {"name", "compute_data_type", "output_0", *mode.options}
    return positional, {
        key: parameter
        for key, parameter in keywords.items()
        if PointwiseAttributes.aliases.get(key, key) in own and key not in positional
    }


def pointwise_method(name: str) -> Method:
    formula = _FORMULAS.get(name, f"`{name}`, as PyTorch does")
    if name.endswith("_backward"):
        formula = f"`loss` times the derivative of `{name.removesuffix('_backward')}` at `input`"
    summary = f"For each element, computes {formula}."
    positional, keyword_only = pointwise_parameters(name)
    fixed = {"mode": POINTWISE_METHODS[name][0]}
    return _method(PointwiseNode, name, summary, positional, keyword_only, fixed)
