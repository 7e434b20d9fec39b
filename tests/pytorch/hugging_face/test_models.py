"""Models of Hugging Face Transformers, on our attention and on their stock one."""

import copy
import functools

import pytest
import torch

from hipdnn_py import HipdnnError
from hipdnn_py.pytorch import plans, register_with_transformers
from tests.support.memory import DEVICE
from tests.support.sweeps import in_sweeps

transformers = pytest.importorskip("transformers")
register_with_transformers()

SIZES = {
    **{"vocab_size": 50, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2},
    **{"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16, "pad_token_id": 0},
}
TINY = {
    "llama": {},
    "mistral": {"sliding_window": 5},
    "gemma2": {"sliding_window": 5, "attn_logit_softcapping": 0.02},
    "gpt_oss": {"sliding_window": 5, "num_local_experts": 2, "num_experts_per_tok": 1},
}


def both(load):
    """Ours, and then the stock one, with the same weights."""
    models = []
    for name in ("hipdnn", "eager"):
        torch.manual_seed(0)
        models.append(load(attn_implementation=name).to(DEVICE).eval())
    return models


def tiny(kind, family=transformers.AutoModelForCausalLM, **fields):
    config = transformers.AutoConfig.for_model(kind, **fields or SIZES | TINY[kind])
    return both(lambda **how: family.from_config(copy.deepcopy(config), **how))


def batch(side):
    tokens, mask = torch.randint(3, 50, (2, 12), device=DEVICE), torch.ones(2, 12, device=DEVICE)
    mask[1, {"left": slice(4), "right": slice(8, None), "none": slice(0)}[side]] = 0
    return {"input_ids": tokens, "attention_mask": mask.long()}


def assert_same_logits(models, inputs, **options):
    is_real = inputs["attention_mask"].bool()
    with torch.no_grad():
        ours, stock = (model(**inputs)[0][is_real] for model in models)
    torch.testing.assert_close(ours, stock, rtol=1e-4, atol=options.get("atol", 1e-5))


def assert_same_generation(models, inputs, **options):
    how = {"max_new_tokens": 6, "do_sample": False, "pad_token_id": 0} | options
    assert torch.equal(*(model.generate(**inputs, **how) for model in models))


@pytest.fixture
def masks(monkeypatch):
    """The dims of every mask that reaches the graph."""
    seen, forward = [], plans.forward

    def noting(tensors, *others, **keywords):
        seen.append(None if tensors[3] is None else tuple(tensors[3].shape))
        return forward(tensors, *others, **keywords)

    monkeypatch.setattr(plans, "forward", noting)
    return seen


@pytest.mark.parametrize("side", ["none", "left", "right"])
@pytest.mark.parametrize("kind", TINY)
def test_masks_arrive_as_structure(masks, kind, side):
    models, inputs = tiny(kind), batch(side)
    assert_same_logits(models, inputs)
    if side != "right":
        assert_same_generation(models, inputs)
    assert masks and all(dims is None or dims[1:3] == (1, 1) for dims in masks)


def test_training(backend):
    models, inputs = tiny("llama"), batch("right")
    labels = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)
    for model in models:
        model.train()(**inputs, labels=labels).loss.backward()
    gradients = ([weights.grad for weights in model.parameters()] for model in models)
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-6)


def test_generation_on_each_backend(backend):
    assert_same_generation(tiny("llama"), batch("left"), max_new_tokens=3)


@pytest.mark.parametrize("kind", ["llama", "mistral"])
def test_a_static_cache(masks, kind):
    how = {"cache_implementation": "static", "disable_compile": True}
    assert_same_generation(tiny(kind), batch("left"), **how)
    assert kind == "mistral" or all(dims[1:3] == (1, 1) for dims in masks)


@pytest.mark.parametrize("is_compiled", [False, in_sweeps(True)])
def test_the_unused_rows_of_a_static_cache_are_not_read(is_compiled):
    (ours, stock), tokens = tiny("llama"), batch("none")["input_ids"]
    cache = transformers.StaticCache(ours.config, max_cache_len=20)
    with torch.no_grad():
        ours(tokens[:, :9], cache=cache)
        for layer in cache.layers:
            layer.keys[:, :, 9:] = layer.values[:, :, 9:] = torch.nan
        step = torch.compile(ours, fullgraph=True, backend="eager") if is_compiled else ours
        logits = [step(one, cache=cache).logits for one in tokens[:, 9:].split([2, 1], 1)]
        torch.testing.assert_close(torch.cat(logits, 1), stock(tokens).logits[:, 9:])


@pytest.mark.parametrize("kind", ["llama", "mistral"])
@pytest.mark.parametrize("form", ["positions", "positions and a cache", "flattened"])
def test_no_document_sees_another(masks, kind, form):
    (ours, stock), tokens = tiny(kind), batch("none")["input_ids"]
    positions = torch.tensor([[*range(3), *range(9)], [*range(11), 0]], device=DEVICE)
    given = {"input_ids": tokens, "position_ids": positions, "use_cache": "cache" in form}
    if form == "flattened":
        starts = torch.tensor([0, 3, 12, 23, 24], dtype=torch.int32, device=DEVICE)
        given = {"input_ids": tokens.view(1, -1), "cu_seq_lens_q": starts, "cu_seq_lens_k": starts}
    logits = ours(**given).logits.flatten(0, 1)
    apart = [stock(one[None]).logits[0] for one in tokens.flatten().split([3, 9, 11, 1])]
    torch.testing.assert_close(logits, torch.cat(apart))
    assert set(masks) == {None}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["llama", "mistral"])
def test_generate_batch(monkeypatch, kind):
    (ours, stock), prompts = tiny(kind), [[5, 9, 7], [*range(3, 14)], [8]]
    tables, forward = [], plans.forward

    def noting(tensors, *others):
        tables.append(plans.Inputs(*tensors).page_table_k)
        return forward(tensors, *others)

    monkeypatch.setattr(plans, "forward", noting)
    how = transformers.GenerationConfig(max_new_tokens=6, do_sample=False, eos_token_id=-1)
    batching = transformers.ContinuousBatchingConfig(page_size=4, num_blocks=64, max_batch_tokens=8)
    results = ours.generate_batch(prompts, how, batching, progress_bar=False)
    for prompt, result in zip(prompts, results.values(), strict=True):
        expected = stock.generate(torch.tensor([prompt], device=DEVICE), how)[0, len(prompt) :]
        assert result.generated_tokens == expected.tolist()
    assert any(table is not None for table in tables) == (kind == "llama")


def test_an_encoder(masks):
    sizes = {name: size for name, size in SIZES.items() if "key_value" not in name}
    assert_same_logits(tiny("bert", transformers.AutoModel, **sizes), batch("right"))
    assert set(masks) == {(2, 1, 1, 12)}


def test_an_encoder_and_decoder_with_position_biases():
    sizes = {"vocab_size": 50, "d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 2}
    models = tiny("t5", transformers.AutoModelForSeq2SeqLM, **sizes, decoder_start_token_id=0)
    inputs = batch("right")
    assert_same_logits(models, inputs | {"decoder_input_ids": inputs["input_ids"]})
    assert_same_generation(models, inputs)


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_activation_checkpointing_keeps_the_structure(masks, is_reentrant):
    # GPT-2 passes the mask by position, so checkpointing saves and restores it.
    dropouts = dict.fromkeys(["attn_pdrop", "embd_pdrop", "resid_pdrop"], 0.0)
    models = tiny("gpt2", vocab_size=50, n_embd=32, n_head=2, n_layer=2, **dropouts)
    inputs = batch("right")
    for model in models:
        model.activation_checkpointing_enable({"use_reentrant": is_reentrant})
        model.train()(**inputs, labels=inputs["input_ids"], use_cache=False).loss.backward()
    gradients = ([weights.grad for weights in model.parameters()] for model in models)
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-6)
    assert set(masks) == {(2, 1, 1, 12)}


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["model", "layer"])
def test_compiling_keeps_the_structure(masks, unit):
    ours, stock = tiny("mistral", **SIZES | TINY["mistral"] | {"num_hidden_layers": 1})
    torch.compiler.reset()
    (ours if unit == "model" else ours.model.layers[0]).compile(fullgraph=True, backend="eager")
    assert_same_logits([ours, stock], batch("left"))
    assert set(masks) == {(2, 1, 1, 12)}


def test_a_model_exports():
    ours, stock = tiny("mistral", **SIZES | TINY["mistral"] | {"num_hidden_layers": 1})
    inputs = batch("left") | {"use_cache": False}
    assert_same_logits([torch.export.export(ours, (), inputs).module(), stock], inputs)


def test_a_model_that_we_cannot_serve_is_refused_as_it_loads(tmp_path):
    config = transformers.BloomConfig(vocab_size=50, hidden_size=32, n_layer=1, n_head=2)
    transformers.BloomModel(config).save_pretrained(tmp_path)
    with pytest.raises(HipdnnError, match=r"BloomModel cannot use .* attention code of its own"):
        transformers.AutoModel.from_pretrained(tmp_path, attn_implementation="hipdnn")


def test_a_users_subclass_is_judged_by_its_bases():
    class Accepted(transformers.LlamaModel): ...

    class Refused(transformers.MPNetModel): ...

    Accepted(transformers.LlamaConfig(**SIZES, attn_implementation="hipdnn"))
    with pytest.raises(HipdnnError, match="Refused cannot use"):
        Refused(transformers.MPNetConfig(**SIZES, attn_implementation="hipdnn"))


def test_a_loaded_model_can_be_switched(masks):
    stock = tiny("llama")[1]
    ours = copy.deepcopy(stock)
    ours.set_attn_implementation("hipdnn")
    assert_same_logits([ours, stock], batch("left"))
    assert masks


def test_an_old_transformers_is_refused(monkeypatch):
    monkeypatch.setattr("transformers.__version__", "5.17.0.dev0")
    with pytest.raises(HipdnnError, match=r"5\.17\.0\.dev0 is too old.* 5\.27 or later"):
        register_with_transformers()


def test_asking_for_the_weights_warns_as_sdpa_does(caplog, monkeypatch):
    logger = transformers.logging.get_logger()
    monkeypatch.setattr(logger, "propagate", True)
    logger.warning_once.cache_clear()
    assert not tiny("llama")[0](**batch("none"), output_attentions=True).attentions
    assert "`output_attentions=True` returns none" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["distilbert/distilgpt2", in_sweeps("HuggingFaceTB/SmolLM2-135M-Instruct")]
)
def test_a_pretrained_model(name):
    load = transformers.AutoModelForCausalLM.from_pretrained
    try:
        models = both(functools.partial(load, name, dtype=torch.float32))
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    except OSError as failure:
        pytest.skip(f"{name} could not be downloaded: {failure}")
    tokenizer.pad_token = tokenizer.eos_token
    prompts = ["The capital of France is", "A long time ago, in a small village by the sea, a"]
    inputs = tokenizer(prompts, padding=True, return_tensors="pt").to(DEVICE)
    assert_same_logits(models, inputs, atol=1e-3)
    assert_same_generation(models, inputs, max_new_tokens=16)
