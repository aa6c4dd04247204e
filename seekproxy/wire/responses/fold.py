"""A whole Responses reply and its events, each made from the other."""

from collections.abc import Iterator
from itertools import groupby

from seekproxy.wire.codec import Json, copy
from seekproxy.wire.responses.items import CALLS, DONE, ENDINGS, is_web, item_events, words
from seekproxy.wire.stage import Fold


class ResponsesFold(Fold):
    def __init__(self) -> None:
        self._response: Json = {}
        self._items: list[Json] = []

    @staticmethod
    def unfold(reply: Json) -> Iterator[Json]:
        if reply.get("output") is None:
            yield reply
            return
        opening: Json = {
            **reply,
            "status": "in_progress",
            "output": [],
            "usage": None,
            "error": None,
        }
        yield {"type": "response.created", "response": opening}
        for are_web, run in groupby(enumerate(reply["output"]), lambda pair: is_web(pair[1])):
            events = [event for index, item in run for event in item_events(index, copy(item))]
            # Neighbouring searches ran at once: all of them open before the first is done.
            yield from sorted(events, key=lambda event: are_web and event["type"] == DONE)
        ending = f"response.{reply.get('status')}"
        yield {"type": ending if ending in ENDINGS else ENDINGS[0], "response": reply}

    def add(self, event: Json) -> None:
        kind = event.get("type")
        if kind == DONE:
            self._items.append(copy(event["item"]))
        elif kind in ENDINGS:
            self._response = copy(event["response"])
        elif kind in (None, "error") and not self._response:
            self._response = {"error": event.get("error") or event}

    def reply(self) -> Json:
        if "output" not in self._response:
            return self._response
        return {**self._response, "output": self._response["output"] or self._items}

    def turn(self) -> list[Json]:
        items: list[Json] = self._response.get("output") or self._items
        # Reasoning that says nothing is refused when it comes back.
        items = [
            i
            for i in items
            if i.get("type") != "reasoning" or words(i) or i.get("encrypted_content")
        ]
        # Nothing may stand between a call and its output.
        return sorted(copy(items), key=lambda item: item.get("type") in CALLS)
