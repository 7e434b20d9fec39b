"""Timing a group's candidates on buffers of its own, and checking that they agree."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Mapping, Sequence

import torch

from hipdnn_py.dispatch import progress, timing
from hipdnn_py.dispatch.dispatcher import Candidate, Choice, Dispatcher, as_taken_by
from hipdnn_py.dispatch.engine import AdjustableEngine, Buffers, Step, runner_of
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.dtypes import PACKED_TYPES, DataType
from hipdnn_py.errors import HipdnnError, require
from hipdnn_py.ir import layout, sizes
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.problems import GroupedMatmul
from hipdnn_py.ir.sequences import even_extents
from hipdnn_py.ir.values import Scalar, TensorSpec
from hipdnn_py.passes.fusion.group import Group

# Relative, in the Frobenius norm. Tiles round 16-bit intermediates differently.
_MAX_DIFFERENCE = 2e-2


def fastest(group: Group, tensors: Mapping[int, TensorSpec], dispatcher: Dispatcher) -> Choice:
    problem, target = group.problem, dispatcher.target
    require(not target.is_absent, f"tuning runs the kernels, so it needs a real {target.arch}")
    candidates = dispatcher.candidates(problem)
    if len(candidates) == 1:
        return dispatcher.build(problem)
    from hipdnn_py.dispatch.tuning_cache import Entry  # Its libraries are slow to import.

    # A graph with sizes is timed at the values that they have in this trace.
    specs = [tensors[uid] for uid in (*group.inputs, *group.outputs)]
    timed, specs = sizes.estimated((group, specs))
    entry = Entry(timed.problem, specs, dispatcher.backend, target)
    if winner_before := _as_candidate(entry.load(), candidates, group, target):
        return dispatcher.build_exactly(winner_before, problem, "tuned earlier")

    trial = _Trial(timed, {spec.uid: spec for spec in specs}, target.device)
    choices: dict[KernelKey, Choice] = {}
    runs: dict[KernelKey, timing.Run] = {}
    with progress.bar(len(candidates)) as begin:
        for number, candidate in enumerate(candidates, 1):
            name = candidate.key.identifier
            begin(f"tuning {group.name!r}: {name}", number - 1)
            if not progress.has_terminal():
                print(f"tuning {group.name!r} [{number}/{len(candidates)}] {name}", file=sys.stderr)
            try:
                choice = dispatcher.build_exactly(candidate, problem, "tuned")
            except HipdnnError:  # It does not fit this GPU, or this Triton.
                continue
            step = choice.step
            if trial.agrees_with_the_first(step):
                choices[candidate.key] = choice
                runs[candidate.key] = functools.partial(trial.run, step)
            else:
                first = next(iter(choices)).identifier
                warnings.warn(f"{name} disagrees with {first}, and is left out", RuntimeWarning, 2)
    if not choices:
        return dispatcher.build(problem)
    seconds = timing.median_seconds(runs, target.device)
    winner = min(seconds, key=seconds.__getitem__)
    entry.store(winner)
    return choices[winner]


def _as_candidate(
    key: KernelKey | None, candidates: Sequence[Candidate], group: Group, target: Target
) -> Candidate | None:
    """An engine may still build a kernel that it no longer counts among its likeliest."""
    if key is None:
        return None
    if found := next((one for one in candidates if one.key == key), None):
        return found
    changes = {**key.algorithm.fields, "split_k": key.signature.fields.get("split_k")}
    for candidate in candidates:
        if isinstance(engine := candidate.engine, AdjustableEngine):
            problem = as_taken_by(engine, group.problem)
            with contextlib.suppress(HipdnnError):
                if engine.changed(problem, target, candidate.key, changes) == key:
                    return Candidate(engine, key)
    return None


class _Trial:
    """Random buffers for one group. The user's are never run on."""

    def __init__(
        self, group: Group, tensors: Mapping[int, TensorSpec], device: torch.device
    ) -> None:
        generator = torch.Generator(device).manual_seed(0)
        uids = (*group.inputs, *group.outputs)
        self._buffers: Buffers = {uid: _random_buffer(tensors[uid], generator) for uid in uids}
        if isinstance(group.problem, Attention):
            for tensor, values in even_extents(group.problem).items():
                buffer = self._buffers[tensor.uid]
                buffer.copy_(torch.tensor(values).view(buffer.shape))
        if isinstance(problem := group.problem, GroupedMatmul):
            offsets = problem.segments.even_offsets(problem.offsets.dims[0], problem.length)
            self._buffers[problem.offsets.uid].copy_(torch.tensor(offsets))
        self._outputs = [self._buffers[uid] for uid in group.outputs]
        self._scratch = torch.empty(0, dtype=torch.uint8, device=device)
        self._expected: list[torch.Tensor] | None = None

    def run(self, step: Step) -> None:
        if self._scratch.numel() < step.scratch_bytes:
            self._scratch = self._scratch.new_empty(step.scratch_bytes)
        runner_of(step)(sizes.traced_values(), self._buffers, self._scratch)

    def agrees_with_the_first(self, step: Step) -> bool:
        for output in self._outputs:
            output.zero_()
        self.run(step)
        results = [output.to(torch.float32, copy=True) for output in self._outputs]
        self._expected = self._expected or results
        return all(map(_agree, results, self._expected))


def _agree(found: torch.Tensor, expected: torch.Tensor) -> bool:
    if not torch.equal(found.isfinite(), expected.isfinite()):
        return False
    found, expected = (tensor.nan_to_num(0, 0, 0) for tensor in (found, expected))
    return bool((found - expected).norm() <= _MAX_DIFFERENCE * expected.norm())


def _random_buffer(tensor: TensorSpec, generator: torch.Generator) -> torch.Tensor | Scalar:
    """Floats are eighths, whose sums hardly depend on their order."""
    if tensor.is_pass_by_value:
        return 1 if tensor.constant is None else tensor.constant
    count, dtype = layout.span(tensor.stored.dims, tensor.stored.strides), tensor.torch_type
    if tensor.data_type in PACKED_TYPES:
        low, high = 0, 256
    elif dtype.is_floating_point and tensor.data_type is not DataType.FP8_E8M0:
        low, high = -8, 9
    else:
        low, high = 1, 3
    values = torch.randint(
        low, high, (count,), generator=generator, device=generator.device, dtype=torch.int16
    )
    return tensor.seen_in((values / 8 if dtype.is_floating_point else values).to(dtype))
