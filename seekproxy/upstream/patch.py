"""A request, changed as one way of searching needs it."""

from channels.builtin import STRICT_PATHS
from channels.route import Route
from channels.ways import Way
from seekproxy.upstream import own_search
from seekproxy.wire.aliases import Aliases
from seekproxy.wire.bridge.messages_request import PENALTIES, to_messages
from seekproxy.wire.bridge.request import Uncarried
from seekproxy.wire.bridge.responses_request import to_responses
from seekproxy.wire.chat.request import ChatRequest
from seekproxy.wire.codec import Json, Lazy, get
from seekproxy.wire.formats import FORMATS
from seekproxy.wire.reply import Presentation
from seekproxy.wire.request import Request
from seekproxy.wire.turns import Recall, position_in

# Messages demands a limit on most hosts. This is DeepSeek's own default with thinking.
_DEFAULT_TOKEN_LIMIT = 65536
_SEARCH_FIRST = "Search the web before you answer."


def repair(request: Request, route: Route | None, *, is_bridged: bool = False) -> bool:
    """Undo what our earlier replies left in the history. Without a route, nothing else changes."""
    if route is None:
        return request.repair_markers(strip=False, drop_blocks=True)
    # Chat's thinking is plain text. The other formats may check who wrote and signed theirs.
    is_chat = route.format == "chat" and not is_bridged
    is_welcome = route.demands_thinking if is_chat else route.quirks.takes_any_thinking
    strip = route.channel.history == "strip" or (is_bridged and not is_welcome)
    return (
        request.repair_markers(strip=strip, drop_blocks=not is_welcome) | request.repair_searches()
    )


def repair_for_plain(request: Request, route: Route | None) -> bool:
    """Without our search, upstream would not know the relay's search items either."""
    return repair(request, route) | request.drop_web_items(only_ours=True)


def shows_markers(request: Request, route: Route) -> bool:
    # A program that expects no thinking may well read `content[0].text`.
    expects_thinking = request.thinks
    if route.format == "messages" and not route.demands_thinking:
        expects_thinking = request.thinks and request.sets("thinking")
    return route.channel.markers and (route.format == "chat" or expects_thinking)


class Patch:
    """The steps run in the order in which they stand here. Each notes what it has changed."""

    def __init__(self, request: Request, route: Route, way: Way, url: str) -> None:
        self.request = request
        self.changes: list[str] = []
        self.ignored = [setting for setting in way.ignores if request.sets(setting)]
        self._route = route
        self._way = way
        self._is_strict = any(part in url for part in STRICT_PATHS)
        self._beside_functions = bool(request.functions)
        self._is_forced = own_search.forces_search(request)
        # Chat has no search item but DeepSeek's own, which its client did not ask for.
        self._keeps_items = own_search.declares_any(request) and (
            route.format != "chat" or (way.format == "chat" and not way.is_relay)
        )
        self._markers = shows_markers(request, route)
        self._aliases = Aliases()
        self._has_the_tool = own_search.declares(request, way)
        self._as_asked = request.echoed()

    def clear(self) -> None:
        """Take out what the way replaces or refuses, and write the request in the way's format."""
        request, way = self.request, self._way
        if repair(request, self._route, is_bridged=way.format != self._route.format):
            self.changes.append("Repaired the markers in the history.")
        if way.is_relay and own_search.has_location(request):
            self.ignored.append("user_location")
        if self._is_forced:
            del request.body["tool_choice"]
        kept = [tool for tool in request.tools if not own_search.is_replaceable(tool)]
        if len(kept) < len(request.tools) and not self._has_the_tool:
            self.changes.append("Replaced the client's own search tool.")
            replaced = filter(own_search.is_replaceable, request.tools)
            if not way.is_relay and any(get(tool, "max_uses") for tool in replaced):
                self.ignored.append("max_uses")
            request.body["tools"] = kept
        if isinstance(request, ChatRequest) and way.format != "chat":
            body = self._bridged(request)
            self.request = FORMATS[way.format].request(
                body, request.content, thinks_by_default=request.thinks
            )
            self.changes.append(f"Wrote the request in the {way.format.title()} format.")

    def position(self) -> str | None:
        """Only a reply that calls the client's functions, or that the relay made, is remembered."""
        history = self.request.history
        is_needed = self._way.is_relay or (self._beside_functions and not self._keeps_items)
        return position_in(history, len(history)) if is_needed else None

    def rename(self) -> None:
        way = self._way
        self._aliases = self.request.alias_functions(way.reserved_names, flatten=way.flattens_tools)
        for alias, tool in self._aliases.originals.items():
            self.changes.append(f"Sent the tool {tool.name} as the function {alias}.")
        # Only now are the members of a namespace functions of their own.
        self._drop_from_functions(self.request, way.drops_from_tools)

    def restore(self, recall: Recall | None) -> list[str]:
        request = self.request
        restored = request.restore_turns(recall) if recall else []
        if restored:
            self.changes.append(f"Put back the search results of {len(restored)} earlier replies.")
        if request.drop_web_items(only_ours=not self._way.is_relay):
            self.changes.append("Removed search items that the host would not know.")
        if self._route.fills_in_thinking and request.thinks and request.supply_thinking():
            self.changes.append("Filled in thinking that the client had dropped.")
        return restored

    def declare(self, functions: list[Json]) -> None:
        """`functions` are the relay's."""
        request, way = self.request, self._way
        added: list[Lazy] = [*functions]
        if way.tool:
            added = [] if self._has_the_tool else [dict(way.tool)]
        reader = way.url_reader if self._route.channel.read_urls else None
        # Beside functions, the reader keeps both web tools from running.
        if reader and not request.tools:
            added.append(dict(reader))
        request.set_tools([*request.tools, *added])
        self.changes += (f"Added the tool {_name_of(tool)}." for tool in added)
        if self._beside_functions:
            for setting, value in way.settings_beside_functions.items():
                if request.thinks and request.set_default(setting, value):
                    self.changes.append(f"Wrote out the default {setting}: {value}.")
        hint = way.hint_beside_functions if self._beside_functions else None
        if sentence := _SEARCH_FIRST if self._is_forced else hint:
            request.add_instruction(sentence)
            self.changes.append(f"Added to the instructions: {sentence}")

    def presentation(self) -> Presentation:
        channel = self._route.channel
        return Presentation(
            keeps_items=self._keeps_items,
            markers=self._markers,
            sources_in_thinking=channel.sources == "thinking",
            sources_in_answer=channel.sources == "answer",
            usage_of_one_step=channel.usage == "context",
            aliases=self._aliases,
            as_asked=self._as_asked,
            thinking_key=self._route.quirks.thinking_key,
            item_types=self._way.item_types,
            annotations_are_results=self._way.hides_queries,
        )

    def _drop_from_functions(self, request: Request, keys: tuple[str, ...]) -> None:
        droppable = [key for key in keys if key != "strict" or not self._is_strict]
        for key in request.drop_from_functions(droppable):
            self.changes.append(f"Removed {key} from the functions.")

    def _bridged(self, request: ChatRequest) -> Json:
        if self._way.format == "responses":
            return to_responses(request)
        if self._is_strict and any(get(get(t, "function"), "strict") for t in request.functions):
            raise Uncarried("a strict function")
        self._drop_from_functions(request, ("strict",))
        self.ignored += filter(request.sets, PENALTIES)
        needs_limit = self._route.quirks.needs_token_limit
        return to_messages(request, _DEFAULT_TOKEN_LIMIT if needs_limit else None)


def _name_of(tool: Lazy) -> str:
    kind = get(tool, "type")
    return str(get(get(tool, "function") or tool, "name") if kind in (None, "function") else kind)
