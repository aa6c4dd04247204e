"""In Claude Code, `env` in a settings file overrides the environment, and `--settings` that."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from seekproxy.cli.outer_proxy import PROXY_VARIABLES
from seekproxy.cli.terminal import say
from seekproxy.cli.tools.tool import Tool
from seekproxy.cli.trust import CA_VARIABLES

_FLAG = "--settings"


class Claude(Tool):
    def __init__(self, program: str, arguments: list[str]) -> None:
        super().__init__(program, arguments)
        self._given, self._others = _split_off_settings(arguments)
        self._inline = _parse(self._given) if self._given.lstrip().startswith("{") else {}
        home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        project = [
            _read(Path(".claude", name)) for name in ("settings.json", "settings.local.json")
        ]
        user = _read(home / "settings.json")
        given = self._inline or (_read(Path(self._given)) if self._given else {})
        self._overridden = [name for s in (user, *project, given) for name, _ in _variables(s)]
        # A folder that the user has not trusted must not choose the proxy and the CA for a key.
        trusted = self._overridden and ({"-p", "--print"} & set(arguments) or _trusts_folder())
        for settings in (user, *(project if trusted else ()), given):
            self.own_variables.update(_variables(settings))

    def arguments(self, variables: Mapping[str, str]) -> list[str]:
        ours = {name: variables[name] for name in self._overridden if name in variables}
        if not ours:
            return self._arguments
        if self._given and not self._inline:
            # Merged, the file's keys would stand on a command line.
            say(
                f"warning: Claude Code's settings set {', '.join(ours)}, which may lead it past "
                f"the proxy; with {_FLAG} FILE, that cannot be undone. Export them instead"
            )
            return self._arguments
        merged = {**self._inline, "env": {**_member(self._inline, "env"), **ours}}
        return [_FLAG, json.dumps(merged), *self._others]


def _split_off_settings(arguments: list[str]) -> tuple[str, list[str]]:
    for place, argument in enumerate(arguments):
        name, joined, value = argument.partition("=")
        if name == _FLAG and joined:
            return value, arguments[:place] + arguments[place + 1 :]
        if name == _FLAG and arguments[place + 1 :]:
            return arguments[place + 1], arguments[:place] + arguments[place + 2 :]
    return "", arguments


def _variables(settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in _member(settings, "env").items():
        if name.upper() in PROXY_VARIABLES + CA_VARIABLES and isinstance(value, str):
            yield name, value


def _trusts_folder() -> bool:
    state = _read(Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json"))
    projects = _member(state, "projects")
    folders = Path.cwd(), *Path.cwd().parents
    return any(_member(projects, f.as_posix()).get("hasTrustDialogAccepted") for f in folders)


def _member(parent: dict[str, Any], name: str) -> dict[str, Any]:
    return member if isinstance(member := parent.get(name), dict) else {}


def _read(path: Path) -> dict[str, Any]:
    try:
        return _parse(path.read_bytes())
    except OSError:
        return {}


def _parse(text: str | bytes) -> dict[str, Any]:
    """Claude Code itself reports a file that it cannot use."""
    try:
        return settings if isinstance(settings := json.loads(text), dict) else {}
    except ValueError:
        return {}
