import json


def test_the_built_in_table(seekproxy, tmp_path):
    listed = json.loads(seekproxy("channels", "--json", "-p", 9000).stdout)
    assert listed["config"]["path"] == str(tmp_path / ".config/seekproxy/config.json")
    deepseek, _, go = listed["channels"]
    assert deepseek["localUrls"][0] == "http://127.0.0.1:9000/deepseek"
    assert deepseek["localUrlForAnthropicSdks"] == "http://127.0.0.1:9000/deepseek/anthropic"
    flash, pro = deepseek["models"]
    assert [pro[form]["search"] for form in ("chat", "responses", "messages")] == [
        "web_search via Responses",
        "web_search",
        "web_search_20250305",
    ]
    assert [(way["way"], way["trust"]) for way in flash["chat"]["withFunctions"]] == [
        ("web_search_20250305 via Messages", "reliable"),
        ("deepseek_web_search", "patchy"),
    ]
    assert go["models"][2]["chat"]["withFunctions"][0]["trust"] == "unverified"


def test_piped_output_breaks_no_id(seekproxy):
    assert "  deepseek-v4.1-flash-ultra-fast  " in seekproxy("channels", COLUMNS=40).stdout


def test_a_users_table_shows_as_plain_text(seekproxy, tmp_path):
    channel = {"source": "opencode-go", "search": "relay", "modelIds": ["[bold]\x1b[2Jk*"]}
    (tmp_path / "c.json").write_text(json.dumps({"channels": [channel]}))
    shown = seekproxy("channels", "--config", "c.json").stdout
    for part in ("[bold]", "relay", "maxCalls: 8", "left out: deepseek, opencode", "c.json"):
        assert part in shown
    assert "\x1b" not in shown


def test_a_tool_named_without_run_gets_a_hint(seekproxy):
    assert "`seekproxy run -- sh`" in seekproxy("sh").stderr
