"""Every kernel family compiles, with no GPU needed."""

import functools
import re

import attrs
import pytest
import torch

from hipdnn_py import HipdnnError
from tests.compile import compiling, hopper_families, portable_families
from tests.compile.hopper_families import BF16, FAMILIES, FP8
from tests.support.attention_case import EVERY_OPTION
from tests.support.memory import Sequences
from tests.support.sweeps import in_sweeps

pytest.importorskip("triton")
pytestmark = pytest.mark.compile


def under_the_oldest(*values):
    """Together these show that each portable family compiles under the oldest Triton."""
    return pytest.param(*values, marks=[pytest.mark.sweep(0), pytest.mark.oldest_triton])


# One of each kernel, which CI compiles under both Tritons. Of the others it takes a sample.
MAIN_FAMILIES = (
    *("forward", "forward, D 64, long", "forward, FP8, long", "forward, pages"),
    *("backward", "backward, bias", "matmul", "matmul, GELU"),
    *("matmul, MXFP4", "matmul, experts", "convolution, statistics", "convolution, wgrad"),
)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            name, marks=pytest.mark.oldest_triton if name in MAIN_FAMILIES else pytest.mark.sweep(1)
        )
        for name in FAMILIES
    ],
)
def test_hopper_kernels_keep_their_budget(compiler, name):
    family, found = FAMILIES[name], compiler(hopper_families.usage_of, name)
    assert found
    for identifier, usage in found.items():
        assert re.match(family.identifier, identifier)
        assert usage.spilled_bytes <= family.budget.spilled_bytes, identifier
        assert usage.shared_kib <= family.budget.shared_kib, identifier
    assert compiler(hopper_families.idle_barriers_of, name) == []
    assert compiler(hopper_families.early_kernels_with_no_wait, name) == []


@pytest.mark.oldest_triton
@pytest.mark.parametrize("name", ["matmul, MXFP4", "matmul, MXFP4 experts"])
def test_the_count_of_k_tiles_carries_over_to_the_next_work_tile(compiler, name):
    loops = compiler(hopper_families.outer_loops, name)
    assert len(loops) >= 3  # The two producers and each consumer loop over work tiles.
    assert [loop for loop in loops if "iter_args" not in loop] == []


@pytest.mark.sweep(2)
@pytest.mark.parametrize("arch", portable_families.ARCHITECTURES)
@pytest.mark.parametrize("name", portable_families.FAMILIES)
def test_portable_kernels_hardly_spill(compiler, name, arch):
    for identifier, usage in compiler(portable_families.usage_of, name, arch).items():
        assert usage.spilled_bytes <= 256, identifier


@pytest.mark.parametrize(
    ("sizes", "first"),
    [((2**17, 200, 24), "resident"), ((500, 600, 64), "portable"), ((500, 600, 512), "hopper")],
)
def test_small_matmuls_are_portable_and_hopper_stays_a_candidate(compiler, sizes, first):
    identifiers = compiler(compiling.matmul_candidates, *sizes)
    assert first in identifiers[0] and any("hopper" in one for one in identifiers)


def test_a_resident_b_rules_out_split_k(compiler):
    with pytest.raises(HipdnnError, match="a resident B rules out split_k"):
        compiler(compiling.matmul_candidates, 2**17, 24, 256, split_k=2)


def test_hopper_with_padded_head_dims_and_shared_heads(compiler):
    dims = [1, 32, 1000, 96], [1, 1, 1000, 96]
    options = {"dtype": torch.float16, "window": (100, 5), "attn_scale": -1.0}
    names = list(compiler(compiling.kernels, "sm_90", *dims, **options))
    assert sum("hopper" in name for name in names) == 2
    assert any("sum_dk" in name for name in names)


@pytest.mark.parametrize(
    ("arch", "head_dim", "dtype"),
    [
        ("sm_90", 31, torch.bfloat16),
        in_sweeps("sm_90", 64, torch.float32),
        in_sweeps("sm_80", 128, torch.bfloat16),
        in_sweeps("sm_80", 1, torch.float32),
        in_sweeps("gfx942", 128, torch.float16),
        ("gfx942", 64, torch.float32),
    ],
    ids=str,
)
def test_portable(compiler, arch, head_dim, dtype):
    found = compiler(compiling.kernels, arch, [2, 4, 300, head_dim], dtype=dtype, window=(70, 0))
    # Forward, and the backward pass's residuals, dQ, and dK with dV.
    assert sum("portable" in name for name in found) == 4


@pytest.mark.parametrize(
    ("arch", "form", "head_dims", "expected_tier"),
    [
        ("sm_90", "packed", (64, 64), "hopper"),
        in_sweeps("sm_90", "ragged", (192, 128), "hopper"),
        under_the_oldest("sm_80", "batch", (16, 16), "portable"),
        in_sweeps("sm_80", "batch", (128, 128), "portable"),
        in_sweeps("gfx942", "ragged", (64, 64), "portable"),
    ],
    ids=str,
)
def test_every_option(compiler, arch, form, head_dims, expected_tier):
    sequences = Sequences(form, [70, 150])
    case = attrs.evolve(EVERY_OPTION, head_dims=head_dims).with_sequences(sequences, sequences)
    names = compiler(compiling.kernels_of_case, arch, case)
    assert sum(expected_tier in name and "dbias" not in name for name in names) >= 2


@pytest.mark.parametrize(
    ("arch", "head_dim"), [in_sweeps("sm_90", 128), in_sweeps("sm_80", 64), in_sweeps("gfx942", 64)]
)
def test_tangents_and_captured_gradients(compiler, arch, head_dim):
    names = " ".join(compiler(compiling.derivative_kernels, arch, head_dim))
    for kernel in ("sdpa_tangent", "bwd_dq_tangent", "bwd_dkdv_tangent", "bwd_dcaptured"):
        assert kernel in names


@pytest.mark.sweep(1)
@pytest.mark.parametrize("family", ["forward", "backward"])
def test_an_unused_option_leaves_no_instructions(compiler, family):
    ptx_of = functools.partial(compiler, hopper_families.ptx_of)
    (plain,) = ptx_of(f"{family}, D 64")
    assert [plain] == ptx_of(f"{family}, D 64", dropout=(0.0, 1, 2), alibi_mask=False)

    philox_multiplier = str(0xD256D193 - 2**32)
    assert philox_multiplier not in plain and philox_multiplier in ptx_of(f"{family}, dropout")[0]

    # Operands come by TMA, so only an option loads, but for the backward pass's residuals.
    assert family == "backward" or "ld.global" not in plain
    (without_lengths,), (with_lengths,) = ptx_of(family), ptx_of(f"{family}, lengths")
    assert without_lengths.count("ld.global") < with_lengths.count("ld.global")


@pytest.mark.parametrize(
    ("arch", "qk_dim", "v_dim"),
    [in_sweeps("sm_86", 256, 256), ("sm_86", 192, 128), in_sweeps("sm_90", 512, 512)],
)
def test_tiles_step_down_to_fit_shared_memory(compiler, arch, qk_dim, v_dim):
    qk, v = [1, 2, 512, qk_dim], [1, 2, 512, v_dim]
    sizes = compiler(compiling.kernels, arch, qk, qk, v).values()
    assert 0 < max(sizes) <= {"sm_86": 101376, "sm_90": 232448}[arch]


@pytest.mark.parametrize("arch", ["sm_90", in_sweeps("sm_80")])
def test_a_new_length_compiles_nothing(compiler, arch):
    count = functools.partial(compiler, compiling.compilations_over_lengths, arch)
    # On Hopper, a small problem has a kernel of its own.
    is_hopper = arch == "sm_90"
    assert count([(n, n) for n in (65, 80, 128, 1000)]) == 1 + is_hopper
    assert count([(n, n) for n in (65, 80, 128, 384)]) == 1
    assert count([(n, n) for n in (385, 400, 512, 1000)]) == 1
    # Hopper adds the one-line kernel that zeroes its counter of jobs.
    assert count([(385, 385), (9000, 9000)]) == 1 + is_hopper
    assert count([(65, 65), (9000, 9000)]) == 1 + 2 * is_hopper
    decoding = [(1, keys) for keys in (*range(1, 601), 9000)]
    assert count([*decoding, (16, 16)]) == 2  # The decode kernel, and the one that combines.


@pytest.mark.parametrize(
    "arch", [in_sweeps("sm_90"), under_the_oldest("sm_80"), in_sweeps("gfx942")]
)
def test_a_mixed_batch_over_pages(compiler, arch):
    found = compiler(compiling.serving_kernels, arch, 300, BF16, BF16, is_paged=True)
    assert "decode_combine" in found and ("hopper" in found) == (arch == "sm_90")


@pytest.mark.parametrize("arch", ["sm_90", in_sweeps("sm_80"), in_sweeps("gfx942")])
def test_decode_over_an_fp8_cache(compiler, arch):
    assert "decode_combine" in compiler(
        compiling.serving_kernels, arch, 1, BF16, FP8, is_paged=True
    )


@pytest.mark.sweep(0)  # The budgets compile Hopper's FP8 kernels in every run.
@pytest.mark.parametrize("arch", ["sm_90", "sm_80", "gfx942"])
@pytest.mark.parametrize(
    ("queries", "alibi", "tile"), [(300, False, 128), (9000, False, 192), (300, True, 128)]
)
def test_fp8_attention(compiler, arch, queries, alibi, tile):
    options = {"is_paged": False, "alibi_mask": alibi}
    found = compiler(compiling.serving_kernels, arch, queries, FP8, FP8, **options)
    assert (f"hopper_{tile}" in found) == (arch == "sm_90")


@pytest.mark.parametrize("family", ["forward", "backward", "backward, deterministic"])
def test_workspace_is_linear_in_length(compiler, family):
    short, long = (
        compiler(hopper_families.workspace_size, family, batch=1, length=length)
        for length in (8192, 131072)
    )
    assert 0 < long <= 16 * short


def test_a_total_length_bounds_the_workspace(compiler):
    size = functools.partial(compiler, hopper_families.workspace_size, batch=16, length=8192)
    totals = {"max_total_seq_len_q": 8192, "max_total_seq_len_kv": 8192}
    assert size("backward, lengths", **totals) < size("backward, lengths") / 12


def test_broken_gluon_gives_way_to_the_portable_kernel(compiler):
    explanation, warnings = compiler(compiling.explain_with_broken_gluon)
    assert "runs on portable_sdpa_fwd" in explanation
    assert "Gluon has changed" in explanation
    assert warnings == 1


def test_a_passing_failure_is_told_and_not_remembered(compiler):
    message, kernels = compiler(compiling.builds_around_a_full_disk)
    assert "No space left on device" in message and len(kernels) == 1


def test_threads_do_not_disturb_each_others_parsing(compiler):
    assert compiler(compiling.parses_in_threads) == {"attend"}


def test_triton_on_the_cpu_needs_the_interpreter(compiler):
    assert "TRITON_INTERPRET=1" in compiler(compiling.support_on_the_cpu)


@pytest.mark.parametrize("arch", ["sm_90", under_the_oldest("sm_80"), in_sweeps("gfx942")])
def test_fused_kernels(compiler, arch):
    found = compiler(compiling.fused_kernels, arch)
    assert len(found) == 11
    assert sum("hopper" in name for name in found) == (6 if arch == "sm_90" else 0)


@pytest.mark.sweep(0)
@pytest.mark.parametrize("arch", ["gfx942", "sm_90"])
def test_hopper_never_reads_fnuz_as_its_own_fp8(compiler, arch):
    found = compiler(compiling.fnuz_kernels, arch)
    assert len(found) == 4
    assert not any("hopper" in name for name in found if "e4m3_fnuz" in name)


@pytest.mark.parametrize(
    "arch", [under_the_oldest("sm_90"), in_sweeps("sm_80"), in_sweeps("gfx942")]
)
def test_row_and_index_kernels(compiler, arch):
    found = compiler(compiling.row_and_index_kernels, arch)
    assert found >= {"rows_on_chip", "rows_in_passes", "rows_part", "rows_merge", "gather"}


@pytest.mark.parametrize("arch", ["sm_90", under_the_oldest("sm_80"), in_sweeps("gfx942")])
def test_convolution_kernels(compiler, arch):
    found, pinned = compiler(compiling.conv_kernels, arch)
    words = (
        "Default_hopper" if arch == "sm_90" else "Filter3x3",
        "Filter1x1Stride1Pad0",
        "Filter1x1Pad0_merge",
        "direct",
        "Default",
        "splitk",
    )
    assert all(word in name for word, name in zip(words, found[:-1], strict=True)), found
    assert sum("hopper" in name for name in pinned) == (3 if arch == "sm_90" else 0)


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        ("gfx90a", "fp32"),
        in_sweeps("gfx950", "fp32"),
        in_sweeps("gfx1100", "fp32"),
        ("gfx942", "tf32"),
    ],
)
def test_float32_stands_in_where_there_is_no_tf32(compiler, arch, expected):
    assert compiler(compiling.product_types_for_tf32, arch) == [expected] * 2


def test_a_gpu_that_triton_does_not_serve_is_refused_by_name(compiler):
    assert "sm_75 is too old" in compiler(compiling.refusal_of_attention, "sm_75")


def test_hopper_takes_a_dgrad_whose_image_is_much_larger_than_dy(compiler):
    assert "hopper" in compiler(compiling.dgrad_tiers, [64, 64, 2, 2], [64, 64, 3, 3])


def test_other_sizes_and_constants_compile_nothing(compiler):
    assert compiler(compiling.compilations_over_rows, range(4000, 4090)) == 1


@pytest.mark.sweep(0)
@pytest.mark.parametrize("first", [512, 1999, 33])
def test_training_under_a_padding_mask_compiles_once(compiler, first):
    lengths = [first, 5, 40, 64, 70, 128, 333, 1024, 1031, 2048, 4099]
    assert compiler(compiling.compilations_after_the_first_step, lengths) == 0


def test_a_few_variants_serve_every_length(compiler):
    variants, kernels = compiler(compiling.variants_over_sizes, 100_000)
    assert 2 <= variants <= 4 and kernels <= 3


@pytest.mark.oldest_triton
@pytest.mark.parametrize("dtype", [torch.int32, in_sweeps(torch.int8)], ids=str)
def test_no_negation_reaches_a_maximum_in_the_form_that_ptxas_drops(compiler, dtype):
    dropped, kept = compiler(compiling.negations_before_extremes, dtype)
    assert dropped == 0 < kept
