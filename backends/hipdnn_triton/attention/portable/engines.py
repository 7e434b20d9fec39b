"""The engines of the portable kernels."""

import itertools

from hipdnn_py.dispatch.engine import supported_if
from hipdnn_py.dispatch.key import KernelKey
from hipdnn_py.dispatch.target import Target
from hipdnn_py.errors import returns_error
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionForward
from hipdnn_triton.attention import planning
from hipdnn_triton.attention.backward_steps import add_preparation
from hipdnn_triton.attention.decode import launches as decode
from hipdnn_triton.attention.head_groups import HeadGroups
from hipdnn_triton.attention.keys import Tiling, padded_width, signature_of
from hipdnn_triton.attention.portable import backward, forward, tiles
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.runtime.launch import Launch, TritonStep, keys_of, narrowed_to

_MAX_HEAD_DIM = 512


def _first_keys(
    name: str, problem: Attention, table: tiles.Table, target: Target
) -> list[KernelKey]:
    largest = itertools.islice(tiles.tilings(problem, table), 3)
    return keys_of(signature_of(name, problem), largest, target)


def _check_runs(problem: Attention, target: Target) -> None:
    planning.check_triton_can_run(problem, target)
    head_dim = max(problem.qk_dim, problem.v_dim)
    supported_if(
        head_dim <= _MAX_HEAD_DIM, f"the head dim is {head_dim}; the limit is {_MAX_HEAD_DIM}"
    )


class _PortableEngine:
    priority = 10

    @returns_error
    def check_support(self, problem: Attention, target: Target) -> None:
        _check_runs(problem, target)


class PortableForward(_PortableEngine):
    name = "portable_sdpa_fwd"
    problem_type = AttentionForward

    def candidates(self, problem: AttentionForward, target: Target) -> list[KernelKey]:
        return _first_keys("fwd", problem, tiles.FORWARD, target)

    def build(
        self, problem: AttentionForward, target: Target, kernel: KernelKey | None
    ) -> TritonStep:
        step = StepBuilder(problem, target)

        def launch(tiling: Tiling) -> Launch:
            jobs = step.jobs(tiling.rows)
            return tiles.portable_launch(
                step,
                forward.sdpa_forward_portable,
                "fwd",
                tiling,
                jobs.at_most,
                o=step.view("o", tiling.v_width),
                row_outputs=step.row_outputs(),
                order=jobs.order,
                modifiers=step.forward_modifiers(),
            )

        step.add(map(launch, narrowed_to(kernel, tiles.tilings(problem, tiles.FORWARD))))
        decode.add_for_short_sequences(step)
        return step.finish()


class PortableDecode:
    name = "portable_sdpa_decode"
    problem_type = AttentionForward
    priority = 30

    @returns_error
    def check_support(self, problem: AttentionForward, target: Target) -> None:
        _check_runs(problem, target)
        supported_if(not problem.block_mask, "it takes no block mask")
        most = decode.most_queries(problem)
        supported_if(problem.queries <= most, f"it is for up to {most} queries in a sequence")

    def candidates(self, problem: AttentionForward, target: Target) -> list[KernelKey]:
        first = itertools.islice(decode.tilings(problem, problem.queries), 3)
        return keys_of(signature_of("decode", problem), first, target)

    def build(
        self, problem: AttentionForward, target: Target, kernel: KernelKey | None
    ) -> TritonStep:
        step, tilings = StepBuilder(problem, target), decode.tilings(problem, problem.queries)
        decode.add_launches(step, problem.queries, narrowed_to(kernel, tilings))
        return step.finish()


class PortableBackward(_PortableEngine):
    name = "portable_sdpa_bwd"
    problem_type = AttentionBackward

    def candidates(self, problem: AttentionBackward, target: Target) -> list[KernelKey]:
        return _first_keys("bwd_dkdv", problem, tiles.DKDV, target)

    def build(
        self, problem: AttentionBackward, target: Target, kernel: KernelKey | None
    ) -> TritonStep:
        step = StepBuilder(problem, target)
        terms = add_preparation(step, problem, padded_width(problem.v_dim, tiles.SMALLEST_TILE))
        groups = HeadGroups(step)

        def dq_launch(tiling: Tiling) -> Launch:
            jobs = step.jobs(tiling.rows)
            return tiles.portable_launch(
                step,
                backward.sdpa_backward_dq_portable,
                "bwd_dq",
                tiling,
                jobs.at_most,
                terms=terms,
                dq=step.view("dq", tiling.qk_width),
                order=jobs.order,
            )

        def dkdv_launch(tiling: Tiling) -> Launch:
            jobs = step.jobs(tiling.rows, of_keys=True, heads=groups.block_heads)
            return tiles.portable_launch(
                step,
                backward.sdpa_backward_dkdv_portable,
                "bwd_dkdv",
                tiling,
                jobs.at_most,
                terms=terms,
                dk=groups.destination("dk", tiling.qk_width),
                dv=groups.destination("dv", tiling.v_width),
                shape=step.shape(transposed=True),
                order=jobs.order,
                heads_per_block=groups.heads_per_block,
            )

        step.add(map(dq_launch, tiles.tilings(problem, tiles.DQ)))
        step.add(map(dkdv_launch, narrowed_to(kernel, tiles.tilings(problem, tiles.DKDV))))
        groups.add_final_sums()
        return step.finish()
