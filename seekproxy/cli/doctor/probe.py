"""One question that needs the web, asked through the real addon, and what came of it."""

import http.client
import json
import re
import ssl
import uuid
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import click

from channels.channel import Channel
from channels.relay import RelaySettings
from channels.table import Table
from channels.ways import ENDPOINTS, Format
from markers.lines import Action
from markers.record import Attempt, Record
from seekproxy.cli.entries import as_config
from seekproxy.cli.proxy_process import ProxyProcess, Ready
from seekproxy.wire.codec import Json

_QUESTION = "Search the web: what is the newest release of Python today? Answer in one sentence."
_MAX_TOKENS = 2048
_SILENCE_SECONDS = 120

# opencode answers 401 to all three: a bad key, no credit, and a format that the model lacks.
_NO_CREDIT = re.compile("credit|balance|billing|payment", re.IGNORECASE)
_NO_FORMAT = re.compile(r"Model(Error|ProtocolUnsupported)|not supported for format", re.IGNORECASE)


class Verdict(Enum):
    SEARCHED = "searched"
    IDLE = "offered, but idle"
    REFUSED = "refused"
    NOT_OFFERED = "not offered"
    BAD_KEY = "bad key"
    NO_CREDIT = "no credit"
    NOT_SERVED = "not served"
    FAILED = "failed"


@dataclass(frozen=True)
class Shape:
    """A kind of request. Whether a way works depends on it as much as on the model."""

    format: Format
    has_functions: bool

    def __str__(self) -> str:
        return f"{self.format}, {'as an agent' if self.has_functions else 'without functions'}"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    detail: str
    used: Attempt | None = None
    refused: tuple[Attempt, ...] = ()


class Prober:
    def __init__(self, proxy: ProxyProcess, ready: Ready, config: Path) -> None:
        self._proxy = proxy
        self._port = ready.port
        self._tls = ssl.create_default_context(cafile=ready.certificate)
        self._config = config

    def probe(
        self, channel: Channel, relay: RelaySettings | None, shape: Shape, model: str, key: str
    ) -> Finding:
        draft = self._config.with_suffix(".new")
        config = as_config(Table((channel,), relay)) | {"saveSearches": False}
        draft.write_text(json.dumps(config))
        draft.replace(self._config)
        try:
            body = self._ask(channel, shape, model, key)
        except (OSError, http.client.HTTPException) as error:
            return Finding(Verdict.FAILED, f"no whole reply came: {error}")
        tally = self._proxy.tally()
        if not tally or not tally.latest:
            raise click.ClickException(f"the proxy died; see {self._proxy.log}")
        record = Record.from_builtins(tally.latest)
        refused = tuple(a for a in record.attempts if a.outcome == "refused")
        return Finding(*_judge(record, body.decode(errors="replace")), record.used, refused)

    def _ask(self, channel: Channel, shape: Shape, model: str, key: str) -> bytes:
        base, url = channel.base_urls[0], channel.api_url(shape.format) + ENDPOINTS[shape.format]
        headers = {"Content-Type": "application/json", "User-Agent": "seekproxy-doctor"}
        if shape.format == "messages":
            headers |= {"x-api-key": key, "anthropic-version": "2023-06-01"}
        else:
            headers["Authorization"] = f"Bearer {key}"
        if channel.builtin and channel.builtin.session_header:
            headers[channel.builtin.session_header] = str(uuid.uuid4())
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=_SILENCE_SECONDS)
        if base.scheme == "https":
            connection = http.client.HTTPSConnection(
                "127.0.0.1", self._port, timeout=_SILENCE_SECONDS, context=self._tls
            )
            connection.set_tunnel(base.host, base.port)
            url = url.removeprefix(f"https://{base.authority}")
        try:
            connection.request("POST", url, json.dumps(_request(shape, model)), headers)
            return connection.getresponse().read()
        finally:
            connection.close()


def _request(shape: Shape, model: str) -> Json:
    """An agent's has what pi, Codex and Claude Code send, which some ways refuse."""
    question = [{"role": "user", "content": _QUESTION}]
    function = {"name": "save_note", "description": "Save a note, if the user asks for that."}
    text = {"text": {"type": "string"}}
    schema = {
        "type": "object",
        "properties": text,
        "required": [*text],
        "additionalProperties": False,
    }
    tools: list[Json]
    request: Json = {"model": model, "stream": True}
    if shape.format == "responses":
        request |= {"input": question, "max_output_tokens": _MAX_TOKENS, "store": False}
        tools = [{"type": "function", **function, "parameters": schema, "strict": False}]
    else:
        request |= {"messages": question, "max_tokens": _MAX_TOKENS}
        strict = {**function, "parameters": schema, "strict": True}
        tools = [{"type": "function", "function": strict}]
    if shape.format == "messages":
        loaded = {**function, "input_schema": schema}
        tools = [loaded, {**loaded, "name": "save_draft", "defer_loading": True}]
    return request | {"tools": tools} if shape.has_functions else request


def _judge(record: Record, body: str) -> tuple[Verdict, str]:
    if record.status != 200:
        return _of_status(record.status, body), record.error or f"status {record.status}"
    if record.error:
        return Verdict.FAILED, record.error
    if not record.used:
        refusal = next((a for a in record.attempts if a.outcome in ("refused", "paused")), None)
        if refusal:
            return Verdict.REFUSED, refusal.reason
        return Verdict.NOT_OFFERED, record.skipped or ""
    for call in record.calls:
        if not call.failure:
            return Verdict.SEARCHED, Action(call.kind, call.terms).line()
    if record.calls:
        return Verdict.FAILED, "; ".join(record.notes) or f"the search failed: {call.failure}"
    return Verdict.IDLE, "the model answered without searching"


def _of_status(status: int | None, body: str) -> Verdict:
    if status == 402 or (status in (401, 403) and _NO_CREDIT.search(body)):
        return Verdict.NO_CREDIT
    if status in (404, 405) or _NO_FORMAT.search(body):
        return Verdict.NOT_SERVED
    if status == 401 or (status == 403 and "key" in body.lower()):
        return Verdict.BAD_KEY
    return Verdict.FAILED
