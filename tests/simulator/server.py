"""The simulator's HTTP, written by hand so that it can misbehave in any way.

`port` speaks plain HTTP and is also an HTTP proxy that knows a few host names and refuses all
others, so that clients with stock settings reach it and nothing leaves loopback.
"""

import asyncio
import json
import socket
import ssl
import struct
import sys
import threading
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

import brotli
import trustme

from tests.simulator import chat, messages, responses, rules, web_apis
from tests.simulator.script import RESET, Gate, Raw, Reply, Say, Think, Web, encode

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HOSTS = ("api.deepseek.com", "opencode.ai", "gateway.example", "elsewhere.example")
FORMATS = {"chat": chat, "responses": responses, "messages": messages}
_ENDINGS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "messages",
    "/v1/tools/search": "search",
    "/v1/tools/fetch": "fetch",
}


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes
    status: int | None = None
    abandoned: bool = False
    """Whether the other side hung up before the reply was complete."""

    @property
    def host(self):
        return self.headers.get("host")

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def form(self):
        return next((form for end, form in _ENDINGS.items() if self.path.endswith(end)), None)

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers.get("authorization", "")[7:]

    @cached_property
    def json(self):
        return json.loads(self.body)


def render(form, body, reply, tool):
    steps = [step for step in reply.steps if tool or not isinstance(step, Web)]
    if not tool:
        steps = [Say(step.text) if isinstance(step, Say) else step for step in steps]
    switch = body.get("thinking") or body.get("reasoning") or {}
    if "disabled" in switch.values() or "none" in switch.values():
        steps = [step for step in steps if not isinstance(step, Think)]
    arguments = body, steps, reply.ending, tool
    if body.get("stream"):
        return Raw(reply.edit(FORMATS[form].stream(*arguments)), **reply.transport)
    pieces = reply.edit([encode(FORMATS[form].whole(*arguments))])
    return Raw(pieces, **{"content_type": "application/json", **reply.transport})


class Simulator:
    def __init__(self, folder):
        authority = trustme.CA()
        self.ca_file = folder / "simulator-ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(*HOSTS, "localhost", "127.0.0.1").configure_cert(self._tls)
        self.reset()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.port, self.tls_port = self._listen(None), self._listen(self._tls)
        self.url = f"http://127.0.0.1:{self.port}"

    def reset(self):
        self.requests, self.web_requests, self.tunnels = [], [], []
        self._queue = deque()
        self.respond = lambda request: Reply(Say("Hello."))
        """Answers once the queue is empty."""
        self.respond_to_web = web_apis.usual_answer
        self.honours = rules.honoured_tool
        self.refuses = lambda request: None
        """A gateway's further rules: a Raw to answer with, or None."""
        self.strict = True

    def play(self, *replies):
        self._queue.extend(replies)

    def _listen(self, tls):
        start = asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=tls, backlog=2048)
        server = asyncio.run_coroutine_threadsafe(start, self._loop).result()
        return server.sockets[0].getsockname()[1]

    async def _serve(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                request = await _read_request(reader)
                if request.method == "CONNECT":
                    self.tunnels.append(request)
                    if request.target.removesuffix(":443") not in HOSTS:
                        await _send(Raw.error(403, "no such host"), request, reader, writer)
                        break
                    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    await writer.start_tls(self._tls)
                elif not await _send(self._answer(request), request, reader, writer):
                    break
        writer.close()

    def _answer(self, request):
        form = request.form
        (self.web_requests if form in ("search", "fetch") else self.requests).append(request)
        if not form or request.method != "POST":
            return self._queue.popleft() if self._queue else Raw.error(404, "no such path")
        if refusal := self.refuses(request) or (self.strict and self._refusal(request)):
            return refusal
        if form in ("search", "fetch"):
            return self.respond_to_web(request)
        reply = self._queue.popleft() if self._queue else self.respond(request)
        if isinstance(reply, Raw):
            return reply
        return render(form, request.json, reply, self.honours(form, request.json))

    def _refusal(self, request):
        if not request.key.startswith("sk-"):
            return Raw.error(401, f"Your api key: {request.key} is invalid")
        if "/go/" in request.path and "x-opencode-session" not in request.headers:
            return Raw.error(400, "x-opencode-session is missing")
        try:
            if request.form in FORMATS:
                reason = next(rules.refusals(request.form, request.json), None)
            else:
                reason = web_apis.refusal(request.form, request.json)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            reason = "the body is malformed"
        return reason and Raw.error(400, reason)


async def _read_request(reader):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[:-2]
    headers = {k.lower(): v.strip() for k, _, v in (line.partition(":") for line in lines)}
    body = await reader.readexactly(int(headers.get("content-length", 0)))
    while "transfer-encoding" in headers:
        size = int(await reader.readline(), 16)
        body += (await reader.readexactly(size + 2))[:-2]
        if not size:
            break
    return Request(*first.split()[:2], headers, body)


def _compressor(encoding):
    """Functions that compress and flush one piece, and that end the body."""
    if encoding == "gzip":
        gzip = zlib.compressobj(wbits=31)
        return lambda data: gzip.compress(data) + gzip.flush(zlib.Z_SYNC_FLUSH), gzip.flush
    if encoding == "br":
        br = brotli.Compressor(quality=4)
        return lambda data: br.process(data) + br.flush(), br.finish
    if encoding == "zstd":
        z = zstd.ZstdCompressor()
        return lambda data: z.compress(data, z.FLUSH_BLOCK), z.flush
    return bytes, bytes


async def _send(raw, request, reader, writer):
    """True if the connection can serve another request."""
    request.status = raw.status
    compress, finish = _compressor(raw.encoding)
    headers = {"Content-Type": raw.content_type, **raw.headers}
    if raw.encoding:
        headers["Content-Encoding"] = raw.encoding
    chunked, pieces = raw.framing in ("chunked", "trailers"), raw.pieces
    if raw.framing == "length":
        pieces = [compress(b"".join(pieces)) + finish()]
        headers["Content-Length"] = len(pieces[0])
        compress, finish = _compressor(None)
    elif chunked:
        headers["Transfer-Encoding"] = "chunked"
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    writer.write(f"HTTP/1.1 {raw.status} Simulated\r\n{head}\r\n".encode())

    def write(data):
        if data:
            writer.write(b"%x\r\n%b\r\n" % (len(data), data) if chunked else data)

    for piece in pieces:
        while isinstance(piece, Gate) and not piece.is_set() and not reader.at_eof():
            await asyncio.sleep(0.01)
        if reader.at_eof() or writer.is_closing():
            request.abandoned = True
            return False
        if piece is RESET:
            # The pause lets what was written arrive first; the option makes it a true reset.
            await asyncio.sleep(0.05)
            linger = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            writer.get_extra_info("socket").setsockopt(*linger)
            writer.transport.abort()
            return False
        if isinstance(piece, bytes):
            write(compress(piece))
            await writer.drain()
        elif not isinstance(piece, Gate):
            await asyncio.sleep(piece)
    write(finish())
    if chunked:
        writer.write(b"0\r\nX-Cost: 1\r\n\r\n" if raw.framing == "trailers" else b"0\r\n\r\n")
    return raw.framing != "close"
