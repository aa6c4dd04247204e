"""What an engine is: it builds a request and reads the reply, and does no I/O."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from channels.urls import BaseUrl
from seekproxy.relay.engines.refusals import NO_PAGE, Cause, Refusal
from seekproxy.relay.transport import HttpRequest
from seekproxy.wire.codec import Json, dumps

OUR_NAME = "seekproxy"
HITS_ASKED = 10
HIT_CHARACTERS = 1_500
PAGE_CHARACTERS = 1_000_000
MAX_QUERY = 1_000

Question = TypeVar("Question")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Query:
    text: str
    allowed: tuple[str, ...] = ()
    """Like `blocked`, only a hint: the lists are enforced on the results."""
    blocked: tuple[str, ...] = ()

    def with_operators(self, limit: int) -> str:
        """Without `site:`, an allow list would leave few of any query's results."""
        sites = " OR ".join(f"site:{domain}" for domain in self.allowed)
        fits = len(self.text) + len(sites) < limit
        return f"{self.text} {sites}" if sites and fits and "site:" not in self.text else self.text

    def domain_filter(self, include: str, exclude: str, most: int) -> Json:
        """One list, as some engines refuse both. Part of an allow list would hide good results."""
        if 0 < len(self.allowed) <= most:
            return {include: self.allowed}
        return {exclude: self.blocked[:most]} if self.blocked else {}


@dataclass(frozen=True)
class Document:
    """A search's hit, or a whole page."""

    url: str
    title: str
    text: str
    date: str


def document(url: object, title: object, text: object, date: object = None) -> Document:
    """Engines leave out any field, or give it as null. A text may come as a list of excerpts."""
    if isinstance(text, list):
        text = "\n".join(part for part in text if isinstance(part, str))
    return Document(*(part if isinstance(part, str) else "" for part in (url, title, text, date)))


def results(answer: Json) -> list[Json]:
    """Only an empty list means that nothing was found."""
    found = answer["results"]
    if not isinstance(found, list):
        raise TypeError("the results are not a list")
    return found


def no_page(quote: object = None) -> Refusal:
    return Refusal(NO_PAGE, "could not read the page", str(quote or ""))


@dataclass(frozen=True)
class Endpoint:
    base: BaseUrl
    key: str | None = field(repr=False)

    @property
    def bearer(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    @property
    def key_header(self) -> dict[str, str]:
        return {"x-api-key": self.key} if self.key else {}

    def get(self, target: str, headers: Mapping[str, str]) -> HttpRequest:
        return self._request("GET", target, headers, None)

    def post(self, target: str, body: Json, headers: Mapping[str, str]) -> HttpRequest:
        headers = {"Content-Type": "application/json", **headers}
        return self._request("POST", target, headers, dumps(body))

    def _request(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes | None
    ) -> HttpRequest:
        headers = {"User-Agent": OUR_NAME, "Accept": "application/json", **headers}
        return HttpRequest(method, self.base, target, headers, body)


@dataclass(frozen=True)
class Api(Generic[Question, Answer]):
    request: Callable[[Endpoint, Question], HttpRequest]
    read: Callable[[bytes], Answer]
    """Reads the body of a 200. Raises Refusal, or one of MALFORMED."""
    causes: Mapping[int, Cause] = field(default_factory=dict)
    """The statuses that have a meaning of their own here."""


@dataclass(frozen=True)
class Engine:
    home: BaseUrl | None
    """The vendor's own address, the only one that gets a key which the user did not assign."""
    search: Api[Query, list[Document]] | None = None
    pages: Api[str, Document] | None = None
    key_env: str | None = None
    """The variable in which the vendor's own tools look for the key."""
    needs_key: bool = False
    charges: bool = True
    """Whether a call made with a key has a fee."""
    charges_for_nothing_found: bool = True
    max_query: int = MAX_QUERY
    pasted_paths: tuple[str, ...] = ()
    """Endings of a `baseUrl` that the requests add by themselves."""
    keyless: "Engine | None" = None
    """What serves in its place when there is no key."""
