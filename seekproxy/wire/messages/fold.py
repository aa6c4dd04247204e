"""A whole Messages reply and its events, each made from the other."""

from collections import defaultdict
from collections.abc import Iterator

from seekproxy.wire.actions import read_object
from seekproxy.wire.codec import Json
from seekproxy.wire.messages import shapes
from seekproxy.wire.stage import Fold
from seekproxy.wire.usage import updated

_ENDING = ("stop_reason", "stop_sequence")


class Block:
    def __init__(self, opening: Json) -> None:
        self.opening = dict(opening)
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._citations: list[Json] = []

    def add(self, delta: Json) -> None:
        for key, value in delta.items():
            if key == "citation":
                self._citations.append(value)
            elif key != "type" and type(value) is str:
                self._texts[key].append(value)

    @property
    def arguments(self) -> str:
        return "".join(self._texts.get("partial_json", ()))

    def whole(self) -> Json:
        block = dict(self.opening)
        for key, pieces in self._texts.items():
            if key == "partial_json":
                block["input"] = read_object(self.arguments) or block.get("input") or {}
            else:
                block[key] = (block.get(key) or "") + "".join(pieces)
        if self._citations:
            block["citations"] = [*(block.get("citations") or ()), *self._citations]
        return block


class MessagesFold(Fold):
    def __init__(self) -> None:
        self._message: Json = {}
        self._error: Json | None = None
        self._blocks: list[Block] = []
        self._by_index: dict[object, Block] = {}

    @staticmethod
    def unfold(reply: Json) -> Iterator[Json]:
        if reply.get("content") is None:
            yield reply
            return
        # The usage of a whole reply is a sum, which must not pass for that of its first step.
        opening = {**reply, "content": [], "usage": {"input_tokens": 0, "output_tokens": 0}}
        yield {"type": "message_start", "message": {**opening, **dict.fromkeys(_ENDING)}}
        for index, block in enumerate(reply["content"]):
            yield from shapes.block_events(index, block)
        ending = {key: reply.get(key) for key in _ENDING}
        yield {"type": "message_delta", "delta": ending, "usage": reply.get("usage") or {}}
        yield {"type": "message_stop"}

    def add(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                if block := self._by_index.get(event["index"]):
                    block.add(event["delta"])
            case "content_block_start":
                self._by_index[event["index"]] = block = Block(event["content_block"])
                self._blocks.append(block)
            case "message_start":
                self._message = dict(event["message"])
            case "message_delta":
                usage = updated(self._message.get("usage"), event.get("usage"))
                self._message.update(event.get("delta") or {}, usage=usage)
            case _ if event.get("error"):
                self._error = event

    def reply(self) -> Json:
        content = [block.whole() for block in self._blocks]
        return self._error or {**self._message, "content": content}

    def turn(self) -> list[Json]:
        blocks = (block.whole() for block in self._blocks)
        # Providers write empty text blocks, and refuse them when they come back.
        kept = [b for b in blocks if b.get("type") != "text" or b["text"].strip()]
        return [{"role": "assistant", "content": kept}]
