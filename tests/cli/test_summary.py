import dataclasses
import json

import pytest

from channels.channel import Channel
from channels.relay import EngineChoice, RelaySettings
from channels.table import Table
from markers.record import Attempt, Record, Tokens, WebCall
from seekproxy.cli.summary import summary
from seekproxy.proxy.tally import Tally
from tests.records import record, search


def tally_of(*records):
    """As the launcher gets it."""
    tally = Tally()
    for each in records:
        tally.add(each)
    return Tally(**json.loads(json.dumps(dataclasses.asdict(tally))))


def lines(*records, **table):
    return list(summary(tally_of(*records), Table(**table)))


def test_offered_and_searched_are_counted_apart_with_what_was_billed():
    read = WebCall("open_page", ("https://example.com",))
    billed, shown = Tokens(30_000, 20_000, 50), Tokens(10_000, 0, 50)
    busy = record(search(), read, paid_calls=1, billed=billed, shown=shown)
    assert lines(busy, record(billed=Tokens(1, 0, 1))) == [
        "2 requests (2 offered search, 1 searched), 1 search, 1 page read, 1 paid call",
        "tokens as billed: 30,001 in (20,000 cached), 51 out",
    ]
    assert lines(record()) == ["1 request (1 offered search, 0 searched), 0 searches"]


def test_every_kind_of_trouble_is_named_with_its_cause():
    refused = Attempt("deepseek_web_search", "refused", reason="unknown tool", status=400)
    assert lines(
        record(search(failure="too_many_requests"), trust="patchy"),
        record(attempts=[refused, Attempt("web_search", "used")], error="upstream hung up"),
        record(attempts=[], on_channel=False, skipped="gpt-6 is on no channel", status=402),
    ) == [
        "3 requests (2 offered search, 0 searched), 0 searches",
        "1 offered search in a way that may not work: web_search on deepseek is patchy",
        "1 refused: deepseek_web_search on deepseek: unknown tool",
        "1 skipped: gpt-6 is on no channel",
        "1 failed: upstream hung up",
        "1 failed: deepseek answered with status 402",
        "1 of the model's web calls failed: too_many_requests",
    ]


def test_many_causes_are_bounded_and_still_add_up():
    records = [record(error=f"cause {number}") for number in range(500)]
    assert len(tally_of(*records).errors) < 60
    assert sum(int(line.split()[0]) for line in lines(*records)[1:]) == 500


DOUBTFUL = record(trust="unverified")


@pytest.mark.parametrize(
    ("records", "table", "advised"),
    [
        ([DOUBTFUL, record(trust="patchy"), record(attempts=[], skipped="a title")], {}, True),
        ([DOUBTFUL, record()], {}, False),
        ([DOUBTFUL, record(search(), trust="patchy")], {}, False),
        ([record(attempts=[], skipped="a title")], {}, False),
        ([DOUBTFUL], {"relay": RelaySettings(engines=(EngineChoice("exa"),))}, False),
        ([DOUBTFUL], {"relay": None}, False),
        ([DOUBTFUL], {"channels": (Channel("deepseek", search="web_search"),)}, False),
    ],
)
def test_an_engine_is_advised_only_where_it_would_help(records, table, advised):
    assert ("`--engine free`" in lines(*records, **table)[-1]) is advised


def test_a_known_source_that_is_off_is_named_with_the_command():
    hosts = "dashscope.aliyuncs.com", "w.cn-beijing.maas.aliyuncs.com", "opencode.ai", "a.example"
    lines = summary(Tally(other_hosts=dict.fromkeys(hosts, 1)), Table())
    (advice,) = [line for line in lines if "turns it on" in line]
    assert "`seekproxy config add alibaba`" in advice


def test_the_latest_record_reaches_the_launcher_whole():
    latest = record(search(), billed=Tokens(1, 2, 3))
    assert Record.from_builtins(tally_of(record(), latest).latest) == latest


def test_a_wrong_key_is_one_failure_and_no_refusal_of_search():
    wrong_key = Record("deepseek", "chat", status=401, error="upstream answered 401: bad key")
    wrong_key.attempts = [Attempt("web_search", "refused", reason="bad key", status=401)]
    wrong_key.skipped = "upstream refused search: bad key"
    assert list(summary(tally_of(wrong_key), Table()))[1:] == [f"1 failed: {wrong_key.error}"]
