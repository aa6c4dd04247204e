"""Client tools that go upstream as plain functions under another name."""

import hashlib
from collections.abc import Collection, Iterable
from itertools import chain
from typing import NamedTuple

from seekproxy.wire.codec import Json, Lazy, get

_MAX_NAME = 64


class Tool(NamedTuple):
    """A tool as its client knows it."""

    name: str
    namespace: str | None = None
    custom: bool = False


class Aliases:
    """Names depend only on the declarations, so they are the same in each turn."""

    def __init__(self, reserved: Collection[str] = (), declared: Collection[str] = ()) -> None:
        self._reserved = reserved
        self._taken = {*reserved, *declared}
        self._upstream: dict[Tool, str] = {}
        self.originals: dict[str, Tool] = {}

    def upstream(self, tool: Tool) -> str:
        if not tool.namespace and not tool.custom and tool.name not in self._reserved:
            return tool.name
        if tool not in self._upstream:
            alias = self._free_name(tool)
            self._taken.add(alias)
            self._upstream[tool] = alias
            self.originals[alias] = tool
        return self._upstream[tool]

    def restore_name(self, call: Json) -> bool:
        """Give a call its client's name back, and say whether it had another."""
        original = self.originals.get(call.get("name") or "")
        if original:
            call["name"] = original.name
        return original is not None

    def _free_name(self, tool: Tool) -> str:
        name = f"{tool.namespace}__{tool.name}" if tool.namespace else tool.name
        while _shortened(name) in self._taken:
            name = f"client_{name}"
        return _shortened(name)


def _shortened(name: str) -> str:
    if len(name) <= _MAX_NAME:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{digest}_{name[len(digest) + 1 - _MAX_NAME :]}"


def rename(reserved: Collection[str], declared: list[Lazy], replayed: Iterable[Lazy]) -> Aliases:
    """Alias the `name` of each object. The history is opened only if a declaration needs it."""
    names = [get(function, "name") for function in declared]
    aliases = Aliases(reserved, names)
    if any(name in reserved for name in names):
        for holder in chain(declared, replayed):
            if name := get(holder, "name"):
                holder["name"] = aliases.upstream(Tool(name))
    return aliases
