"""The launches of the two tangents."""

from collections.abc import Iterable

from hipdnn_py.ir.attention import AttentionBackwardTangent, AttentionTangent
from hipdnn_triton.attention.backward.head_groups import HeadGroups
from hipdnn_triton.attention.backward.preparation import add_preparation
from hipdnn_triton.attention.portable import tilings
from hipdnn_triton.attention.portable.launches import portable_launch
from hipdnn_triton.attention.portable.planners import PortablePlanner
from hipdnn_triton.attention.signatures import AttentionTiling
from hipdnn_triton.attention.sorting import add_sorting
from hipdnn_triton.attention.step_builder import StepBuilder
from hipdnn_triton.attention.tangents import kernels
from hipdnn_triton.attention.tangents.tiles import tangents_of
from hipdnn_triton.runtime.launch import Launch, TritonStep


class TangentPlanner(PortablePlanner[AttentionTangent]):
    main_kernel = "tangent"

    def tilings(self) -> Iterable[AttentionTiling]:
        return tilings.from_table(self.problem, self.target, tilings.TANGENT)

    def step(self, tiling: AttentionTiling) -> TritonStep:
        builder = StepBuilder(self.problem, self.target)
        add_sorting(builder)
        arguments = builder.arguments
        work_tiles = arguments.work_tiles(tiling.rows)
        launch = portable_launch(
            builder,
            kernels.sdpa_tangent,
            self.main_kernel,
            tiling,
            work_tiles.at_most,
            tangents=tangents_of(arguments, self.problem, tiling),
            o=arguments.view("o", tiling.v_width),
            o_tangent=arguments.view("o_tangent", tiling.v_width),
            row_outputs=arguments.row_outputs(),
            scheduler=work_tiles.scheduler,
        )
        builder.add(launch)
        return builder.finish()


class BackwardTangentPlanner(PortablePlanner[AttentionBackwardTangent]):
    main_kernel = "bwd_dkdv_tangent"

    def tilings(self) -> Iterable[AttentionTiling]:
        return tilings.from_table(self.problem, self.target, tilings.DKDV_TANGENT)

    def step(self, tiling: AttentionTiling) -> TritonStep:
        problem, builder = self.problem, StepBuilder(self.problem, self.target)
        terms, arguments = add_preparation(builder, problem, tiling.v_width), builder.arguments

        def dq_launch(dq_tiling: AttentionTiling) -> Launch:
            query_tiles = arguments.work_tiles(dq_tiling.rows)
            return portable_launch(
                builder,
                kernels.sdpa_backward_dq_tangent,
                "bwd_dq_tangent",
                dq_tiling,
                query_tiles.at_most,
                terms=terms,
                tangents=tangents_of(arguments, problem, dq_tiling),
                dq=arguments.view("dq", dq_tiling.qk_width),
                scheduler=query_tiles.scheduler,
            )

        builder.add_first_that_fits(
            map(dq_launch, tilings.from_table(problem, builder.target, tilings.TANGENT))
        )
        groups = HeadGroups(builder)
        key_tiles = arguments.work_tiles(tiling.rows, of_keys=True, heads=groups.count)
        launch = portable_launch(
            builder,
            kernels.sdpa_backward_dkdv_tangent,
            self.main_kernel,
            tiling,
            key_tiles.at_most,
            terms=terms,
            tangents=tangents_of(arguments, problem, tiling),
            dk=groups.destination("dk", tiling.qk_width),
            dv=groups.destination("dv", tiling.v_width),
            transposed_shape=arguments.shape(transposed=True),
            scheduler=key_tiles.scheduler,
            heads_per_block=groups.heads_per_block,
        )
        builder.add(launch)
        groups.add_final_sums()
        return builder.finish()
