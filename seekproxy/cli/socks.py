"""An HTTP proxy on loopback that leads into a SOCKS one, since mitmproxy chains only to HTTP."""

import asyncio
import re
from contextlib import closing, suppress
from functools import partial
from urllib.parse import urlsplit

from python_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError, ProxyType
from python_socks.async_.asyncio import Proxy

from channels.urls import BaseUrl
from seekproxy.cli.outer_proxy import Socks
from seekproxy.proxy import endurance, log

_PIECE = 2**16
_BACKLOG = 1024
_SCHEME_AND_HOST = re.compile(rb"^http://[^/?]*/?")


async def start_adapter(socks: Socks) -> asyncio.Server:
    return await asyncio.start_server(partial(_serve, socks), "127.0.0.1", 0, backlog=_BACKLOG)


async def _serve(socks: Socks, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    hung_up = OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError
    with closing(writer), suppress(*hung_up, ValueError):
        host, port, head = _destination(await reader.readuntil(b"\r\n\r\n"))
        try:
            connected = await _client(socks).connect(host, port)
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError, OSError, EOFError) as error:
            failed = f"the SOCKS proxy at {socks.host}:{socks.port} failed"
            log.warning(f"{failed} for {host}: {error}")
            endurance.troubles.add(f"{failed} for some connections; the log says why")
            writer.write(b"HTTP/1.1 502 The SOCKS proxy failed\r\nContent-Length: 0\r\n\r\n")
            return
        far_reader, far_writer = await asyncio.open_connection(sock=connected)
        with closing(far_writer):
            if head:
                far_writer.write(head)
            else:
                writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


def _client(socks: Socks) -> Proxy:
    version = ProxyType.SOCKS4 if socks.scheme.startswith("socks4") else ProxyType.SOCKS5
    # Where a SOCKS proxy is needed, local DNS often lies. Only plain SOCKS4 cannot take a name.
    remote_names = socks.scheme != "socks4"
    return Proxy(version, socks.host, socks.port, socks.user, socks.password, remote_names)


def _destination(head: bytes) -> tuple[str, int, bytes | None]:
    """The host and the port, and for plain HTTP the head as that host should get it."""
    first_line, *fields = head.split(b"\r\n")[:-2]
    method, target, version = first_line.split()
    if method == b"CONNECT":
        address = urlsplit(f"//{target.decode()}")
        return address.hostname or "", address.port or 443, None
    origin = BaseUrl.parse(f"http://{urlsplit(target.decode('latin-1')).netloc}")
    first_line = b" ".join([method, _SCHEME_AND_HOST.sub(b"/", target), version])
    if not any(field.lower().startswith(b"upgrade:") for field in fields):
        # Only a connection's first request is read here, so there must be no second.
        fields = [field for field in fields if not field.lower().startswith(b"connection:")]
        fields.append(b"Connection: close")
    return origin.host, origin.port, b"\r\n".join([first_line, *fields, b"", b""])


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while piece := await reader.read(_PIECE):
        writer.write(piece)
        await writer.drain()
    writer.write_eof()
