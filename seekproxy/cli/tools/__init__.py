"""What particular tools need, beyond the variables, to come through the proxy."""

from collections.abc import Mapping
from pathlib import Path

from seekproxy.cli.tools.claude import Claude
from seekproxy.cli.tools.codex import Codex
from seekproxy.cli.tools.tool import Tool

_BY_NAME: Mapping[str, type[Tool]] = {"claude": Claude, "codex": Codex}


def recognise(name: str, program: str, arguments: list[str]) -> Tool:
    return _BY_NAME.get(Path(name).stem.lower(), Tool)(program, arguments)
