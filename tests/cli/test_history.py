"""From the addon's `add` to what `seekproxy history` prints."""

import json
import signal
import subprocess

import pytest
from filelock import FileLock
from mitmproxy.test import taddons

from markers.record import Page, Tokens, WebCall
from seekproxy.proxy.history import History
from seekproxy.proxy.settings import Settings
from seekproxy.searches.file import HistoryFile, HistoryReader
from tests.harness import BIN
from tests.records import record, search


@pytest.fixture
def addon(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "SEEKPROXY_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    settings = Settings()
    with taddons.context(settings):
        yield History(settings)


@pytest.fixture
def save(addon):
    def save(*records):
        for each in records:
            addon.add(each)
        addon.done()

    return save


def test_a_reply_is_listed_with_its_queries_pages_tokens_and_error(save, seekproxy):
    page = Page("Evil\x1b[2J\ntitle", "https://example.org")
    calls = (
        search("北京 weather", seconds=1.23, engine="exa"),
        WebCall("open_page", (page.url,), failure="timeout"),
    )
    more = {"billed": Tokens(1000, 0, 5), "paid_calls": 2, "cited": [page], "error": "cut short"}
    save(record(), record(*calls, started=86_400, **more))
    assert seekproxy("history", TZ="CST-8").stdout.splitlines() == [
        "1970-01-02 08:00:00  deepseek-flash on deepseek  web_search"
        "  tokens 1,000 in, 5 out  2 paid calls",
        "  search: 北京 weather  (12 results, exa, 1.2 s)",
        *(f"    Title {n} | https://example.com/{n}" for n in range(3)),
        "  open_page: https://example.org  (failed: timeout)",
        "  cited: Evil [2J title | https://example.org",
        "  error: it failed after status 200",
    ]
    assert "snippet" not in HistoryFile().current.read_text()


def test_words_filter_in_any_case_and_json_has_everything(save, seekproxy):
    save(*(record(search(f"Query q{number}")) for number in range(25)))
    recent = seekproxy("history")
    assert recent.stdout.count("search: ") == 20 and "5 earlier not shown" in recent.stderr
    found = seekproxy("history", "QUERY", "q7", "title 8").stdout
    assert found.count("search: ") == 1 and "Title 8" in found
    entries = list(map(json.loads, seekproxy("history", "--json").stdout.splitlines()))
    assert [entry["version"] for entry in entries] == [1] * 25


def test_clearing_takes_everything_and_so_refuses_a_word(save, seekproxy):
    save(record(search()))
    assert seekproxy("history", "--clear", "query").returncode == 2
    assert seekproxy("history").stdout
    assert seekproxy("history", "--clear").returncode == 0
    after = seekproxy("history", PYTHONPROFILEIMPORTTIME=1)
    assert not after.stdout and "no searches in" in after.stderr
    assert "msgspec" in after.stderr and "mitmproxy" not in after.stderr


def test_following_prints_new_searches_until_it_is_interrupted(save, user):
    save(record(search("first")))
    command = [BIN / "seekproxy", "history", "--follow", "--json"]
    with subprocess.Popen(command, env=user, stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert "first" in follower.stdout.readline()
            save(record(search("second")))
            assert "second" in follower.stdout.readline()
        finally:
            follower.send_signal(signal.SIGINT)
    assert follower.returncode == 0


def test_the_setting_stops_the_saving_and_the_listing_says_so(save, seekproxy):
    save(record(search("first")))
    seekproxy("config", "set", "saveSearches", "false")
    save(record(search("second")))
    listing = seekproxy("history")
    assert "first" in listing.stdout and "second" not in listing.stdout
    assert "saveSearches is off" in listing.stderr


def test_adding_does_not_wait_for_another_proxys_lock(addon, save):
    save(record(search()))
    reader = HistoryReader(HistoryFile())
    with FileLock(HistoryFile().current.with_suffix(".lock")):
        addon.add(record(search()))
        assert len(reader.read_new()) == 1
    addon.done()
    assert len(reader.read_new()) == 1


def test_a_file_that_cannot_be_written_gives_one_warning(save, caplog):
    HistoryFile().current.mkdir(parents=True)
    save(record(search()), record(search()))
    assert caplog.text.count("searches are not being saved") == 1
