"""The client: it asks, notes when each piece of the reply came, and checks the reply."""

import http.client
import re
import ssl
import time
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import urlsplit

import psutil

from bench.script import FIRST, INSTANT, LAST, OFFERED, SPOKE
from bench.workloads import KB, request
from channels.ways import ENDPOINTS
from tests.sdks import FLASH

KEY = "sk-bench-0123456789abcdef0123456789"
_HEADERS = {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"}
_PATIENCE_SECONDS = 60


class CheckFailed(Exception):
    pass


@dataclass
class Heard:
    pieces: list
    """Pairs of the seconds since the request began, and bytes."""

    @property
    def text(self):
        return b"".join(piece for _, piece in self.pieces).decode()

    @property
    def end(self):
        return self.pieces[-1][0]

    @property
    def first_token(self):
        return self.when(FIRST)

    @property
    def longest_gap(self):
        first = self.first_token
        return max(b - a for (a, _), (b, _) in pairwise(self.pieces) if a >= first)

    def when(self, pattern):
        """None if it never came."""
        so_far = b""
        for seconds, piece in self.pieces:
            if re.search(pattern.encode(), so_far := so_far[-200:] + piece):
                return seconds
        return None

    def check(self, *words):
        if missing := [word for word in words if word not in self.text]:
            raise CheckFailed(f"the reply lacks {missing}: {self.text[-1500:]}")
        return self


@dataclass
class Target:
    """One way to reach the model."""

    base_url: str
    form: str
    upstream_form: str
    process: psutil.Process | None = None
    model: str = FLASH
    adds_search: bool = False
    proxy_port: int | None = None
    trust: ssl.SSLContext | None = None
    _connection: http.client.HTTPConnection | None = None

    def request(self, script, size=KB, **options):
        return request(self.form, self.model, script, size, **options)

    def hang_up(self):
        if self._connection:
            self._connection.close()
        self._connection = None

    def warm_up(self):
        """Servers close idle connections, and most measures are not about a handshake."""
        self.hang_up()
        self.ask(self.request(INSTANT))

    def ask(self, content, *words):
        """The model must have answered in full, and have been asked in the expected way."""
        offered = [OFFERED] * self.adds_search
        return self.send(content).check(FIRST, LAST, SPOKE[self.upstream_form], *offered, *words)

    def send(self, content):
        url = urlsplit(self.base_url + ENDPOINTS[self.form])
        connection = self._connection = self._connection or self._connect(url)
        start, pieces = time.perf_counter(), []
        connection.request("POST", url.path, content, _HEADERS)
        with connection.getresponse() as response:
            while piece := response.read1(2**16):
                pieces.append((time.perf_counter() - start, piece))
        if response.status != 200:
            raise CheckFailed(f"{url.geturl()} answered {response.status}: {Heard(pieces).text}")
        return Heard(pieces)

    def _connect(self, url):
        """It dials only with its first request, and so within the measured time."""
        address = url.hostname, self.proxy_port or url.port
        if url.scheme == "http":
            return http.client.HTTPConnection(*address, timeout=_PATIENCE_SECONDS)
        connection = http.client.HTTPSConnection(
            *address, timeout=_PATIENCE_SECONDS, context=self.trust
        )
        if self.proxy_port:
            connection.set_tunnel(url.hostname, url.port)
        return connection
