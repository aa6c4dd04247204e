"""`--web`, through mitmweb's own API."""

import os
import re
import subprocess

import httpx

from tests.harness import BIN
from tests.sdks import body
from tests.simulator import Gate, Reply, Say, search


def test_a_flow_is_marked_readable_and_keyless_even_in_flight(user, upstream, key):
    gate = Gate()
    cited = Say("Yes.", (("Title", "https://a.example/#1"),))
    upstream.play(Reply(search("q"), cited, edit=lambda frames: [*frames[:5], gate, *frames[5:]]))
    command = [BIN / "seekproxy", "run", "--web", "--set", "web_open_browser=false"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    tool = "sh", "-c", "echo $SEEKPROXY_URL; cat"
    with subprocess.Popen([*command, *tool], env=user, text=True, **pipes) as launcher:
        web_url = httpx.URL(re.search(r"http\S+", launcher.stderr.readline())[0])
        proxy_url = launcher.stdout.readline().strip()
        with httpx.Client(trust_env=False, params=web_url.params) as http:
            flows = web_url.join("/flows")
            url, request = f"{proxy_url}/deepseek/chat/completions", body("chat", stream=True)
            with http.stream("POST", url, json=request, headers={"x-api-key": key}) as response:
                in_flight = http.get(flows).text
                gate.set()
                streamed = response.read()
            (flow,) = http.get(flows).json()
            shown = http.get(f"{flows}/{flow['id']}/response/content.data").content
        through_us = httpx.get(web_url, proxy=proxy_url, trust_env=False)

    assert "[redacted]" in in_flight and key not in in_flight + str(flow)
    assert flow["marked"] == "🔍" and shown == streamed
    assert flow["comment"].startswith("seekproxy: 1 search with ")
    assert through_us.status_code == 502


def test_mitmweb_needs_its_token_and_status_finds_it_again(launch, seekproxy, tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    tool = "sh", "-c", "echo; cat"
    with launch("run", "--web", "--set", "web_open_browser=false", *tool, **pipes) as launcher:
        launcher.stdout.readline()
        url = httpx.URL(re.search(r"mitmweb: (\S+)", seekproxy("status").stdout)[1])
        with httpx.Client(trust_env=False) as browser:
            for path in ("/", "/flows", "/flows/dump", "/options", "/updates", "/flows?token=x"):
                assert browser.get(url.join(path)).status_code == 403
            assert browser.get(url).status_code == 200
            assert browser.get(url.join("/flows")).json() == []
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert url.params["token"].encode() not in path.read_bytes(), path


def test_a_browser_that_fails_puts_no_token_into_the_log(seekproxy, tmp_path):
    # This is the first that mitmweb tries. While it runs, no other is.
    browser = tmp_path / "gio"
    browser.write_text(f'#!/bin/sh\necho "$@"\necho "$@" >&2\ntouch {tmp_path}/tried\nsleep 1\n')
    browser.chmod(0o755)
    wait = f"until [ -e {tmp_path}/tried ]; do sleep 0.05; done"
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    done = seekproxy("run", "--web", "sh", "-c", wait, DISPLAY=":99", PATH=path)
    token = re.search(r"token=(\w+)", done.stderr)[1]
    (log,) = tmp_path.rglob("*.log")
    assert "seekproxy: channels" in log.read_text() and token not in log.read_text()
