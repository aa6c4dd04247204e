"""The routes through seekproxy, and the config that gives each a channel."""

from dataclasses import dataclass

from bench.script import Script
from bench.workloads import REMEMBERED

_PINS = {
    "native": "deepseek_web_search",
    "to-responses": "web_search",
    "to-messages": "web_search_20250305",
    "relay": "relay",
}


@dataclass(frozen=True)
class Route:
    channel: str
    form: str
    upstream_form: str


ROUTES = {
    "Chat": Route("native", "chat", "chat"),
    "Responses": Route("native", "responses", "responses"),
    "Messages": Route("native", "messages", "messages"),
    "Chat to Responses": Route("to-responses", "chat", "responses"),
    "Chat to Messages": Route("to-messages", "chat", "messages"),
    "Relay on Chat": Route("relay", "chat", "chat"),
    "Relay on Responses": Route("relay", "responses", "responses"),
    "Relay on Messages": Route("relay", "messages", "messages"),
}
EARLIER_TURNS = [Script(searches=1, thinking=5, calls_bash=1, tag=turn) for turn in REMEMBERED]


def config(origins, engine):
    """Each channel at each of the named origins, as the source `<channel>-<name>`."""
    channels = [
        {"source": f"{channel}-{name}", "baseUrl": f"{origin}/{channel}/v1", "search": pin}
        for name, origin in origins.items()
        for channel, pin in _PINS.items()
    ]
    return {"channels": channels, "relay": {"engines": [{"name": "searxng", "baseUrl": engine}]}}
