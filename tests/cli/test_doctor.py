import json

import pytest

from tests.simulator import Call, Raw, Reply, Say, Think, search

GATEWAY = {
    "source": "mine",
    "baseUrl": "https://gateway.example/v1",
    "modelIds": ["deepseek-v4-flash"],
    "apiKeyEnv": "MY_KEY",
}


@pytest.fixture
def doctor(seekproxy, upstream, tmp_path, key):
    def respond(sent):
        if b'"open_page"' in sent.body and b"RELAY-RESULT" not in sent.body:
            return Reply(Call("web_search", {"query": "python"}))
        return Reply(Think("[search: only words]\n"), search("python"), Say("3.15"))

    def run(*arguments, channels=None, keys=("DEEPSEEK_API_KEY",), value=key):
        if channels:
            (tmp_path / "c.json").write_text(json.dumps({"channels": channels}))
            arguments = "--config", "c.json", *arguments
        done = seekproxy("doctor", *arguments, **dict.fromkeys(keys, value))
        assert value not in done.stdout + done.stderr and "Traceback" not in done.stderr
        return done

    upstream.respond = respond
    return run


def saved(tmp_path):
    return json.loads((tmp_path / "c.json").read_text())["channels"]


def test_each_route_with_a_key_is_asked_as_agents_ask(doctor, upstream, tmp_path):
    done = doctor()
    assert done.returncode == 0 and "8 passed, 0 failed" in done.stdout
    assert "spends" in done.stdout and "OPENCODE_API_KEY is not set" in done.stdout
    assert [b"save_note" in sent.body for sent in upstream.requests] == [
        True,
        False,
        True,
        True,
    ] * 2
    assert b'"strict":true' in upstream.requests[4].body
    assert b'"defer_loading":true' in upstream.requests[3].body
    assert not list(tmp_path.rglob("*.jsonl"))


def test_it_can_be_narrowed_to_one_source(doctor, upstream):
    done = doctor("opencode-go", keys=["DEEPSEEK_API_KEY", "OPENCODE_API_KEY"])
    assert "opencode-go deepseek-v4-pro chat, as an agent" in done.stdout
    assert all(sent.path.startswith("/inference/go/") for sent in upstream.requests)
    assert "there are: deepseek" in doctor("typo").stderr


def test_a_vendors_key_goes_to_no_other_host_and_checking_nothing_is_a_failure(doctor, upstream):
    done = doctor(channels=[{"source": "deepseek", "baseUrl": "https://gateway.example"}])
    assert (done.returncode, upstream.requests) == (1, [])
    assert "apiKeyEnv" in done.stdout and "Nothing could be checked" in done.stdout


@pytest.mark.parametrize(
    ("status", "error", "verdict"),
    [
        (401, {"type": "AuthError", "message": "Invalid API key"}, "bad key"),
        (401, {"type": "CreditsError", "message": "Top up"}, "no credit"),
        (402, {"message": "Pay"}, "no credit"),
    ],
)
def test_a_useless_key_is_named_and_ends_the_checks(doctor, upstream, status, error, verdict):
    upstream.refuses = lambda sent: Raw.json({"type": "error", "error": error}, status)
    done = doctor()
    assert done.returncode == 1 and f": {verdict}: " in done.stdout
    assert done.stdout.count("FAIL") == 1


def test_a_refusal_is_shown_even_where_the_next_way_works(doctor, upstream):
    upstream.refuses = lambda sent: b"deepseek_web_search" in sent.body and Raw.error(400, "nope")
    done = doctor(channels=[GATEWAY], keys=["MY_KEY"])
    assert "deepseek_web_search was refused first: nope" in done.stdout
    assert "responses, as an agent: refused: nope" in done.stdout and done.returncode == 1


def test_an_idle_way_is_asked_three_times_and_leads_to_the_one_that_works(
    doctor, upstream, tmp_path
):
    upstream.honours = lambda form, body: "web_search" if "20250305" in str(body) else None
    done = doctor(channels=[GATEWAY], keys=["MY_KEY"])
    assert done.returncode == 1 and "offered, but idle in 3 tries" in done.stdout
    assert '"search": "web_search_20250305"' in done.stdout and saved(tmp_path) == [GATEWAY]

    doctor("--write", channels=[GATEWAY], keys=["MY_KEY"])
    assert saved(tmp_path)[0] == GATEWAY | {"search": "web_search_20250305"}
    assert doctor(channels=saved(tmp_path), keys=["MY_KEY"]).returncode == 0


def test_a_way_that_searches_at_the_third_try_passes(doctor, upstream):
    upstream.play(Reply(Say("No.")), Reply(Say("No.")))
    done = doctor("--model", "deepseek-flash")
    assert done.returncode == 0 and "searched in 3 tries" in done.stdout


def test_a_way_with_a_fee_is_not_recommended_on_one_search(doctor, upstream):
    lucky = iter([True, False, False, False] * 9)
    upstream.honours = lambda form, body: form == "responses" and next(lucky) and "web_search"
    upstream.refuses = lambda sent: (
        "/messages" in sent.path and b"save_draft" in sent.body and Raw.error(404, "no")
    )
    done = doctor(channels=[{"source": "tencent"}], keys=["TOKENHUB_API_KEY"])
    assert "  ok " in done.stdout and '"search":' not in done.stdout


def test_no_engine_runs_until_it_is_named(doctor, upstream):
    upstream.honours = lambda form, body: None
    both = ["MY_KEY", "DEEPSEEK_API_KEY"]
    done = doctor(channels=[GATEWAY], keys=both)
    assert done.returncode == 1 and "--engine free" in done.stdout and not upstream.web_requests
    assert doctor("--engine", "free", channels=[GATEWAY], keys=both).returncode == 0


def test_each_named_engine_is_checked_by_itself(doctor, upstream):
    upstream.refuses = lambda sent: sent.host == "api.tavily.com" and Raw.error(429, "enough")
    done = doctor("--engine", "free", "--engine", "jina", "--engine", "ollama", keys=[])
    for line in ("FAIL engine tavily, search", "ok   engine exa, search", "ok   engine jina, page"):
        assert line in done.stdout
    assert "needs OLLAMA_API_KEY" in done.stdout and done.returncode == 1


def test_the_config_may_be_named_as_an_option(doctor, upstream, tmp_path):
    (tmp_path / "f.json").write_text(json.dumps({"channels": [GATEWAY]}))
    doctor("--set", "seekproxy_config=f.json", keys=["MY_KEY"])
    assert {sent.host for sent in upstream.requests} == {"gateway.example"}


def test_a_relay_without_balance_fails(doctor, upstream):
    upstream.respond_to_web = lambda sent: Raw.error(402, "Insufficient Balance")
    done = doctor("--model", "deepseek-flash", channels=[{"source": "deepseek", "search": "relay"}])
    assert done.returncode == 1 and "Insufficient Balance" in done.stdout


@pytest.mark.parametrize("answer", [(404, "NotFound"), (401, "ModelError")])
def test_a_format_that_a_gateway_lacks_is_no_failure(doctor, upstream, answer):
    lacking = Raw.json({"error": {"type": answer[1], "message": "no"}}, answer[0])
    upstream.refuses = lambda sent: sent.form != "chat" and lacking
    upstream.honours = lambda form, body: "deepseek_web_search"
    done = doctor(channels=[GATEWAY], keys=["MY_KEY"])
    assert done.returncode == 0 and done.stdout.count("not served") == 2


def test_a_request_that_fails_without_search_too_does_not_blame_the_tool(doctor, upstream):
    upstream.refuses = lambda sent: Raw.error(400, "Model Not Exist")
    done = doctor(channels=[GATEWAY], keys=["MY_KEY"])
    assert done.stdout.count("400: Model Not Exist") == 4 and "refused" not in done.stdout


def test_a_key_that_just_worked_is_not_blamed(doctor, upstream):
    upstream.refuses = lambda sent: sent.form == "responses" and Raw.error(401, "no")
    done = doctor()
    assert "6 passed, 2 failed" in done.stdout and "bad key" not in done.stdout


@pytest.mark.parametrize(
    "text",
    [
        '{"channels": [{"source": "deepseek", "endpoint": "https://gateway.example/v1"}]}',
        '{"channels": [{"source": "deepseek" "baseUrl": "https://gateway.example/v1"}]}',
    ],
)
def test_no_key_is_sent_while_the_config_leaves_its_host_in_doubt(doctor, upstream, tmp_path, text):
    (tmp_path / "c.json").write_text(text)
    done = doctor("--config", "c.json")
    assert (done.returncode, upstream.requests) == (1, [])
    assert "deepseek: it is unclear where it leads" in done.stdout


def test_a_pin_that_would_cost_a_working_format_is_named_but_not_saved(doctor, upstream, tmp_path):
    done = doctor("--write", channels=[GATEWAY], keys=["MY_KEY"])
    assert "responses, as an agent (deepseek_web_search): searched" in done.stdout
    assert "would turn search off for responses, as an agent" in " ".join(done.stdout.split())
    assert '"search": "web_search_20250305"' in done.stdout and saved(tmp_path) == [GATEWAY]


def test_it_says_that_a_pin_shuts_the_engines_out(doctor):
    pinned = GATEWAY | {"search": "web_search_20250305"}
    done = doctor("--engine", "free", channels=[pinned], keys=["MY_KEY"])
    assert "pinned to web_search_20250305, so it uses no engine" in done.stdout
