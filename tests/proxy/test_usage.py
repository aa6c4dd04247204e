"""Clients read the input tokens as the size of their context."""

import pytest

from tests.sdks import FLASH, FORMATS, PRO, body, function
from tests.simulator import Call, Reply, Say, Think, search

CONTEXT = 13_000
TEN_STEPS = [step for n in range(9) for step in (Think("."), search(f"a{n}"), search(f"b{n}"))]

streamed_and_whole = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])


def figures(usage):
    """Input with the cached, cached, and output."""
    if "prompt_tokens" in usage:
        hit, miss = usage["prompt_cache_hit_tokens"], usage["prompt_cache_miss_tokens"]
        assert (
            hit + miss
            == usage["prompt_tokens"]
            == usage["total_tokens"] - usage["completion_tokens"]
        )
        assert hit == usage["prompt_tokens_details"]["cached_tokens"]
        return usage["prompt_tokens"], hit, usage["completion_tokens"]
    if cached := usage.get("cache_read_input_tokens"):
        return usage["input_tokens"] + cached, cached, usage["output_tokens"]
    assert usage["total_tokens"] == usage["input_tokens"] + usage["output_tokens"]
    cached = usage["input_tokens_details"]["cached_tokens"]
    return usage["input_tokens"], cached, usage["output_tokens"]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("model", [FLASH, PRO])
@pytest.mark.parametrize("has_functions", [True, False])
@streamed_and_whole
def test_the_input_is_that_of_one_step(talk, upstream, form, model, has_functions, stream):
    upstream.play(Reply(*TEN_STEPS, Say("Yes."), context=CONTEXT))
    seen = talk(form, model=model, tools=[function(form, "f")] * has_functions).ask(stream)
    assert figures(seen.message.usage.model_dump()) == (CONTEXT, 8320, 20)


@pytest.mark.parametrize("form", FORMATS)
def test_what_was_billed_is_kept_beside_it_or_in_its_place(proxy, post, upstream, form):
    upstream.respond = lambda sent: Reply(*TEN_STEPS, Say("Yes."), context=CONTEXT)
    billed = post(form, body(form)).json()["usage"]["billed"]
    assert figures(billed) == (10 * CONTEXT, 83_200, 20)
    proxy.configure({"source": "deepseek", "usage": "billed"})
    assert post(form, body(form)).json()["usage"] == billed


@pytest.mark.parametrize("form", FORMATS)
@streamed_and_whole
def test_on_the_relay_it_is_that_of_the_last_round(proxy, talk, upstream, form, stream):
    proxy.configure({"source": "deepseek", "search": "relay"})
    look = Call("web_search", {"query": "q"})
    upstream.play(Reply(Think("."), look, context=1000), Reply(Say("Yes."), context=1500))
    assert figures(talk(form).ask(stream).message.usage.model_dump()) == (1500, 960, 40)


@streamed_and_whole
def test_a_search_that_the_model_did_not_read_is_no_step(talk, upstream, stream):
    upstream.play(Reply(Think("."), Call("f"), search("q"), context=CONTEXT))
    seen = talk("messages", tools=[function("messages", "f")]).ask(stream)
    assert figures(seen.message.usage.model_dump())[0] == CONTEXT


def test_without_a_search_the_figures_are_upstreams(post, upstream):
    def with_a_placeholder(frames):
        return [frames[0].replace(b'"input_tokens":36', b'"input_tokens":1'), *frames[1:]]

    upstream.play(Reply(Say("Yes."), edit=with_a_placeholder))
    request = body("chat", stream=True, tools=[function("chat", "f")])
    assert '"prompt_tokens":100,' in post("chat", request).text.partition("billed")[0]
