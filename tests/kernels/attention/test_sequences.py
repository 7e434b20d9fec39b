"""Padded, packed and ragged sequences; and lengths and offsets that are wrong."""

import functools

import pytest
import torch

from hipdnn_py import HipdnnError
from tests.support.attention_case import Case, RandomDropout
from tests.support.harness import Passes
from tests.support.memory import Ragged, Sequences, integers

FORMS = ["batch", "packed", "ragged"]


@pytest.mark.parametrize("form", FORMS)
def test_nan_in_unused_slots_changes_no_bit(tier, form):
    keys = Sequences(form, [32, 64, 96, 48], slots=(128,) * 4)
    case = Case(deterministic=True).with_sequences(Sequences(form, [1] * 4), keys)
    inputs = case.random_inputs()
    clean = Passes(case, inputs, {})
    for port in "kv":
        getattr(clean.forward[port], "buffer", clean.forward[port]).nan_to_num_()
    tier.prepare("sdpa", **clean.forward)()
    tier.prepare("sdpa_backward", **clean.backward)()
    expected = clean.results()
    for name, result in tier.check(case, inputs).items():
        assert torch.equal(result, expected[name]), name


@pytest.mark.parametrize("form", ["packed", "ragged"])
def test_spare_tokens_are_written_as_zeros(tier, form):
    sequences = Sequences(form, [144, 288, 512], spare=2)
    tier.check(Case(heads=(1, 1, 1), right=0).with_sequences(sequences, sequences))


@pytest.mark.sweep
@pytest.mark.parametrize("head_dim", [64, 256])
@pytest.mark.parametrize("form", FORMS)
def test_sequences_of_no_length(tier, form, head_dim):
    case = Case(heads=(4, 1, 1), head_dims=(head_dim, head_dim))
    queries, keys = Sequences(form, [0, 12, 8, 5]), Sequences(form, [9, 21, 0, 11])
    results = tier.check(case.with_sequences(queries, keys))
    assert not any(results[name][2].any() for name in ("o", "dq"))
    assert not any(results[name][0].any() for name in ("dk", "dv"))


@pytest.mark.parametrize("form", FORMS)
def test_every_sequence_empty(tier, form):
    nothing = Sequences(form, [0, 0], spare=3)
    tier.check(Case().with_sequences(nothing, nothing))


def test_packed_queries_with_padded_keys(tier):
    queries, keys = Sequences("packed", [3, 140, 1]), Sequences("batch", [70, 150, 9])
    tier.check(Case(right=0, bottom_right=True).with_sequences(queries, keys))


def test_a_total_length_changes_no_result(tier):
    sequences = Sequences("ragged", [130, 5, 20, 1])
    case = Case(heads=(2, 1, 1)).with_sequences(sequences, sequences)
    inputs = case.random_inputs()
    results = tier.attend(inputs, case, max_total_seq_len_q=156, max_total_seq_len_kv=156)
    case.assert_right(results, inputs)


@pytest.mark.gpu
def test_more_sequences_than_a_grid_axis(triton_tier):
    count = 80000
    case = Case(16, 16, count, (1, 1, 1), (16, 16))
    inputs, starts = case.random_inputs(), integers(range(0, 16 * count + 1, 16))
    packed = [tensor.view(1, 1, -1, 16) for tensor in inputs]
    results = triton_tier.attend(packed, cu_seqlens_q=starts, cu_seqlens_kv=starts)
    case.assert_right({name: t.view(count, 1, 16, -1) for name, t in results.items()}, inputs)


@pytest.mark.gpu
def test_cuda_graph_replays_see_new_lengths_and_draw_new_masks(triton_tier):
    def case_of(lengths, offset):
        dropout = RandomDropout(0.1, 7, offset, on_device=True)
        case = Case(heads=(12, 12, 12), dtype=torch.float16, layout="bshd", dropout=dropout)
        return case.with_sequences(*[Sequences("packed", lengths, spare=4096 - sum(lengths))] * 2)

    first = case_of([2048, 2048], 0)
    passes = Passes(first, first.random_inputs(), {})
    runs = (
        triton_tier.prepare("sdpa", **passes.forward),
        triton_tier.prepare("sdpa_backward", **passes.backward),
    )
    recording = torch.cuda.CUDAGraph()
    with torch.cuda.graph(recording):
        for run in runs:
            run()
    for case in (case_of([100, 3000], 1), case_of([2048, 2048], 2)):
        inputs = case.random_inputs()
        new = Passes(case, inputs, {})
        for port in ("q", "k", "v", "do", "cu_seq_len_q", "cu_seq_len_kv"):
            passes.backward[port].copy_(new.backward[port])
        passes.backward["dropout"][2].fill_(case.dropout.offset)
        recording.replay()
        for port in ("o", "stats", "dq", "dk", "dv"):
            new.backward[port].copy_(passes.backward[port])
        case.assert_right(new.results(), inputs)


LENGTHS = [70, 9, 140]
# By form: a port, an entry of it, a value that it must not have, and the sequences that it spoils.
FAULTS = [
    ("batch", "seq_len_q", 1, -5, [1]),
    ("batch", "seq_len_kv", 2, 141, [2]),
    ("batch", "seq_len_kv", 0, 2**31 - 1, [0]),
    ("packed", "cu_seq_len_q", 0, -(2**31), [0, 1, 2]),
    ("packed", "cu_seq_len_q", 2, 10, [0, 1, 2]),
    ("packed", "cu_seq_len_kv", 3, 2**31 - 1, [2]),
    ("packed", "cu_seq_len_kv", 1, 10**6, [0, 1, 2]),
    ("ragged", "seq_len_q", 2, 10**6, [2]),
    ("ragged", "k_offsets", 1, -128, [1, 2]),
    ("ragged", "k_offsets", 2, 2**62, [2]),
    ("ragged", "q_offsets", 1, 0, [0, 1, 2]),
    ("ragged", "o_offsets", 1, 70 * 128 + 3, [1, 2]),
    ("ragged", "o_offsets", 2, 210 * 128, [2]),
]


def passes_of(form):
    torch.manual_seed(0)
    sequences = Sequences(form, LENGTHS)
    case = Case(bias="1hss", dbias=True, sink=True, right=0, deterministic=True)
    case = case.with_sequences(sequences, sequences)
    return Passes(case, case.random_inputs(), case.random_extras())


def faulty_passes(form, port, entry, value):
    """Each buffer is moved to the middle of a larger one, which is returned too."""
    passes, surroundings = passes_of(form), []
    for stored in passes.backward.values():
        buffer = buffer_of(stored)
        if isinstance(buffer, torch.Tensor) and buffer.is_floating_point():
            size, values = buffer.numel(), buffer.nan_to_num()
            margin = -(-size // 8) * 8
            memory = buffer.new_full((size + 2 * margin,), torch.nan)
            buffer.set_(memory.untyped_storage(), margin, buffer.shape, buffer.stride())
            buffer.copy_(values)
            surroundings += [memory[:margin], memory[-margin:]]
    stored = passes.backward[port.removesuffix("_offsets")]
    (stored.offsets if isinstance(stored, Ragged) else stored)[entry] = value
    return passes, surroundings


def buffer_of(stored):
    return stored.buffer if isinstance(stored, Ragged) else stored


@functools.cache
def results_without_a_fault(tier, form):
    passes = passes_of(form)
    tier.prepare("sdpa", **passes.forward)()
    tier.prepare("sdpa_backward", **passes.backward)()
    return passes.results()


@pytest.mark.sweep(5)
@pytest.mark.parametrize(("form", "port", "entry", "value", "bad"), FAULTS, ids=str)
def test_wrong_lengths_give_nan_and_stay_in_the_buffers(triton_tier, form, port, entry, value, bad):
    passes, surroundings = faulty_passes(form, port, entry, value)
    triton_tier.prepare("sdpa", **passes.forward)()
    triton_tier.prepare("sdpa_backward", **passes.backward)()
    assert all(memory.isnan().all() for memory in surroundings), "a write outside"

    expected = results_without_a_fault(triton_tier, form)
    sequences = Sequences(form, LENGTHS)
    for name in ("o", "stats", "dq", "dk", "dv"):
        found = sequences.rows_of(buffer_of(passes.backward[name]))
        for index, (rows, right) in enumerate(zip(found, expected[name], strict=True)):
            if index in bad:
                assert rows.isnan().all(), (name, index)
            else:
                assert torch.equal(rows, right[:, : LENGTHS[index]]), (name, index)
    assert passes.backward["dbias"].isnan().all() and passes.backward["dsink_token"].isnan().all()


def test_a_bad_sequence_spoils_only_its_own_part_of_dbias(triton_tier):
    sequences = Sequences("batch", [20, 9])
    case = Case(bias="b1ss", dbias=True).with_sequences(sequences, sequences)
    passes = Passes(case, case.random_inputs(), case.random_extras())
    passes.forward["seq_len_kv"][1] = 21
    triton_tier.prepare("sdpa", **passes.forward)()
    triton_tier.prepare("sdpa_backward", **passes.backward)()
    good, bad = passes.backward["dbias"]
    assert good.isfinite().all() and bad.isnan().all()


def test_sequences_past_the_promised_total_are_nan(triton_tier):
    sequences = Sequences("batch", [30, 30])
    case = Case().with_sequences(sequences, sequences)
    forward = Passes(case, case.random_inputs(), {}).forward
    triton_tier.prepare("sdpa", **forward, max_total_seq_len_q=59)()
    assert forward["o"][0].isfinite().all() and forward["o"][1].isnan().all()


def test_offsets_that_are_not_in_use_are_not_judged(tier):
    sequences = Sequences("ragged", [20, 0, 9, 0], spare=2)
    case = Case().with_sequences(sequences, sequences)
    inputs = case.random_inputs()
    passes = Passes(case, inputs, {})
    for port in ("q", "k", "v", "o", "stats"):
        passes.forward[port].offsets[[1, 3, 4], 0, 0, 0] = integers(
            [-1, 10**9, 0], torch.int64
        ).view(3)
    tier.prepare("sdpa", **passes.forward)(check_lengths=True)
    case.assert_right(passes.results(forward_only=True), inputs)


@pytest.mark.parametrize(("form", "port", "entry", "value"), [fault[:4] for fault in FAULTS])
def test_checked_mode_names_the_entry_and_writes_nothing(tier, form, port, entry, value):
    passes, _ = faulty_passes(form, port, entry, value)
    with pytest.raises(HipdnnError, match=f"entry {entry} of tensor '{port}' is {value};"):
        tier.prepare("sdpa", **passes.forward)(check_lengths=True)
    assert not getattr(passes.forward["o"], "buffer", passes.forward["o"]).any()


def test_checked_mode_holds_lengths_to_their_total(tier):
    sequences = Sequences("batch", [30, 30])
    case = Case().with_sequences(sequences, sequences)
    forward = Passes(case, case.random_inputs(), {}).forward
    tier.prepare("sdpa", **forward, max_total_seq_len_q=60)(check_lengths=True)
    with pytest.raises(HipdnnError, match=r"entry 1 .* makes 60 tokens"):
        tier.prepare("sdpa", **forward, max_total_seq_len_q=59)(check_lengths=True)
