"""A TCP forwarder that makes a server on loopback seem far away. Its bandwidth has no limit."""

import asyncio
import socket
import time
from contextlib import closing, suppress

ROUND_TRIP = 0.1


async def forward(address, client_reader, client_writer):
    # Loopback connects at once. A real client could send nothing for one round trip.
    connected = time.monotonic() + ROUND_TRIP
    server_reader, server_writer = await asyncio.open_connection(*address)
    await asyncio.gather(
        _carry(client_reader, server_writer, connected),
        _carry(server_reader, client_writer, connected),
    )


async def _carry(reader, writer, connected):
    writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    under_way = asyncio.Queue()

    async def take():
        with suppress(OSError):
            while data := await reader.read(2**20):
                under_way.put_nowait((max(time.monotonic(), connected) + ROUND_TRIP / 2, data))
        under_way.put_nowait(None)

    async def deliver():
        with closing(writer):
            while packet := await under_way.get():
                await asyncio.sleep(packet[0] - time.monotonic())
                writer.write(packet[1])

    await asyncio.gather(take(), deliver())
