"""Runs attention graphs on one tier of kernels, over memory filled with NaN."""

import functools
import math
import re
from unittest import mock

import attrs
import pytest
import torch

import hipdnn_py as hipdnn
from tests.support.attention_case import Case, padding_of
from tests.support.memory import DEVICE, Ragged, laid_out

KEY_PORTS = ("k", "v", "dk", "dv")


def graph_of(op, **arguments):
    """A graph of one op, and its pack. Buffers among the arguments become graph tensors."""
    graph, pack = hipdnn.Graph(), {}

    def declare(value, name=""):
        if isinstance(value, Ragged):
            tensor = declare(value.buffer, name).set_dim(value.dims)
            tensor.stride[0] = value.dims[2] * tensor.stride[2]
            return tensor.set_ragged_offset(declare(value.offsets, f"{name}_offsets"))
        if isinstance(value, torch.Tensor):
            tensor = graph.tensor_like(value, name)
            pack[tensor] = value
            return tensor
        if callable(value):
            return functools.partial(value, declare=declare)
        return tuple(map(declare, value)) if isinstance(value, tuple) else value

    getattr(graph, op)(**{name: declare(value, name) for name, value in arguments.items()})
    return graph, pack


def nan_like(tensor, layout="bhsd"):
    return laid_out(torch.full_like(tensor, torch.nan), layout)


@attrs.frozen
class Tier:
    name: str
    target: hipdnn.Target | None = None
    tiling: str = ""  # Part of the identifier of a candidate to pin.

    def build(self, graph):
        """The "hopper" tier is the default build, which may also choose portable kernels."""
        backend = "reference" if self.name == "reference" else "triton"
        tier = "portable" if self.name == "portable" else None
        place = {"target": self.target} if self.target else {"device": DEVICE}
        if not self.tiling:
            graph.build(backend=backend, tier=tier, **place)
            return
        with mock.patch("hipdnn_triton.gemm.planner.GemmPlanner.most_candidates", None):
            graph.create_execution_plans(backend=backend, tier=tier, **place)
            graph.pin(next(key for key in graph.candidates() if self.tiling in key.identifier))
            graph.build(backend=backend, tier=tier, **place)

    def prepare(self, op, **arguments):
        """A function that executes the op. Its keywords go to `execute`."""
        graph, pack = graph_of(op, **arguments)
        operands = [arguments[port] for port in ("q", "k", "v", "do") if port in arguments]
        pages = [arguments[p].shape[2] for p in "kv" if f"page_table_{p}" in arguments]
        if self.name == "hopper" and all(map(_suits_hopper, operands)) and math.gcd(8, *pages) == 8:
            # The portable tier's tests reach the backward kernel for short sequences.
            (attrs.evolve(self, tiling="hopper") if op == "sdpa_backward" else self).build(graph)
            assert re.search("runs on (hopper|portable_sdpa_(decode|short_fwd))", graph.explain())
        else:
            self.build(graph)
        workspace = torch.full((graph.get_workspace_size(),), 255, dtype=torch.uint8, device=DEVICE)
        return functools.partial(graph.execute, pack, workspace)

    def attend(self, inputs, case=None, extras=None, **options):
        """Both passes. Returns their results by name, each as a padded batch."""
        passes = Passes(case or Case(), inputs, extras or {})
        self.prepare("sdpa", **passes.forward | options)()
        self.prepare("sdpa_backward", **passes.backward | options)()
        return passes.results()

    def check(self, case, inputs=None, **given_extras):
        inputs, extras = inputs or case.random_inputs(), case.random_extras() | given_extras
        results = self.attend(inputs, case, extras)
        case.assert_right(results, inputs, extras)
        return results


on_hopper = pytest.mark.parametrize(
    "tier", [pytest.param("hopper", marks=pytest.mark.gpu)], indirect=True
)


def with_three_warpgroups(tier):
    """Has short sequences take the Hopper forward kernel of long ones."""
    return attrs.evolve(tier, tiling="hopper_192x")


class Passes:
    """A case's buffers and options, as the arguments of `sdpa` and of `sdpa_backward`."""

    def __init__(self, case, inputs, extras):
        self._case, self._outputs = case, {}
        given = dict(zip(("q", "k", "v", "do"), inputs, strict=True)) | extras
        stored = {port: self._stored(port, tensor) for port, tensor in given.items()}
        of_backward = {port: stored.pop(port) for port in ("do", "dstats") if port in stored}

        column = inputs[0].new_empty(*inputs[0].shape[:3], 1, dtype=torch.float32)
        saved = self._new_outputs(o=given["do"], stats=column)
        rows = self._new_outputs(max=column, sum_exp=column) if case.max_and_sum else {}
        wanted = ["q", "k", "v"] + ["bias"] * case.dbias + ["sink_token"] * case.sink
        of_backward |= self._new_outputs(**{f"d{port}": given[port] for port in wanted})
        of_backward["deterministic_algorithm"] = case.deterministic
        shared = case.options | stored | saved
        self.forward, self.backward = shared | rows, shared | of_backward

    def results(self, forward_only=False):
        results = {}
        for port, buffer in self._outputs.items():
            if forward_only and port not in self.forward:
                continue
            if isinstance(buffer, torch.Tensor) and self._layout(port) == "padded":
                written = (~buffer._base.isnan()).sum()
                assert written == buffer.numel(), f"{port}: NaN, or a stray write"
            sequences = self._sequences(port)
            results[port] = sequences.load(buffer, padding_of(port)) if sequences else buffer
        return results

    def _new_outputs(self, **likes):
        buffers = {p: self._stored(p, nan_like(t, self._layout(p))) for p, t in likes.items()}
        self._outputs |= buffers
        return buffers

    def _stored(self, port, tensor):
        sequences = self._sequences(port)
        return sequences.store(tensor, self._layout(port)) if sequences else tensor

    def _layout(self, port):
        return (port in ("o", "do") and self._case.output_layout) or self._case.layout

    def _sequences(self, port):
        has_queries = port in ("q", "o", "do", "dq", "stats", "dstats", "max", "sum_exp") or (
            port in ("bias", "dbias") and self._case.has_packed_bias
        )
        if self._case.sequences and (has_queries or port in KEY_PORTS):
            return self._case.sequences[port in KEY_PORTS]
        return None


def _suits_hopper(operand):
    operand = operand.buffer if isinstance(operand, Ragged) else operand
    is_aligned = all(stride % 8 == 0 for stride in operand.stride()[:3])
    is_dense = operand.stride(3) == 1 and operand.shape[3] in range(8, 257)
    return operand.itemsize == 2 and is_aligned and is_dense
