"""The search tool that a client has declared itself, and the limits that it has set on it."""

from channels.ways import DEEPSEEK_SEARCH, Way
from seekproxy.relay.research import Limits
from seekproxy.wire.codec import Lazy, get
from seekproxy.wire.formats import FORMATS
from seekproxy.wire.request import Request, says_something

_FILTERS = ("allowed_domains", "blocked_domains", "user_location", "filters")
_PAGE_READERS = ("web_fetch", "deepseek_read_url")


def kind_of(tool: Lazy) -> str:
    """A tool's type, with `web_search_20250305`, `web_search_preview` and the like as one."""
    kind: str = get(tool, "type") or ""
    return "web_search" if kind.startswith("web_search") else kind


def is_replaceable(tool: Lazy) -> bool:
    """Whether this is the common search tool, which stands for any way of searching."""
    return kind_of(tool) == "web_search"


def declares(request: Request, way: Way) -> bool:
    """Whether the client's own tool is the one that this way would add."""
    if not way.tool or not isinstance(request, FORMATS[way.format].request):
        return False
    kinds = kind_of(dict(way.tool)), *way.item_types[:1]
    return any(kind_of(tool) in kinds for tool in request.tools)


def declares_deepseeks(request: Request) -> bool:
    return any(declares(request, way) for way in DEEPSEEK_SEARCH)


def declares_any(request: Request) -> bool:
    return any(map(_is_web_tool, request.tools))


def take_out(request: Request) -> bool:
    """False if the client has no web tool of its own."""
    if not (web_tools := list(filter(_is_web_tool, request.tools))):
        return False
    request.set_tools([tool for tool in request.tools if not _is_web_tool(tool)])
    choice, names = request.body.get("tool_choice"), {get(t, "name") for t in web_tools} - {None}
    if isinstance(choice, dict) and (_is_web_tool(choice) or get(choice, "name") in names):
        del request.body["tool_choice"]
    return True


def _is_web_tool(tool: Lazy) -> bool:
    kind = kind_of(tool)
    return kind.endswith("web_search") or kind.startswith(_PAGE_READERS)


def forces_search(request: Request) -> bool:
    only_search = len(request.tools) == 1 and is_replaceable(request.tools[0])
    return only_search and request.forces_a_tool


def has_filters(request: Request) -> bool:
    tools = filter(is_replaceable, request.tools)
    return any(_says_something(tool, key) for tool in tools for key in _FILTERS)


def has_location(request: Request) -> bool:
    return any(_says_something(tool, "user_location") for tool in request.tools)


def _says_something(container: Lazy, key: str) -> bool:
    value = get(container, key)
    if isinstance(value, dict):
        return any(_says_something(value, inner) for inner in value if inner != "type")
    return says_something(value)


def limits(request: Request) -> tuple[Limits, Limits]:
    """Those of the client's search tool, and those of its page reader."""
    search = next(filter(is_replaceable, request.tools), None)
    reader = next((t for t in request.tools if kind_of(t).startswith(_PAGE_READERS)), None)
    return _limits_of(search, request.setting("max_tool_calls")), _limits_of(reader, None)


def _limits_of(tool: Lazy | None, overall: object) -> Limits:
    def domains(key: str) -> tuple[str, ...]:
        return tuple(map(str, get(tool, key) or get(get(tool, "filters"), key) or ()))

    most = get(tool, "max_uses") or overall
    most = most if isinstance(most, int) and most > 0 else None
    return Limits(domains("allowed_domains"), domains("blocked_domains"), most)
