"""Codex's `custom` and `namespace` tools, presented upstream as plain functions, and back."""

from collections.abc import Iterator

from seekproxy.wire.actions import read_object
from seekproxy.wire.aliases import Aliases, Tool
from seekproxy.wire.codec import Json, Lazy, dumps, get, members, unopened

CUSTOM_ITEMS = ("custom_tool_call", "custom_tool_call_output")

_ONE_STRING = {
    "type": "object",
    "properties": {"input": {"type": "string", "description": "The tool's whole input, as text."}},
    "required": ["input"],
    "additionalProperties": False,
}


def as_functions(tool: Lazy, aliases: Aliases, namespace: Lazy | None = None) -> Iterator[Lazy]:
    kind = get(tool, "type")
    if kind == "namespace":
        for member in get(tool, "tools") or ():
            yield from as_functions(member, aliases, tool)
        return
    if kind not in ("function", "custom"):
        yield tool
        return
    name = aliases.upstream(Tool(get(tool, "name"), get(namespace, "name"), kind == "custom"))
    function = {**members(tool), "name": name}
    grammar = None
    if kind == "custom":
        function = {"type": "function", "name": name, "parameters": _ONE_STRING}
        if definition := get(form := get(tool, "format"), "definition"):
            grammar = f"`input` must follow this {get(form, 'syntax')} grammar:\n{definition}"
    if namespace or kind == "custom":
        texts = get(namespace, "description"), get(tool, "description"), grammar
        function["description"] = "\n\n".join(filter(None, texts))
    yield function


def to_upstream(item: Lazy, aliases: Aliases) -> None:
    """Rewrite an item of the history."""
    kind = get(item, "type")
    if kind == "custom_tool_call_output":
        item["type"] = "function_call_output"
    elif kind in ("function_call", "custom_tool_call"):
        tool = Tool(get(item, "name"), get(item, "namespace"), kind == "custom_tool_call")
        item["name"] = aliases.upstream(tool)
        if tool.namespace:
            del item["namespace"]
        if tool.custom:
            item["type"] = "function_call"
            item["arguments"] = dumps({"input": unopened(item, "input")}).decode()
            del item["input"]


def to_client(item: Json, aliases: Aliases) -> bool:
    """Rewrite an item of the reply. True if it was a call to an alias."""
    if item.get("type") != "function_call":
        return False
    tool = aliases.originals.get(item.get("name") or "")
    if tool:
        item["name"] = tool.name
        if tool.namespace:
            item["namespace"] = tool.namespace
        if tool.custom:
            item["type"] = "custom_tool_call"
            item["input"] = custom_input(item.pop("arguments", ""))
    return tool is not None


def custom_input(arguments: str | None) -> str:
    """Where the model did not wrap its text as asked, the tool gets it as written."""
    text = (read_object(arguments) or {}).get("input")
    return text if isinstance(text, str) else arguments or ""
