"""What is done to one request: search is added, or there is a reason why not."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeGuard

from channels.builtin import Format
from channels.channel import Route, serves
from seekproxy.relay import job
from seekproxy.wire import places
from seekproxy.wire.aliases import Aliases
from seekproxy.wire.bridge.request import to_responses
from seekproxy.wire.chat.request import ChatRequest
from seekproxy.wire.codec import Json, get
from seekproxy.wire.messages.request import MessagesRequest
from seekproxy.wire.reply import Presentation
from seekproxy.wire.request import Recall, Request, has_filters
from seekproxy.wire.responses.request import ResponsesRequest

REQUESTS: Mapping[Format, type[Request]] = {
    "chat": ChatRequest,
    "responses": ResponsesRequest,
    "messages": MessagesRequest,
}

_DEEPSEEK_SEARCH, _READ_URL = "deepseek_web_search", "deepseek_read_url"
_RESERVED_NAMES = {
    _DEEPSEEK_SEARCH: ("search", "open", "find", "image_search", _DEEPSEEK_SEARCH, _READ_URL),
    "web_search": ("web_search",),
    "relay": job.NAMES,
}


@dataclass(frozen=True)
class Plan:
    note: str
    """The way of searching, or why there is none."""
    searches: bool = False
    body: Json | None = None
    """What goes upstream; None for the client's own bytes."""
    show: Presentation | None = None
    """None where the reply is of no interest to us."""
    bridged: bool = False
    relayed: bool = False
    place: str = ""
    """Where the reply will stand in its conversation. See `wire.places`."""


def obstacle(request: Request, route: Route) -> str | None:
    """Why adding search would make this request fail, or change its meaning."""
    if route.search == "off":
        return "search is off for this channel"
    if not serves(route.search, route.format):
        return "the relay serves Chat requests only"
    reasons = [*_tool_obstacles(request, route), *request.fixed_outcomes()]
    # The relay is ordinary function calling, under which all settings keep working.
    if route.search != "relay":
        reasons += request.lost_settings()
    if route.search == _DEEPSEEK_SEARCH:
        reasons += (f"DeepSeek refuses {field} beside search" for field in request.refused_fields())
    return reasons[0] if reasons else None


def leave_alone(request: Request, route: Route, reason: str, *, notice: str | None = None) -> Plan:
    repaired = _repair(request, route)
    show = None
    if _declares_web_tool(request):
        show = Presentation(native=True, notice=notice, markers=_shows_markers(request, route))
    elif notice:
        show = Presentation(notice=notice, markers=_shows_markers(request, route))
    return Plan(reason, body=request.body if repaired else None, show=show)


def add_search(request: Request, route: Route, recall: Recall | None) -> Plan:
    """Raises Uncarried where the bridge cannot say what the request says."""
    relayed = route.search == "relay"
    # Only a provider's own items can be kept native; the bridge's and the relay's are ours.
    native = _declares_web_tool(request) and not (relayed or route.bridged)
    place = places.place(request.history, len(request.history))
    if recall:
        request.restore_hidden(recall)
    _repair(request, route)
    flatten = route.search == _DEEPSEEK_SEARCH
    aliases = request.alias_functions(_RESERVED_NAMES[route.search], flatten=flatten)
    request.set_tools(_with_search(request, route))

    body, note = request.body, str(route.search)
    if route.bridged and isinstance(request, ChatRequest):
        body, note = to_responses(request), f"{note}; bridged to Responses"
    elif _is_relayed(request, route):
        job.unfold_rounds(request)
    elif route.search == _DEEPSEEK_SEARCH and (ignored := request.ignored_settings()):
        note += f"; DeepSeek ignores {', '.join(ignored)}"
    show = _presentation(request, route, aliases, native=native)
    return Plan(note, True, body, show, route.bridged, relayed, place)


def _repair(request: Request, route: Route) -> bool:
    # Other vendors may refuse a thinking field, which the client then sends only because of us.
    foreign = not job.demands_thinking(route.model)
    dropped = _is_relayed(request, route) and foreign and request.drop_thinking_of_ours()
    return request.repair_history(strip=route.channel.history == "strip") or dropped


def _is_relayed(request: Request, route: Route) -> TypeGuard[ChatRequest]:
    return route.search == "relay" and isinstance(request, ChatRequest)


def _presentation(
    request: Request, route: Route, aliases: Aliases, *, native: bool
) -> Presentation:
    markers = _shows_markers(request, route) and not native
    return Presentation(
        native=native,
        markers=markers,
        sources_in_thinking=markers and route.channel.sources == "thinking",
        sources_in_answer=route.channel.sources == "answer",
        aliases=aliases,
    )


def _shows_markers(request: Request, route: Route) -> bool:
    # A program that turned thinking off may well read `content[0].text`.
    return route.channel.markers and (route.format == "chat" or not request.thinking_off)


def _kind(tool: Json) -> str:
    """A tool's type, with `web_search_20250305`, `web_search_preview` and the like as one."""
    kind: str = get(tool, "type") or ""
    return "web_search" if kind.startswith("web_search") else kind


def _declares_web_tool(request: Request) -> bool:
    web_kinds = ("web_search", "web_fetch", _DEEPSEEK_SEARCH, _READ_URL)
    return any(_kind(tool).startswith(web_kinds) for tool in request.tools)


def _tool_obstacles(request: Request, route: Route) -> list[str]:
    reasons = []
    for tool in request.tools:
        kind = _kind(tool)
        works = kind == "web_search" and route.web_search_works and route.format != "chat"
        if kind == _DEEPSEEK_SEARCH or works:
            return ["the client declares a search tool of its own"]
        if kind == "web_search":
            if has_filters(tool):
                reasons.append("the filters of its own search tool would be lost")
        elif (kind or None) in request.function_types or route.search == "web_search":
            continue
        elif kind != _READ_URL or route.search != _DEEPSEEK_SEARCH:
            reasons.append(f"search cannot stand beside a tool of type {kind or 'unknown'}")
    return reasons


def _with_search(request: Request, route: Route) -> list[Json]:
    kinds = [_kind(tool) for tool in request.tools]
    tools = [tool for tool in request.tools if _kind(tool) != "web_search"]
    if route.search == "relay":
        return [*tools, *job.FUNCTIONS]
    index = kinds.index("web_search") if "web_search" in kinds else len(tools)
    tools.insert(index, request.search_tool(route.search))
    if route.channel.read_urls and route.search == _DEEPSEEK_SEARCH and _READ_URL not in kinds:
        tools.append(request.search_tool(_READ_URL))
    return tools
