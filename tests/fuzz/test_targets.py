"""A short, seeded round of the fuzz targets, and what longer rounds have found."""

import json
import random

import pytest

from seekproxy.wire.reply import Presentation
from tests.fuzz.targets import TARGETS, reshape, seeds
from tests.wire import oracle
from tests.wire.rewriting import rewrite


@pytest.mark.parametrize("name", TARGETS)
def test_every_seed_is_understood(name):
    assert all(map(TARGETS[name], seeds(TARGETS[name])))


@pytest.mark.parametrize("name", TARGETS)
def test_reshaped_seeds_keep_the_invariants(name):
    rng, target = random.Random(0), TARGETS[name]
    corpus = list(seeds(target))
    for _ in range(1000):
        target(reshape(reshape(rng.choice(corpus), rng), rng))


def test_a_cited_block_that_stops_with_a_list_for_an_index_does_not_spoil_the_ending():
    events = [
        b'{"type":"content_block_start","index":0,"content_block":'
        b'{"type":"server_tool_use","name":"web_search","id":"a","input":{"query":"q"}}}',
        b'{"type":"content_block_stop","index":0}',
        b'{"type":"content_block_delta","index":1,"delta":{"citation":{}}}',
        b'{"type":"content_block_stop","index":[]}',
    ]
    out, _ = rewrite("messages", [b"data: %b\n\n" % event for event in events])
    assert [event["type"] for event in oracle.events(out)][-1] == "error"
    assert events[-1] in out


def test_a_whole_reply_that_cannot_be_folded_up_again_goes_on_as_it_came():
    step = {"reasoning_content": ["odd"], "calls": [{"id": "a", "action": {"query": "q"}}]}
    message = {"content": "Yes.", "reasoning_content": "So.", "server_tool_calls": [step]}
    data = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
    show = Presentation(keeps_items=True, notice="why")
    out, notes = rewrite("chat", [data], whole=True, show=show)
    assert out == data and notes.faults
