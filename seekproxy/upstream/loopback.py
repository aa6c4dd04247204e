"""The pipe through which the sender's replies reach mitmproxy.

mitmproxy streams only what comes from a connection, and makes one request for a flow. So a flow
asks this loopback server for a random path that works once, and is answered at once with a head
that says nothing. The real head is handed over in memory, and only the body goes through here.
"""

import asyncio
import secrets
import socket
from collections.abc import Coroutine

from seekproxy.upstream.http import Headers

_BLANK_HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
_NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
_LONGEST_REQUEST = 4096
# Clients hang up as soon as they have the ending. Reading on keeps upstream's connection warm.
_GRACE_SECONDS = 2


class Outlet:
    """One reply on its way to the client."""

    def __init__(self) -> None:
        self.path = f"/{secrets.token_urlsafe(24)}"
        self.head: tuple[int, str, Headers] | None = None
        self.has_ending = False
        self.settled = asyncio.Event()
        """Set once there is a head, or once it is clear that none will come."""
        self.has_room = asyncio.Event()
        self._transport: asyncio.WriteTransport | None = None
        self._task: asyncio.Task[None] | None = None

    def fill_with(self, work: Coroutine[None, None, None]) -> None:
        self._task = asyncio.create_task(work, name="seekproxy exchange")
        self._task.add_done_callback(lambda _: self.settled.set())

    def attach(self, transport: asyncio.WriteTransport) -> None:
        self._transport = transport
        transport.write(_BLANK_HEAD)
        self.has_room.set()

    def hang_up(self) -> None:
        self._transport = None
        self.has_room.set()
        if self._task and not self._task.done():
            if self.has_ending:
                asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._task.cancel)
            else:
                self._task.cancel()

    def begin(self, status: int, reason: str, headers: Headers) -> None:
        self.head = status, reason, headers
        self.settled.set()

    def has_its_ending(self) -> None:
        self.has_ending = True

    async def write(self, data: bytes) -> None:
        if not self.has_room.is_set():
            await self.has_room.wait()
        if self._transport and not self._transport.is_closing():
            self._transport.write(b"%x\r\n%b\r\n" % (len(data), data))

    async def end(self) -> None:
        await self.write(b"")
        self._transport = None

    async def break_off(self) -> None:
        """The client then sees a broken connection, as it would have without us."""
        await self.has_room.wait()
        if self._transport:
            self._transport.close()


class _Connection(asyncio.Protocol):
    """It speaks only to mitmproxy, which sends one request without a body at a time."""

    def __init__(self, waiting: dict[str, Outlet]) -> None:
        self._waiting = waiting
        self._request = b""
        self._outlet: Outlet | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.WriteTransport)
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._request += data
        if not self._request.endswith(b"\r\n\r\n") and len(self._request) < _LONGEST_REQUEST:
            return
        path, self._request = self._request.partition(b" ")[2].partition(b" ")[0], b""
        if outlet := self._waiting.pop(path.decode("latin-1"), None):
            self._outlet = outlet
            outlet.attach(self._transport)
        else:
            self._transport.write(_NOT_FOUND)
            self._transport.close()

    def pause_writing(self) -> None:
        if self._outlet:
            self._outlet.has_room.clear()

    def resume_writing(self) -> None:
        if self._outlet:
            self._outlet.has_room.set()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._outlet:
            self._outlet.hang_up()


class Loopback:
    def __init__(self) -> None:
        self._waiting: dict[str, Outlet] = {}
        # Listening at once lets a first request wait in the backlog while the task starts.
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        # Otherwise a small write waits 40 ms for the one before it to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port: int = self._socket.getsockname()[1]
        self._task = asyncio.create_task(self._serve(), name="seekproxy loopback")

    def open(self) -> Outlet:
        outlet = Outlet()
        self._waiting[outlet.path] = outlet
        return outlet

    def withdraw(self, outlet: Outlet) -> None:
        self._waiting.pop(outlet.path, None)
        outlet.hang_up()

    def close(self) -> None:
        self._task.cancel()

    async def _serve(self) -> None:
        server = await asyncio.get_running_loop().create_server(
            lambda: _Connection(self._waiting), sock=self._socket, backlog=socket.SOMAXCONN
        )
        try:
            await asyncio.Event().wait()
        finally:
            server.close()
