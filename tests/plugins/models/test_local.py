"""The embedded model, with real weights where the text matters and tiny random ones where only the arithmetic does."""

import asyncio
import json
import shutil

import pytest
import torch
import transformers

import evosmith
from evosmith import ConfigError, Message, Request
from evosmith_kit import CODE_BLOCK
from evosmith_plugins.models.local import Local
from evosmith_plugins.models.local.avx2 import Avx2Linear, compiled_kernel, has_vnni
from evosmith_plugins.models.local.batcher import Batcher
from evosmith_plugins.models.local.linear import Int8Linear, best_kernel, fbgemm, has_onednn, onednn, speed_up
from evosmith_plugins.models.local.network import PLAIN_ATTENTION, Cache, Feed, Network
from support import config, need

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Digits:
    """Stands in for a tokeniser."""

    eos_token_id = None

    def decode(self, tokens, skip_special_tokens):
        return json.dumps(tokens)


def tiny(model_type, width=32):
    torch.manual_seed(0)
    sizes = {"vocab_size": 12, "hidden_size": width, "intermediate_size": width, "num_hidden_layers": 2, "head_dim": 8}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.5}
    if hasattr(transformers.AutoConfig.for_model(model_type), "sliding_window"):
        heads["sliding_window"] = 6
    specials = dict.fromkeys(["pad_token_id", "eos_token_id", "bos_token_id"])
    settings = transformers.AutoConfig.for_model(model_type, **sizes, **heads, **specials)
    return transformers.AutoModelForCausalLM.from_config(settings, dtype=torch.float32).eval()


@pytest.mark.parametrize("model_type", [*sorted(PLAIN_ATTENTION), "gemma2", "gpt2"])
def test_batching_prefix_reuse_and_guessing_give_what_plain_transformers_gives(model_type):
    model = tiny(model_type)
    shared = [n % 11 for n in range(300)]
    prompts = [[1, 2, 3], [*shared, 4], [*shared, 5, 6], [*shared[:20], 7]]
    expected = [
        model.generate(torch.tensor([p]), max_new_tokens=24, do_sample=False)[0, len(p) :].tolist() for p in prompts
    ]
    batcher = Batcher(lambda: Network(model), Digits(), 2**30)
    futures = [batcher.submit(prompt, 24, Request(())) for prompt in prompts]
    assert [json.loads(future.result().text) for future in futures] == expected
    batcher.close()


def test_requests_share_steps_and_a_shared_prefix_is_computed_once():
    steps = []

    class Counting(Network):
        def step(self, feeds):
            steps.append([len(feed.tokens) for feed in feeds])
            return super().step(feeds)

    batcher = Batcher(lambda: Counting(tiny("llama")), Digits(), 2**30)
    for future in [batcher.submit([n % 11 for n in range(1000)] + [last], 4, Request(())) for last in range(8)]:
        future.result()
    batcher.close()
    assert sum(map(sum, steps)) < 1200
    assert max(map(len, steps)) > 4


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_faster_linear_layer_computes_the_same_despite_outliers(precision):
    need(has_onednn(), "this is not an x86 processor")
    torch.manual_seed(0)
    layer, x = torch.nn.Sequential(torch.nn.Linear(256, 32)), torch.randn(1, 5, 256)
    x[..., 7] *= 100
    with torch.inference_mode():
        expected = layer(x)
        speed_up(layer, precision)
        assert (layer(x) - expected).norm() < 0.02 * expected.norm()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kernel", [onednn, fbgemm])
def test_an_int8_kernel_is_accurate_silent_and_treats_each_row_alone(kernel):
    need(has_onednn(), "this is not an x86 processor")
    torch.manual_seed(0)
    linear, x = torch.nn.Linear(256, 32), torch.randn(6, 256) * torch.logspace(-2, 3, 6)[:, None]
    torch.set_warn_always(True)
    try:
        layer = Int8Linear(linear, kernel)
    finally:
        torch.set_warn_always(False)
    with torch.inference_mode():
        assert (layer(x) - linear(x)).norm() < 0.02 * linear(x).norm()
        torch.testing.assert_close(layer(x), torch.cat([layer(row[None]) for row in x]))


@pytest.fixture
def avx2():
    if has_vnni() or not torch.cpu._is_avx2_supported():
        pytest.skip("these kernels are for processors with AVX2 and no VNNI")
    need(compiled_kernel(), "install a C compiler with OpenMP")
    return compiled_kernel()


def test_the_avx2_layer_does_not_overflow_where_inputs_and_weights_line_up(avx2):
    torch.manual_seed(0)
    linear = torch.nn.Linear(128, 21)
    with torch.inference_mode():
        linear.weight[:3] = torch.eye(128)[[0, 5, 70]] * 9
        x = torch.cat([linear.weight * 1000, -linear.weight, torch.zeros(1, 128)])
        layer = Avx2Linear(linear, avx2)
        assert ((layer(x) - linear(x)).norm(dim=1) <= 0.05 * linear(x).norm(dim=1)).all()
        assert torch.equal(layer(x), torch.cat([layer(row[None]) for row in x]))


def test_the_avx2_attention_gives_what_torchs_does(avx2):
    def logits(kernel):
        network, cache = Network(tiny("llama"), kernel), Cache()
        steps = [[n % 11 for n in range(40)], [3], [4, 5, 6]]
        return torch.cat([network.step([Feed(cache, tokens, len(tokens))])[0] for tokens in steps])

    assert (logits(avx2) - logits(None)).norm() < 0.01 * logits(None).norm()


def test_a_token_is_counted_at_the_size_that_the_cache_holds_it_in():
    model, cache = tiny("llama").bfloat16(), Cache()
    network = Network(model)
    model.float()  # As for int8, once its linear layers are replaced.
    network.step([Feed(cache, [1, 2, 3], 1)])
    assert cache.prefix(3).bytes == 3 * network.bytes_per_token


def test_int8_works_with_a_torch_that_has_removed_quantized_tensors(monkeypatch):
    need(has_onednn(), "this is not an x86 processor")
    monkeypatch.delattr(torch, "_make_per_channel_quantized_tensor")
    assert best_kernel() is onednn


def test_an_int8_reply_does_not_depend_on_its_neighbours():
    need(has_onednn(), "this is not an x86 processor")
    model = tiny("llama", width=64)
    speed_up(model, "int8")
    prompts = [[first, *range(first)] for first in range(1, 7)]

    def replies(prompts):
        batcher = Batcher(lambda: Network(model), Digits(), 2**30)
        futures = [batcher.submit(prompt, 24, Request(())) for prompt in prompts]
        texts = [future.result().text for future in futures]
        batcher.close()
        return texts

    assert replies(prompts) == [replies([prompt])[0] for prompt in prompts]


@pytest.fixture(scope="module", params=["auto", "int8"] if has_onednn() else ["auto"])
def ask(request):
    model = Local(SMALL, max_tokens=60, precision=request.param)
    model.start()
    yield lambda prompt, **options: asyncio.run(model.complete(Request((Message("user", prompt),), **options)))
    model.close()


def test_it_answers_and_counts(ask):
    reply = ask("What is the capital of France?", max_tokens=12)
    assert "Paris" in reply.text
    assert (reply.usage.input_tokens > 7, 0 < reply.usage.output_tokens <= 12, reply.usage.usd) == (True, True, 0)


def test_a_reply_is_held_to_its_schema(ask):
    schema = {
        "type": "object",
        "properties": {"zq": {"enum": ["up", "down"]}},
        "required": ["zq"],
        "additionalProperties": False,
    }
    assert json.loads(ask("Write a poem.", schema=schema, temperature=1.0).text)["zq"] in ("up", "down")


def test_it_stops_once_it_has_written_enough(ask):
    reply = ask("Write Python code that prints hello, then explain it.", enough=CODE_BLOCK)
    assert (reply.finish, reply.text.rstrip()[-3:]) == ("stop", "```")


def test_samples_differ_by_seed(ask):
    assert len({ask("Name anything.", temperature=1.0, seed=seed, max_tokens=8).text for seed in range(3)}) > 1


def test_a_prompt_longer_than_the_context_is_an_overflow(ask):
    assert ask("word " * 9000).finish == "overflow"


def depends_on(name, **options):
    model = Local(str(name), **options)
    model.start()
    model.close()
    return model.depends_on()


def test_a_hub_model_is_known_by_its_revision_and_precision():
    assert depends_on(SMALL)["weights"]
    assert depends_on(SMALL, precision="float32") != depends_on(SMALL, precision="bfloat16")


def test_a_model_in_a_folder_is_known_by_its_content_wherever_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    first, second = tmp_path / "first", tmp_path / "second"
    transformers.AutoTokenizer.from_pretrained(SMALL).save_pretrained(first)
    model = tiny("llama", width=256)
    model.save_pretrained(first)
    shutil.copytree(first, second)
    before = depends_on(first)
    assert depends_on(second) == before

    model.lm_head.weight.data[3, 5] += 1
    model.save_pretrained(second)
    assert depends_on(second) != before == depends_on(first)


def test_a_name_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="model.name"):
        evosmith.run(config(model=f"local/{tmp_path}"))
