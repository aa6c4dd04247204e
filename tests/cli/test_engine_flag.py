"""`--engine`, from the command line to the table."""

import json

import pytest

from channels.relay import EngineChoice, RelaySettings
from channels.urls import BaseUrl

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
