"""A proxy lives as long as any process that has inherited its address."""

import re
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.cli.launching import is_gone, python
from tests.harness import eventually
from tests.sdks import body

LEAVE_A_DAEMON = """
import os
if os.fork() == 0:
    os.setsid()
    if daemon := os.fork():
        print(daemon, os.environ["HTTPS_PROXY"], flush=True)
        os._exit(0)
    os.closerange(0, 3)
    kept = {name: os.environ[name] for name in ("PATH", "https_proxy")}
    os.execvpe("sleep", ["sleep", "120"], kept)
os.wait()
raise SystemExit(3)
"""


def searches(url):
    asked = {"json": body("chat"), "headers": {"x-api-key": "sk-a"}, "trust_env": False}
    return "x-seekproxy" in httpx.post(f"{url}/deepseek/chat/completions", **asked).headers


def the_proxy(seekproxy):
    return psutil.Process(int(re.search(r"pid (\d+)", seekproxy("status").stdout)[1]))


@pytest.fixture
def left_behind(seekproxy):
    done = seekproxy(*python(LEAVE_A_DAEMON))
    pid, url = done.stdout.split()
    daemon = psutil.Process(int(pid))
    yield done, daemon, url
    with suppress(psutil.NoSuchProcess):
        daemon.kill()


def test_the_proxy_stays_for_a_daemon_and_ends_after_it(left_behind, seekproxy):
    done, daemon, url = left_behind
    assert done.returncode == 3 and f"stays for sleep (pid {daemon.pid})" in done.stderr
    assert searches(url)
    assert (
        f"an earlier run's proxy serves sleep (pid {daemon.pid})" in seekproxy("run", "true").stderr
    )
    proxy = the_proxy(seekproxy)
    daemon.kill()
    eventually(lambda: is_gone(proxy))
    assert "No proxy" in seekproxy("status").stdout


def test_stop_ends_a_lingering_proxy_and_spares_one_in_use(left_behind, seekproxy, launch):
    _, daemon, url = left_behind
    proxy = the_proxy(seekproxy)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with launch("run", "sh", "-c", "echo $SEEKPROXY_URL; cat", **pipes) as launcher:
        in_use = launcher.stdout.readline().strip()
        said = seekproxy("stop").stderr
        assert searches(in_use)
    assert is_gone(proxy) and not is_gone(daemon)
    assert f"stopped {url}; restart what still points at it: sleep (pid {daemon.pid})" in said
    assert "no proxy" in seekproxy("stop").stderr


@pytest.mark.parametrize("wrapper", ["", "env -i"], ids=["readable", "hidden environment"])
def test_the_proxy_outlives_a_killed_launcher_until_the_tool_ends(launch, seekproxy, wrapper):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    tool = "sh", "-c", f'echo $SEEKPROXY_URL; exec {wrapper} "$0" -c "input()"', sys.executable
    with launch("run", *tool, **pipes) as launcher:
        url = launcher.stdout.readline().strip()
        proxy = the_proxy(seekproxy)
        launcher.kill()
        launcher.wait()
        assert "whose `run` has ended" in seekproxy("status").stdout and searches(url)
        launcher.stdin.write("\n")
    eventually(lambda: is_gone(proxy))


def test_stop_signals_no_program_that_has_got_a_dead_proxys_pid(seekproxy, tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        entry = tmp_path / f".local/state/seekproxy/running/{other.pid}.json"
        entry.parent.mkdir(parents=True)
        entry.write_text(
            f'{{"pid": {other.pid}, "launcher_pid": 0, "url": "u", "log": "", "web_url": null}}'
        )
        entry.with_stem("torn").write_text('{"pid')
        assert "no proxy" in seekproxy("stop").stderr
        assert other.poll() is None and not entry.exists()
