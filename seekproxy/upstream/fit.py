"""Why a request must go without search, and why a way does not fit it."""

from collections.abc import Callable, Mapping

from channels.ways import Trait, Way
from seekproxy.upstream import own_search
from seekproxy.wire.request import Request


def fixed_outcome(request: Request) -> str | None:
    """A demand on the reply that no way of searching can meet."""
    if not (request.chooses_tools_freely or own_search.forces_search(request)):
        return "tool_choice is not auto"
    if request.sets("n"):
        return "n is above 1"
    if request.sets("background"):
        return "it runs in the background"
    if request.wants_structure:
        return "it asks for structured output"
    return "the reply is prefilled" if request.is_prefilled else None


def misfit(request: Request, way: Way) -> str | None:
    """Why this way would make the request fail, or change its meaning."""
    # A tool that stays as the client declared it keeps its filters.
    kept = "filters" if own_search.declares(request, way) else None
    reasons = (_TRAITS[trait](request) for trait in way.unfit_for if trait != kept)
    refused = (f"{key} is refused beside search" for key in way.refuses if request.sets(key))
    return next(filter(None, reasons), None) or next(refused, None)


def _server_tool(request: Request) -> str | None:
    harmless = (*request.function_types, "web_search", "deepseek_read_url")
    kinds = (own_search.kind_of(tool) or None for tool in request.tools)
    return next(
        (f"search cannot stand beside a tool of type {k}" for k in kinds if k not in harmless), None
    )


def _unknown_item(request: Request) -> str | None:
    kinds = request.unknown_items()
    return f"an input item of type {kinds[0]} is refused beside search" if kinds else None


def _when(test: Callable[[Request], object], reason: str) -> Callable[[Request], str | None]:
    return lambda request: reason if test(request) else None


_TRAITS: Mapping[Trait, Callable[[Request], str | None]] = {
    "stop": _when(lambda r: r.sets("stop") or r.sets("stop_sequences"), "it has stop sequences"),
    "seed": _when(lambda r: r.sets("seed"), "it has a seed"),
    "greedy": _when(
        lambda r: r.setting("temperature") == 0 and not r.thinks,
        "temperature is 0 with thinking off",
    ),
    "serial_calls": _when(lambda r: r.forbids_parallel_calls, "parallel tool calls are turned off"),
    "filters": _when(own_search.has_filters, "the filters of its own search tool would be lost"),
    "server_tools": _server_tool,
    "unknown_items": _unknown_item,
    "tool_image": _when(lambda r: r.has_image_in_a_result(), "a tool result holds an image"),
    "functions_without_thinking": _when(
        lambda r: r.functions and not r.thinks, "it has functions, and thinking is off"
    ),
}
