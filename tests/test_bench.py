"""The benchmark at a tiny size: its checks pass, and they can fail. No figure is judged."""

import sys
from contextlib import ExitStack
from dataclasses import replace

import pytest

from bench import model
from bench.__main__ import MEASURES
from bench.client import CheckFailed
from bench.rig import Rig
from bench.script import INSTANT, RESEARCH, Script, proof_of
from bench.trials import Bench
from bench.workloads import request
from tests.sdks import FLASH, FORMATS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with ExitStack() as stack:
        yield Bench(Rig(tmp_path_factory.mktemp("bench"), stack), None, rounds=1, tiny=True)


@pytest.mark.parametrize("name", MEASURES)
def test_each_measure_passes_its_checks_and_prints_a_table(bench, name, capsys):
    MEASURES[name](bench)
    assert "| --- | --: |" in capsys.readouterr().out


def test_a_proxy_that_adds_no_search_fails_the_checks(bench):
    idle = replace(bench.rig.direct("chat"), adds_search=True)
    for script in (INSTANT, Script(searches=1)):
        with pytest.raises(CheckFailed):
            idle.ask(idle.request(script))
    idle.hang_up()


def test_the_model_does_not_answer_with_a_result_missing():
    content = f"web_search {RESEARCH.code} {proof_of(RESEARCH.queries[0])}".encode()
    with pytest.raises(ValueError, match="all its searches"):
        model.reply("chat", content, searches_itself=False)


@pytest.mark.parametrize("form", FORMATS)
def test_the_ideal_is_the_time_that_the_script_takes(form):
    asking = request(form, FLASH, RESEARCH) + b"web_search"
    results = " ".join(map(proof_of, RESEARCH.queries)).encode()
    first_round = model.reply(form, asking, searches_itself=False)[1][-1][0]
    second = model.reply(form, asking + results, searches_itself=False)[1]
    answer = next(due for due, frame in second if b"FIRST" in frame)
    assert first_round + RESEARCH.engine_ms / 1e3 + answer == pytest.approx(RESEARCH.ideal_answer)
