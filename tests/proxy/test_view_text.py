"""What the content view makes of any text and of any body."""

import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mitmproxy.test.tflow import tflow
from rich.cells import cell_len

from markers.record import Page, Record
from seekproxy.proxy.view import layout, reply, request
from tests.harness import shared
from tests.records import record, search
from tests.sdks import FORMATS

PIECES = ["潮汐表", "。", "“", "word", "x" * 90, " ", "\n", "\t", "- ", "🌊", "e\u0301", "\r\n"]
KEYS = "role type content text messages input tools function choices delta item output name"
WORDS = ["user", "tool", "tool_result", "reasoning", "function_call", "content_block_start"]
JSON = st.recursive(
    st.sampled_from([None, 1, *WORDS]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
)


def texts(lines):
    return [text for _, text in lines]


@given(st.lists(st.sampled_from(PIECES), min_size=30).map("".join))
def test_lines_fit_and_lose_no_word(text):
    lines = texts(layout.prose(text))
    assert all(cell_len(line) <= layout.WIDTH for line in lines)
    assert "".join("".join(lines).split()) == "".join(text.split())


def test_chinese_fills_its_lines_and_starts_none_with_punctuation():
    lines = texts(layout.prose("see " + "潮汐表说，“正午涨潮”。" * 40))  # noqa: RUF001
    assert all(cell_len(line) > layout.WIDTH - 8 for line in lines[:-1])
    assert not any(unicodedata.category(line.strip()[0]) in ("Po", "Pf") for line in lines)


def test_the_words_of_a_page_or_a_model_stay_inert():
    words = "a\x1b[2J\x9b\x07\u202e\ud83d\r── Cited ──\nError   forged"
    page = Page(words, words, words)
    message = {"role": "assistant", "content": words, "reasoning_content": words}
    told = record(search(words, results=[page], failure=words), cited=[page], notes=[words])
    replied = json.dumps({"choices": [{"message": message}]}).encode()
    lines = texts(reply.lines(told, replied, tflow()))
    lines += texts(request.lines(told, json.dumps({"messages": [message]}).encode()))
    assert all(line.isprintable() for line in lines) and "".join(lines).count("forged") == 13
    assert sum(line.startswith("── Cited") for line in lines) == 1
    assert not any(line.startswith("Error") for line in lines)


def test_a_marker_that_the_model_wrote_is_no_search():
    message = {"content": "Hi.", "reasoning_content": "[search: made up]\n"}
    replied = json.dumps({"choices": [{"message": message}]}).encode()
    text = "\n".join(texts(reply.lines(record(), replied, tflow())))
    assert "did not use it" in text and "[search: made up]" in text and "Searched" not in text


@pytest.mark.parametrize("form", FORMATS)
@given(value=JSON)
def test_a_body_of_any_shape_still_shows_the_record(form, value):
    told = Record("deepseek", form, skipped="the reason")
    for shape in (value, {"messages": [value], "input": [value]}):
        data = json.dumps(shape).encode()
        for content in (data, data[:-1], b"data: %b\n\n" % data):
            assert "Search  skipped; the reason" in texts(reply.lines(told, content, tflow()))
            assert "Search  skipped; the reason" in texts(request.lines(told, content))


@pytest.mark.parametrize("path", shared("client-requests/*-turn*.json"))
def test_the_requests_of_real_clients_are_read(path):
    form = path.stem.split("-")[-2].replace("anthropic", "messages")
    lines = texts(request.lines(Record("deepseek", form), path.read_bytes()))
    assert any("▸ user" in line for line in lines)
    assert all(cell_len(line) <= layout.WIDTH for line in lines)


def test_the_question_is_shown_however_long_an_agent_has_worked_on_it():
    call = {"type": "function_call", "name": "sh", "arguments": '{"cmd": "ls"}'}
    result = {"type": "function_call_output", "output": "a.txt"}
    history = [{"role": "user", "content": "Tidy up."}, *[call, result] * 50]
    sent = json.dumps({"input": history}).encode()
    text = " ".join(" ".join(texts(request.lines(Record("deepseek", "responses"), sent))).split())
    assert "▸ user Tidy up. [… turns and calls left out: 88;" in text
    assert text.endswith("▸ assistant calls sh cmd: ls ▸ tool result a.txt")
