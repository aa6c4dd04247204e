"""`seekproxy run`: a tool that owns the terminal, and a proxy that lives as long as it does."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seekproxy.cli import environment
from seekproxy.cli.outer_proxy import OuterProxy
from seekproxy.cli.proxy_process import ProxyProcess
from seekproxy.cli.summary import summary
from seekproxy.cli.terminal import load_config, say

_NOT_EXECUTABLE, _NOT_FOUND, _SIGNALLED = 126, 127, 128
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT", "SIGBREAK")
_FROM_ELSEWHERE = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


def run(command: list[str], config: str | None, settings: Sequence[str], *, web: bool) -> int:
    program = shutil.which(command[0])
    if not program:
        exists = Path(command[0]).name != command[0] and Path(command[0]).exists()
        say(f"{command[0]}: {'not executable' if exists else 'command not found'}")
        return _NOT_EXECUTABLE if exists else _NOT_FOUND
    outer = OuterProxy.from_environment()
    with ProxyProcess() as proxy:
        file = load_config(config)
        table = file.table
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
            if file.warnings:
                # A full-screen tool will have covered them.
                say("the config has warnings, which `seekproxy channels` shows again")
            say(f"log: {proxy.log}")
    if sys.platform != "win32" and code == -signal.SIGINT and _in_the_foreground():
        # A shell goes on with its script unless the program that Ctrl+C hit has died of it.
        signal.raise_signal(signal.SIGINT)
    return code if code >= 0 else _SIGNALLED - code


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

    known = (getattr(signal, name, None) for name in _FROM_THE_KEYBOARD + _FROM_ELSEWHERE)
    # A signal that we were told to ignore, as by nohup, stays ignored for the tool.
    numbers = [number for number in known if number and signal.getsignal(number) != signal.SIG_IGN]
    for number in numbers:
        signal.signal(number, pass_on)
    try:
        # Descriptors that we inherited, as from `<(...)`, are the tool's. Ours are not inheritable.
        tool = subprocess.Popen(command, env=variables, close_fds=sys.platform == "win32")
        if early:
            tool.terminate()
        return tool.wait()
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _in_the_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
