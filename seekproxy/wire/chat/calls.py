"""A Chat reply's tool calls, put together from their fragments."""

from seekproxy.wire.actions import read_object
from seekproxy.wire.codec import Json


class Call:
    def __init__(self) -> None:
        self.fields: Json = {"type": "function"}
        self.name = ""
        self._arguments: list[str] = []

    @property
    def arguments(self) -> str:
        return "".join(self._arguments)

    @property
    def is_complete(self) -> bool:
        closed = any(piece.rstrip().endswith("}") for piece in self._arguments[-1:])
        return closed and read_object(self.arguments) is not None

    def whole(self) -> Json:
        if self.fields["type"] != "function":
            return dict(self.fields)
        return {**self.fields, "function": {"name": self.name, "arguments": self.arguments}}

    def add(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        for key, value in fragment.items():
            is_second_id = key == "id" and "id" in self.fields
            if value and key not in ("index", "function") and not is_second_id:
                self.fields[key] = value
        self.name = self.name or function.get("name") or ""
        if piece := function.get("arguments"):
            self._arguments.append(piece)

    def ends_before(self, fragment: Json) -> bool:
        """Some gateways give all calls one index, and others give each fragment a new id."""
        name = (fragment.get("function") or {}).get("name")
        if not (name and self.name) or fragment.get("id") in (None, "", self.fields.get("id")):
            return False
        return name != self.name or self.is_complete


class Calls:
    def __init__(self) -> None:
        self.all: list[Call] = []
        self._latest: dict[object, Call] = {}

    def add(self, fragment: Json) -> Call:
        call = self._latest.get(fragment.get("index"))
        if not call or call.ends_before(fragment):
            call = self._latest[fragment.get("index")] = Call()
            self.all.append(call)
        call.add(fragment)
        return call
