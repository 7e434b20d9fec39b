"""Each model type of Transformers agrees with `eager`, or is refused by name as it loads.

A seeded sample runs by default. `HIPDNN_PY_SWEEP` takes `all`, or types with commas between them.
"""

import collections
import multiprocessing
import os
import random
import resource

import pytest
import torch

transformers = pytest.importorskip("transformers")

from tests.support.model_sweep.compare import Outcome, judge  # noqa: E402
from tests.support.model_sweep.configs import TYPES  # noqa: E402
from tests.support.model_sweep.known_limits import NOT_COMPARED, REFUSED_THOUGH_SDPA_IS_ACCEPTED  # noqa: E402

SAMPLE_SIZE = 8
MOST_SECONDS, MOST_BYTES = 120, 12 << 30  # For each type of a requested sweep.

# Types that were once wrong, or that each do something unusual with their attention.
ALWAYS = {
    **dict.fromkeys(["bloom", "mpnet", "mpt", "git"], "refused"),
    **dict.fromkeys(["nllb-moe", "deepseek_v4", "deepseek_v32", "doge"], "agrees"),
    **dict.fromkeys(["inkling2_text", "bridgetower", "informer", "granite_speech"], "agrees"),
    "minimax_m3_vl_text": "refused, though it accepts sdpa",
}
REQUEST = os.environ.get("HIPDNN_PY_SWEEP")


def chosen_types():
    if REQUEST:
        return TYPES if REQUEST == "all" else REQUEST.split(",")
    others = [kind for kind in TYPES if kind not in ALWAYS and kind not in NOT_COMPARED]
    return [*ALWAYS, *random.Random(0).sample(others, SAMPLE_SIZE)]


def judge_within_limits(kind):
    """In a process of its own, since a default that escapes shrinking can fill any machine."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work():
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
        sender.send(judge(kind))

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    return receiver.recv() if receiver.poll() else Outcome("crashed", f"exit code {child.exitcode}")


@pytest.fixture(scope="module")
def outcomes(request):
    """Collects them, to print the counts of a requested sweep and all that it could not check."""
    found = {}
    if REQUEST:
        torch.set_num_threads(1)  # A child that is forked after OpenMP has run would hang.
        judge("llama")  # Each child would otherwise import the same things again.
    yield found
    if not REQUEST:
        return
    counts = collections.Counter(outcome.verdict for outcome in found.values())
    lines = [f"{kind}: {gap}" for kind, outcome in found.items() for gap in outcome.gaps()]
    lines += [f"{count:4} {verdict}" for verdict, count in counts.most_common()]
    with request.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print("", *lines, sep="\n")


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["reference"], indirect=True)
@pytest.mark.parametrize("kind", chosen_types())
def test_a_type_agrees_or_is_refused(backend, outcomes, kind):
    outcome = outcomes[kind] = judge_within_limits(kind) if REQUEST else judge(kind)
    if kind in ALWAYS:
        assert outcome.verdict == ALWAYS[kind], outcome.reason
    elif outcome.verdict == "needs another library":
        pytest.skip(outcome.reason)
    elif kind in NOT_COMPARED:
        assert outcome.verdict in ("not run", "not reached", "blind"), (
            f"It is listed, but {outcome.verdict}"
        )
        pytest.skip(NOT_COMPARED[kind])
    elif kind in REFUSED_THOUGH_SDPA_IS_ACCEPTED:
        assert outcome.verdict == "refused, though it accepts sdpa"
    else:
        assert outcome.verdict in ("agrees", "refused", "no call of ours", "part"), outcome.reason
