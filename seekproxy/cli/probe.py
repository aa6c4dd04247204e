"""One question that needs the web, asked through the real addon, and what came of it."""

import http.client
import json
import ssl
import uuid
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import click

from channels.builtin import ENDPOINTS, Format
from channels.channel import Channel
from channels.relay import RelaySettings
from channels.table import Table
from markers.lines import one_line
from seekproxy.cli.entries import as_config
from seekproxy.cli.proxy_process import ProxyProcess, Ready
from seekproxy.proxy.tally import Tally
from seekproxy.wire.codec import Json
from seekproxy.wire.errors import http_error_message

_QUESTION = "Search the web: what is the newest release of Python today? Answer in one sentence."
_MAX_TOKENS = 2048
_SILENCE_SECONDS = 120


class Verdict(Enum):
    SEARCHED = "searched"
    IGNORED = "tool ignored"
    REFUSED = "tool refused"
    BAD_KEY = "bad key"
    NO_BALANCE = "no balance"
    NOT_SERVED = "not served"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    detail: str


class Prober:
    def __init__(self, proxy: ProxyProcess, ready: Ready, config: Path) -> None:
        self._proxy = proxy
        self._port = ready.port
        self._tls = ssl.create_default_context(cafile=ready.certificate)
        self._config = config

    def probe(
        self, channel: Channel, relay: RelaySettings | None, form: Format, model: str, key: str
    ) -> Finding:
        draft = self._config.with_suffix(".new")
        draft.write_text(json.dumps(as_config(Table((channel,), relay))))
        draft.replace(self._config)
        try:
            status, note, body = self._ask(channel, form, model, key)
            if status == 307 and not _lacks_responses(body):
                # Only if the same request works without search was it the tool that was refused.
                plain = self._ask(channel, form, model, key)
                status, note, body = (status, note, body) if plain[0] == 200 else plain
        except (OSError, http.client.HTTPException) as error:
            return Finding(Verdict.FAILED, f"no whole reply came: {error}")
        tally = self._proxy.tally()
        if not tally:
            raise click.ClickException(f"the proxy died; see {self._proxy.log}")
        words = http_error_message(body).replace(key, "[redacted]") if status != 200 else ""
        return _judge(status, note, one_line(words, 200), tally)

    def _ask(self, channel: Channel, form: Format, model: str, key: str) -> tuple[int, str, bytes]:
        base, url = channel.base_urls[0], channel.api_url(form) + ENDPOINTS[form]
        headers = {"Content-Type": "application/json", "User-Agent": "seekproxy-doctor"}
        if form == "messages":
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
            connection.request("POST", url, json.dumps(_request(form, model)), headers)
            response = connection.getresponse()
            return response.status, response.getheader("X-Seekproxy") or "", response.read()
        finally:
            connection.close()


def _request(form: Format, model: str) -> Json:
    """Agents declare functions, and some providers search only when there are none."""
    function = {"name": "save_note", "description": "Save a note, if the user asks for that."}
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    question = [{"role": "user", "content": _QUESTION}]
    common = {"model": model, "stream": True}
    if form == "responses":
        tool = {"type": "function", **function, "parameters": schema}
        return {**common, "input": question, "max_output_tokens": _MAX_TOKENS, "tools": [tool]}
    tool = {**function, "input_schema": schema}
    if form == "chat":
        tool = {"type": "function", "function": {**function, "parameters": schema}}
    return {**common, "messages": question, "max_tokens": _MAX_TOKENS, "tools": [tool]}


def _lacks_responses(refusal: bytes) -> bool:
    return b"met with status 404" in refusal or b"met with status 405" in refusal


def _judge(status: int, note: str, words: str, tally: Tally) -> Finding:
    if status == 307 and note.startswith("refused"):
        verdict = Verdict.NOT_SERVED if _lacks_responses(words.encode()) else Verdict.REFUSED
        return Finding(verdict, note.removeprefix("refused; "))
    if status != 200:
        verdict = {
            401: Verdict.BAD_KEY,
            402: Verdict.NO_BALANCE,
            403: Verdict.BAD_KEY if "key" in words.lower() else Verdict.FAILED,
            404: Verdict.NOT_SERVED,
            405: Verdict.NOT_SERVED,
        }.get(status, Verdict.FAILED)
        return Finding(verdict, f"{status}: {tally.latest_error if status == 502 else words}")
    if note.startswith("skipped"):
        return Finding(Verdict.FAILED, note)
    if tally.latest_error:
        return Finding(Verdict.FAILED, tally.latest_error)
    problems = [m for m in tally.latest_markers if m.startswith(("[failed", "[search unavailable"))]
    calls = [marker for marker in tally.latest_markers if marker not in problems]
    if len(calls) > sum(problem.startswith("[failed") for problem in problems):
        return Finding(Verdict.SEARCHED, calls[0])
    if problems:
        return Finding(Verdict.FAILED, problems[-1])
    return Finding(Verdict.IGNORED, "the answer came with a 200, but without a search")
