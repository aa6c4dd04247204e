"""Web actions and citations, read from the many shapes in which providers report them."""

import json
import re

from markers.lines import Action
from seekproxy.wire.codec import Json

# The older `web_search` tool tags its queries and URLs with the id of the call.
_PSEUDO_QUERY = "ws_call_id="
_URL_TAG = re.compile(r"#ws_call_id=[^#]*$")


def read_action(call: Json, action: Json | None) -> Action | None:
    """None while the call has not yet said what it does."""
    if str(call.get("kind")).endswith("image_search"):
        return Action("image_search")
    action = action or read_arguments(call.get("arguments"))
    if url := _URL_TAG.sub("", action.get("url") or ""):
        if pattern := action.get("pattern"):
            return Action("find_in_page", (pattern, url))
        return Action("open_page", (url,))
    if pattern := action.get("pattern"):
        return Action("find_in_page", (pattern,))
    queries = action.get("queries") or [action.get("query")]
    terms = tuple(query for query in queries if query and not query.startswith(_PSEUDO_QUERY))
    return Action("search", terms) if terms else None


def read_arguments(text: str | None) -> Json:
    """A call's arguments, or nothing if the model did not write a JSON object."""
    try:
        # Models put raw line breaks inside strings, in patches above all.
        arguments = json.loads(text or "", strict=False)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def read_citation(citation: object) -> tuple[str, str] | None:
    """Title and URL. An odd citation must not cost the frame that it came in."""
    if isinstance(citation, dict):
        citation = citation.get("url_citation") or citation
    if not isinstance(citation, dict):
        return None
    return str(citation.get("title") or ""), str(citation.get("url"))


def failure_code(call: Json) -> str | None:
    if call.get("status") != "failed":
        return None
    error = call.get("error")
    return str((error.get("code") if isinstance(error, dict) else error) or "unavailable")
