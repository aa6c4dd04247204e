"""Happy eyeballs for mitmproxy, which would wait minutes for an address that drops packets."""

import asyncio
import ipaddress
import socket
from typing import Any

_HEAD_START_SECONDS = 0.25


class Dialling:
    def running(self) -> None:
        loop = asyncio.get_running_loop()
        one_by_one = loop.create_connection

        async def racing(protocol: Any, host: Any = None, port: Any = None, **more: Any) -> Any:
            if not _is_name(host) or any(more.values()):
                return await one_by_one(protocol, host, port, **more)
            # asyncio's own race breaks under mitmproxy's eager tasks before Python 3.13.1.
            from aiohappyeyeballs import start_connection

            addresses = await loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            winner = await start_connection(addresses, happy_eyeballs_delay=_HEAD_START_SECONDS)
            return await one_by_one(protocol, sock=winner)

        # mitmproxy dials through asyncio's streams, and has no hook that could supply a socket.
        loop.create_connection = racing  # type: ignore[method-assign, assignment]


def _is_name(host: str | None) -> bool:
    try:
        ipaddress.ip_address(host or "::")
    except ValueError:
        return True
    return False
