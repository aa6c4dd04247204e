"""What the model gets of a page."""

import asyncio
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seekproxy.relay import passages


def filler(first, last):
    return "".join(
        f"Paragraph {n} says little. {'So it goes. ' * 20}\n\n" for n in range(first, last)
    )


def test_a_query_gets_the_opening_and_the_best_passages_in_order(web):
    web.page = (
        f"OPENING. {filler(0, 200)}Zebras graze.\n\n{filler(200, 400)}A zebra sleeps upright."
    )
    text = web.read("jina", query="How do zebras sleep upright?").text
    assert text.index("OPENING") < text.index("Zebras graze") < text.index("sleeps upright")
    assert len(text) < 5000
    for offset, words in re.findall(r"offset (\d+)\]\n(.+)", text):
        assert web.page.startswith(words, int(offset))


def test_chinese_is_ranked_without_spaces(web):
    web.page = "".join(f"第{n}段没有什么内容。" for n in range(3000)) + "斑马站着睡觉。"
    text = web.read("jina", query="斑马怎么睡觉").text
    assert "斑马站着睡觉" in text and len(text) < 3000


def test_reading_on_gives_the_whole_page_once(web):
    web.page, read, offset = filler(0, 100).strip(), "", "0"
    while offset:
        text = web.read("jina", query="unheard", offset=offset).text
        read += text.partition("/p\n\n")[2].partition("\n</untrusted")[0]
        offset = "".join(re.findall(r"`offset` (\d+)", text))
    assert read == web.page and "the end of the page" in text


@pytest.mark.parametrize("offset", [-1, 1.5, "far", True, [], 10**6])
def test_an_unusable_offset(web, offset):
    assert web.read("jina", offset=offset).failure == "invalid_arguments"


def test_ranking_gives_way_to_other_streams():
    async def run():
        ranking = asyncio.create_task(passages.choose(filler(0, 2000), "little", 4000))
        turns = 0
        while not ranking.done():
            await asyncio.sleep(0)
            turns += 1
        return turns

    assert asyncio.run(run()) > 100


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from(["a ", "b" * 300, "天气。" * 40, "\n\n", "😀" * 90, "\ud83d", ". "]))
)
def test_any_text_stays_in_order_and_within_the_budget(pieces):
    text = "".join(pieces) * 5
    spans = asyncio.run(passages.choose(text, "a 天气", 800))
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(set(edges))
    assert sum(passages.weight(text[start:end]) for start, end in spans) <= 800
