"""Collecting the launches of one problem, with the small kernels that its options need."""

from collections.abc import Iterable, Mapping

from triton.runtime import JITFunction

from hipdnn_py.dispatch.target import Target
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionGradients, RandomDropout
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention import dropout
from hipdnn_triton.attention.kernel_arguments import KernelArguments, amax_pointer
from hipdnn_triton.attention.planning import as_one_row, schedules_keys, summed_by_atomics
from hipdnn_triton.attention.scaling import sdpa_reset_amax
from hipdnn_triton.attention.sequences import checking, padding
from hipdnn_triton.attention.signatures import RowTiling, attention_signature
from hipdnn_triton.common.early_start import started_early
from hipdnn_triton.common.views import view_of
from hipdnn_triton.runtime.arguments import Argument, Scratch
from hipdnn_triton.runtime.launch import KeyRecord, Launch, TritonStep, first_that_fits

_PADDING_WARPS_PER_SM = 16


class StepBuilder:
    """A planner adds its main kernels, and then calls `finish`."""

    def __init__(self, problem: Attention, target: Target) -> None:
        self.problem = problem
        self.target = target
        self.scratch = Scratch()
        self.arguments = KernelArguments(problem, target, self.scratch)
        # Whether the main kernel starts before the kernels that check its inputs have ended.
        self.checks_run_beside = False
        self._launches: list[Launch] = []

    def launch(
        self,
        kernel: JITFunction,
        name: str,
        tiling: KeyRecord,
        blocks: int,
        arguments: Mapping[str, Argument],
        options: dict[str, int],
        is_persistent: bool = False,
    ) -> Launch:
        """Describes a launch, and does not add it. `name` goes into the kernel's identifier."""
        return Launch(
            kernel=kernel,
            signature=attention_signature(name, self.problem),
            algorithm=tiling,
            blocks=blocks,
            arguments=arguments,
            options=options,
            is_persistent=is_persistent,
        )

    def add(self, launch: Launch) -> None:
        self.add_first_that_fits([launch])

    def add_first_that_fits(self, candidates: Iterable[Launch]) -> None:
        """Raises `TooLarge` if each needs more shared memory than the target has."""
        self._launches.append(first_that_fits(candidates, self.target))

    def add_small_kernel(
        self,
        kernel: JITFunction,
        name: str,
        tiling: RowTiling,
        blocks: int,
        /,
        **arguments: Argument,
    ) -> None:
        self.add(self.small_launch(kernel, name, tiling, blocks, **arguments))

    def small_launch(
        self,
        kernel: JITFunction,
        name: str,
        tiling: RowTiling,
        blocks: int,
        /,
        **arguments: Argument,
    ) -> Launch:
        return self.launch(kernel, name, tiling, blocks, arguments, {"num_warps": tiling.warps})

    def add_early(self, launch: Launch) -> None:
        """For a kernel that itself waits for the one before. See `early_start.py`."""
        self.add(started_early(launch, self.target))

    def finish(self) -> TritonStep:
        # The first kernels come last here, since they fill the tables that the main ones asked for.
        main_launches, self._launches = self._launches, []
        if self.problem.has_variable_lengths:
            self._add_checking_and_padding()
        self._add_amax_reset()
        self._add_dropout_dump()
        self._launches += main_launches
        if self.problem.has_variable_lengths:
            self._add_marking_of_bad_sums()
        return TritonStep(self._launches, self.scratch.size, self.target)

    def _add_checking_and_padding(self) -> None:
        problem, tables = self.problem, self.arguments.tables
        results = tables.padded_results()
        self.add_small_kernel(
            checking.sdpa_schedule,
            "schedule",
            RowTiling(rows=256, warps=4),
            1,
            **tables.schedule_arguments(),
        )

        rows = problem.query_side.rows
        if schedules_keys(problem):
            rows = max(rows, problem.key_side.rows)
        # Each block checks all of its sequence's page numbers. Wide blocks do so in few steps.
        warps = 16 if problem.page_tables else 4
        blocks = _PADDING_WARPS_PER_SM // warps * self.target.sm_count
        if self.checks_run_beside:  # They then have time, but should leave the registers free.
            warps, blocks = 4, 1
        most_per_sequence = cdiv(blocks, problem.batch)
        parts = min(cdiv(most_per_sequence, problem.heads), cdiv(rows, padding.ROWS.value))
        blocks_per_sequence = min(problem.heads * parts, most_per_sequence)
        page_tables = tuple(dict.fromkeys(map(self.arguments.page_table, problem.page_tables)))
        filling = self.small_launch(
            padding.sdpa_fill_padding,
            "fill_padding",
            RowTiling(rows=padding.ROWS.value, warps=warps),
            problem.batch * blocks_per_sequence,
            results=results,
            bad_flags=tables.bad_flags,
            page_tables=page_tables,
            shape=self.arguments.shape() if page_tables else None,
            query_lengths=tables.clamped_query_lengths if page_tables else None,
            batch=problem.batch,
            heads=problem.heads,
            parts=parts,
            blocks_per_sequence=blocks_per_sequence,
        )
        self.add_early(filling)

    def _add_amax_reset(self) -> None:
        if amaxes := tuple(map(amax_pointer, self.problem.scaling.amaxes)):
            tiling = RowTiling(rows=1, warps=1)
            self.add_small_kernel(sdpa_reset_amax, "reset_amax", tiling, 1, amaxes=amaxes)

    def _add_dropout_dump(self) -> None:
        given = self.problem.dropout
        if not isinstance(given, RandomDropout) or given.dump is None:
            return
        batch, heads, queries, _ = given.dump.dims
        self.add_small_kernel(
            dropout.sdpa_dump_dropout,
            "dump_dropout",
            RowTiling(rows=dropout.DUMP_TILE.value, warps=4),
            batch * heads * cdiv(queries, dropout.DUMP_TILE.value),
            dump=view_of(given.dump, tile_columns=0),
            dropout=self.arguments.modifiers.dropout,
            heads=heads,
            query_count=queries,
        )

    def _add_marking_of_bad_sums(self) -> None:
        problem = self.problem
        totals: list[TensorSpec | None] = [*problem.scaling.amaxes]
        if isinstance(problem, AttentionGradients):
            totals.append(problem.dbias)
        if isinstance(problem, AttentionBackward):
            totals += [problem.dsink, *map(as_one_row, summed_by_atomics(problem))]
        for total in filter(None, totals):
            batch, heads, rows, _ = total.with_rank(4).dims
            self.add_small_kernel(
                padding.sdpa_mark_bad_sum,
                "mark_bad_sum",
                RowTiling(rows=padding.ROWS.value, warps=4),
                batch * heads,
                total=view_of(total.with_rank(4), tile_columns=0),
                bad_flags=self.arguments.tables.bad_flags,
                sequences_per_entry=problem.batch // batch,
                heads=heads,
                rows=rows,
            )
