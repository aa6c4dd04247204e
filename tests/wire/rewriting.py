"""The stages of a reply, without a proxy around them."""

from dataclasses import dataclass, field
from itertools import pairwise

from markers.lines import Action
from markers.record import Record
from markers.recorder import Recorder
from seekproxy.wire.formats import BRIDGES, FORMATS
from seekproxy.wire.reader import Reader
from seekproxy.wire.reply import Presentation

ROUTES = {
    "chat": ("chat", "chat"),
    "responses": ("responses", "responses"),
    "messages": ("messages", "messages"),
    "responses bridge": ("chat", "responses"),
    "messages bridge": ("chat", "messages"),
}
"""The client's format, and upstream's."""


@dataclass
class Notes:
    record: Record
    faults: list = field(default_factory=list)

    @property
    def markers(self):
        return [Action(call.kind, call.terms).line() for call in self.record.calls]


def rewrite(route, pieces, *, whole=False, show=None, **limit):
    ours, theirs = ROUTES[route]
    notes = Notes(Record("source", ours, started=0))
    writer = FORMATS[ours].writer(streams=not whole)
    stage = FORMATS[ours].rewriter(show or Presentation(), Recorder(notes.record, []), writer)
    handling = "patched" if ours == theirs else "bridged"
    if handling == "bridged":
        stage = BRIDGES[theirs](stage)
    reader = Reader(FORMATS[theirs].fold, stage, writer, handling, notes.faults.append, **limit)
    for piece in pieces:
        reader.feed(piece)
    reader.finish()
    writer.finish(notes.faults.append)
    return writer.take(), notes


def cut(data, places):
    edges = [0, *sorted(place % (len(data) + 1) for place in places), len(data)]
    return [data[start:end] for start, end in pairwise(edges)]


def bytewise(data):
    return [data[i : i + 1] for i in range(len(data))]
