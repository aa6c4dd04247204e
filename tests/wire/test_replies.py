"""The rewriters on scripts and on real recordings."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from markers.lines import Action
from seekproxy.wire.reply import Presentation
from tests.harness import shared
from tests.scripts import RESEARCH, scripts
from tests.sdks import body
from tests.simulator import Reply, Say, search
from tests.simulator.server import render
from tests.wire import oracle
from tests.wire.rewriting import ROUTES, bytewise, cut, rewrite

tools = st.sampled_from(["deepseek_web_search", "web_search"])
presentations = st.builds(
    Presentation,
    markers=st.booleans(),
    sources_in_answer=st.booleans(),
    sources_in_thinking=st.booleans(),
    notice=st.sampled_from([None, "why"]),
)
every_route = pytest.mark.parametrize("route", ROUTES)


def upstream(route, steps, tool="deepseek_web_search", stream=True):
    form = ROUTES[route][1]
    return b"".join(render(form, body(form, stream=stream), Reply(*steps), tool).pieces)


@every_route
@given(
    scripts(),
    tools,
    presentations,
    st.lists(st.integers(0, 10**5), max_size=30),
    st.sampled_from([b"\n", b"\r", b"\r\n"]),
)
def test_output_depends_on_neither_cuts_nor_line_endings(route, steps, tool, show, places, newline):
    plain = upstream(route, steps, tool)
    data = plain.replace(b"\n", newline)
    out, notes = rewrite(route, cut(data, places), show=show)
    assert out == rewrite(route, [data], show=show)[0]
    assert oracle.events(out) == oracle.events(rewrite(route, [plain], show=show)[0])
    assert not notes.faults and not notes.record.error


@given(scripts(), tools, presentations)
def test_responses_items_are_contiguous_and_the_final_output_repeats_them(steps, tool, show):
    stream = oracle.events(rewrite("responses", [upstream("responses", steps, tool)], show=show)[0])
    assert oracle.check_responses(stream) == stream[-1]["response"]["output"]
    assert "web_search_call" not in str(stream)


@given(scripts(), tools, presentations)
def test_messages_blocks_are_contiguous_and_closed(steps, tool, show):
    stream = oracle.events(rewrite("messages", [upstream("messages", steps, tool)], show=show)[0])
    oracle.check_messages(stream)
    assert "server_tool_use" not in str(stream)


@every_route
def test_a_whole_reply_may_come_byte_by_byte(route):
    data = b"\n\n" + upstream(route, RESEARCH, stream=False)
    out, _ = rewrite(route, bytewise(data), whole=True)
    assert out == rewrite(route, [data], whole=True)[0]
    assert out.startswith(b"\n\n") and b"[search: " in out


def test_what_follows_done_is_passed_on():
    tail = b'data: [DONE]\n\ndata: {"choices":[],"cost":"0"}\n\n'
    data = upstream("chat", RESEARCH).replace(b"data: [DONE]\n\n", tail)
    assert rewrite("chat", [data])[0].endswith(tail)


@pytest.mark.parametrize("route", ["chat", "responses", "messages"])
@pytest.mark.parametrize("whole", [False, True])
def test_a_bug_of_ours_loses_no_bytes_of_the_answer(route, whole, monkeypatch):
    monkeypatch.setattr(Action, "line", lambda self: 1 / 0)
    data = upstream(route, [search("q"), Say("WHOLE")], stream=not whole)
    out, notes = rewrite(route, [data], whole=whole)
    assert b'"WHOLE"' in out and b'"queries"' in out
    assert isinstance(notes.faults[0], ZeroDivisionError) and not notes.record.error


@pytest.mark.parametrize("route", ["responses bridge", "messages bridge"])
def test_on_a_bridge_a_bug_of_ours_is_an_error(monkeypatch, route):
    monkeypatch.setattr(Action, "line", lambda self: 1 / 0)
    out, _ = rewrite(route, [upstream(route, RESEARCH)])
    assert "error" in oracle.events(out)[-1] and b"[DONE]" not in out


@every_route
def test_a_whole_reply_past_the_limit_passes_unless_it_needs_translating(route):
    data = upstream(route, RESEARCH, stream=False)
    out, notes = rewrite(route, cut(data, [50, 150, 300]), whole=True, limit=100)
    assert "larger than" in str(notes.faults[0])
    assert (
        "larger than" in json.loads(out)["error"]["message"] if "bridge" in route else out == data
    )


def text_deltas(stream):
    for event in stream:
        if event.get("type") == "response.output_text.delta":
            yield event["delta"]
        elif event.get("type") == "content_block_delta":
            yield event["delta"].get("text") or ""
        elif event.get("choices"):
            yield event["choices"][0]["delta"].get("content") or ""


def route_of(path):
    return next(form for form in ("chat", "responses", "messages") if form in path.name)


def expects_markers(path):
    return any(word in path.name for word in ("search", "fetch", "read-url"))


@pytest.mark.parametrize("path", shared("recordings/*/*.sse"))
def test_recorded_streams(path):
    route, data = route_of(path), path.read_bytes()
    out, notes = rewrite(route, [data])
    assert out == rewrite(route, bytewise(data))[0]
    assert not notes.faults and not notes.record.error
    assert bool(notes.markers) == expects_markers(path) == (out != data)
    assert b"ws_call_id" not in out and "[search]\n" not in notes.markers

    stream, answer = oracle.events(out), "".join(text_deltas(oracle.events(data)))
    assert "".join(text_deltas(stream)) == answer
    assert all(json.dumps(line, ensure_ascii=False)[1:-1].encode() in out for line in notes.markers)
    if route == "messages":
        oracle.check_messages(stream)
    elif route == "responses":
        streamed = [item["id"] for item in oracle.check_responses(stream)]
        assert streamed == [item["id"] for item in stream[-1]["response"]["output"]]
    if route != "chat":
        bridged, bridge_notes = rewrite(f"{route} bridge", [data])
        assert "".join("".join(text_deltas(oracle.events(bridged))).split()) == "".join(
            answer.split()
        )
        assert (bridge_notes.markers, bridge_notes.record.error) == (notes.markers, None)


@pytest.mark.parametrize("path", shared("recordings/*/*.json"))
def test_recorded_whole_replies(path):
    recorded = json.loads(path.read_bytes())
    route, data = route_of(path), json.dumps(recorded.get("response", recorded)).encode()
    out, notes = rewrite(route, [data], whole=True)
    assert not notes.faults
    assert bool(notes.markers) == expects_markers(path) == (out != data)
    assert json.loads(out).get("usage") == json.loads(data).get("usage")
    assert not any(native in out for native in (b"srvtoolu", b"web_search_call", b"ws_call_id"))
    if route != "chat" and notes.markers:
        assert rewrite(f"{route} bridge", [data], whole=True)[1].markers == notes.markers
