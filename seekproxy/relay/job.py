"""One client request that the relay is to answer. Importing this does not import aiohttp."""

import ssl
from collections.abc import Callable
from dataclasses import dataclass, field

from channels.relay import RelaySettings
from channels.urls import BaseUrl
from seekproxy.wire.chat.request import STEPS, ChatRequest
from seekproxy.wire.codec import Json, get

SEARCH, OPEN_PAGE = NAMES = "web_search", "open_page"

_OF_THE_CONNECTION = {"connection", "keep-alive", "transfer-encoding", "trailer", "upgrade"}
_OF_THE_BODY = {"content-length", "content-encoding"}
NOT_FORWARDED = _OF_THE_CONNECTION | _OF_THE_BODY


def _function(name: str, description: str, argument: str, hint: str) -> Json:
    properties = {argument: {"type": "string", "description": hint}}
    parameters = {"type": "object", "properties": properties, "required": [argument]}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


FUNCTIONS = (
    _function(
        SEARCH,
        "Search the web. Use it for anything recent, or that you are unsure of.",
        "query",
        'At most 128 characters. Operators: site:, -term, "exact phrase", after:, before:.',
    ),
    _function(OPEN_PAGE, "Read the text of a web page.", "url", "An http or https URL."),
)


def demands_thinking(model: str) -> bool:
    """DeepSeek refuses a replayed tool call without `reasoning_content`, if only an empty one."""
    return "deepseek" in model.lower()


def unfold_rounds(request: ChatRequest) -> None:
    """Turn remembered steps back into the messages that the model wrote and read."""
    messages: list[Json] = []
    for message in request.history:
        if STEPS in message:
            for step in get(message, STEPS) or ():
                messages += get(step, "messages") or ()
            del message[STEPS]
        messages.append(message)
    request.body["messages"] = messages


@dataclass(frozen=True)
class Network:
    """How the user has told mitmproxy to reach the outside."""

    tls: ssl.SSLContext | bool
    proxy_for: Callable[[BaseUrl], str | None]
    silence_limit: float


@dataclass(frozen=True)
class Job:
    origin: BaseUrl
    target: str
    headers: list[tuple[str, str]] = field(repr=False)
    body: Json = field(repr=False)
    settings: RelaySettings
    search_key: str = field(repr=False)
    network: Network
    on_round: Callable[[bytes], None]
    on_paid_call: Callable[[], None]
    on_refusal: Callable[[str], None]
    """Upstream took the first round but not a later one."""
    on_fault: Callable[[Exception], None]
