import pytest

from channels.channel import Channel
from channels.config import ConfigFile
from channels.relay import EngineChoice, EngineSettings, RelaySettings
from channels.table import TargetInDoubt
from channels.urls import BaseUrl

PI_EXTENSION = """{"channels": [
  {"source": "opencode-go", "modelIds": ["deepseek-v4-flash"]},
  {"source": "my-provider", "baseUrl": "https://my-provider.com/v1", "modelIds": ["deepseek-v4-flash"]}]}
"""  # noqa: E501


@pytest.mark.parametrize(
    "content",
    [
        PI_EXTENSION.replace("\n", "\r\n").encode("utf-8-sig"),
        PI_EXTENSION.encode("utf-16"),
        "// mine\n" + PI_EXTENSION.replace("]}]}", "], /* ]} */ },],}"),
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
        ('{"channels": [\n{"source": "deepseek"}\n{}]}', "line 3, column 1: a comma"),
        ('{\n# mine\n"channels": []}', "line 2, column 1: a comment starts with //"),
        ("{\u201cchannels\u201d: []}", "double quotes"),
        ('{"channels": [],,}', "line 1, column 17"),
        ("{ ]}", "line 1, column 3"),
        ('{"channels": [', "ends too soon"),
        pytest.param("[" * 5000, "recursion", id="deep"),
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


def test_usage_is_the_contexts_unless_a_channel_asks_for_the_bill(load):
    file = load([{"source": "deepseek", "usage": "Billed"}, {"source": "opencode"}])
    assert [channel.usage for channel in file.table.channels] == ["billed", "context"]


def test_engines_are_names_or_objects(load):
    own = {"Name": "SearXNG", "base_url": "http://localhost:8888/"}
    file = load(
        {"relay": {"engines": ["OpenCode", own, {"name": "exa", "apiKeyEnv": "E"}, "free"]}}
    )
    assert file.warnings == []
    assert file.table.relay.engines == (
        EngineChoice("opencode"),
        EngineChoice("searxng", BaseUrl.parse("http://localhost:8888")),
        EngineChoice("exa", api_key_env="E"),
        EngineChoice("free"),
    )


@pytest.mark.parametrize(
    ("engine", "cause"),
    [
        ("sk-secret", "engines.2.name should be 'deepseek', "),
        (7, "should be an object"),
        ({}, "name is missing"),
        ("searxng", "needs a baseUrl"),
        ({"name": "free", "baseUrl": "https://a.example"}, "takes no baseUrl or apiKeyEnv"),
        ({"name": "free", "apiKeyEnv": "MINE"}, "takes no baseUrl or apiKeyEnv"),
        ({"name": "exa", "apiKeyEnv": "sk-secret"}, "not the key"),
        ({"name": "exa", "apiKey": "sk-secret"}, "misspelt"),
        ({"name": "ollama", "host": "http://localhost:11434"}, "misspelt"),
    ],
)
def test_a_wrong_engine_turns_the_relay_off(load, engine, cause):
    file = load({"relay": {"engines": ["tavily", engine]}})
    assert file.table.relay is None and file.left_out == []
    assert "the relay is off" in file.warnings[-1] and cause in file.warnings[-1]
    assert "sk-secret" not in str(file.warnings)


def test_defaults_reach_the_built_in_channels_without_listing_them(load):
    file = load({"defaults": {"Sources": "answer"}})
    assert (file.warnings, file.left_out) == ([], [])
    assert {channel.sources for channel in file.table.channels} == {"answer"}


def test_an_entrys_own_value_wins_over_defaults(load):
    entries = [{"source": "deepseek", "markers": True}, {"source": "opencode", "markers": None}]
    file = load({"defaults": {"markers": False}, "channels": entries})
    assert [channel.markers for channel in file.table.channels] == [True, False]


def test_a_wrong_default_does_not_cost_the_others(load):
    file = load({"defaults": {"search": "off", "markers": "sk-secret"}})
    (warning,) = file.warnings
    assert "markers should be" in warning and "sk-secret" not in warning
    assert {(channel.search, channel.markers) for channel in file.table.channels} == {("off", True)}


def test_defaults_never_move_a_key_or_a_source(load):
    file = load({"defaults": {"baseUrl": "https://a.example", "apiKeyEnv": "MINE"}})
    assert len(file.warnings) == 2
    assert {(c.base_url, c.api_key_env) for c in file.table.channels} == {(None, None)}
    with pytest.raises(TargetInDoubt):
        file.table.target("deepseek")


@pytest.mark.parametrize(
    ("content", "saved"),
    [
        ({}, True),
        ({"saveSearches": False}, False),
        ({"saveSearches": "never"}, False),
        ({"saveSearch": False, "channels": []}, False),
        ({"history": False, "channels": []}, False),
        ('{"saveSearches": false', False),
    ],
)
def test_searches_are_not_saved_where_the_user_may_have_said_no(load, content, saved):
    assert load(content).table.save_searches is saved


def test_a_file_of_the_first_version_means_what_it_meant(load):
    file = load("""{"$schema": "x", "channels": [
      {"source": "deepseek", "sources": "answer", "readUrls": "true", "search": null},
      {"source": "mine", "baseUrl": "https:\\/\\/a.example/v1", "modelIds": ["a//b", "/*"],
       "search": "relay", "markers": false, "history": "strip", "apiKeyEnv": "MINE"}],
     "relay": {"baseUrl": "https://b.example", "apiKeyEnv": "RELAY", "maxCalls": 3.0,
       "allowedDomains": ["a.example"], "blockedDomains": ["b.a.example"]}}""")
    a, b = BaseUrl.parse("https://a.example/v1"), BaseUrl.parse("https://b.example")
    own = {"search": "relay", "markers": False, "history": "strip", "api_key_env": "MINE"}
    assert file.warnings == [f"{file.path}: unknown key '$schema' in the file"]
    assert file.table.channels == (
        Channel("deepseek", sources="answer", read_urls=True),
        Channel("mine", base_url=a, model_ids=("a//b", "/*"), **own),
    )
    assert file.table.relay == RelaySettings(b, "RELAY", 3, ("a.example",), ("b.a.example",))
    assert list(file.table.relay.engines_in_order()) == [EngineSettings("deepseek", b, "RELAY")]
