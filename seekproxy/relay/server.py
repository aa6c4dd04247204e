"""The loopback server to which mitmproxy sends a relayed request.

mitmproxy makes one upstream request for a flow, and the relay needs several. A job is handed
over in memory under a random path that works once, so the port is of no use to anyone else.
"""

import asyncio
import logging
import secrets
import socket
from collections.abc import Mapping
from contextlib import suppress

import aiohttp
from aiohttp import web

from seekproxy.relay import http
from seekproxy.relay.job import NOT_FORWARDED, Job
from seekproxy.relay.loop import Loop

logger = logging.getLogger("seekproxy")


class _Connection:
    def __init__(self, request: web.BaseRequest) -> None:
        self._request = request
        self.response = web.StreamResponse(headers={"Content-Type": "application/json"})

    def set_headers(self, headers: Mapping[str, str]) -> None:
        kept = [(k, v) for k, v in headers.items() if k.lower() not in NOT_FORWARDED]
        self.response = web.StreamResponse(headers=kept)

    async def write(self, data: bytes, status: int = 200) -> None:
        if not self.response.prepared:
            self.response.set_status(status)
            await self.response.prepare(self._request)
        if data:
            await self.response.write(data)


class Server:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        # Listening at once lets a first request wait in the backlog while the task starts.
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self.port: int = self._socket.getsockname()[1]
        self._task = asyncio.create_task(self._serve(), name="seekproxy relay")

    def offer(self, job: Job) -> str:
        """The path under which the job can be fetched."""
        path = f"/{secrets.token_urlsafe(24)}"
        self._jobs[path] = job
        return path

    def withdraw(self, path: str) -> None:
        self._jobs.pop(path, None)

    def close(self) -> None:
        self._task.cancel()

    async def _serve(self) -> None:
        async with http.new_session() as session:

            async def handle(request: web.BaseRequest) -> web.StreamResponse:
                return await self._handle(session, request)

            server = web.Server(handle, handler_cancellation=True, access_log=None)
            runner = web.ServerRunner(server, shutdown_timeout=0.1)
            await runner.setup()
            try:
                await web.SockSite(runner, self._socket, backlog=socket.SOMAXCONN).start()
                await asyncio.Event().wait()
            finally:
                await runner.cleanup()

    async def _handle(
        self, session: aiohttp.ClientSession, request: web.BaseRequest
    ) -> web.StreamResponse:
        job = self._jobs.pop(request.path, None)
        if job is None:
            return web.Response(status=404)
        client = _Connection(request)
        loop = Loop(job, session, client)
        with suppress(ConnectionError):
            try:
                await loop.run()
            except ConnectionError:
                raise
            except Exception:
                logger.exception("seekproxy: the relay failed")
                await loop.fail("seekproxy's relay failed; its log has the cause")
        return client.response
