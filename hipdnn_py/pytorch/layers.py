"""From the text that describes a layer to the plans that run it.

A custom op takes no objects, and an exported program runs in a process that never saw the graph.
So a layer is a JSON text: its saved graph, its inputs and outputs, and where to build it. A second
text lists the *steps* that lead from that graph to the function that is meant, such as
";autocast HALF;gradient 110 1 0". It is plain text because compiled autograd traces its making.
"""

import functools
import json
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import torch

from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.selection import Selector
from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import require
from hipdnn_py.graph import Graph
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.passes import training
from hipdnn_py.passes.autocast import autocast
from hipdnn_py.passes.fusion.schedule import Schedule
from hipdnn_py.passes.training import Forward, Routine
from hipdnn_py.pytorch.plans import PLANS_KEPT
from hipdnn_py.runtime.operation_graph import OperationGraph
from hipdnn_py.runtime.plan import Plan
from hipdnn_py.storage import saving
from hipdnn_py.tensor import TensorAttributes

NO_STEPS = ""


class Built(NamedTuple):
    plan: Plan[int]
    device: torch.device
    inputs: list[TensorSpec]
    outputs: list[TensorSpec]  # Those that were asked for, and then those kept for backward.
    kept: tuple[int, ...]  # What backward reads, by position among the inputs and the outputs.


def described(
    frozen: OperationGraph,
    selector: Selector,
    inputs: Sequence[TensorAttributes],
    outputs: Sequence[TensorAttributes],
) -> str:
    for tensor in (*inputs, *outputs):
        require(isinstance(tensor, TensorAttributes), "inputs and outputs must be graph tensors")
    dispatcher, written = selector.dispatcher, frozen.outputs
    frozen.function  # noqa: B018  # It refuses what no backend has.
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

    pins = [
        [pin.kernel if isinstance(pin.kernel, str) else pin.kernel.to_dict(), pin.node, pin.changes]
        for pin in selector.pins
    ]
    layer = {
        "graph": saving.text_of(frozen.settings, frozen.nodes),
        "inputs": [frozen.specs[tensor].uid for tensor in inputs],
        "outputs": [frozen.specs[tensor].uid for tensor in outputs],
        "device": str(dispatcher.target.device),
        "backend": dispatcher.registry.backend,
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


@functools.lru_cache(PLANS_KEPT)
def built(layer: str, steps: str, wanted: tuple[bool, ...]) -> Built:
    """It also gives what the backward pass needs for the gradients of the `wanted` inputs."""
    selector, _ = _loaded(layer)
    forward = _forward(layer, steps, wanted)
    function, inputs, outputs = forward.routine
    # An output that was not listed is needed by no one.
    unlisted = set(function.outputs).difference(outputs)
    function = function.with_virtual(unlisted, is_virtual=True)

    dispatcher = selector.dispatcher
    if steps != NO_STEPS:  # Pins are for the graph's own kernels.
        selector = attrs.evolve(selector, pins=())
    schedule = Schedule(function, fuses=dispatcher.registry.fuses)
    selector.check_support(schedule)
    values = {uid: function.values[uid] for uid in (*inputs, *outputs)}
    return Built(
        Plan(values, outputs, schedule, selector),
        dispatcher.target.device,
        [values[uid] for uid in inputs],
        [values[uid] for uid in outputs],
        forward.kept,
    )


@functools.lru_cache(PLANS_KEPT)
def _loaded(layer: str) -> tuple[Selector, Routine]:
    fields = json.loads(layer)
    graph = Graph.from_json(fields["graph"])
    graph.build_operation_graph()
    graph.create_execution_plans(fields["device"], fields["backend"], tier=fields["tier"])
    for kernel, node, changes in fields["pins"]:
        key = kernel if isinstance(kernel, str) else KernelKey.from_json(json.dumps(kernel))
        graph.pin(key, node, **changes)
    function = graph._current().function
    routine = Routine(function, tuple(fields["inputs"]), tuple(fields["outputs"]))
    return attrs.evolve(graph._selector(), tune=fields["tune"]), routine


@functools.lru_cache(PLANS_KEPT)
def _forward(layer: str, steps: str, wanted: tuple[bool, ...]) -> Forward:
    earlier, _, last = steps.rpartition(";")
    match last.split():
        case ["gradient", earlier_wanted, used, is_deterministic]:
            forward = _forward(layer, earlier, _as_flags(earlier_wanted))
            routine = training.backward_for(forward, _as_flags(used), is_deterministic == "1")
        case ["autocast", type_name]:
            routine = _loaded(layer)[1]
            routine = routine._replace(function=autocast(routine.function, DataType[type_name]))
        case _:
            routine = _loaded(layer)[1]
    return training.forward_for(routine, wanted)
