"""Providers stream tool calls in more ways than DeepSeek does."""

import pytest

from seekproxy.relay.round import Round

OURS = {"name": "web_search", "arguments": "{}"}
THEIRS = {"name": "bash", "arguments": "{}"}


@pytest.mark.parametrize(
    "pieces",
    [
        [{"id": "a", "function": OURS}, {"id": "b", "function": THEIRS}],
        [{"index": 0, "id": "a", "function": OURS}, {"index": 0, "id": "b", "function": THEIRS}],
        [
            {"index": 0, "id": "a"},
            {"index": 1, "id": "b"},
            {"index": 1, "function": THEIRS},
            {"index": 0, "function": OURS},
        ],
    ],
    ids=["no index", "one index", "late names"],
)
def test_calls_are_told_apart(pieces):
    this, deltas = Round(), [{"tool_calls": [piece]} for piece in pieces]
    for delta in deltas:
        this.absorb(delta)
    assert this.our_calls == [{"type": "function", "id": "a", "function": OURS}]
    assert list(filter(None, deltas)) == [
        {"tool_calls": [{"type": "function", "id": "b", "function": THEIRS, "index": 0}]}
    ]
