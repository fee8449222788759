import pytest

import evosmith
from evosmith import Message, Reply
from evosmith.testing import Scripted
from reliability.flaky_provider import FAULTS, FlakyProvider, serving
from school import school, teacher
from support import Doubling, ask_sql, config, final_library, inside, pupil, rounds

clients = pytest.mark.parametrize("use", ["litellm", "openai"])


def only_a_test(tasks, **keys):
    return config(tasks=Doubling(0, 0, tasks), scheduler="none", **keys)


@pytest.mark.parametrize(("preset", "use"), [("default", "litellm"), ("mem2evolve", "openai")])
def test_with_three_calls_in_ten_failing_the_result_is_that_of_a_clean_run(preset, use):
    with serving(FlakyProvider(teacher)) as provider:
        settings = school(preset, model=provider.model(use=use, prompts="short"), tasks=Doubling(6, 4, 12))
        clean = evosmith.run(settings)
        provider.share = 0.3
        faulty = evosmith.run(settings)
    (answered,) = ask_sql("SELECT count(*) AS calls FROM calls WHERE finish != 'failed'")
    assert (faulty.test, faulty.learned) == (clean.test, clean.learned)
    assert answered["calls"] == ask_sql("SELECT count(*) AS n FROM calls WHERE finish != 'failed'", "1")[0]["n"]
    assert (rounds("2"), final_library("2").id) == (rounds("1"), final_library("1").id)
    assert clean.learned
    assert sum(provider.counts[fault] for fault in FAULTS) > clean.usage.calls / 5


@clients
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_retried_once_by_one_layer(fault, use):
    class Once(FlakyProvider):
        async def handle(self, http):
            return await (super().handle(http) if self.counts else self.fail(fault, http))

    with serving(Once(pupil)) as provider:
        assert evosmith.run(only_a_test(1, model=provider.model(use=use, retries=1))).test.unscored == 0
        provider.counts.clear()
        assert evosmith.run(only_a_test(1, model=provider.model(use=use, retries=0))).status == "stopped"
    assert provider.counts == {fault: 1}


def test_concurrency_adapts_to_a_rate_limit_and_variants_share_it():
    with serving(FlakyProvider(pupil, capacity=4, latency=0.15)) as provider:
        variants = {"direct": {}, "program": {"planner": "program"}}
        keys = {"model": provider.model(timeout=60), "concurrency": 32, "variants": variants}
        comparison = evosmith.compare(only_a_test(50, **keys))
    assert [variant.unscored for variant in comparison.variants] == [0, 0]
    assert provider.counts["429"] < 2 * provider.counts["answered"] == 200


def test_a_prompt_that_overflows_is_trimmed_keeping_its_ends():
    def small(request):
        text = "".join(message.content for message in request.messages)
        return Reply("", "overflow") if len(text) > 3000 else text

    messages = [Message("system", "Be brief."), Message("user", f"Start {'x' * 20_000} ValueError: the end")]
    reply = inside(lambda ctx: ctx.ask(messages), model=Scripted(small))
    assert (reply.text[:15], reply.text[-19:], reply.finish) == ("Be brief.Start ", "ValueError: the end", "stop")


@clients
def test_a_servers_smaller_context_is_met_by_a_shorter_reply_and_prompt(server, use):
    def small(request):
        if len(str(request.body["messages"])) // 4 + request.body["max_tokens"] > 2048:
            return 400, {}, {"error": {"message": "This model's maximum context length is 2048 tokens."}}
        return 200, {}, {"choices": [{"message": {"role": "assistant", "content": "Yes"}, "finish_reason": "stop"}]}

    server.answer = small
    model = {"use": use, "name": "openai/m", "api_base": server.url}
    assert inside(lambda ctx: ctx.ask("word " * 4000), model=model).text == "Yes"


@clients
def test_an_endless_reply_is_refused_and_a_long_one_is_cut(server, use):
    def reply(size):
        message = {"role": "assistant", "content": "x" * size}
        return lambda _: (200, {}, {"choices": [{"message": message, "finish_reason": "stop"}]})

    model = {"use": use, "name": "openai/m", "api_base": server.url, "retries": 0}
    server.answer = reply(2_000_000)
    evosmith.run(only_a_test(1, model=model))
    assert ask_sql("SELECT length(reply) AS n, finish FROM calls") == [{"n": 1_000_000, "finish": "length"}]
    server.answer = reply(40_000_000)
    assert evosmith.run(only_a_test(1, model=model)).status == "stopped"
