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

_OTHER_SOURCES = (
    "openrouter.ai",
    "w1.cn-beijing.maas.aliyuncs.com",
    "api.siliconflow.cn",
    "tokenhub.tencentmaas.com",
)
HOSTS = (*web_apis.ENGINE_HOSTS, *_OTHER_SOURCES, "gateway.example", "elsewhere.example")
FORMATS = {"chat": chat, "responses": responses, "messages": messages}
_ENDINGS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "messages",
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
    connection: object = None

    @property
    def host(self):
        return self.headers.get("host")

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def form(self):
        """A model's format, or "search" or "fetch" for a call to an engine."""
        form = next((form for end, form in _ENDINGS.items() if self.path.endswith(end)), None)
        is_engine = not form and web_apis.engine_of(self.host, self.path)
        return web_apis.call_of(self)[1] if is_engine else form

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
    if not rules.thinks(body):
        steps = [step for step in steps if not isinstance(step, Think)]
    arguments = body, steps, reply.ending, tool, reply.context
    if body.get("stream"):
        return Raw(reply.edit(FORMATS[form].stream(*arguments)), **reply.transport)
    pieces = reply.edit([encode(FORMATS[form].whole(*arguments))])
    return Raw(pieces, **{"content_type": "application/json", **reply.transport})


class Simulator:
    def __init__(self, folder):
        authority = trustme.CA()
        self.ca_file = folder / "simulator-ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        self._certificate = authority.issue_cert(*HOSTS, "localhost", "127.0.0.1")
        self._tls = self._tls_context()
        self.reset()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.port, self.tls_port = self._listen(None), self._listen(self._tls)
        self.url = f"http://127.0.0.1:{self.port}"

    def reset(self):
        self.requests, self.web_requests, self.tunnels = [], [], []
        self._queue = deque()
        self.connections = 0
        self.respond = lambda request: Reply(Say("Hello."))
        """Answers once the queue is empty."""
        self.respond_to_web = web_apis.answer
        self.honours = rules.honoured_tool
        self.refuses = lambda request: None
        """A gateway's further rules: a Raw to answer with, or None."""
        self.strict = True

    def play(self, *replies):
        self._queue.extend(replies)

    def listen_demanding(self, client_authority):
        """A TLS port that admits only clients with a certificate from this authority."""
        tls = self._tls_context()
        client_authority.configure_trust(tls)
        tls.verify_mode = ssl.CERT_REQUIRED
        return self._listen(tls)

    def _tls_context(self):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._certificate.configure_cert(tls)
        return tls

    def _listen(self, tls):
        start = asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=tls, backlog=2048)
        server = asyncio.run_coroutine_threadsafe(start, self._loop).result()
        return server.sockets[0].getsockname()[1]

    async def _serve(self, reader, writer):
        self.connections += 1
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                request = await _read_request(reader)
                request.connection = writer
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
        if form in ("search", "fetch"):
            return self.refuses(request) or self.respond_to_web(request)
        if not form or request.method != "POST":
            return self._queue.popleft() if self._queue else Raw.error(404, "no such path")
        if refusal := self.refuses(request) or (self.strict and self._refusal(request)):
            return refusal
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
            if not rules.serves(request.host, request.path, request.form):
                return Raw.error(404, "no such path")
            reason = next(rules.refusals(request.form, request.json), None)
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
    chunked, pieces = raw.status and raw.framing in ("chunked", "trailers"), raw.pieces
    if raw.framing == "length":
        pieces = [compress(b"".join(pieces)) + finish()]
        headers["Content-Length"] = len(pieces[0])
        compress, finish = _compressor(None)
    elif chunked:
        headers["Transfer-Encoding"] = "chunked"
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    if raw.status:
        writer.write(f"HTTP/1.1 {raw.status} Simulated\r\n{head}\r\n".encode())
    if request.method == "HEAD":
        return True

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
