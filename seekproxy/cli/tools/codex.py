"""Codex would hand the work to a daemon that runs with its old environment, past the proxy."""

import subprocess
from contextlib import suppress

from seekproxy.cli.tools.tool import Tool

_NO_DAEMON = "--no-daemon"
_PATIENCE_SECONDS = 10


class Codex(Tool):
    def __init__(self, program: str, arguments: list[str]) -> None:
        if _NO_DAEMON not in arguments and _knows_the_flag(program):
            arguments = [_NO_DAEMON, *arguments]
        super().__init__(program, arguments)


def _knows_the_flag(program: str) -> bool:
    """Before 0.156 there is no daemon, and the flag is an error."""
    with suppress(OSError, subprocess.TimeoutExpired):
        asked = [program, _NO_DAEMON, "--version"]
        quiet = subprocess.DEVNULL
        return not subprocess.call(
            asked, stdin=quiet, stdout=quiet, stderr=quiet, timeout=_PATIENCE_SECONDS
        )
    return False
