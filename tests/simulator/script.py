"""What the simulated model does in one reply, and how that reply travels."""

import json
import threading
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


@dataclass
class Think:
    text: str


@dataclass
class Say:
    text: str
    cites: tuple = ()
    """Pairs of title and URL."""
    phase: str = "final_answer"


@dataclass
class Web:
    """Played only if the request has a tool that the model honours. Neighbours are parallel."""

    action: dict
    error: str | None = None
    kind: str = "deep_search"
    id: str = field(default_factory=lambda: new_id("srvtoolu"))
    found: tuple = ()
    """Pairs of title and URL."""

    @property
    def sources(self):
        """The last is no web page, so it shows only where the native items do."""
        pages = [{"type": "url", "url": url, "title": title} for title, url in self.found]
        return [*pages, {"type": "api", "url": "", "title": "NATIVE-RESULT"}]


@dataclass
class Call:
    name: str
    input: dict | str = field(default_factory=dict)
    id: str = field(default_factory=lambda: new_id("call"))

    @property
    def arguments(self):
        return self.input if isinstance(self.input, str) else json.dumps(self.input)


def search(*queries, error=None, found=()):
    return Web({"type": "search", "queries": list(queries)}, error, found=found)


def open_page(url, error=None):
    return Web({"type": "open_page", "url": url}, error)


class Gate(threading.Event):
    """Among the pieces of a body: upstream goes on only when the test sets it."""


RESET = object()
"""Among the pieces of a body: upstream drops the connection."""


@dataclass
class Raw:
    pieces: Iterable
    """Bytes, a Gate, RESET, or a number of seconds to wait."""
    status: int | None = 200
    """None to send no head: the pieces are then all that goes over the connection."""
    content_type: str = "text/event-stream"
    framing: str = "chunked"
    """Or "length", "trailers" or "close"."""
    encoding: str | None = None
    headers: dict = field(default_factory=dict)

    @classmethod
    def json(cls, body, status=200, **more):
        return cls([json.dumps(body).encode()], status, "application/json", "length", **more)

    @classmethod
    def error(cls, status, message, **more):
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": None}
        return cls.json({"error": error}, status, **more)


class Reply:
    def __init__(self, *steps, ending="stop", edit: Callable = list, context=100, **transport):
        """`ending` is "stop", "length" or "error". `edit` changes the list of frames.

        `context` is the input tokens of each inference step.
        """
        self.steps, self.ending, self.edit, self.transport = steps, ending, edit, transport
        self.context = context


def billed(steps, context):
    """Input and cached tokens, summed over the inference steps as DeepSeek sums them."""
    count = 1
    for step in runs(steps):
        if isinstance(step, Call):
            # The reply ends before the model reads the results of this step.
            break
        count += isinstance(step, list)
    return context * count, context * 64 // 100 * count


def tokens(text, size=5):
    return [text[start : start + size] for start in range(0, len(text), size)]


def runs(steps):
    """The steps, with neighbouring web calls gathered in a list."""
    gathered = []
    for step in steps:
        if not isinstance(step, Web):
            gathered.append(step)
        elif gathered and isinstance(gathered[-1], list):
            gathered[-1].append(step)
        else:
            gathered.append([step])
    return gathered


def encode(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def named_frames(events):
    return [
        b"event: %b\ndata: %b\n\n" % (event["type"].encode(), encode(event)) for event in events
    ]


FAILURE = "the model fell over"
