import pytest

PI_EXTENSION = """{"channels": [
  {"source": "opencode-go", "modelIds": ["deepseek-v4-flash"]},
  {"source": "my-provider", "baseUrl": "https://my-provider.com/v1", "modelIds": ["deepseek-v4-flash"]}]}
"""  # noqa: E501
GO = "opencode.ai", "/inference/go/openai/v1/chat/completions"
NEW, OLD = "deepseek_web_search", "web_search"


def way(file, host, path, model, scheme="https", port=443):
    endpoint = file.table.endpoint(scheme, host, port, path)
    route = endpoint and endpoint.route(model)
    return route and (route.ways[0].name if route.ways else "off")


def test_the_pi_extensions_file_works_as_it_is(load):
    file = load(PI_EXTENSION)
    assert (file.warnings, file.left_out) == ([], ["deepseek", "opencode"])
    assert way(file, *GO, "deepseek-v4.1-flash") == NEW
    assert way(file, "opencode.ai", "/zen/go/v1/responses", "deepseek-v4-flash") == NEW
    assert way(file, "my-provider.com", "/v1/responses?a=b", "DeepSeek-V4-Flash") == NEW
    assert way(file, *GO, "deepseek-v4-pro") is None
    assert way(file, "api.deepseek.com", "/chat/completions", "deepseek-flash") is None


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


def test_an_own_source_that_shares_a_known_name_keeps_its_ways(load):
    file = load([{"source": "ollama", "baseUrl": "http://localhost:11434/v1"}])
    assert way(file, "localhost", "/v1/responses", "deepseek-v4-pro:cloud", "http", 11434) == OLD
