"""The 1,392 attention-backward cases of Composable Kernel's FMHA test, in its 13 suites.

A shape is (batch, Q heads, K and V heads, queries, keys, band). A length is one number for every
sequence, or a list. Every shape runs packed; the first six suites also run it as a plain batch, at
its first sequence's lengths.
"""

import itertools

from tests.support.attention_case import Case, RandomDropout
from tests.support.memory import Sequences


def top(left=None, right=0):
    return {"left": left, "right": right}


def bottom(left=None, right=0):
    return {"left": left, "right": right, "bottom_right": True}


FULL = {}
MATCHING = [("bhsd", "bhsd"), ("bshd", "bshd")]
ALL_DIMS = [(dim, dim) for dim in (32, 64, 128, 256)]
MIDDLE_DIMS = ALL_DIMS[1:3]
# CK gives packed sequences their own rows of a bias. One that has a batch axis needs none.
PACKED_BIAS = {"11ss": "11ts", "1hss": "1hts"}


def up_to(step):
    return lambda length, index: -(-length // step) * step


def tight(length, index):
    return length


def by_size(length, index):
    return up_to(128 if length > 256 else 64)(length, index)


def by_index(*steps):
    return lambda length, index: up_to(steps[index % len(steps)])(length, index)


def suite(shapes, slots=None, dims=ALL_DIMS, layouts=MATCHING[:1], **axes):
    """`slots` pad the queries and the keys. `axes` list the values of other fields of a case."""
    for is_packed, head_dims, (layout, output_layout), *values, shape in itertools.product(
        [True] if slots else [False, True], dims, layouts, *axes.values(), shapes
    ):
        batch, heads, kv_heads, *lengths, band = shape
        queries, keys = ([n] * batch if isinstance(n, int) else n for n in lengths)
        options = dict(zip(axes, values, strict=True))
        if is_packed and options.get("bias") in PACKED_BIAS:
            options["bias"] = PACKED_BIAS[options["bias"]]
        case = Case(
            queries[0], keys[0], batch, (heads, kv_heads, kv_heads), head_dims,
            layout=layout, output_layout=output_layout, **band, **options,
        )  # fmt: skip
        sides = (
            Sequences("packed", side, slot and tuple(map(slot, side, range(batch))))
            for side, slot in zip((queries, keys), slots or (None, None), strict=True)
        )
        yield case.with_sequences(*sides) if is_packed else case


# fmt: off
_SUITES = {
    "AllLong": suite(
        [(1, 4, 2, 259, 259, FULL), (2, 2, 2, 516, 253, FULL), (1, 4, 1, 500, 251, top()),
         (1, 2, 2, 900, 258, bottom()), (2, 1, 1, 987, 219, top(128, 30)),
         (2, 3, 1, 244, 499, bottom(4, 35))],
        layouts=MATCHING, alibi=[None, "standard"],
        dropout=[None, RandomDropout(0.2, 123, 1024, on_device=True)]),
    "HDimPadding": suite(
        [(1, 4, 2, 480, 480, FULL), (2, 2, 2, 300, 400, top(64, 64)), (1, 4, 1, 512, 201, top()),
         (1, 2, 2, 900, 256, FULL), (2, 1, 1, 256, 256, top())],
        dims=[(24, 48), (48, 48), (72, 72), (40, 88), (96, 96), (120, 160), (256, 108), (40, 64)],
        layouts=MATCHING),
    "ElementwiseBias": suite(
        [(1, 4, 2, 1024, 100, FULL), (3, 2, 2, 128, 256, bottom()),
         (2, 2, 2, 130, 499, top(50, 64))],
        layouts=[("bhsd", "bshd"), MATCHING[1]], bias=["11ss", "1hss", "bhss"],
        dbias=[False, True]),
    "Alibi": suite(
        [(*sizes, band)
         for sizes in [(1, 3, 3, 1024, 1000), (3, 5, 5, 128, 256), (2, 8, 4, 130, 320)]
         for band in [FULL, top(), bottom(), top(50, 64), bottom(32, 40)]],
        alibi=["standard", "bh"]),
    "Dropout": suite(
        [(2, 6, 2, 180, 512, FULL), (3, 2, 2, 256, [128, 112, 144], top()),
         (4, 2, 1, 100, [768, 770, 762, 772], bottom())],
        dropout=[RandomDropout(probability, *state) for probability in (0.123, 0.5)
                 for state in [(10, 123, False), (34534564645, 7876878876864, True)]]),
    "Deterministic": suite(
        [(2, 6, 2, 180, 512, FULL), (3, 3, 1, 256, [128, 112, 144], top()),
         (4, 2, 2, 768, [100, 98, 103, 99], bottom())],
        layouts=[("bshd", "bhsd"), MATCHING[0]], deterministic=[True]),
    "BasicQPadding": suite(
        [(2, 2, 2, 127, 128, FULL), (3, 4, 2, 250, 256, FULL), (2, 2, 1, 180, 256, FULL),
         (3, 3, 3, 350, 512, top()), (2, 4, 2, 128, 256, FULL), (2, 2, 2, 200, 512, bottom())],
        (by_size, tight)),
    "BasicKVPadding": suite(
        [(2, 2, 2, 128, 127, FULL), (3, 4, 2, 256, 250, FULL), (2, 2, 1, 256, 180, FULL),
         (3, 3, 3, 512, 350, top()), (2, 4, 2, 256, 128, FULL), (2, 2, 2, 512, 200, bottom())],
        (tight, by_size)),
    "QKVPadding": suite(
        [(2, 2, 2, 120, 125, FULL), (2, 4, 2, 180, 200, FULL), (3, 3, 3, 300, 350, top()),
         (2, 2, 1, 150, 180, FULL), (2, 4, 2, 256, 300, bottom()), (2, 2, 2, 100, 200, FULL),
         (2, 3, 1, 200, 100, FULL)],
        (by_size, by_size)),
    "ZeroLengthPadding": suite(
        [(3, 2, 2, [0, 0, 20], [128, 128, 158], FULL),
         (3, 2, 1, [100, 110, 120], [128, 143, 158], FULL),
         (3, 3, 3, [150, 160, 170], [200, 215, 230], FULL),
         (3, 2, 2, [128, 138, 148], [0, 15, 30], FULL),
         (4, 2, 2, [80, 90, 100, 110], [100, 115, 130, 145], FULL)],
        (up_to(64), up_to(64)), MIDDLE_DIMS),
    "VariedPaddingRatios": suite(
        [(2, 2, 2, 127, 127, FULL), (2, 4, 2, 252, 250, FULL), (2, 2, 1, 509, 505, top()),
         (2, 3, 3, 220, 210, FULL), (3, 2, 2, 440, 420, FULL), (2, 4, 2, 350, 340, top()),
         (2, 2, 2, 180, 170, FULL), (2, 3, 1, 320, 310, FULL), (3, 2, 2, 350, 340, bottom()),
         (2, 2, 2, 130, 130, FULL), (2, 4, 2, 260, 260, FULL), (2, 2, 1, 200, 200, top()),
         (2, 2, 2, 65, 70, FULL), (2, 3, 3, 100, 90, FULL)],
        (up_to(128), up_to(128))),
    "PaddingWithMask": suite(
        [(2, 2, 2, 200, 180, FULL), (2, 2, 2, 200, 256, top()), (2, 4, 2, 180, 200, top()),
         (2, 2, 1, 256, 180, bottom()), (2, 3, 3, 200, 180, bottom()),
         (2, 2, 2, 200, 190, top(64, 32)), (2, 4, 2, 180, 170, bottom(32, 64)),
         (3, 2, 1, 220, 210, top(100, 50)), (2, 2, 2, 150, 250, top(80, 40)),
         (2, 3, 3, 250, 150, bottom(50, 70)), (2, 4, 2, 190, 185, top(50, 50)),
         (3, 2, 2, 300, 280, top())],
        (by_size, by_size), MIDDLE_DIMS),
    "MultiBatchPadding": suite(
        [(3, 2, 2, [150, 165, 170], [200, 220, 170], FULL),
         (4, 3, 3, [180, 195, 200, 120], [220, 240, 190, 145], FULL),
         (5, 2, 1, [120, 135, 140, 64, 180], [160, 180, 130, 85, 240], top()),
         (3, 4, 2, [200, 215, 220], [180, 200, 150], top()),
         (4, 2, 2, [160, 175, 180, 100], [140, 160, 110, 65], top(50, 30))],
        (by_index(32, 64, 128, 32), by_index(32, 64, 128, 128)), MIDDLE_DIMS),
}
# fmt: on
SUITES = {name: list(cases) for name, cases in _SUITES.items()}
