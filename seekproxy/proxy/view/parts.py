"""What a conversation's entries say, in the same terms for all three formats."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from seekproxy.wire import sse
from seekproxy.wire.chat.shapes import STEPS, THINKING_KEYS
from seekproxy.wire.codec import MALFORMED, Json, dumps, loads
from seekproxy.wire.responses.items import CALLS, DONE, OUTPUTS, words
from seekproxy.wire.stage import Fold

Kind = Literal["text", "thinking", "call", "result", "other"]

_RESPONSES_DELTAS: dict[object, Kind] = {
    "response.output_text.delta": "text",
    "response.reasoning_text.delta": "thinking",
    "response.reasoning_summary_text.delta": "thinking",
}


class Part(NamedTuple):
    kind: Kind
    text: str
    """A call's arguments. For what has no words, such as an image, its type."""
    name: str = ""
    """Of the tool that is called."""


def parts_of(value: Any) -> Iterator[Part]:
    """`value` is an entry of a history, a block of its content, or a list of either."""
    match value:
        case str():
            yield from [Part("text", value)] if value else ()
        case list():
            for member in value:
                yield from parts_of(member)
        case {"role": "tool", "content": result} | {"type": "tool_result", "content": result}:
            yield _result(result)
        case {"role": _}:
            yield from _message(value)
        case {"type": "reasoning"}:
            yield Part("thinking", words(value))
        case {"thinking": str(thinking)}:
            yield Part("thinking", thinking)
        case {"text": str(text)} | {"refusal": str(text)}:
            yield from parts_of(text)
        case {"function": dict(call)} | {"custom": dict(call)}:
            yield _call(call)
        case {"type": str(kind), "name": _} if kind in (*CALLS, "tool_use"):
            yield _call(value)
        case {"type": str(kind), "output": result} if kind in OUTPUTS:
            yield _result(result)
        case {"type": str(kind)}:
            yield Part("other", kind)


def parts_of_reply(body: bytes, fold: Fold) -> list[Part]:
    """As much as can be read of a reply, which may be odd, or end anywhere."""
    parts: list[Part] = []
    # A Responses item reaches the fold only when it is done, and a cut stream's last never is.
    unfinished: defaultdict[Kind, list[str]] = defaultdict(list)
    with suppress(*MALFORMED):
        for event in _events(body, fold):
            with suppress(*MALFORMED):
                fold.add(event)
                if event.get("type") == DONE or "response" in event:
                    unfinished.clear()
                elif kind := _RESPONSES_DELTAS.get(event.get("type")):
                    unfinished[kind].append(event["delta"])
    with suppress(*MALFORMED):
        parts += parts_of(fold.turn())
        parts += (Part(kind, "".join(pieces)) for kind, pieces in unfinished.items())
    return parts


def _events(body: bytes, fold: Fold) -> Iterable[Json]:
    if body.lstrip().startswith(b"{"):
        return fold.unfold(loads(body))
    return sse.events(body)


def _message(message: Json) -> Iterator[Part]:
    for holder in (*(message.get(STEPS) or ()), message):
        if thinking := next(filter(None, map(holder.get, THINKING_KEYS)), None):
            yield Part("thinking", str(thinking))
    yield from parts_of([message.get(key) for key in ("content", "refusal", "tool_calls")])


def _call(call: Json) -> Part:
    arguments = call.get("arguments", call.get("input")) or ""
    text = arguments if isinstance(arguments, str) else dumps(arguments).decode()
    return Part("call", text, str(call.get("name")))


def _result(content: object) -> Part:
    texts = (f"({p.text})" if p.kind == "other" else p.text for p in parts_of(content))
    return Part("result", "\n".join(texts))


def arguments_of(call: Part) -> str:
    """One to a line, without JSON's escapes, which hide line breaks and Chinese."""
    with suppress(*MALFORMED):
        return "\n".join(
            _argument(name, value) for name, value in loads(call.text.encode()).items()
        )
    return call.text


def _argument(name: str, value: object) -> str:
    text = value if isinstance(value, str) else dumps(value).decode()
    return f"{name}:\n{text}".replace("\n", "\n  ") if "\n" in text else f"{name}: {text}"
