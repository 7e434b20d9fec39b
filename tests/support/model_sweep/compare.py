"""The verdict on one model type."""

import contextlib
import inspect
from unittest import mock

import attrs
import torch
import transformers

from hipdnn_py import HipdnnError
from hipdnn_py.pytorch import register_with_transformers
from hipdnn_py.pytorch.hugging_face import attention
from tests.support.model_sweep import configs, inputs, models, scenarios
from tests.support.model_sweep.special_cases import WITHOUT_EAGER

TOLERANCE = 5e-4  # As a share of a tensor's largest element.
MOST_WEIGHTS = 60_000_000


@attrs.define
class Outcome:
    verdict: str
    reason: str = ""
    failures_under_eager: dict[str, str] = attrs.Factory(dict)
    layers_not_reached: list[str] = attrs.Factory(list)

    def gaps(self):
        """All that was not compared, and why."""
        if self.reason and self.verdict != "refused":
            yield f"{self.verdict}: {self.reason}"
        for scenario, failure in self.failures_under_eager.items():
            yield f"{scenario} fails under eager: {failure}"
        if self.layers_not_reached:
            yield f"the inputs do not reach {', '.join(self.layers_not_reached)}"


def judge(kind):
    register_with_transformers()
    failures = []
    for cuts in configs.CUTS:
        try:
            if models.model_class(kind) is None:
                return Outcome("part", "it has no model class of its own")
            weights = models.build(kind, cuts, "hipdnn", "meta").num_parameters()
            assert weights < MOST_WEIGHTS, f"it still has {weights:,} weights"
            stock = models.build(kind, cuts, None if kind in WITHOUT_EAGER else "eager")
            models.sharpen(stock)
            given = inputs_that_run(kind, stock)
        except HipdnnError as refusal:
            remark = ", though it accepts sdpa" if _accepts_sdpa(kind, cuts) else ""
            return Outcome("refused" + remark, refusal.err_msg)
        except ImportError as failure:
            return Outcome("needs another library", _brief(failure))
        except Exception as failure:
            failures.append(_brief(failure))
        else:
            ours = models.build(kind, cuts, "hipdnn")
            ours.load_state_dict(stock.state_dict())
            return _compare(ours, stock, given)
    return Outcome("not run", failures[0])


def _brief(failure):
    return f"{type(failure).__name__}: {' '.join(str(failure).split())[:200]}"


def _accepts_sdpa(kind, cuts):
    try:
        models.build(kind, cuts, "sdpa", "meta")
    except (ValueError, KeyError):
        return False
    return True


def inputs_that_run(kind, model):
    failures = []
    torch.manual_seed(0)
    for guess in inputs.guesses(kind, model):
        try:
            outputs = scenarios.forward(model, guess)
            assert outputs, "it gives no tensor of floats"
            assert not any(output.isnan().any() for output in outputs.values()), "it gives NaN"
        except Exception as failure:
            failures.append(failure)
        else:
            return guess
    raise failures[0] if failures else LookupError("no argument of its forward is known")


def _compare(ours, stock, plain):
    outcome, faults, reached = Outcome("agrees"), [], set()

    def noting(layer, *args, **kwargs):
        reached.add(type(layer))
        return attention(layer, *args, **kwargs)

    for scenario in scenarios.for_model(stock, plain):
        try:
            expected = scenario.run(stock)
        except Exception as failure:
            outcome.failures_under_eager[scenario.name] = _brief(failure)
            continue
        with _attending_by(noting):
            actual = scenario.run(ours)
        if scenario.is_padded_on_the_left and difference(actual, expected):
            with _zeros_where_eager_sees_no_key():
                expected = scenario.run(stock)
        if "position_ids" in scenario.given and difference(actual, expected):
            expected = scenarios.each_document_alone(stock, scenario.given)
        if fault := difference(actual, expected):
            faults.append(f"{scenario.name}: {fault}")

    callers = {type(layer) for layer in ours.modules() if _looks_up_its_attention(layer)}
    outcome.layers_not_reached = sorted(layer.__name__ for layer in callers - reached)
    if faults:
        return attrs.evolve(outcome, verdict="wrong", reason="; ".join(faults))
    if not reached:
        return attrs.evolve(outcome, verdict="not reached" if callers else "no call of ours")
    if not _notices_a_fault(ours, stock, plain):
        return attrs.evolve(outcome, verdict="blind", reason="a wrong attention agrees too")
    return outcome


def _notices_a_fault(ours, stock, given):
    def blurred(layer, query, *args, **kwargs):
        return attention(layer, query / 2, *args, **kwargs)

    with _attending_by(blurred):
        return difference(scenarios.forward(ours, given), scenarios.forward(stock, given))


def _attending_by(function):
    return mock.patch.dict(transformers.AttentionInterface._global_mapping, hipdnn=function)


@contextlib.contextmanager
def _zeros_where_eager_sees_no_key():
    """For such a query `eager` averages all keys, later ones too; `sdpa` and we give zeros.

    It is padding, but a few models carry its result into real tokens or pooled outputs.
    """

    def get_interface(self, name, eager):
        def attend(layer, query, key, value, attention_mask, **options):
            output, weights = eager(layer, query, key, value, attention_mask, **options)
            if attention_mask is not None:
                sees_a_key = attention_mask.amax(-1, keepdim=True) > -1e30
                output = output * sees_a_key.transpose(1, 2)
            return output, weights

        return attend

    with mock.patch.object(transformers.AttentionInterface, "get_interface", get_interface):
        yield


def _looks_up_its_attention(layer):
    code = getattr(inspect.unwrap(type(layer).forward), "__code__", None)
    return code is not None and "ALL_ATTENTION_FUNCTIONS" in code.co_names


def difference(actual, expected):
    """Says where the two differ, if they do."""
    if actual.keys() != expected.keys():
        return f"only one of them has {sorted(actual.keys() ^ expected.keys())[:3]}"
    for name, right in expected.items():
        if actual[name].shape != right.shape:
            return f"{name} is {list(actual[name].shape)}, not {list(right.shape)}"
        scale = float(right.where(right.abs() < 1e8, 0).abs().max())  # Some outputs hold masks.
        if not torch.allclose(actual[name], right, rtol=0, atol=TOLERANCE * scale):
            return f"{name} is off by {(actual[name] - right).abs().max():.2g} in {scale:.2g}"
    return None
