"""Every option, alone and in random combinations, against float64 on every tier."""

import attrs
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.attention_case import EVERY_OPTION, Case, RandomDropout
from tests.support.memory import Sequences
from tests.support.score_mods import SCORE_MODS

BASE = Case(140, 200, 2, (2, 1, 1), dtype=torch.float16)
OPTIONS = {
    "bias": {"bias": "1hss", "dbias": True},
    "attn_mask": {"attn_mask": "b1ss"},
    "block_mask": {"block_mask": "bhss", "queries": 260, "keys": 400, "batch": 1},
    "alibi": {"alibi": "standard", "heads": (3, 3, 3), "batch": 1},
    "alibi slopes": {"alibi": "bh", "right": 0},
    "dropout": {"dropout": RandomDropout(0.3, 2**40 + 5, 2**35 + 7), "right": 0},
    "dropout on the device": {"dropout": RandomDropout(0.3, on_device=True)},
    "dropout mask": {"dropout": "1hss"},
    "sink": {"sink": True, "right": 0, "bottom_right": True, "queries": 230},
    "row results": {"max_and_sum": True, "dstats": True, "left": 3},
    "deterministic": {"deterministic": True, "right": 0},
    **{name: {"score_mod": name} for name in ("soft cap", "stripes")},
}


@pytest.mark.parametrize("option", OPTIONS)
def test_each_option_alone(tier, option):
    case = attrs.evolve(BASE, **OPTIONS[option])
    q, k, v, do = case.random_inputs()
    tier.check(case, [3 * q, k, v, do])  # Scores large enough for a cap to matter.


@pytest.mark.sweep(2)
@pytest.mark.parametrize(
    ("form", "head_dims"),
    [("batch", (64, 64)), ("packed", (128, 128)), ("ragged", (192, 128)), ("packed", (256, 256))],
    ids=str,
)
def test_all_options_at_once(tier, form, head_dims):
    case = attrs.evolve(EVERY_OPTION, head_dims=head_dims)
    tier.check(case.with_sequences(Sequences(form, [70, 0, 150]), Sequences(form, [190, 9, 130])))


@pytest.mark.sweep(4)
@pytest.mark.parametrize("axes", ["bhss", "b1ss", "11ss", "b11s", "1h1s", "bhs1", "11s1", "1h11"])
def test_bias_and_its_gradient_in_every_shape(tier, axes):
    tier.check(Case(70, 136, 2, bias=axes, dbias=True, dstats=True, right=40))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
def test_bias_of_another_type(tier, dtype):
    tier.check(Case(70, 136, bias="1hss", bias_dtype=dtype, dbias=True))


@pytest.mark.parametrize("axes", ["1hts", "1hss", "b11s", "11t1"])
def test_bias_with_packed_sequences(tier, axes):
    case = Case(bias=axes, dbias=True, dstats=True, layout="bshd")
    queries = Sequences("packed", [70, 0, 33], slots=(80, 5, 33), spare=3)
    tier.check(case.with_sequences(queries, Sequences("packed", [61, 20, 136])))


@pytest.mark.sweep(6)
@pytest.mark.parametrize("head_dim", range(8, 257, 8))
@pytest.mark.gpu
def test_every_head_dim(tier, head_dim):
    tier.check(Case(300, 300, head_dims=(head_dim, head_dim), layout="bshd", right=0))


def test_the_gradient_of_one_sink_over_few_rows(tier):
    dropout = RandomDropout(0.5, on_device=True)
    tier.check(Case(3, 241, heads=(1, 1, 1), alibi="standard", dropout=dropout, sink=True))


@pytest.mark.gpu
@pytest.mark.parametrize("head_dims", [(64, 64), (128, 128), (192, 128), (256, 256)], ids=str)
def test_all_options_over_more_tiles_than_processors(tier, head_dims):
    lengths = torch.randint(700, (2, 24)).tolist()
    case = attrs.evolve(EVERY_OPTION, heads=(8, 2, 4), head_dims=head_dims, left=300)
    tier.check(case.with_sequences(*(Sequences("packed", side) for side in lengths)))


@st.composite
def sequences(draw, form, batch):
    lengths = draw(st.lists(st.integers(0, 200), min_size=batch, max_size=batch))
    slots = tuple(length + draw(st.integers(0, 70)) for length in lengths)
    return Sequences(form, lengths, draw(st.sampled_from([None, slots])), draw(st.integers(0, 9)))


@st.composite
def cases(draw):
    def one_of(*values):
        return draw(st.sampled_from(values))

    def sometimes(*values):
        return one_of(*values) if draw(st.booleans()) else None

    bias = sometimes("bhss", "1hss", "11ss", "b11s", "1hs1")
    case = Case(
        queries=draw(st.integers(1, 270)),
        keys=draw(st.integers(1, 270)),
        batch=draw(st.integers(1, 3)),
        heads=one_of((1, 1, 1), (2, 1, 1), (2, 2, 1)),
        head_dims=one_of((64, 64), (128, 128), (24, 40), (96, 96), (192, 128)),
        dtype=one_of(torch.bfloat16, torch.float16, torch.float32),
        layout=one_of("bhsd", "bshd", "padded"),
        left=sometimes(0, 17, 150),
        right=sometimes(0, 40),
        bottom_right=draw(st.booleans()),
        bias=bias,
        dbias=bias is not None,
        attn_mask=sometimes("11ss", "b11s"),
        block_mask=sometimes("bhss", "11ss"),
        alibi=sometimes("standard", "h", "bh"),
        dropout=sometimes(RandomDropout(0.1), RandomDropout(0.5, on_device=True), "b1ss"),
        sink=draw(st.booleans()),
        max_and_sum=draw(st.booleans()),
        dstats=draw(st.booleans()),
        score_mod=sometimes(*SCORE_MODS),
        deterministic=draw(st.booleans()),
    )
    if form := sometimes("batch", "packed", "ragged"):
        return case.with_sequences(*(draw(sequences(form, case.batch)) for _ in range(2)))
    return case


@settings.get_profile("sweep")
@given(cases())
def test_random_combinations(tier, case):
    torch.manual_seed(0)
    tier.check(case)
