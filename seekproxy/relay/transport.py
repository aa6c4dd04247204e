"""How an engine's request reaches the outside. The sender supplies the function that does it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from channels.urls import BaseUrl


@dataclass(frozen=True)
class HttpRequest:
    method: str
    base: BaseUrl
    target: str
    """What follows the base URL's path: the rest of the path, and the query, already encoded."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    body: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    """With names in lower case."""
    body: bytes


class Unreachable(Exception):
    """No whole reply came. The message quotes no key and no password, so it is safe to show."""


Fetch = Callable[[HttpRequest], Awaitable[HttpReply]]
"""Follows no redirect, keeps no cookie, bounds the reply's size, and raises only Unreachable."""
