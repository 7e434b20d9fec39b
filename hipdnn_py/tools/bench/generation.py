"""Transformers' `generate` with our attention, beside its `sdpa`, from the second token on."""

import copy
from collections.abc import Iterator, Sequence

import attrs
import torch

from hipdnn_py.dispatch import timing
from hipdnn_py.pytorch import register_with_transformers
from hipdnn_py.tools.bench.contest import MAX_ERROR, Row, Run, check_close, contest
from hipdnn_py.tools.bench.models.workloads import config_of

DEVICE = torch.device("cuda")
_NEW_TOKENS = 32
_METHOD = timing.Method(fewest_rounds=25)  # The host sets the pace, and its own pace varies.


@attrs.frozen
class Workload:
    batch: int
    prompt: int  # In tokens. The prompts of a batch differ in length, and are padded on the left.

    @property
    def label(self) -> str:
        return f"llama B{self.batch} S{self.prompt}"


SUITES = {"standard": [Workload(1, 2048), Workload(16, 2048), Workload(4, 16384)]}
PEERS = ["sdpa"]


def _generating(implementation: str, workload: Workload) -> Run:
    """It starts from a cache that has the prompt, and returns the logits of its first step."""
    import transformers

    torch.manual_seed(0)
    config = config_of("llama")
    with DEVICE:
        model = transformers.AutoModelForCausalLM.from_config(  # type: ignore[no-untyped-call]
            config, attn_implementation=implementation, dtype=torch.bfloat16
        ).eval()
        tokens = torch.randint(config.vocab_size, (workload.batch, workload.prompt))
        padding = torch.arange(workload.batch)[:, None] * workload.prompt // (2 * workload.batch)
        mask = (torch.arange(workload.prompt) >= padding).long()
    first = model.generate(
        tokens[:, :-1],
        attention_mask=mask[:, :-1],
        max_new_tokens=1,
        use_cache=True,
        return_dict_in_generate=True,
    )

    def run() -> torch.Tensor:
        output = model.generate(
            tokens,
            attention_mask=mask,
            cache=copy.deepcopy(first.cache),
            min_new_tokens=_NEW_TOKENS,
            max_new_tokens=_NEW_TOKENS,
            use_cache=True,
            output_logits=True,
            return_dict_in_generate=True,
        )
        logits: torch.Tensor = output.logits[0]
        return logits

    return run


def measure(suite: str, workload: Workload, peers: Sequence[str]) -> Iterator[Row]:
    register_with_transformers()
    stock = _generating("sdpa", workload)
    expected = stock()
    results = contest(
        _generating("hipdnn", workload),
        {name: lambda: stock for name in peers},
        # Both sides have the errors of bfloat16, from every layer.
        lambda who, found: check_close(found, expected, who, 3 * MAX_ERROR),
        work=workload.batch * _NEW_TOKENS,
        method=_METHOD,
    )
    yield Row(suite, workload, "tokens/s", *results)
