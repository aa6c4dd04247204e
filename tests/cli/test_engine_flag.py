"""`--engine`, from the command line to the table."""

import json
import sys

import pytest

from channels.relay import EngineChoice, RelaySettings
from channels.urls import BaseUrl
from tests.sdks import function
from tests.simulator import Call, Raw, Reply

SHOW_ENGINES = """
from mitmproxy import ctx

def running():
    relay = ctx.master.addons.get("seekproxy.settings").table().relay
    print("ENGINES", relay.max_calls, *(choice.name for choice in relay.engines))
"""


def test_named_engines_replace_the_configs_and_keep_their_set_up():
    own = EngineChoice("searxng", BaseUrl.parse("http://localhost:8888"), "MY_KEY")
    settings = RelaySettings(engines=(EngineChoice("exa"), own))
    assert settings.with_engines(["Free", "SEARXNG", "free"]).engines == (EngineChoice("free"), own)
    assert settings.with_engines([]) == settings


def test_the_flag_reaches_the_proxys_table(seekproxy, tmp_path):
    (tmp_path / "show.py").write_text(SHOW_ENGINES)
    (tmp_path / "c.json").write_text(json.dumps({"relay": {"maxCalls": 3}}))
    flags = "--engine", "Exa", "--engine", "free", "--set", "scripts=show.py"
    assert seekproxy("run", "--config", "c.json", *flags, "true").returncode == 0
    assert "ENGINES 3 exa free" in next(tmp_path.rglob("*.log")).read_text()


@pytest.mark.parametrize("flag", [("--engine", "bing"), ("--set", "seekproxy_engines=bing")])
def test_an_unknown_engine_is_told_the_known_ones(seekproxy, flag):
    done = seekproxy("run", *flag, "echo", "ran")
    assert done.returncode and not done.stdout and "searxng" in done.stderr


def ask_zen(seekproxy, *options, **request):
    code = f"""
import openai
client = openai.OpenAI(api_key="sk-launched", base_url="https://opencode.ai/zen/v1")
client.responses.create(input="Hi", **{request!r})
"""
    return seekproxy("run", *options, "--", sys.executable, "-c", code).stderr


@pytest.mark.parametrize("engine", ["deepseek", "searxng"])
def test_the_summary_says_why_a_named_engine_was_not_used(seekproxy, engine):
    summary = ask_zen(seekproxy, "--engine", engine, model="deepseek-v4.1-flash")
    assert "1 passed over: relay on opencode: the relay needs" in summary


def test_the_summary_says_when_results_were_refused(seekproxy, upstream):
    upstream.play(Reply(Call("web_search", {"query": "q"})), Raw.error(500, "a hiccup"))
    thinking_off = {"model": "deepseek-v4.1-flash", "reasoning": {"effort": "none"}}
    summary = ask_zen(seekproxy, "--engine", "free", **thinking_off)
    assert "1 refused: relay on opencode: a hiccup" in summary


def test_the_flag_is_suggested_where_the_clients_own_tool_may_be_ignored(seekproxy):
    tools = [{"type": "web_search"}, function("responses", "bash")]
    summary = ask_zen(seekproxy, model="deepseek-v4-pro", tools=tools)
    assert "of its own, which is unverified here" in summary and "--engine free" in summary
