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


def suggested(done):
    return json.JSONDecoder().raw_decode(done.stdout[done.stdout.index("\n{") + 1 :])[0]["channels"]


def test_each_route_with_a_key_is_checked_beside_a_function(doctor, upstream):
    done = doctor()
    assert done.returncode == 0 and "6 searched, 0 failed" in done.stdout
    assert "spends" in done.stdout and "OPENCODE_API_KEY is not set" in done.stdout
    assert all(sent.json["stream"] and b"save_note" in sent.body for sent in upstream.requests)


def test_it_can_be_narrowed_to_one_source(doctor, upstream):
    done = doctor("opencode-go", keys=["DEEPSEEK_API_KEY", "OPENCODE_API_KEY"])
    assert done.returncode == 0
    assert all(sent.path.startswith("/inference/go/") for sent in upstream.requests)
    assert "there are: deepseek" in doctor("typo").stderr


def test_a_vendors_key_goes_to_no_other_host_and_checking_nothing_is_a_failure(doctor, upstream):
    done = doctor(channels=[{"source": "deepseek", "baseUrl": "https://gateway.example"}])
    assert (done.returncode, upstream.requests) == (1, [])
    assert "apiKeyEnv" in done.stdout and "Nothing could be checked" in done.stdout


def test_a_bad_key_is_named_and_tried_once(doctor, upstream):
    done = doctor(value="not-a-valid-key")
    assert (done.returncode, len(upstream.requests)) == (1, 1) and "bad key" in done.stdout


def test_a_refused_tool_leads_to_the_config_that_works(doctor, upstream):
    upstream.refuses = lambda sent: b"deepseek_web_search" in sent.body and Raw.error(400, "nope")
    upstream.honours = lambda form, body: "web_search" if form != "chat" else None
    done = doctor(channels=[GATEWAY], keys=["MY_KEY"])
    assert done.returncode == 1 and "tool refused: nope" in done.stdout
    assert suggested(done) == [GATEWAY | {"search": "web_search"}]
    assert doctor(channels=suggested(done), keys=["MY_KEY"]).returncode == 0


def test_an_ignored_tool_fails_despite_its_200_and_leads_to_the_relay(doctor, upstream):
    upstream.honours = lambda form, body: None
    done = doctor(channels=[GATEWAY], keys=["MY_KEY"])
    assert done.returncode == 1 and "tool ignored" in done.stdout
    assert '"search": "relay"' in done.stdout and not upstream.web_requests

    both = ["MY_KEY", "DEEPSEEK_API_KEY"]
    fixed = suggested(doctor(channels=[GATEWAY], keys=both))
    assert fixed[0]["search"] == "relay"
    assert doctor(channels=fixed, keys=both).returncode == 0


def test_a_relay_without_balance_fails(doctor, upstream):
    upstream.respond_to_web = lambda sent: Raw.error(402, "Insufficient Balance")
    done = doctor("--model", "deepseek-flash", channels=[{"source": "deepseek", "search": "relay"}])
    assert done.returncode == 1 and "Insufficient Balance" in done.stdout


def test_a_format_that_a_gateway_lacks_is_no_failure(doctor, upstream):
    upstream.refuses = lambda sent: sent.form != "chat" and Raw.error(404, "no such path")
    done = doctor(channels=[GATEWAY], keys=["MY_KEY"])
    assert done.returncode == 0 and done.stdout.count("not served") == 2


def test_a_request_that_fails_without_search_too_does_not_blame_the_tool(doctor, upstream):
    upstream.refuses = lambda sent: Raw.error(400, "Model Not Exist")
    done = doctor(channels=[GATEWAY], keys=["MY_KEY"])
    assert done.stdout.count("failed: 400: Model Not Exist") == 3 and "refused" not in done.stdout


def test_a_key_that_just_worked_is_not_blamed(doctor, upstream):
    upstream.refuses = lambda sent: sent.form == "messages" and Raw.error(401, "no")
    done = doctor()
    assert "4 searched, 2 failed" in done.stdout and "bad key" not in done.stdout
