"""Custom and namespaced tools, which DeepSeek refuses beside its search."""

import pytest

from tests.sdks import function
from tests.simulator import Call, Reply, Think, search

PATCH = '*** Begin Patch\n+"天"\n*** End Patch'
GRAMMAR = {"type": "grammar", "syntax": "lark", "definition": "start: /.+/"}
TOOLS = [
    {"type": "custom", "name": "apply_patch", "description": "Edits.", "format": GRAMMAR},
    {"type": "namespace", "name": "goals", "tools": [function("responses", "find")]},
    {"type": "web_search", "external_web_access": False},
]


@pytest.mark.parametrize("stream", [True, False])
def test_they_go_up_as_functions_and_come_back_as_declared(talk, upstream, stream):
    patch, goal = Call("apply_patch", {"input": PATCH}), Call("goals__find", {"a": 1})
    upstream.play(Reply(Think("."), search("q"), patch, goal))
    conversation = talk("responses", tools=TOOLS)
    seen = conversation.ask(stream)

    declared = upstream.requests[0].json["tools"]
    assert [(tool["type"], tool.get("name")) for tool in declared] == [
        ("function", "apply_patch"),
        ("function", "goals__find"),
        ("deepseek_web_search", None),
    ]
    assert "Edits." in declared[0]["description"] and "start: /.+/" in declared[0]["description"]
    _, native, custom, namespaced = seen.message.output
    assert native.type == "web_search_call"
    assert (custom.type, custom.name, custom.input) == ("custom_tool_call", "apply_patch", PATCH)
    assert (namespaced.namespace, namespaced.name) == ("goals", "find")
    assert [tool.type for tool in seen.message.tools] == ["custom", "namespace", "web_search"]
    if stream:
        assert [e.sequence_number for e in seen.events] == list(range(len(seen.events)))
        assert [e.delta for e in seen.events if e.type.endswith("call_input.delta")] == [PATCH]
        assert "goals__find" not in str(seen.events)

    conversation.history += [
        {"type": "custom_tool_call_output", "call_id": patch.id, "output": "ok"},
        {"type": "function_call_output", "call_id": goal.id, "output": "ok"},
    ]
    conversation.ask(stream)
    replayed = upstream.requests[1].json["input"][3:]
    assert upstream.requests[1].status == 200
    assert [item.get("name") for item in replayed] == ["apply_patch", "goals__find", None, None]
    assert {item["type"] for item in replayed} == {"function_call", "function_call_output"}


def test_text_that_the_model_did_not_wrap_reaches_the_tool_as_written(talk, upstream):
    upstream.play(Reply(Call("apply_patch", PATCH)))
    assert talk("responses", tools=TOOLS).ask().message.output[0].input == PATCH


def test_a_websocket_upgrade_gets_426(http, upstream):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    assert http.get("https://api.deepseek.com/responses", headers=upgrade).status_code == 426
    assert not upstream.requests


def test_raw_line_breaks_inside_the_wrapper_are_read(talk, upstream):
    upstream.play(Reply(Call("apply_patch", '{"input": "a\nb"}')))
    assert talk("responses", tools=TOOLS).ask().message.output[0].input == "a\nb"


def test_a_namespaces_members_lose_the_refused_fields_too(talk, upstream):
    member = function("responses", "get") | {"strict": True, "defer_loading": True}
    talk("responses", tools=[{"type": "namespace", "name": "goals", "tools": [member]}]).ask()
    assert [sent.status for sent in upstream.requests] == [200]
