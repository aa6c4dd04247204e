"""Web actions and citations, read from the many shapes in which providers report them."""

import json
import re
from collections.abc import Iterable
from typing import Protocol

from markers.citations import web_page
from markers.lines import Action
from markers.record import Page
from seekproxy.wire.codec import Json

# The older `web_search` tool tags its queries and URLs with the id of the call.
_PSEUDO_QUERY = "ws_call_id="
_URL_TAG = re.compile(r"#ws_call_id=[^#]*$")


class Listener(Protocol):
    """Hears of a reply's web calls. A call may be started again once its action is known."""

    def started(self, call_id: object, action: Action | None) -> None: ...

    def finished(self, call_id: object, pages: list[Page], failure: str | None) -> None: ...


def read_action(call: Json, action: Json | None) -> Action | None:
    """None while the call has not yet said what it does."""
    if str(call.get("kind")).endswith("image_search"):
        return Action("image_search")
    action = action or read_object(call.get("arguments")) or call
    if url := _URL_TAG.sub("", action.get("url") or ""):
        if pattern := action.get("pattern"):
            return Action("find_in_page", (pattern, url))
        return Action("open_page", (url,))
    if pattern := action.get("pattern"):
        return Action("find_in_page", (pattern,))
    queries = action.get("queries") or [action.get("query")]
    terms = tuple(query for query in queries if query and not query.startswith(_PSEUDO_QUERY))
    if terms:
        return Action("search", terms)
    return Action("open_page") if "open_page" in (action.get("type"), call.get("kind")) else None


def read_object(text: str | None) -> Json | None:
    """A call's arguments, unless the model did not write a JSON object."""
    try:
        # Models put raw line breaks inside strings, in patches above all.
        arguments = json.loads(text or "", strict=False)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def read_pages(entries: object) -> list[Page]:
    """Results or citations. An odd entry must not cost the frame that it came in."""
    pages = []
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and isinstance(entry := entry.get("url_citation", entry), dict):
            snippet = entry.get("snippet") or entry.get("summary") or entry.get("content") or ""
            url = _URL_TAG.sub("", str(entry.get("url")))
            pages.append(web_page(str(entry.get("title") or ""), url, str(snippet)))
    return list(filter(None, pages))


def failure_code(call: Json) -> str | None:
    if call.get("status") != "failed":
        return None
    error = call.get("error")
    return str((error.get("code") if isinstance(error, dict) else error) or "unavailable")


def write_action(action: Action) -> Json:
    """The other way round, for the relay's two kinds of call."""
    if action.kind == "search":
        return {"type": "search", "query": " | ".join(action.terms), "queries": list(action.terms)}
    return {"type": "open_page", "url": "".join(action.terms)}


def write_pages(pages: Iterable[Page], kind: str) -> list[Json]:
    return [{"type": kind, "url": p.url, "title": p.title, "snippet": p.snippet} for p in pages]
