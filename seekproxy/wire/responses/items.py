"""The items of a Responses reply: which one an event is about, and the events that make one."""

from collections.abc import Collection, Iterator

from seekproxy.wire.actions import Listener, failure_code, read_action, read_pages
from seekproxy.wire.codec import Json, Lazy, get

_OUTPUT_OF = {
    "function_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
    "tool_search_call": "tool_search_output",
    "local_shell_call": "local_shell_call_output",
    "shell_call": "shell_call_output",
    "apply_patch_call": "apply_patch_call_output",
    "computer_call": "computer_call_output",
    "mcp_approval_request": "mcp_approval_response",
}
CALLS, OUTPUTS = frozenset(_OUTPUT_OF), frozenset(_OUTPUT_OF.values())
ADDED, DONE = "response.output_item.added", "response.output_item.done"
ENDINGS = ("response.completed", "response.incomplete", "response.failed")
MARKER_ID_PREFIX = "rs_seekproxy_"
RELAY_ID_PREFIX = "ws_seekproxy_"


def is_web(item: Json, other_types: Collection[str] = ()) -> bool:
    return item.get("type") == "web_search_call" or item.get("type") in other_types


def awaits_the_client(item: Json) -> bool:
    return item.get("type") in CALLS and item.get("execution") != "server"


def plain_name(call: Lazy) -> object:
    """None for a call into a namespace, which is the client's whatever its name."""
    return None if get(call, "namespace") else get(call, "name")


def words(item: Json) -> str:
    parts = item.get("content") or item.get("summary") or ()
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)


def report_web_item(listener: Listener, call_id: object, event: Json) -> None:
    item = event["item"]
    listener.started(call_id, read_action(item, item.get("action")))
    if event["type"] == DONE:
        sources = (item.get("action") or {}).get("sources")
        listener.finished(call_id, read_pages(sources), failure_code(item))


class Items:
    """Numbers the items in the order in which they open.

    Some gateways give every item the `output_index` 0, and others give an item a new id in each
    event, so neither alone tells the items apart.
    """

    def __init__(self) -> None:
        self._count = 0
        self._by_id: dict[object, int] = {}
        self._by_index: dict[object, int] = {}
        self._done: set[int] = set()

    def number(self, event: Json) -> int:
        item, index = event.get("item"), event.get("output_index")
        item_id = item.get("id") if item else event.get("item_id")
        number = self._by_id.get(item_id)
        if number is None:
            number = self._by_index.get(index)
            # A late event may name no item, but one that names another has left this one behind.
            number = None if number in self._done and item_id else number
        if number is None or event.get("type") == ADDED:
            number, self._count = self._count, self._count + 1
            self._by_index[index] = number
            if item_id:
                self._by_id[item_id] = number
        if item and event.get("type") == DONE:
            self._done.add(number)
        return number

    def leftovers(self, response: Json) -> Iterator[Json]:
        """The events that the stream still owes for what stands in its final `output`."""
        output = response.get("output") or ()
        listed = {self._by_id.get(item.get("id")) for item in output}
        streamed = self._count
        for position, item in enumerate(output):
            number = self._by_id.get(item.get("id"))
            if number is None and position < streamed and position not in listed:
                number = position
            if number is None:
                yield from item_events(self._count, item)
            elif number not in self._done:
                self._by_index[position] = number
                yield item_event(DONE, position, item)


def item_event(kind: str, index: int, item: Json) -> Json:
    return {"type": kind, "output_index": index, "item": item}


def item_events(index: int, item: Json) -> Iterator[Json]:
    """The whole life cycle of one item."""

    def event(kind: str, **members: object) -> Json:
        about = {"item_id": item.get("id"), "output_index": index}
        return {"type": f"response.{kind}", **about, **members}

    opening = {**item, "status": "in_progress"}
    if item.get("type") == "function_call":
        yield item_event(ADDED, index, {**opening, "arguments": ""})
        yield event("function_call_arguments.delta", delta=item["arguments"])
        yield event("function_call_arguments.done", arguments=item["arguments"], name=item["name"])
    elif item.get("type") == "message":
        yield item_event(ADDED, index, {**opening, "content": []})
        for number, part in enumerate(item.get("content") or ()):
            has_text = part.get("type") == "output_text"
            blank = {**part, "text": "", "annotations": []} if has_text else part
            yield event("content_part.added", content_index=number, part=blank)
            if has_text:
                about_text = {"content_index": number, "logprobs": []}
                yield event("output_text.delta", delta=part["text"], **about_text)
                yield event("output_text.done", text=part["text"], **about_text)
            yield event("content_part.done", content_index=number, part=dict(part))
    else:
        yield item_event(ADDED, index, opening)
    yield item_event(DONE, index, item)
