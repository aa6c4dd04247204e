"""The three API formats, each as the set of classes that speak it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from seekproxy.wire import sse
from seekproxy.wire.bridge.messages_reply import FromMessages
from seekproxy.wire.bridge.reply import BridgedReply
from seekproxy.wire.bridge.responses_reply import FromResponses
from seekproxy.wire.chat.fold import ChatFold
from seekproxy.wire.chat.reply import ChatReply
from seekproxy.wire.chat.request import ChatRequest
from seekproxy.wire.chat.rounds import ChatRounds
from seekproxy.wire.codec import Json
from seekproxy.wire.messages.fold import MessagesFold
from seekproxy.wire.messages.reply import MessagesReply
from seekproxy.wire.messages.request import MessagesRequest
from seekproxy.wire.messages.rounds import MessagesRounds
from seekproxy.wire.reply import MarkingRewriter
from seekproxy.wire.request import Request
from seekproxy.wire.responses.fold import ResponsesFold
from seekproxy.wire.responses.reply import ResponsesReply
from seekproxy.wire.responses.request import ResponsesRequest
from seekproxy.wire.responses.rounds import ResponsesRounds
from seekproxy.wire.rounds import Rounds
from seekproxy.wire.stage import Fold
from seekproxy.wire.writer import Writer


@dataclass(frozen=True)
class WireFormat:
    request: type[Request]
    rewriter: type[MarkingRewriter]
    rounds: type[Rounds]
    fold: type[Fold]
    encode: Callable[[Json], bytes]

    def writer(self, *, streams: bool) -> Writer:
        return Writer(self.encode, self.fold(), streams=streams)


FORMATS: Mapping[str, WireFormat] = {
    "chat": WireFormat(ChatRequest, ChatReply, ChatRounds, ChatFold, sse.unnamed),
    "responses": WireFormat(
        ResponsesRequest, ResponsesReply, ResponsesRounds, ResponsesFold, sse.named
    ),
    "messages": WireFormat(MessagesRequest, MessagesReply, MessagesRounds, MessagesFold, sse.named),
}

BRIDGES: Mapping[str, type[BridgedReply]] = {"responses": FromResponses, "messages": FromMessages}
"""By the format in which upstream replies to a Chat client."""
