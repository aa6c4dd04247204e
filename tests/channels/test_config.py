import json

import pytest

from channels.config import ConfigFile
from channels.table import TargetInDoubt

PI_EXTENSION = """{"channels": [
  {"source": "opencode-go", "modelIds": ["deepseek-v4-flash"]},
  {"source": "my-provider", "baseUrl": "https://my-provider.com/v1", "modelIds": ["deepseek-v4-flash"]}]}
"""  # noqa: E501
GO = "opencode.ai", "/inference/go/openai/v1/chat/completions"
NEW, OLD = "deepseek_web_search", "web_search"


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.json"
        content = {"channels": content} if isinstance(content, list) else content
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        file = ConfigFile(str(path))
        file.refresh()
        return file

    return load


def way(file, host, path, model, scheme="https", port=443):
    endpoint = file.table.endpoint(scheme, host, port, path)
    route = endpoint and endpoint.route(model)
    return route and route.search


def test_the_pi_extensions_file_works_as_it_is(load):
    file = load(PI_EXTENSION)
    assert (file.warnings, file.left_out) == ([], ["deepseek", "opencode"])
    assert way(file, *GO, "deepseek-v4.1-flash") == NEW
    assert way(file, "opencode.ai", "/zen/go/v1/responses", "deepseek-v4-flash") == NEW
    assert way(file, "my-provider.com", "/v1/responses?a=b", "DeepSeek-V4-Flash") == NEW
    assert way(file, *GO, "deepseek-v4-pro") is None
    assert way(file, "api.deepseek.com", "/chat/completions", "deepseek-flash") is None


@pytest.mark.parametrize(
    "content",
    [
        PI_EXTENSION.replace("\n", "\r\n").encode("utf-8-sig"),
        PI_EXTENSION.encode("utf-16"),
        PI_EXTENSION.replace("https://my-provider.com/v1", " HTTPS://My-Provider.com:443/v1/"),
        PI_EXTENSION.replace("/v1", "/v1/chat/completions"),
        PI_EXTENSION.replace("baseUrl", "baseURL").replace("modelIds", "model_ids"),
        PI_EXTENSION.replace('"opencode-go"', '"OpenCode-Go", "search": null'),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_table(load, content):
    file = load(content)
    assert (file.warnings, file.table) == ([], load(PI_EXTENSION).table)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"channels": [\n{"source": "deepseek"},\n]}', "trailing comma"),
        ('{\n// mine\n"channels": []}', "line 2, column 1: JSON has no comments"),
        ("{'channels': []}", "double quotes"),
        ('{"channels"\N{FULLWIDTH COLON}[]}', "full-width"),
        ("```json\n{}\n```", "Markdown fence"),
        ("", "empty"),
        ("[]", "should be an object"),
        ('{"channels": {}}', "channels should be a valid list"),
        ('{"chanels": []}', "unknown key 'chanels'"),
        ('{"channels": "北京"}'.encode("gbk"), "UTF-8"),
    ],
)
def test_a_file_that_does_not_parse_gives_the_built_in_table_and_the_cause(load, content, cause):
    file = load(content)
    (warning,) = file.warnings
    assert str(file.path) in warning and cause in warning
    assert file.left_out == []
    with pytest.raises(TargetInDoubt):
        file.table.target("deepseek")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"modelIds": ["a"]}, "source is missing"),
        ("deepseek", "should be an object"),
        ({"source": "mine"}, "needs a baseUrl"),
        ({"source": "deepseek", "search": "sk-secret"}, "search should be"),
        ({"source": "deepseek", "modelIds": "sk-secret"}, "modelIds should be a list"),
        ({"source": "deepseek", "apiKeyEnv": "sk-secret"}, "not the key"),
        ({"source": "deepseek", "baseUrl": "a.example/v1"}, "should be a URL"),
        ({"source": "deepseek", "baseUrl": "https://me:sk-secret@a.example"}, "no user name"),
    ],
)
def test_a_bad_entry_is_left_out_without_quoting_its_values(load, entry, cause):
    file = load([entry, {"source": "opencode"}])
    (warning,) = file.warnings
    assert "channel 1 is left out" in warning and cause in warning and "sk-secret" not in warning
    assert [channel.source for channel in file.table.channels] == ["opencode"]


def test_an_unknown_key_is_named_and_its_entry_kept(load):
    file = load([{"source": "deepseek", "apiKey": "sk-secret"}])
    assert file.warnings == [f"{file.path}: unknown key 'apiKey' in channel 1"]
    assert str(file.table.target("deepseek")) == "https://api.deepseek.com"


@pytest.mark.parametrize(
    ("entry", "model", "expected"),
    [
        ({"source": "deepseek"}, "deepseek-chat", NEW),
        ({"source": "deepseek"}, "deepseek-v4-pro", OLD),
        ({"source": "deepseek"}, "claude-opus-5", None),
        ({"source": "deepseek", "search": "OFF"}, "deepseek-flash", "off"),
        ({"source": "deepseek", "modelIds": ["deepseek-flash[1m]"]}, "deepseek-chat", NEW),
        ({"source": "mine"}, "org/DeepSeek-V5-Flash", NEW),
        ({"source": "mine"}, "gpt-6", None),
        ({"source": "mine", "modelIds": ["gpt-*"]}, "gpt-6", OLD),
    ],
)
def test_what_an_entry_leaves_out_is_supplied(load, entry, model, expected):
    file = load([{"baseUrl": "https://a.example/v1", **entry}])
    assert way(file, "a.example", "/v1/chat/completions", model) == expected


def test_scheme_host_port_and_base_path_must_all_match(load):
    file = load([{"source": "deepseek", "baseUrl": "https://a.example/v1"}])
    ours = {"host": "A.example", "path": "/v1/responses/", "model": "deepseek-flash"}
    assert way(file, **ours) == NEW
    others = (
        {"scheme": "http"},
        {"port": 8443},
        {"host": "a.example.org"},
        {"path": "/v1x/responses"},
    )
    assert [way(file, **(ours | other)) for other in others] == [None] * 4


def test_a_vendors_variable_serves_only_its_own_host(load):
    moved = {"source": "deepseek", "baseUrl": "https://a.example"}
    file = load([{"source": "opencode-go"}, moved, moved | {"apiKeyEnv": "MINE"}])
    assert [channel.key_env for channel in file.table.channels] == [
        "OPENCODE_API_KEY",
        None,
        "MINE",
    ]


def test_a_file_with_only_relay_settings_keeps_the_built_in_channels(load):
    file = load({"relay": {"blockedDomains": ["https://*.Example.NET/", "例え.jp"]}})
    assert file.table.relay.blocked_domains == ("example.net", "xn--r8jz45g.jp")
    assert file.left_out == []


def test_a_file_that_vanishes_does_not_send_a_gateways_key_to_the_vendor(load):
    file = load([{"source": "deepseek", "baseUrl": "https://a.example"}])
    file.path.unlink()
    assert file.refresh() and not file.refresh()
    assert file.left_out == []
    with pytest.raises(TargetInDoubt):
        file.table.target("deepseek")


def test_the_option_wins_over_the_variable_and_that_over_the_folder(monkeypatch, tmp_path):
    monkeypatch.delenv("SEEKPROXY_CONFIG", raising=False)
    assert ConfigFile().path.parts[-2:] == ("seekproxy", "config.json")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SEEKPROXY_CONFIG", "~/variable.json")
    assert ConfigFile().path == tmp_path / "variable.json"
    assert ConfigFile("~/option.json").path == tmp_path / "option.json"


def test_a_mistyped_path_does_not_send_a_gateways_key_to_the_vendor(tmp_path):
    named = ConfigFile(str(tmp_path / "typo.json"))
    named.refresh()
    assert "no such file" in named.warnings[0] and named.left_out == []
    with pytest.raises(TargetInDoubt):
        named.table.target("deepseek")


def test_a_misspelt_domain_list_turns_the_relay_off(load):
    assert load({"relay": {"blockedDomain": ["a.example"]}}).table.relay is None
    assert load({"$schema": "x", "relay": {"comment": "mine"}}).table.relay is not None
