"""From the text that describes a layer to the plans that run it.

A custom op takes no objects, and an exported program runs in a process that never saw the graph.
So a layer is a JSON text: its saved graph, its inputs and outputs, and where to build it. A second
text lists the *steps* that lead from that graph to the function that is meant, such as
";autocast HALF;gradient 110 1 0". It is plain text because compiled autograd traces its making.
"""

import functools
import json
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import attrs
import torch

from hipdnn_py.common import torch_internals
from hipdnn_py.common.buffers import PLAIN_CLASSES
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.graph import Graph
from hipdnn_py.ir.sizes import Dims, Sizes, function_of
from hipdnn_py.ir.sizes.variants import Variants
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes import training
from hipdnn_py.passes.autocast import autocast
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.passes.training import Forward, Routine
from hipdnn_py.pytorch.plans import PLANS_KEPT
from hipdnn_py.runtime.operation_graph import OperationGraph
from hipdnn_py.runtime.plan import Plan
from hipdnn_py.runtime.size_reader import SizeReader
from hipdnn_py.storage import saving
from hipdnn_py.tensor import TensorAttributes

T = TypeVar("T")

NO_STEPS = ""


class Built(NamedTuple):
    plan: Plan[int]
    inputs: list[TensorSpec]
    outputs: list[TensorSpec]  # Those that were asked for, and then those kept for backward.
    kept: tuple[int, ...]  # What backward reads, by position among the inputs and the outputs.


class Outline(NamedTuple):
    """What a call gives, without its values."""

    device: torch.device
    on_device: dict[int, str]  # The name of each input that must be there, by its position.
    layouts: list[tuple[Dims, Dims, torch.dtype]]  # Of the outputs, as `Built` has them.
    kept: tuple[int, ...]


class _Loaded(NamedTuple):
    graph: OperationGraph
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    selector: Selector
    reader: SizeReader


def described(
    frozen: OperationGraph,
    selector: Selector,
    inputs: Sequence[TensorAttributes],
    outputs: Sequence[TensorAttributes],
) -> str:
    for tensor in (*inputs, *outputs):
        require(isinstance(tensor, TensorAttributes), "inputs and outputs must be graph tensors")
    dispatcher, written = selector.dispatcher, frozen.outputs
    frozen.at_hints.function  # noqa: B018  # It refuses what no backend has.
    needed = [
        tensor
        for tensor, spec in frozen.specs.items()
        if not spec.is_virtual and spec.constant is None and spec.uid not in written
    ]
    for tensor in needed:
        require(tensor in inputs, f"{tensor.label} is an input of the graph, and is not listed")
    for tensor in inputs:
        require(tensor in needed, f"{tensor.label} is no input of the graph")
    for tensor in outputs:
        require(
            tensor in frozen.specs and frozen.specs[tensor].uid in written,
            f"{tensor.label} is no output of the graph; call set_output(True) before build",
        )
    listed = [*inputs, *outputs]
    require(len(set(listed)) == len(listed), "a tensor is listed twice")
    for tensor in listed:
        is_ragged = frozen.specs[tensor].ragged_offset is not None
        require(not is_ragged, f"{tensor.label} is ragged; use cu_seqlens instead")

    unread = (
        frozen.symbols.keys() - SizeReader(frozen.symbols, [frozen.specs[t] for t in inputs]).names
    )
    require(not unread, f"no input's dims give the sizes {sorted(unread)}")

    pins = [
        [pin.kernel if isinstance(pin.kernel, str) else pin.kernel.to_dict(), pin.node, pin.changes]
        for pin in selector.pins
    ]
    layer = {
        "graph": saving.text_of(frozen),
        "inputs": [frozen.specs[tensor].uid for tensor in inputs],
        "outputs": [frozen.specs[tensor].uid for tensor in outputs],
        "device": str(dispatcher.target.device),
        "backend": dispatcher.backend,
        "tier": dispatcher.tier,
        "pins": pins,
        "tune": selector.tune,
    }
    return json.dumps(layer)


def with_autocast(data_type: DataType) -> str:
    """The steps to the layer under autocast."""
    return f";autocast {data_type.name}"


def with_gradient(steps: str, wanted: Sequence[bool], used: Sequence[bool]) -> str:
    """The steps to the gradients of the `wanted` inputs, from those of the `used` outputs."""
    is_deterministic = torch.are_deterministic_algorithms_enabled()
    return f"{steps};gradient {_as_bits(wanted)} {_as_bits(used)} {_as_bits([is_deterministic])}"


def _as_bits(flags: Sequence[bool]) -> str:
    return "".join(["1" if flag else "0" for flag in flags])


def _as_flags(bits: str) -> tuple[bool, ...]:
    return tuple(bit == "1" for bit in bits)


def sizes_of(layer: str, buffers: Sequence[torch.Tensor]) -> tuple[int, ...]:
    """The values of its sizes, from the dims of its inputs. A tracer's may be symbolic."""
    if not _loaded(layer).graph.symbols:
        return ()
    shapes = tuple([buffer.shape for buffer in buffers])
    is_plain = all(type(buffer) in PLAIN_CLASSES for buffer in buffers)
    return (_sizes_by_shapes if is_plain else _read_sizes)(layer, shapes)


def _read_sizes(layer: str, shapes: tuple[Dims, ...]) -> tuple[int, ...]:
    reader = _loaded(layer).reader
    sizes = reader.read([shapes[position] for position in reader.used], {})
    reader.require_agreement(shapes, sizes, {})
    return tuple(sizes[name] for name in reader.symbols)


_sizes_by_shapes = functools.lru_cache(PLANS_KEPT)(_read_sizes)


@functools.lru_cache(PLANS_KEPT)
def built(layer: str, steps: str, wanted: tuple[bool, ...], values: tuple[int, ...] = ()) -> Built:
    """It also gives what the backward pass needs for the gradients of the `wanted` inputs."""
    if not values:
        return _built(layer, steps, wanted, {})
    sizes = dict(zip(_loaded(layer).graph.symbols, values, strict=True))
    variant = _variants(_built, layer, steps, wanted).at(sizes)
    plan = variant.plan.at(sizes)
    inputs, outputs = (
        [plan.declared[v.uid] for v in some] for some in (variant.inputs, variant.outputs)
    )
    return Built(plan, inputs, outputs, variant.kept)


def outline(layer: str, steps: str, wanted: tuple[bool, ...], values: Sequence[int]) -> Outline:
    """For a tracer. It builds no kernel, so the tracer's sizes get only the guards of the IR."""
    sizes = dict(zip(_loaded(layer).graph.symbols, values, strict=True))
    usual = {name: torch_internals.hint_of(value) for name, value in sizes.items()}
    outlines: Variants[Callable[[Sizes], Outline]] = _variants(_outlined, layer, steps, wanted)
    variant = outlines.variant_at(usual)
    variant.holds(sizes)  # It passes, and PyTorch guards each comparison that it makes.
    return variant.built(sizes)


@functools.lru_cache(PLANS_KEPT)
def _variants(
    build: Callable[[str, str, tuple[bool, ...], Sizes], T],
    layer: str,
    steps: str,
    wanted: tuple[bool, ...],
) -> Variants[T]:
    return Variants(functools.partial(build, layer, steps, wanted))


def _outlined(
    layer: str, steps: str, wanted: tuple[bool, ...], sizes: Sizes
) -> Callable[[Sizes], Outline]:
    forward = _forward(layer, steps, wanted, sizes)
    function, inputs, outputs = forward.routine
    on_device = {
        at: function.values[uid].name
        for at, uid in enumerate(inputs)
        if not function.values[uid].is_pass_by_value
    }
    stored = [function.values[uid].stored for uid in outputs]
    layouts_at = function_of(
        [
            ((), (), v.torch_type) if v.has_rank_0 else (v.dims, v.strides, v.torch_type)
            for v in stored
        ]
    )
    device = _loaded(layer).selector.dispatcher.target.device
    return lambda sizes: Outline(device, on_device, layouts_at(sizes), forward.kept)


def _built(layer: str, steps: str, wanted: tuple[bool, ...], sizes: Sizes) -> Built:
    selector = _loaded(layer).selector
    forward = _forward(layer, steps, wanted, sizes)
    function, inputs, outputs = forward.routine
    # An output that was not listed is needed by no one.
    unlisted = set(function.outputs).difference(outputs)
    function = function.with_virtual(unlisted, is_virtual=True)

    if steps != NO_STEPS:  # Pins are for the graph's own kernels.
        selector = attrs.evolve(selector, pins=())
    schedule = Schedule(function, selector.fusion)
    selector.check_support(schedule)
    values = {uid: function.values[uid] for uid in (*inputs, *outputs)}
    return Built(
        Plan(values, outputs, schedule, selector),
        [values[uid] for uid in inputs],
        [values[uid] for uid in outputs],
        forward.kept,
    )


@functools.lru_cache(PLANS_KEPT)
def _loaded(layer: str) -> _Loaded:
    fields = json.loads(layer)
    graph = Graph.from_json(fields["graph"])
    graph.build_operation_graph()
    graph.create_execution_plans(fields["device"], fields["backend"], tier=fields["tier"])
    for kernel, node, changes in fields["pins"]:
        key = kernel if isinstance(kernel, str) else KernelKey.from_json(json.dumps(kernel))
        graph.pin(key, node, **changes)
    frozen, inputs = graph._current(), tuple(fields["inputs"])
    selector = attrs.evolve(
        graph._selector(), tune=fields["tune"], pins_are_optional=bool(frozen.symbols)
    )
    specs = {spec.uid: spec for spec in frozen.specs.values()}
    reader = SizeReader(frozen.symbols, [specs[uid] for uid in inputs])
    return _Loaded(frozen, inputs, tuple(fields["outputs"]), selector, reader)


def _forward(layer: str, steps: str, wanted: tuple[bool, ...], sizes: Sizes) -> Forward:
    earlier, _, last = steps.rpartition(";")
    match last.split():
        case ["gradient", earlier_wanted, used, is_deterministic]:
            forward = _forward(layer, earlier, _as_flags(earlier_wanted), sizes)
            routine = training.backward_for(forward, _as_flags(used), is_deterministic == "1")
        case ["autocast", type_name]:
            routine = _routine(layer, sizes)
            routine = routine._replace(function=autocast(routine.function, DataType[type_name]))
        case _:
            routine = _routine(layer, sizes)
    return training.forward_for(routine, wanted)


def _routine(layer: str, sizes: Sizes) -> Routine:
    loaded = _loaded(layer)
    return Routine(loaded.graph.at(sizes).function, loaded.inputs, loaded.outputs)
