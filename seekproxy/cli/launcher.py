"""`seekproxy run`: a tool that owns the terminal, and a proxy for it and its descendants."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from seekproxy.cli import environment, mitm, running, tools
from seekproxy.cli.outer_proxy import OuterProxy
from seekproxy.cli.proxy_process import Parting, ProxyProcess
from seekproxy.cli.summary import summary
from seekproxy.cli.terminal import say, say_warnings
from seekproxy.cli.tools import batch
from seekproxy.proxy.engine_option import with_engines

_NOT_EXECUTABLE, _NOT_FOUND, _SIGNALLED = 126, 127, 128
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT", "SIGBREAK")
_FROM_ELSEWHERE = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")


def run(command: list[str], config: str | None, settings: Sequence[str], *, web: bool) -> int:
    program = shutil.which(command[0])
    if not program:
        exists = Path(command[0]).name != command[0] and Path(command[0]).exists()
        say(f"{command[0]}: {'not executable' if exists else 'command not found'}")
        return _NOT_EXECUTABLE if exists else _NOT_FOUND
    with ProxyProcess() as proxy:
        tool = tools.recognise(command[0], program, command[1:])
        os.environ.update(tool.own_variables)
        outer = OuterProxy.from_environment()
        ready = proxy.start(config, outer, settings, web=web)
        file = ready.config
        say_warnings(file)
        table = with_engines(file.table, mitm.all_named(settings, "seekproxy_engines"))
        every_host = mitm.named(settings, "seekproxy_decrypt_all") in ("", "true")
        variables = environment.for_client(
            ready.url, ready.certificate, table, outer, every_host=every_host
        )
        line = _command_line(program, tool.arguments(variables))
        proxy.lend()
        if ready.web_url:
            say(f"mitmweb is at {ready.web_url} (`seekproxy status` prints that again)")
        try:
            code = _run_tool(line, {**os.environ, **variables}, proxy.hold_for)
        except OSError as error:
            proxy.release()
            say(f"{command[0]}: {error.strerror}")
            return _NOT_EXECUTABLE
        tally, parting = proxy.tally(), proxy.release()
        idle = tally is not None and not tally.requests
        # A closed terminal or pipe must not cost the tool its exit code.
        with suppress(OSError):
            for text in (*summary(tally, table), *_about_the_process(parting, proxy.log, idle)):
                say(text)
            if file.warnings:
                # A full-screen tool will have covered them.
                say("the config has warnings, which `seekproxy channels` shows again")
            say(f"log: {proxy.log}")
    if sys.platform != "win32" and code == -signal.SIGINT and _in_the_foreground():
        # A shell goes on with its script unless the program that Ctrl+C hit has died of it.
        signal.raise_signal(signal.SIGINT)
    return code if code >= 0 else _SIGNALLED - code


def _about_the_process(parting: Parting, log: Path, idle: bool) -> Iterator[str]:
    yield from parting.troubles
    if parting.holders:
        yield (
            f"the proxy stays for {parting.holders}, and ends when that does, or with "
            "`seekproxy stop`"
        )
    for earlier in running.proxies() if idle else ():
        if earlier.log != str(log) and earlier.lingers() and (users := earlier.users()):
            yield f"an earlier run's proxy serves {users}, and logs that in {earlier.log}"


def _command_line(program: str, arguments: list[str]) -> list[str] | str:
    if sys.platform == "win32" and batch.is_batch_file(program):
        return batch.command_line(os.environ.get("COMSPEC", "cmd.exe"), program, arguments)
    return [program, *arguments]


def _run_tool(
    command: list[str] | str, variables: dict[str, str], started: Callable[[int], None]
) -> int:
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
        started(tool.pid)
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
