"""A Responses request."""

from collections.abc import Collection

from seekproxy.wire.aliases import Aliases
from seekproxy.wire.codec import Json, dumps, get, loads
from seekproxy.wire.request import Recall, Request, is_set
from seekproxy.wire.responses import history, tools

_KNOWN_ITEMS = {"message", "reasoning", "web_search_call", *history.CALLS, *history.OUTPUTS}


class ResponsesRequest(Request):
    history_key = "input"
    function_types = ("function", "custom", "namespace")

    def __init__(self, body: Json) -> None:
        super().__init__(body)
        # Every pass over the history goes by these two, so they are opened once, here.
        for item in self.history:
            if get(item, "type") in (None, "message"):
                get(item, "role")

    @property
    def thinking_off(self) -> bool:
        return bool(get(self.body.get("reasoning"), "effort") == "none")

    def refused_fields(self) -> list[str]:
        kinds = {
            item.get("type") or ("message" if "role" in item else "item_reference")
            for item in self.history
        }
        return [
            *self._any_set({"top_logprobs": 0, "previous_response_id": None, "conversation": None}),
            *(f"an input item of type {kind}" for kind in sorted(kinds - _KNOWN_ITEMS)),
        ]

    def ignored_settings(self) -> list[str]:
        own = {"parallel_tool_calls": True, "include": None, "max_tool_calls": None, "store": False}
        nested = [("reasoning", "summary"), ("text", "verbosity")]
        return [
            *super().ignored_settings(),
            *self._any_set(own),
            *(f"{key}.{inner}" for key, inner in nested if is_set(get(self.body.get(key), inner))),
        ]

    def alias_functions(self, reserved: Collection[str], *, flatten: bool) -> Aliases:
        kinds = self.function_types if flatten else ("function",)
        functions = [tool for tool in self.tools if get(tool, "type") == "function"]
        aliases = Aliases(reserved, [get(function, "name") for function in functions])
        declared = self.tools
        self.tools = [
            function
            for tool in self.tools
            for function in (tools.as_functions(tool, aliases) if tool["type"] in kinds else [tool])
        ]
        if renamed := bool(aliases.originals):
            # A copy, since a `Raw` would keep the whole request alive for as long as its reply.
            aliases.declarations = loads(dumps(declared))
        for item in self.history:
            if "namespace" in item or item.get("type") in tools.CUSTOM_ITEMS:
                if flatten:
                    tools.to_upstream(item, aliases)
            elif renamed and item.get("type") == "function_call":
                tools.to_upstream(item, aliases)
        return aliases

    def repair_history(self, *, strip: bool) -> bool:
        repaired = history.repair(self.history, strip=strip)
        if repaired is not None:
            self.body["input"] = repaired
        return repaired is not None

    def restore_hidden(self, recall: Recall) -> None:
        history.restore(self.history, recall)

    def _output_format(self) -> Json | None:
        form: Json | None = get(self.body.get("text"), "format")
        return form

    def _is_prefilled(self) -> bool:
        return any(map(history.is_models, self.history[-1:]))

    def _lacks_reasoning(self) -> bool:
        call_awaits_reasoning = False
        for item in reversed(self.history):
            if item.get("role") == "user":
                break
            if item.get("type") in history.CALLS:
                call_awaits_reasoning = True
            elif item.get("type") == "reasoning":
                call_awaits_reasoning = False
        return call_awaits_reasoning
