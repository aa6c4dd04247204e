"""The stand-ins in a process of their own. It prints its ports, and ends with its input."""

import asyncio
import socket
import ssl
import sys
import time
from functools import partial

import trustme
from aiohttp import web

from bench import distance, model
from bench.script import Script
from channels.ways import ENDPOINTS

_END_BYTES = 2**17


async def _ends_of(request):
    """All that the model looks for is there. Scanning 8 MB would stall its other streams."""
    head = tail = b""
    async for piece in request.content.iter_any():
        if len(head) < _END_BYTES:
            head += piece
        else:
            tail = tail[-_END_BYTES:] + piece
    return head + tail


async def _complete(form, request):
    content, start = await _ends_of(request), time.monotonic()
    try:
        kind, pieces = model.reply(form, content, not request.path.startswith("/relay"))
    except ValueError as fault:
        return web.json_response({"error": {"message": str(fault)}}, status=418)
    response = web.StreamResponse(headers={"Content-Type": kind})
    for due, piece in pieces:
        # Against the clock, so that one late token does not make all later ones late.
        if (early := start + due - time.monotonic()) > 0:
            await asyncio.sleep(early)
        await response.prepare(request)
        await response.write(piece)
    return response


async def _search(request):
    query = request.query.get("q") or (await request.json())["query"]
    await asyncio.sleep(Script.named_in(query.encode()).engine_ms / 1e3)
    return web.Response(body=model.hits(query), content_type="application/json")


async def _serve(ca_file):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    app = web.Application()
    for form, ending in ENDPOINTS.items():
        app.router.add_post("/{base:.*}" + ending, partial(_complete, form))
    app.router.add_get("/search", _search)
    app.router.add_post("/api/web_search", _search)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
    await runner.setup()
    plain, secure, far = sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]
    await web.SockSite(runner, plain).start()
    await web.SockSite(runner, secure, ssl_context=tls).start()
    await asyncio.start_server(partial(distance.forward, secure.getsockname()), sock=far)
    print(*(each.getsockname()[1] for each in sockets), flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(_serve(sys.argv[1]))
