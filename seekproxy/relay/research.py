"""The model's searches and page reads in one reply. Engines fetch the pages; we never do."""

import asyncio
import math
import re
from dataclasses import dataclass, replace

from channels.relay import RelaySettings
from markers.lines import one_line
from markers.record import Page
from markers.redaction import SHORTEST_FOR_THE_WEB, scrub
from seekproxy.relay import excerpts
from seekproxy.relay.accounts import Account, Caller, Limits, Unusable, accounts
from seekproxy.relay.cooldowns import Cooldowns
from seekproxy.relay.domains import DomainLists, host_of, page_id
from seekproxy.relay.engines.engine import MAX_QUERY, Answer, Document, Query, Question
from seekproxy.relay.fallback import PAGES, SEARCH, EngineCall, Fallback, Result
from seekproxy.relay.transport import Fetch

__all__ = ["Caller", "Cooldowns", "Limits", "Outcome", "Research", "failed"]

_MOST_HITS_READ = 3 * excerpts.MAX_HITS
_UP_TO_A_WORDS_END = re.compile(r".*\S(?=\s)|.*[\u3000-\u9fff]")

_SearchCall = EngineCall[Query, list[Document]]


@dataclass(frozen=True)
class Outcome:
    text: str
    """What the model reads."""
    pages: tuple[Page, ...] = ()
    failure: str | None = None
    """The code that the marker shows."""
    unavailable: str | None = None
    """Why further searches in this reply would fail too."""
    engine: str | None = None
    paid_calls: int = 0
    notes: tuple[str, ...] = ()
    """For the user: the engines that were passed over, and why."""


def failed(code: str, advice: str) -> Outcome:
    return Outcome(f"Error ({code}): {advice}", failure=code)


class Research:
    """Calls may run at once and be cancelled. They take arguments as the model wrote them."""

    def __init__(
        self, settings: RelaySettings, caller: Caller, fetch: Fetch, cooldowns: Cooldowns
    ) -> None:
        entries = accounts(settings, caller)
        usable = [entry for entry in entries if isinstance(entry, Account)]
        self._searchers = [entry for entry in entries if entry.engine.search]
        self._readers = [entry for entry in entries if entry.engine.pages]
        self.reads_pages = any(account.engine.pages for account in usable)
        self.has_fee = any(account.has_fee for account in usable)
        self.secrets = list(dict.fromkeys(a.endpoint.key for a in usable if a.endpoint.key))
        self.unavailable: str | None = None
        """Why no engine can search at all. A cooldown is no such reason."""
        self._fallback = Fallback(fetch, cooldowns, self.secrets)
        if not any(account.engine.search for account in usable):
            self.unavailable = self._why_no_search()
        self._domains = DomainLists(settings, caller.limits)
        self._page_domains = DomainLists(settings, caller.limits, caller.page_limits)
        self._pages_left = caller.page_limits.max_calls or math.inf
        self._shown: set[tuple[str, ...]] = set()
        self._fetches: dict[tuple[str, ...], asyncio.Task[Result[str, Document]]] = {}
        self._accounted: set[asyncio.Task[Result[str, Document]]] = set()

    async def search(self, query: object) -> Outcome:
        if not (words := _words(query)):
            return failed("invalid_arguments", "Give `query`, a string of a few words.")
        if self._domains.allowed == ():
            return failed("url_not_allowed", "The domain lists leave no site to search.")
        calls = self._search_calls(words)
        if not self.unavailable and not any(isinstance(call, EngineCall) for call in calls):
            most = max(e.engine.max_query for e in self._searchers if isinstance(e, Account))
            return failed("invalid_arguments", f"Give a `query` of at most {most} characters.")
        return await self._search(words, calls)

    async def _search(self, words: str, calls: list[_SearchCall | Unusable]) -> Outcome:
        result = await self._fallback.ask(SEARCH, calls)
        if not result.answered:
            return self._unanswered(result, "No search engine answered.")
        call, hits = result.answered
        account, asked = call.account, call.question.text
        remarks = [] if asked == words else [f"The query was cut to {len(asked)} characters."]
        outcome = await self._of_hits(hits, words, remarks)
        is_paid = account.has_fee and (bool(hits) or account.engine.charges_for_nothing_found)
        outcome = self._finished(outcome, account, is_paid, result.notes)
        if not (hits and outcome.failure and self._domains.allowed):
            return outcome
        # This engine cannot keep to the allowed sites, but the next one may.
        further = await self._search(words, calls[calls.index(call) + 1 :])
        if not further.engine:
            return outcome
        notes = *outcome.notes, f"{account.name} found nothing on the allowed sites", *further.notes
        return replace(further, paid_calls=outcome.paid_calls + further.paid_calls, notes=notes)

    async def open_page(self, url: object, query: object = None, offset: object = None) -> Outcome:
        url = url.strip() if isinstance(url, str) else ""
        if not host_of(url):
            return failed("invalid_arguments", "Give `url`, a plain http or https URL.")
        if (start := _offset(offset)) is None:
            return failed("invalid_arguments", "Give `offset` as a whole number, 0 or more.")
        if not self._page_domains.allows(url):
            return failed("url_not_allowed", "The user does not allow this domain.")
        if not self._pages_left:
            return failed("max_calls", "No more pages may be read in this reply.")
        self._pages_left -= 1
        fetch = self._fetch_of(url)
        # Unlike `await`, this leaves the fetch running for the others if this call is cancelled.
        await asyncio.wait([fetch])
        if fetch.cancelled():
            return failed("unavailable", "The reply has ended.")
        result = fetch.result()
        if not result.answered:
            return self._unanswered(result, "No engine could read the page.")
        call, page = result.answered
        outcome = await self._of_page(url, page, _words(query)[:MAX_QUERY], start)
        is_first = fetch not in self._accounted
        self._accounted.add(fetch)
        notes = result.notes if is_first else []
        return self._finished(outcome, call.account, is_first and call.account.has_fee, notes)

    def close(self) -> None:
        for fetch in self._fetches.values():
            fetch.cancel()

    def _search_calls(self, words: str) -> list[_SearchCall | Unusable]:
        """The engines that take the whole query come before those that take only its start."""
        whole: list[_SearchCall | Unusable] = []
        cut = []
        for entry in self._searchers:
            if isinstance(entry, Unusable):
                whole.append(entry)
            elif api := entry.engine.search:
                most = entry.engine.max_query
                query = Query(words, self._domains.allowed or (), self._domains.blocked)
                if len(words) <= most:
                    whole.append(EngineCall(entry, api, query))
                    continue
                whole.append(
                    Unusable(
                        entry.engine, f"{entry.name} takes queries of at most {most} characters"
                    )
                )
                if start := _UP_TO_A_WORDS_END.match(words, 0, most):
                    cut.append(EngineCall(entry, api, replace(query, text=start[0])))
        return [*whole, *cut]

    async def _of_hits(self, hits: list[Document], query: str, remarks: list[str]) -> Outcome:
        budget = excerpts.HIT_BUDGET if self.reads_pages else excerpts.HIT_BUDGET_WITHOUT_PAGES
        allowed = [hit for hit in hits if self._domains.allows(hit.url)][:_MOST_HITS_READ]
        if not allowed:
            where = " on the allowed sites" if any(host_of(hit.url) for hit in hits) else ""
            return failed(
                "no_results", " ".join([f"Nothing was found{where}. Try other words.", *remarks])
            )
        allowed = [await excerpts.shortened(self._scrubbed(hit), query, budget) for hit in allowed]

        # Nothing is awaited from here on, so a page counts as shown only if this call returns.
        repeated = {page_id(hit.url) for hit in allowed} & self._shown
        new: list[Document] = []
        for hit in allowed:
            if page_id(hit.url) not in self._shown and len(new) < excerpts.MAX_HITS:
                self._shown.add(page_id(hit.url))
                new.append(hit)
        if not new:
            return Outcome("This found only pages that another call in this reply has shown.")
        if repeated:
            remarks.append(f"Left out, as another call has shown them: {len(repeated)} more.")
        return Outcome(excerpts.of_hits(new, remarks), tuple(map(excerpts.as_page, new)))

    def _fetch_of(self, url: str) -> asyncio.Task[Result[str, Document]]:
        """A page is fetched once, unless the engines failed for reasons of their own."""
        fetch = self._fetches.get(page_id(url))
        if fetch and fetch.done() and not fetch.cancelled():
            result = fetch.result()
            fetch = fetch if result.answered or result.complaint else None
        if not fetch:
            calls = [
                entry if isinstance(entry, Unusable) else EngineCall(entry, api, url)
                for entry in self._readers
                if (api := entry.engine.pages)
            ]
            fetch = asyncio.create_task(self._fallback.ask(PAGES, calls))
            self._fetches[page_id(url)] = fetch
        return fetch

    async def _of_page(self, url: str, page: Document, query: str, offset: int) -> Outcome:
        if host_of(page.url) and not self._page_domains.allows(page.url):
            return failed("url_not_allowed", "The page leads to a domain that is not allowed.")
        page = self._scrubbed(replace(page, url=url, text=page.text.strip()))
        if offset >= len(page.text):
            return failed("invalid_arguments", f"The page has only {len(page.text)} characters.")
        text = await excerpts.of_page(page, query, offset)
        self._shown.add(page_id(url))
        return Outcome(text, (excerpts.as_page(page),))

    def _scrubbed(self, document: Document) -> Document:
        """The text goes on to the model's provider, who must not learn an engine's key from it."""
        parts = document.url, document.title, document.text, document.date
        return Document(*(scrub(part, self.secrets, SHORTEST_FOR_THE_WEB) for part in parts))

    def _finished(
        self, outcome: Outcome, account: Account, is_paid: bool, notes: list[str]
    ) -> Outcome:
        return replace(outcome, engine=account.name, paid_calls=int(is_paid), notes=tuple(notes))

    def _unanswered(self, result: Result[Question, Answer], advice: str) -> Outcome:
        if unavailable := self._why_no_search():
            advice += " Search is off for this reply."
        if result.complaint:
            advice += f"\n{excerpts.untrusted(result.complaint)}"
        outcome = failed(result.code, advice)
        return replace(outcome, unavailable=unavailable, notes=tuple(result.notes))

    def _why_no_search(self) -> str | None:
        reasons = []
        for entry in self._searchers:
            if isinstance(entry, Unusable):
                reasons.append(entry.reason)
            elif reason := self._fallback.ruled_out(entry, SEARCH):
                reasons.append(reason)
            else:
                return None
        return "; ".join(reasons) or "the relay's engines only read pages: name one that searches"


def _words(query: object) -> str:
    """Some models give a list of words, or a year as a number."""
    parts = query if isinstance(query, list) else [query]
    if not all(type(part) in (str, int) for part in parts):
        return ""
    return " ".join(one_line(" ".join(map(str, parts)), 2 * MAX_QUERY).split())


def _offset(offset: object) -> int | None:
    """Models also write a number as "4400" or 4400.0."""
    if offset is None or offset == "":
        return 0
    digits = re.fullmatch(r"\s*([0-9]{1,12})(?:\.0*)?\s*", str(offset))
    return int(digits[1]) if digits else None
