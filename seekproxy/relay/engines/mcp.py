"""One call of an MCP server's tool. Exa's and Parallel's servers need no `initialize` first."""

from seekproxy.relay.engines.engine import Endpoint
from seekproxy.relay.engines.refusals import BROKEN, Cause, Refusal
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire import sse
from seekproxy.wire.codec import Json, loads
from seekproxy.wire.errors import error_message

PATH = "/mcp"


def call(
    endpoint: Endpoint, tool: str, arguments: Json, query: str = "", headers: Json | None = None
) -> HttpRequest:
    params = {"name": tool, "arguments": arguments}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    accept = {"Accept": "application/json, text/event-stream"}
    return endpoint.post(PATH + query, body, {**accept, **endpoint.bearer, **(headers or {})})


def result(body: bytes) -> Json:
    if body.lstrip().startswith(b"{"):
        message = loads(body)
    else:
        # Notifications, which have a `method`, may come before the answer.
        events = map(sse.parse, sse.Framer().feed(body + b"\n\n"))
        message = [event for event in events if event and "method" not in event][-1]
    if message.get("error"):
        raise Refusal(BROKEN, "reported an error", error_message(message))
    answer: Json = message["result"]
    return answer


def text(result: Json, cause_of_error: Cause) -> str:
    words = "\n".join(part.get("text", "") for part in result.get("content", ()))
    if result.get("isError"):
        raise Refusal(cause_of_error, "reported an error", words)
    return words
