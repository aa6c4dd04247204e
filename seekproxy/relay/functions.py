"""The two functions that the relay offers a model. Their words cost tokens in every request."""

from markers.lines import Action
from seekproxy.wire.codec import Json
from seekproxy.wire.request import Request

SEARCH, OPEN_PAGE = "web_search", "open_page"
NAMES = SEARCH, OPEN_PAGE
"""A model may call one that it was not offered. That is still no call to the client."""


def declarations(request: Request, *, reads_pages: bool) -> list[Json]:
    search = request.function_tool(
        SEARCH,
        "Search the web. Use it for anything recent, or that you are unsure of.",
        _schema(query={"type": "string", "description": "A few words."}),
    )
    open_page = request.function_tool(
        OPEN_PAGE,
        "Read a web page. Give `query` to get the passages that matter, not only its start.",
        _schema(
            url={"type": "string"},
            query={"type": "string", "description": "What to look for."},
            offset={"type": "integer", "description": "The character from which to read on."},
        ),
    )
    return [search, open_page] if reads_pages else [search]


def action_of(name: str, arguments: Json) -> Action:
    """A function call as the action that a native search would report."""
    value = arguments.get("query" if name == SEARCH else "url")
    terms = (value.strip(),) if isinstance(value, str) and value.strip() else ()
    return Action("search" if name == SEARCH else "open_page", terms)


def _schema(**properties: Json) -> Json:
    """The first property is required."""
    return {"type": "object", "properties": properties, "required": list(properties)[:1]}
