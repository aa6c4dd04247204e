"""A gateway that answers 200, and only then shows that it cannot serve our search."""

import pytest

from seekproxy.upstream.lessons import STRIKES
from tests.harness import eventually
from tests.sdks import FLASH, FORMATS, PRO, body, function
from tests.simulator import Call, Gate, Raw, Reply, Say, Think, search
from tests.simulator.script import named_frames
from tests.wire import oracle

GATEWAY = "https://gateway.example"
ERROR = b'data: {"error":{"message":"Server tool request failed","code":400}}\n\n'
HANDED_BACK = "[search unavailable: our search tool came back as a function call]\n"

every_route = pytest.mark.parametrize(
    ("form", "model"), [*((form, PRO) for form in FORMATS), ("chat", FLASH)]
)


@pytest.fixture(autouse=True)
def gateway(proxy, upstream):
    proxy.configure({"source": "mine", "baseUrl": GATEWAY})
    upstream.respond = lambda sent: Reply(Think("Plain."), Say("Hello."))


def when_offered(upstream, make_reply):
    """`make_reply` gets the name of the search tool that the request has."""
    plain, upstream.honours = upstream.respond, lambda form, body: None

    def respond(sent):
        names = [tool.get("name") or tool.get("type") for tool in sent.json.get("tools", ())]
        return make_reply(names[-1]) if names and "web_search" in names[-1] else plain(sent)

    upstream.respond = respond


def slowly(frames):
    return [piece for frame in frames for piece in (frame, 0.01)]


@every_route
@pytest.mark.parametrize("stream", [True, False])
def test_our_tool_never_reaches_the_client_as_a_call(talk, upstream, proxy, form, model, stream):
    when_offered(upstream, lambda name: Reply(Think("Look."), Call(name), edit=slowly))
    seen = talk(form, model=model, base=GATEWAY).ask(stream)
    assert (seen.calls, seen.text) == ([], "Hello.")
    assert seen.thinking.endswith(f"{HANDED_BACK}Plain.")
    assert "tools" not in upstream.requests[-1].json
    eventually(lambda: "came back as a function call" in proxy.log)


@pytest.mark.parametrize("form", FORMATS)
def test_the_two_replies_make_one_in_the_clients_format(post, upstream, form):
    when_offered(
        upstream, lambda name: Reply(Think("Look."), Say("Wait."), Call(name), edit=slowly)
    )
    stream = oracle.events(post(form, body(form, PRO, stream=True), GATEWAY).content)
    assert [sent.form for sent in upstream.requests][1:] == [form]
    if form == "responses":
        assert oracle.check_responses(stream) == stream[-1]["response"]["output"]
        assert len({event["response"]["id"] for event in stream if "response" in event}) == 1
    elif form == "messages":
        oracle.check_messages(stream)
        assert [event["type"] for event in stream].count("message_start") == 1
    else:
        assert [*filter(None, (e["choices"][0]["finish_reason"] for e in stream))] == ["stop"]
        assert len({event["id"] for event in stream}) == 1


@every_route
@pytest.mark.parametrize("opened", [False, True], ids=["keep-alive", "opening event"])
def test_an_error_before_any_content_costs_nothing_however_late(
    talk, upstream, form, model, opened
):
    def fails_late(frames):
        return [frames[0], 0.1, ERROR] if opened else [b": PROCESSING\n\n", 1.2, ERROR]

    when_offered(upstream, lambda name: Reply(Say("Never."), edit=fails_late))
    seen = talk(form, model=model, base=GATEWAY).ask()
    assert seen.thinking == "[search unavailable: Server tool request failed]\nPlain."
    assert seen.text == "Hello."


def test_while_the_client_has_seen_nothing_the_next_way_is_tried(post, upstream):
    failed = {"id": "r", "status": "failed", "output": [], "error": {"message": "no such tool"}}
    events = [{"type": "response.created", "response": {"id": "r", "output": []}}]
    events.append({"type": "response.failed", "response": failed})
    upstream.play(Raw([b"".join(named_frames(events))]), Reply(search("q"), Say("Yes.")))
    response = post("chat", body("chat", PRO, stream=True), GATEWAY)
    assert response.headers["X-Seekproxy"].startswith("web_search; bridged to Messages")
    assert "[search: q]" in response.text and "no such tool" not in response.text


def test_a_way_that_keeps_failing_late_is_paused(talk, upstream):
    when_offered(upstream, lambda name: Reply(Think("Look."), Call(name), edit=slowly))
    for _ in range(STRIKES + 1):
        assert talk("responses", model=PRO, base=GATEWAY).ask().text == "Hello."
    assert ["tools" in sent.json for sent in upstream.requests] == [True, False] * STRIKES + [False]


def test_the_refused_reply_is_hung_up_on(talk, upstream):
    gate = Gate()
    when_offered(upstream, lambda name: Reply(Call(name), edit=lambda f: [*slowly(f[:-1]), gate]))
    assert talk("responses", model=PRO, base=GATEWAY).ask().text == "Hello."
    eventually(lambda: upstream.requests[0].abandoned)
    gate.set()


def test_if_the_plain_request_fails_too_the_client_gets_that_error(post, upstream):
    upstream.respond = lambda sent: Raw.error(400, "the context is too long")
    when_offered(upstream, lambda name: Reply(Think("Look."), Call(name), edit=slowly))
    response = post("messages", body("messages", PRO, stream=True), GATEWAY)
    assert "the context is too long" in response.text.rpartition("event: error")[2]


@pytest.mark.parametrize(
    "error", [b'{"code":429}', b'{"code":"rate_limit_exceeded"}', b'{"type":"overloaded_error"}']
)
def test_a_late_limit_or_outage_passes_at_once(post, upstream, error):
    frame = b'data: {"error":%b}\n\n' % error
    upstream.play(Reply(Say("Never."), edit=lambda frames: [frames[0], 0.05, frame]))
    assert frame in post("chat", body("chat", stream=True), GATEWAY).content
    assert len(upstream.requests) == 1


def test_an_error_after_content_is_the_clients(post, upstream):
    upstream.play(Reply(Say("Half"), ending="error"))
    assert "response.failed" in post("responses", body("responses", stream=True), GATEWAY).text
    assert len(upstream.requests) == 1


@every_route
def test_the_clients_function_of_the_same_name_is_still_called(talk, upstream, form, model):
    upstream.respond = lambda sent: Reply(
        Think("."), Call("client_web_search" if b"client_web_search" in sent.body else "web_search")
    )
    seen = talk(form, model=model, base=GATEWAY, tools=[function(form, "web_search")]).ask()
    assert [name for _, name, _ in seen.calls] == ["web_search"] and len(upstream.requests) == 1


@pytest.mark.parametrize("relay", [{}, {"engines": ["free"]}], ids=["native", "relayed"])
def test_so_is_one_in_a_namespace(post, upstream, proxy, relay):
    def in_namespace(frames):
        name = b'"name":"web_search"'
        return [frame.replace(name, name + b',"namespace":"mcp__exa"') for frame in frames]

    proxy.configure({"source": "mine", "baseUrl": GATEWAY}, relay=relay)
    upstream.play(Reply(Think("."), Call("web_search"), edit=in_namespace))
    tool = {"type": "namespace", "name": "mcp__exa", "tools": [function("responses", "web_search")]}
    response = post("responses", body("responses", PRO, stream=True, tools=[tool]), GATEWAY)
    last_item = oracle.events(response.content)[-1]["response"]["output"][-1]
    assert (last_item.get("namespace"), len(upstream.requests)) == ("mcp__exa", 1)


def test_a_stored_reply_goes_on_from_the_answer_that_the_client_got(post, upstream):
    ids = []

    def noting_the_id(frames):
        ids.append(oracle.events(frames[0])[0]["response"]["id"])
        return slowly(frames)

    upstream.respond = lambda sent: Reply(Say("Hello."), edit=noting_the_id)
    when_offered(upstream, lambda name: Reply(Call(name), edit=noting_the_id))
    asked = body("responses", PRO, stream=True)
    shown = oracle.events(post("responses", asked, GATEWAY).content)[-1]["response"]["id"]
    post("responses", {**asked, "previous_response_id": shown}, GATEWAY)
    assert [shown, upstream.requests[-1].json["previous_response_id"]] == ids[:2]


@every_route
def test_the_reply_opens_once_whatever_came_before_the_error(post, upstream, form, model):
    ping = b'data: {"choices":[]}\n\n' if model == FLASH else b'data: {"type":"ping"}\n\n'
    when_offered(upstream, lambda name: Raw([ping, 0.1, ERROR]))
    content = post(form, body(form, model, stream=True), GATEWAY).content
    openings = {"chat": b'"role"', "responses": b"event: response.created"}
    assert content.count(openings.get(form, b"event: message_start")) == 1 and b"Hello" in content


@pytest.mark.parametrize("code", ["insufficient_permissions", "web_search_quota_exceeded"])
def test_a_limit_on_the_search_alone_is_a_refusal(talk, upstream, code):
    when_offered(upstream, lambda name: Raw.json({"error": {"code": code, "message": "no"}}))
    assert talk("responses", model=PRO, base=GATEWAY).ask(stream=False).text == "Hello."


def test_results_that_were_refused_late_are_not_put_back_again(talk, upstream):
    def respond(sent):
        if b"web_search_call" in sent.body:
            return Reply(Say("Never."), edit=lambda frames: [frames[0], 0.1, ERROR])
        return Reply(Think("."), Call("bash"))

    upstream.respond = respond
    upstream.play(Reply(Think("."), search("q"), Think("."), Call("bash")))
    conversation = talk("chat", model=PRO, base=GATEWAY, tools=[function("chat", "bash")])
    for _ in range(3):
        conversation.answer_calls(conversation.ask())
    assert [sent.form for sent in upstream.requests] == [*["responses"] * 2, "chat", "responses"]
