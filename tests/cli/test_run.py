"""`seekproxy run`, `serve` and `env`, as a user types them."""

import base64
import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

from tests.cli.launching import ASK, SHOW_ENVIRONMENT, is_gone, python
from tests.harness import free_port
from tests.scripts import RESEARCH
from tests.sdks import body
from tests.simulator import Reply

EVERY_NAME_IS_LOOPBACK = """
import socket
resolve = socket.getaddrinfo
socket.getaddrinfo = lambda host, *more, **options: resolve("127.0.0.1", *more, **options)
"""
COUNT_INTERRUPTS = """
import signal, sys, time
got = []
signal.signal(signal.SIGINT, lambda *_: got.append(1))
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
print("ready", flush=True)
while not got:
    time.sleep(0.01)
time.sleep(0.5)
sys.exit(40 + len(got))
"""


def test_a_script_searches_and_the_summary_says_what_happened(seekproxy, upstream, tmp_path):
    upstream.respond = lambda sent: Reply(*RESEARCH)
    (tmp_path / "channels.py").write_text("raise SystemExit('the working folder was imported')")
    done = seekproxy(*python(ASK))
    assert "[search: 北京天气 | weather]" in done.stdout and "seekproxy" not in done.stdout
    *summary, log = done.stderr.splitlines()
    assert summary[0] == "seekproxy: 2 requests (1 offered search, 1 searched), 1 search"
    assert "seekproxy: 1 skipped: it has a seed" in summary
    assert any("url_not_accessible" in line for line in summary)
    text = Path(log.removeprefix("seekproxy: log: ")).read_text()
    assert "[search: 北京天气" in text and "sk-launched" not in text


def test_the_tool_owns_input_output_and_the_exit_code(seekproxy):
    done = seekproxy("run", "sh", "-c", 'cat; echo "$1"; exit 3', "-", "--web", input="typed\n")
    assert (done.returncode, done.stdout) == (3, "typed\n--web\n")
    assert "no request came through" in done.stderr and "ignores HTTPS_PROXY" in done.stderr
    assert seekproxy("run", "sh", "-c", "kill -9 $$").returncode == 137


def test_a_missing_tool_is_127(seekproxy):
    done = seekproxy("run", "no-such-tool")
    assert (done.returncode, done.stderr) == (127, "seekproxy: no-such-tool: command not found\n")


def test_config_warnings_come_before_the_tool_starts(seekproxy, tmp_path):
    (tmp_path / "my.json").write_text("{,}")
    done = seekproxy("run", "--config", "my.json", "sh", "-c", "echo started >&2")
    warning, started, *_ = done.stderr.splitlines()
    assert "my.json: line 1" in warning and started == "started"


def test_a_proxy_that_cannot_start_says_why_and_runs_nothing(seekproxy):
    done = seekproxy("run", "--set", "http2=perhaps", "echo", "started")
    assert (done.returncode, done.stdout) == (1, "")
    assert "did not start" in done.stderr and "boolean" in done.stderr.lower()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 41), (signal.SIGTERM, 7)])
def test_a_signal_reaches_the_tool_and_no_proxy_stays(launch, number, code):
    with launch(*python(COUNT_INTERRUPTS), stdout=subprocess.PIPE) as launcher:
        launcher.stdout.readline()
        children = psutil.Process(launcher.pid).children()
        launcher.send_signal(number)
        assert launcher.wait(20) == code
    assert len(children) == 2 and all(map(is_gone, children))


def test_ctrl_c_reaches_the_tool_once_and_spares_the_proxy(launch):
    keyboard, terminal = pty.openpty()
    name = os.ttyname(terminal)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # Opening a terminal makes it the controlling one of a new session's leader.
    with launch(
        *python(COUNT_INTERRUPTS), preexec_fn=lambda: os.open(name, os.O_RDWR), **options
    ) as launcher:
        launcher.stdout.readline()
        os.write(keyboard, b"\x03")
        assert launcher.wait(20) == 41
        assert b"no request came through" in launcher.stderr.read()


def test_several_can_run_at_once_on_first_use(seekproxy):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: seekproxy(*python(ASK)), range(4)))
    assert [done.returncode for done in runs] == [0] * 4


def test_the_variables_keep_the_users_roots_and_leave_loopback_out(seekproxy, upstream, tmp_path):
    done = seekproxy("run", *SHOW_ENVIRONMENT, NO_PROXY="corp.example, .deepseek.com")
    seen = json.loads(done.stdout)
    proxies = {seen[name] for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")}
    assert proxies == {seen["SEEKPROXY_URL"]} and seen["NODE_USE_ENV_PROXY"] == "1"
    assert seen["NO_PROXY"] == seen["no_proxy"] == "corp.example,localhost,127.0.0.1,::1"
    ours = (tmp_path / ".mitmproxy/mitmproxy-ca-cert.pem").read_text().strip()
    bundles = "SSL_CERT_FILE", "CODEX_CA_CERTIFICATE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"
    python_roots, codex, node, requests = (Path(seen[name]).read_text() for name in bundles)
    assert all(
        ours in text and "PRIVATE" not in text for text in (python_roots, codex, node, requests)
    )
    assert all(upstream.ca_file.read_text() in text for text in (python_roots, codex))
    assert requests.count("BEGIN CERTIFICATE") > 50


def test_loopback_goes_through_the_proxy_when_a_channel_lives_there(seekproxy, upstream, tmp_path):
    config = {"channels": [{"source": "deepseek", "baseUrl": upstream.url}]}
    (tmp_path / "c.json").write_text(json.dumps(config))
    script = ASK.replace("https://api.deepseek.com", upstream.url)
    done = seekproxy(*python(script), SEEKPROXY_CONFIG="c.json", no_proxy="127.0.0.0/8")
    assert "2 requests (1 offered search" in done.stderr


def test_an_outer_proxy_is_chained_to_with_its_credentials(seekproxy, upstream, tmp_path):
    outer = upstream.url.replace("//", "//me:p%40ss-word@")
    done = seekproxy(*python(ASK), HTTPS_PROXY=outer)
    basic = f"Basic {base64.b64encode(b'me:p@ss-word').decode()}"
    assert {tunnel.headers["proxy-authorization"] for tunnel in upstream.tunnels} == {basic}
    assert "ss-word" not in done.stderr + next(tmp_path.rglob("*.log")).read_text()


def test_a_channel_in_no_proxy_keeps_its_search_and_goes_direct(seekproxy, upstream, tmp_path):
    (tmp_path / "resolver.py").write_text(EVERY_NAME_IS_LOOPBACK)
    base = f"http://remote.example:{upstream.port}"
    (tmp_path / "c.json").write_text(json.dumps({"channels": [{"source": "x", "baseUrl": base}]}))
    script = ASK.replace("https://api.deepseek.com", base)
    for no_proxy in ("remote.example", "corp.example"):
        command = "run", "--set", "scripts=resolver.py", *python(script)[1:]
        done = seekproxy(*command, SEEKPROXY_CONFIG="c.json", NO_PROXY=no_proxy)
        assert "1 offered search" in done.stderr
    assert [sent.target.startswith("/") for sent in upstream.requests] == [True, True, False, False]


@pytest.mark.parametrize(
    ("shell", "line"),
    [
        ("sh", 'eval "$(seekproxy env -p {})"'),
        ("fish", "seekproxy env --shell fish -p {} | source"),
    ],
)
def test_serve_and_env_work_together(launch, user, upstream, tmp_path, shell, line):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    upstream.respond = lambda sent: Reply(*RESEARCH)
    port = free_port()
    user["HOME"] = str(tmp_path / "it's a home")
    (tmp_path / "ask.py").write_text(ASK)
    with launch("serve", "-p", str(port), stdout=subprocess.PIPE) as server:
        try:
            next(logged for logged in server.stdout if b"seekproxy: channels" in logged)
            script = f"{line.format(port)}; {sys.executable} {tmp_path / 'ask.py'}"
            assert "[search: " in subprocess.check_output(
                [shell, "-c", script], env=user, text=True
            )
        finally:
            server.terminate()


def test_serve_never_chains_to_itself(launch, user):
    port = free_port()
    user["HTTPS_PROXY"] = f"http://localhost:{port}"
    with launch("serve", "-p", str(port), stdout=subprocess.PIPE) as server:
        listening = next(logged for logged in server.stdout if b"listening at" in logged)
        server.terminate()
    assert b"upstream" not in listening


def test_serve_suggests_an_env_command_that_finds_it(launch):
    flags = "--host", "127.0.0.2", "--port", str(free_port())
    with launch("serve", *flags, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        said = server.stderr.readline().decode()
        server.terminate()
    assert f"`seekproxy env {' '.join(flags)}`" in said


def test_serve_prints_the_summary_when_it_stops(launch, seekproxy):
    port = free_port()
    with launch("serve", "-p", str(port), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        server.stderr.readline()
        url = f"http://127.0.0.1:{port}/deepseek/chat/completions"
        httpx.post(url, json=body("chat"), headers={"x-api-key": "sk-a"}, trust_env=False)
        assert seekproxy("env", "-p", port).stderr == ""
        server.terminate()
        said = server.stderr.read()
    assert b"1 request (" in said and b"token" not in said.replace(b"tokens", b"")
    assert f"nothing listens at 127.0.0.1:{port}" in seekproxy("env", "-p", port).stderr


def test_env_speaks_powershell(seekproxy, tmp_path):
    port = free_port()
    done = seekproxy("env", "-p", port, "--shell", "PowerShell", HOME=tmp_path / "it's")
    assert f"$env:HTTPS_PROXY = 'http://127.0.0.1:{port}'\n" in done.stdout
    assert f"$env:SSL_CERT_FILE = '{tmp_path}/it''s/" in done.stdout


def test_mitmproxys_own_config_file_has_no_say(seekproxy, tmp_path):
    (tmp_path / ".mitmproxy").mkdir()
    (tmp_path / ".mitmproxy/config.yaml").write_text("scripts: []\nproxyauth: me:secret\n")
    assert "1 offered search" in seekproxy(*python(ASK)).stderr


def test_a_nested_run_chains_to_the_users_proxy_and_not_to_ours(seekproxy, upstream):
    done = seekproxy("run", "seekproxy", *python(ASK))
    inner, outer = (line for line in done.stderr.splitlines() if "request" in line[:25])
    assert "1 offered search" in inner and "no request came through" in outer


def test_env_prints_no_password(seekproxy):
    printed = seekproxy("env", "-p", free_port(), HTTPS_PROXY="http://me:p@hunter2@127.0.0.1:1")
    assert "http://127.0.0.1:1" in printed.stdout and "hunter2" not in printed.stdout


def test_the_summary_names_a_url_that_matched_no_channel(seekproxy, tmp_path):
    channel = {"source": "deepseek", "baseUrl": "https://api.deepseek.com/v1"}
    (tmp_path / "c.json").write_text(json.dumps({"channels": [channel]}))
    done = seekproxy("run", "--set", "seekproxy_config=c.json", *python(ASK)[1:])
    assert "2 skipped: https://api.deepseek.com/chat/completions is on no channel" in done.stderr


def test_mistakes_in_the_set_up_get_one_clear_line(seekproxy, upstream, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/mitmproxy-ca.pem").touch()
    for done, words in [
        (seekproxy("run", "--set", "seekproxy_typo=1", "echo", "ran"), "no such option"),
        (seekproxy("run", "--set", "confdir=broken", "echo", "ran"), "cannot be read"),
        (seekproxy("run", "echo", "ran", HOME=tmp_path / "file"), str(tmp_path / "file")),
        (seekproxy("serve", "-p", free_port(), "--token", "a/b c d e"), "8 or more letters"),
        (seekproxy("serve", "-p", upstream.port), "already in use; see --port"),
    ]:
        assert (done.returncode, done.stdout) == (1, "")
        assert words in done.stderr and "Traceback" not in done.stderr
