"""`seekproxy run`: a tool that owns the terminal, and a proxy that lives as long as it does."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seekproxy import environment
from seekproxy.outer_proxy import OuterProxy
from seekproxy.proxy_process import ProxyProcess
from seekproxy.summary import summary
from seekproxy.terminal import load_config, say

_NOT_EXECUTABLE, _NOT_FOUND, _SIGNALLED = 126, 127, 128
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT", "SIGBREAK")
_FROM_ELSEWHERE = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


def run(command: list[str], config: str | None, settings: Sequence[str], *, web: bool) -> int:
    program = shutil.which(command[0])
    if not program:
        exists = os.sep in command[0] and Path(command[0]).exists()
        say(f"{command[0]}: {'not executable' if exists else 'command not found'}")
        return _NOT_EXECUTABLE if exists else _NOT_FOUND
    outer = OuterProxy.from_environment()
    with ProxyProcess() as proxy:
        table = load_config(config).table
        ready = proxy.start(config, outer, settings, web=web)
        if ready.web_url:
            say(f"mitmweb is at {ready.web_url}")
        variables = environment.for_client(ready.port, ready.certificate, table, outer)
        try:
            code = _run_tool([program, *_arguments(command)], {**os.environ, **variables})
        except OSError as error:
            say(f"{command[0]}: {error.strerror}")
            return _NOT_EXECUTABLE
        # A closed terminal or pipe must not cost the tool its exit code.
        with suppress(OSError):
            for line in summary(proxy.tally(), table):
                say(line)
            say(f"log: {proxy.log}")
    return code


def _arguments(command: list[str]) -> list[str]:
    # Codex would hand the work to a daemon that runs with its old environment, past the proxy.
    if Path(command[0]).stem.lower() == "codex" and "--no-daemon" not in command:
        return ["--no-daemon", *command[1:]]
    return command[1:]


def _run_tool(command: list[str], variables: dict[str, str]) -> int:
    tool: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if tool is None:
            early.append(number)
        # The terminal sends its signals to the tool as well, and many tools quit on a second one.
        elif signal.Signals(number).name in _FROM_ELSEWHERE or not _in_the_foreground():
            tool.send_signal(number)

    for name in _FROM_THE_KEYBOARD + _FROM_ELSEWHERE:
        # A signal that we were told to ignore, as by nohup, stays ignored for the tool.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    # Descriptors that we inherited, as from `<(...)`, are the tool's. Our own are not inheritable.
    tool = subprocess.Popen(command, env=variables, close_fds=sys.platform == "win32")
    if early:
        tool.terminate()
    code = tool.wait()
    return code if code >= 0 else _SIGNALLED - code


def _in_the_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
