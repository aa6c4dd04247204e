"""The model's calls, run on DeepSeek's Search and Fetch APIs. We fetch no page ourselves."""

import asyncio
from dataclasses import replace

import aiohttp

from seekproxy.relay import domains, http, results
from seekproxy.relay.job import SEARCH, Job
from seekproxy.relay.results import Outcome
from seekproxy.wire.actions import read_arguments
from seekproxy.wire.codec import MALFORMED, Json, dumps, loads
from seekproxy.wire.errors import http_error_message

_RETRY_PAUSES = (0.25, 1.0)
_CALL_SECONDS = 30
_RESULTS_ASKED = 10
_FAILURE_CODES = {400: "invalid_arguments", 403: "url_not_allowed", 404: "url_not_accessible"}


def action_of(call: Json) -> Json:
    """A function call as the action that a native search would report."""
    function = call["function"]
    kind, key = ("search", "query") if function["name"] == SEARCH else ("open_page", "url")
    value = read_arguments(function["arguments"]).get(key)
    return {"type": kind, key: value.strip() if isinstance(value, str) else ""}


class _Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class Web:
    def __init__(self, session: aiohttp.ClientSession, job: Job) -> None:
        self._session = session
        self._job = job

    async def run(self, action: Json) -> Outcome:
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                if action["type"] == "search":
                    return await self._search(action["query"])
                return await self._open(action["url"])
        except _Refused as refusal:
            return self._refused(refusal, action["type"])
        except http.FAILURES as failure:
            return results.failed("unavailable", f"No answer came: {http.describe(failure)}.")
        except MALFORMED:
            return results.failed("unavailable", "The service's answer could not be read.")

    async def _search(self, query: str) -> Outcome:
        if not 0 < len(query) <= domains.MAX_QUERY:
            advice = f"Give `query`, a string of 1 to {domains.MAX_QUERY} characters."
            return results.failed("invalid_arguments", advice)
        settings = self._job.settings
        request = {"query": domains.narrowed(settings, query), "count": _RESULTS_ASKED}
        found = (await self._ask("search", request))["results"]
        return results.found([r for r in found if domains.allows(settings, r.get("url") or "")])

    async def _open(self, url: str) -> Outcome:
        if not domains.host_of(url):
            return results.failed("invalid_arguments", "Give `url`, a plain http or https URL.")
        if not domains.allows(self._job.settings, url):
            return results.failed("url_not_allowed", "The user does not allow this domain.")
        return results.page(url, await self._ask("fetch", {"url": url}))

    async def _ask(self, api: str, request: Json) -> Json:
        job = self._job
        base = job.settings.base_url
        base = replace(base, path=base.path.removesuffix("/v1"))
        headers = [("Authorization", f"Bearer {job.search_key}")]
        pauses = list(_RETRY_PAUSES)
        while True:
            target, body = f"/v1/tools/{api}", dumps(request)
            async with http.post(self._session, job.network, base, target, headers, body) as reply:
                answer = await http.read(reply)
            if reply.status == 200:
                job.on_paid_call()
                found: Json = loads(answer)
                return found
            if not pauses or not (reply.status in (408, 429) or reply.status >= 500):
                raise _Refused(reply.status, http_error_message(answer))
            await asyncio.sleep(pauses.pop(0))

    def _refused(self, refusal: _Refused, kind: str) -> Outcome:
        # The words go on to the model's provider, who must not learn the search key from them.
        message = refusal.message.replace(self._job.search_key, "[redacted]")[:400]
        if refusal.status in (401, 402):
            reason = f"the Search API answered {refusal.status}: {message}"
            return Outcome("Error (unavailable): Search is off.", "unavailable", reason)
        about_the_call = kind == "open_page" or refusal.status == 400
        code = _FAILURE_CODES.get(refusal.status) if about_the_call else None
        return results.failed(code or "unavailable", message)
