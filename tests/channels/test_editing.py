import errno
import json
import os
from dataclasses import replace

import pytest

from channels.assignment import Assignment
from channels.channel import Channel
from channels.editing import editing
from channels.relay import EngineChoice
from channels.table import Table
from channels.urls import BaseUrl

MINE = """\
// Mine.
{
    "Channels": [
        // At work.
        {"source": "Work", "baseURL": "https://a.example/v1", "token": "sk-secret"},
        {"source": "deepseek", "markers": false}, // Quiet.
    ],
}
"""


def assign(file, name, text):
    with editing(file.path) as draft:
        Assignment.parse(name, text).apply(draft)
    file.refresh()
    return file.table


@pytest.mark.parametrize(
    ("name", "text", "written"),
    [
        ("sources", "answer", {"defaults": {"sources": "answer"}}),
        ("Defaults.read_urls", "on", {"defaults": {"readUrls": True}}),
        ("modelIds", "a[1m], b", {"defaults": {"modelIds": ["a[1m]", "b"]}}),
        ("saveSearches", "False", {"saveSearches": False}),
        ("relay.maxCalls", "3", {"relay": {"maxCalls": 3}}),
        ("engines", "exa free", {"relay": {"engines": ["exa", "free"]}}),
        ("relay.engines", "{name: 'exa'}", {"relay": {"engines": [{"name": "exa"}]}}),
        ("relay.engines", "null", {}),
    ],
)
def test_a_typed_value_is_written_with_its_keys_type(load, name, text, written):
    file = load({})
    assign(file, name, text)
    assert (json.loads(file.path.read_text()), file.warnings) == (written, [])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("search", "sk-pasted", "search should be"),
        ("markers", "sk-pasted", "true or false"),
        ("saveSearches", "sk-pasted", "true or false"),
        ("work.apiKeyEnv", "sk-pasted", "not the key"),
        ("work.apiKey", "sk-pasted", "no such key"),
        ("sk-pasted", "x", "no such key"),
        ("work.baseUrl", "null", "needs a baseUrl"),
        ("baseUrl", "https://a.example", "SOURCE.baseUrl"),
        ("defaults.baseUrl", "https://a.example", "no such key"),
        ("home.markers", "true", "there are: work, deepseek"),
        ("relay.maxCalls", "0", "greater than or equal to 1"),
        ("relay.engines", "searxng", "needs a baseUrl"),
        ("relay.engines", "[sk-pasted", "in the value"),
        ("relay.engines", '{"name": "exa", "apiKey": "sk-pasted"}', "unknown key 'apiKey'"),
    ],
)
def test_a_wrong_change_is_refused_without_quoting_it(load, name, text, cause):
    file = load(MINE)
    with pytest.raises(ValueError, match=cause) as refusal:
        assign(file, name, text)
    assert "sk-pasted" not in str(refusal.value)
    assert file.path.read_text() == MINE and [*file.path.parent.iterdir()] == [file.path]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_all_else_in_the_file_stays_byte_for_byte(load, encoding):
    def saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    file = load(saved(MINE))
    assign(file, "work.base_url", "https://b.example")
    assign(file, "deepseek.markers", "null")
    expected = MINE.replace("a.example/v1", "b.example").replace(', "markers": false', "")
    assert file.path.read_bytes() == saved(expected)


@pytest.mark.parametrize("content", ['{"channels": [', "[]", '{"chanels": []}', '{"relay": []}'])
def test_a_file_that_cannot_be_read_is_not_touched(load, content):
    file = load(content)
    with pytest.raises(ValueError):
        assign(file, "relay.maxCalls", "3")
    assert file.path.read_text() == content


def test_one_mistake_can_be_mended_while_another_remains(load):
    file = load({"relay": {"maxCalls": 0, "engines": ["bing"]}})
    assert assign(file, "relay.maxCalls", "3").relay is None
    assert assign(file, "relay.engines", "exa").relay.engines == (EngineChoice("exa"),)


def test_adding_a_source_keeps_the_built_in_ones_and_may_be_repeated(load):
    file = load({})
    for _ in range(2):
        with editing(file.path) as draft:
            draft.add_source("mine", {"baseUrl": "https://a.example"})
    file.refresh()
    mine = Channel("mine", BaseUrl.parse("https://a.example"))
    assert file.table.channels == (*Table().channels, mine)
    with pytest.raises(ValueError, match=r"config set mine\.baseUrl"), editing(file.path) as draft:
        draft.add_source("mine", {"baseUrl": "https://b.example"})


def test_removing_a_source_takes_all_its_entries_even_wrong_ones(load):
    file = load(
        [{"source": "deepseek"}, {"source": "opencode"}, {"Source": "DeepSeek", "usage": 1}]
    )
    with editing(file.path) as draft:
        draft.remove_source("deepseek")
    assert file.path.read_text() == '{"channels": [{"source": "opencode"}]}'


def test_an_override_stands_before_its_channel_and_is_changed_in_place_next_time(load):
    file = load(MINE.replace("// At work.", '"a wrong entry",'))
    work, deepseek = file.table.channels
    for search in ("web_search", "relay"):
        with editing(file.path) as draft:
            draft.override(file.table.channels[0], "m", {"search": search})
        file.refresh()
        fixed = replace(work, model_ids=("m",), search=search)
        assert file.table.channels == (fixed, work, deepseek)
    assert file.path.read_text().count("sk-secret") == 1


def test_an_override_of_a_built_in_channel_keeps_the_others_and_the_defaults(load):
    file = load({"defaults": {"markers": False}})
    first, second, *others = file.table.channels
    with editing(file.path) as draft:
        draft.override(second, "m", {"search": "relay"})
        with pytest.raises(ValueError, match="has changed"):
            draft.override(replace(second, markers=True), "m", {"search": "relay"})
    file.refresh()
    fixed = replace(second, model_ids=("m",), search="relay")
    assert file.table.channels == (first, fixed, second, *others)


def test_a_symlink_stays_one_and_its_target_keeps_its_mode(load, tmp_path):
    file = load(MINE)
    target = file.path.rename(tmp_path / "dotfile")
    target.chmod(0o640)
    file.path.symlink_to(target.name)
    assert not assign(file, "saveSearches", "no").save_searches
    assert file.path.is_symlink() and target.stat().st_mode & 0o777 == 0o640


def test_a_full_disk_leaves_the_file_whole(load, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = load(MINE)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        assign(file, "markers", "false")
    assert file.path.read_text() == MINE and [*file.path.parent.iterdir()] == [file.path]


def test_of_two_edits_at_once_the_second_is_refused_rather_than_lost(load):
    file = load({})
    with editing(file.path) as draft:
        draft.set("defaults", "markers", False)
        with pytest.raises(ValueError, match="another command"):
            assign(file, "usage", "billed")
    assert json.loads(file.path.read_text()) == {"defaults": {"markers": False}}


def test_a_sources_models_are_set_without_widening_an_override(load):
    flash = {"source": "opencode", "modelIds": ["deepseek-v4.1-flash"], "search": "off"}
    file = load([flash, {"source": "opencode"}])
    assign(file, "opencode.modelIds", "deepseek-* kimi-*")
    assert [channel.model_ids for channel in file.table.channels] == [
        ("deepseek-v4.1-flash",),
        ("deepseek-*", "kimi-*"),
    ]


@pytest.mark.parametrize(
    ("key", "text"), [("apiKeyEnv", "A_KEY"), ("baseUrl", "https://c.example"), ("modelIds", "m")]
)
def test_what_belongs_to_one_host_is_not_set_for_two(load, key, text):
    file = load([{"source": "mine", "baseUrl": f"https://{name}.example"} for name in "ab"])
    before = file.path.read_bytes()
    with pytest.raises(ValueError, match="several addresses"):
        assign(file, f"mine.{key}", text)
    assert file.path.read_bytes() == before


def test_a_key_is_not_taken_for_a_variables_name(load):
    file = load([{"source": "fireworks"}])
    with pytest.raises(ValueError, match="not the key"):
        assign(file, "fireworks.apiKeyEnv", "fw_3ZkQ9xT2mLp8Vb7NcR4sYd1E")
    for name in ("MY_GATEWAY_2_KEY_OF_2027_01", "myCompanyDeepseekV41ApiKey"):
        assign(file, "fireworks.apiKeyEnv", name)
        assert file.table.channels[0].api_key_env == name
