"""The plans for one request, in the order in which they are tried. The plain request is last."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from channels.route import Route, trust
from channels.ways import Way
from markers.record import Attempt, Fate
from markers.recorder import Recorder
from seekproxy.relay import functions
from seekproxy.relay.research import Limits, Research
from seekproxy.upstream import fit, own_search
from seekproxy.upstream.experience import Experience, Knowledge
from seekproxy.upstream.patch import Patch, repair_for_plain, shows_markers
from seekproxy.upstream.plan import Bridged, Native, Offer, Plan, Relayed, Skip
from seekproxy.wire.bridge.request import Uncarried
from seekproxy.wire.codec import MALFORMED, dumps
from seekproxy.wire.errors import describe_fault
from seekproxy.wire.messages.request import MessagesRequest
from seekproxy.wire.reply import Presentation
from seekproxy.wire.request import Request
from seekproxy.wire.turns import Turn

_OWN_TOOL = "the client declares a search tool of its own"
_NAME_AN_ENGINE = "name an engine, such as --engine free"
_NO_WAY = f"this model has no search of its own here; {_NAME_AN_ENGINE}"


class Unavailable(Exception):
    """The relay lacks something that only the user can give it."""


@dataclass(frozen=True)
class ChannelRequest:
    """One request on a channel, as far as its plans depend on it."""

    route: Route
    url: str
    """Without the query."""
    client_keys: list[str] = field(repr=False)
    opt_out: str | None
    """How the client has asked for no search."""
    engines_named: bool
    start_research: Callable[[Limits, Limits], tuple[Research, int]]
    """With the number of calls that it may make. Raises Unavailable."""


class Ladder:
    def __init__(self, asked: ChannelRequest, knowledge: Knowledge, recorder: Recorder) -> None:
        self._asked = asked
        self._route = asked.route
        self._experience = Experience(knowledge, asked.client_keys, asked.url, asked.route.model)
        self._recorder = recorder
        self._attempts = recorder.record.attempts
        self._beside_functions = False
        self._only_plain_is_left = False

    def plans(self, request: Request, read_afresh: Callable[[], Request]) -> Iterator[Plan]:
        """Each is made only once the one before it has been refused."""
        if reason := self._reason_to_leave_alone(request):
            yield self._skip(request, reason)
            return
        for way in self._ways(request):
            if self._only_plain_is_left:
                break
            if self._is_its_own(request, way):
                yield self._skip(request, self._doubt_about_own_tool(way))
                return
            if reason := fit.misfit(request, way):
                self._note(way, "unfit", reason)
            elif reason := self._experience.why_paused(way):
                self._note(way, "paused", reason)
            else:
                # What we put back may be what is refused, so the way gets a second try without it.
                for remembering in (True, False):
                    if offer := self._try_to_offer(request, way, remembering=remembering):
                        yield offer
                    request = read_afresh()
                    if self._only_plain_is_left or not (offer and offer.restored):
                        break
        yield self._skip(request, *self._why_none_served())

    def refused(self, offer: Offer, status: int, reason: str, *, is_last: bool) -> None:
        self._only_plain_is_left = is_last
        attempt = self._attempts[-1]
        attempt.outcome, attempt.status = "refused", status
        attempt.reason = self._recorder.clean(reason)
        self._experience.refused(offer, attempt, is_last=is_last)

    def worked(self, plan: Plan, round_refusal: str | None, turns: Mapping[str, Turn]) -> None:
        way = plan.way if isinstance(plan, Offer) else None
        if way and round_refusal:
            self._note(way, "refused", round_refusal)
        if not self._recorder.record.error:
            self._experience.worked(
                way, round_refusal and self._recorder.clean(round_refusal), turns
            )

    def _reason_to_leave_alone(self, request: Request) -> str | None:
        if self._asked.opt_out:
            return self._asked.opt_out
        if self._route.channel.search == "off":
            return "search is off for this channel"
        reliable = (way for way in self._route.ways if way.trust == "reliable")
        if own_search.declares_deepseeks(request) or any(
            self._is_its_own(request, way) for way in reliable
        ):
            return _OWN_TOOL
        return fit.fixed_outcome(request)

    def _is_its_own(self, request: Request, way: Way) -> bool:
        """A forced search needs us all the same, since a model that thinks refuses to be forced."""
        is_refused = own_search.forces_search(request) and request.thinks
        return own_search.declares(request, way) and not (
            is_refused and self._route.demands_thinking
        )

    def _doubt_about_own_tool(self, way: Way) -> str:
        reason = f"{_OWN_TOOL}, which is {trust(way, self._beside_functions)} here"
        could_relay = not (self._asked.engines_named or self._route.channel.search)
        return f"{reason}; if it stays idle, {_NAME_AN_ENGINE}" if could_relay else reason

    def _ways(self, request: Request) -> list[Way]:
        beside_functions = self._beside_functions = bool(request.functions)
        ways = self._route.ladder(
            beside_functions=beside_functions, engines_named=self._asked.engines_named
        )
        # Another way would rewrite the history, and so lose the provider's cache of it.
        current = self._experience.recognise(request, ways)
        if any(own_search.declares(request, way) for way in ways) and (
            beside_functions or own_search.forces_search(request)
        ):
            # There the client's own tool is at least as likely to search as another would be.
            ways = [way for way in ways if way.is_relay or own_search.declares(request, way)]
        # But no cache is worth a way that is less sure to search.
        return sorted(
            ways, key=lambda way: (trust(way, beside_functions) != "reliable", way.id != current)
        )

    def _try_to_offer(
        self, request: Request, way: Way, *, remembering: bool
    ) -> Native | Bridged | Relayed | None:
        try:
            offer = self._offer(request, way, remembering=remembering)
        except Uncarried as what:
            self._note(way, "unfit", f"the {way.format.title()} API cannot carry {what}")
        except Unavailable as what:
            self._note(way, "unavailable", str(what))
        except MALFORMED as fault:
            self._note(way, "unfit", f"the request could not be read: {describe_fault(fault)}")
        else:
            self._note(way, "used", has_fee=isinstance(offer, Relayed) and offer.research.has_fee)
            return offer
        return None

    def _offer(
        self, request: Request, way: Way, *, remembering: bool
    ) -> Native | Bridged | Relayed:
        route = self._route
        research, max_calls, query = None, 0, None
        if way.is_relay:
            research, max_calls = self._asked.start_research(*own_search.limits(request))
            query = request.bare_query() if isinstance(request, MessagesRequest) else None
        request.follow_stored_reply(self._experience.recall_stored)
        patch = Patch(request, route, way, self._asked.url)
        patch.clear()
        position = patch.position()
        patch.rename()
        recall = self._experience.recall_for(way) if remembering and position else None
        restored = patch.restore(recall)
        request = patch.request
        reads_pages = bool(research and research.reads_pages)
        patch.declare(functions.declarations(request, reads_pages=reads_pages))
        self._recorder.changed(patch.changes)
        self._recorder.record.ignored = patch.ignored
        common = route, way, dumps(request.body), patch.presentation(), position, restored
        if research:
            return Relayed(
                *common, request=request, research=research, max_calls=max_calls, bare_query=query
            )
        kind = Native if way.format == route.format else Bridged
        return kind(*common, is_in_doubt=trust(way, self._beside_functions) != "reliable")

    def _skip(self, request: Request, reason: str, notice: str | None = None) -> Skip:
        record, route = self._recorder.record, self._route
        record.skipped, record.ignored = self._recorder.clean(reason), []
        repaired = repair_for_plain(request, route)
        repaired |= request.follow_stored_reply(self._experience.recall_stored)
        self._recorder.changed(["Repaired the markers in the history."] * repaired)
        show = None
        if notice or own_search.declares_any(request):
            show = Presentation(
                keeps_items=own_search.declares_any(request),
                markers=shows_markers(request, route),
                notice=notice,
                thinking_key=route.quirks.thinking_key,
            )
        return Skip(dumps(request.body) if repaired else None, show)

    def _why_none_served(self) -> tuple[str, str | None]:
        """A reason for the record, and one for the thinking chain if search was due."""
        for attempt in self._attempts:
            match attempt.outcome:
                case "refused":
                    return f"upstream refused search: {attempt.reason}", attempt.reason
                case "paused":
                    why = f"paused, as upstream keeps refusing search: {attempt.reason}"
                    return why, attempt.reason
                case "unavailable":
                    return attempt.reason, attempt.reason
        if self._attempts:
            return self._attempts[0].reason, None
        if pin := self._route.channel.search:
            return f"{pin}, to which the channel is pinned, is not on this format", None
        return _NO_WAY, None

    def _note(self, way: Way, outcome: Fate, reason: str = "", *, has_fee: bool = False) -> None:
        bridged_to = self._route.bridged_to(way)
        trusted, reason = trust(way, self._beside_functions), self._recorder.clean(reason)
        self._attempts.append(
            Attempt(way.name, outcome, trusted, bridged_to, way.has_fee or has_fee, reason)
        )
