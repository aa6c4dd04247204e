"""The rewriters without a proxy around them."""

from itertools import pairwise

from seekproxy.wire.body import StreamedBody, WholeBody
from seekproxy.wire.bridge.reply import BridgedReply
from seekproxy.wire.chat.reply import ChatReply
from seekproxy.wire.messages.reply import MessagesReply
from seekproxy.wire.reply import Presentation
from seekproxy.wire.responses.reply import ResponsesReply

REWRITERS = {
    "chat": ChatReply,
    "responses": ResponsesReply,
    "messages": MessagesReply,
    "bridge": lambda show, observer: BridgedReply(ChatReply(show, observer)),
}


class Notes:
    def __init__(self):
        self.markers, self.errors, self.faults = [], [], []
        self.marker, self.failed = self.markers.append, self.errors.append

    def cited(self, page):
        pass

    def hid(self, call_id, hidden):
        pass


def rewrite(route, pieces, *, whole=False, show=None, **limit):
    notes = Notes()
    rewriter = REWRITERS[route](show or Presentation(), notes)
    body = (WholeBody if whole else StreamedBody)(rewriter, notes.faults.append, **limit)
    return b"".join([*map(body.feed, pieces), body.finish()]), notes


def cut(data, places):
    edges = [0, *sorted(place % (len(data) + 1) for place in places), len(data)]
    return [data[start:end] for start, end in pairwise(edges)]


def bytewise(data):
    return [data[i : i + 1] for i in range(len(data))]
