"""One upstream reply of the several that make up the client's one."""

from seekproxy.relay.job import NAMES
from seekproxy.wire.chat.request import THINKING_KEYS
from seekproxy.wire.codec import Json


class _Call:
    def __init__(self) -> None:
        self.fields: Json = {"type": "function"}
        self.name = ""
        self.arguments: list[str] = []
        self.client_index: int | None = None

    def whole(self) -> Json:
        return {
            **self.fields,
            "function": {"name": self.name, "arguments": "".join(self.arguments)},
        }


class Round:
    """Gathers a reply's deltas, and sorts its tool calls into ours and the client's."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self.usage: Json | None = None
        self.complete = False
        self.client_calls = 0
        self.reasoning_details: list[Json] = []
        """Signed thinking, which gateways to other vendors' models want back."""
        self._text: list[str] = []
        self._thinking: dict[str, list[str]] = {}
        self._calls: list[_Call] = []
        self._latest_call: dict[object, _Call] = {}

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def thinking(self) -> dict[str, str]:
        """Under the name or names that upstream gave it."""
        return {key: "".join(pieces) for key, pieces in self._thinking.items()}

    @property
    def our_calls(self) -> list[Json]:
        return [call.whole() for call in self._calls if call.name in NAMES]

    def absorb(self, delta: Json) -> bool:
        """Take our calls out of the delta. True if any of its calls was not the client's."""
        if isinstance(text := delta.get("content"), str):
            self._text.append(text)
        for key in THINKING_KEYS:
            if isinstance(thinking := delta.get(key), str):
                self._thinking.setdefault(key, []).append(thinking)
        self.reasoning_details += delta.get("reasoning_details") or ()
        pieces = delta.get("tool_calls")
        if not pieces:
            return False
        theirs = list(filter(None, map(self._absorb_call, pieces)))
        delta["tool_calls"] = theirs
        if not theirs:
            del delta["tool_calls"]
        return len(theirs) != len(pieces)

    def _absorb_call(self, piece: Json) -> Json | None:
        call = self._latest_call.get(piece.get("index"))
        # Some providers give all calls one index, or none. A new id is a new call.
        if not call or (piece.get("id") and piece["id"] != call.fields.get("id", piece["id"])):
            call = self._latest_call[piece.get("index")] = _Call()
            self._calls.append(call)
        function = piece.get("function") or {}
        call.fields.update({k: v for k, v in piece.items() if v and k not in ("index", "function")})
        call.name = call.name or function.get("name") or ""
        call.arguments.append(function.get("arguments") or "")
        if not call.name or call.name in NAMES:
            return None
        if call.client_index is None:
            call.client_index = self.client_calls
            self.client_calls += 1
            piece = call.whole()
        return {**piece, "index": call.client_index}


def add_usage(total: Json | None, more: Json | None) -> Json | None:
    if not total or not more:
        return total or more
    summed = dict(total)
    for key, value in more.items():
        before = summed.get(key)
        if isinstance(value, dict) and isinstance(before, dict):
            summed[key] = add_usage(before, value)
        elif type(value) in (int, float) and type(before) in (int, float):
            summed[key] = before + value
        elif before is None:
            summed[key] = value
    return summed
