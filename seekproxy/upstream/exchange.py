"""The sender: one client request, from its plans to the end of its reply.

It tries each plan in turn. The client sees the one that upstream accepts, live. Of a refused one it
sees nothing, unless the refusal shows only after the reply has begun.
"""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from markers.recorder import Recorder
from seekproxy.upstream.delivery import Delivery
from seekproxy.upstream.http import Headers, Outgoing, Reply, Send, header, without
from seekproxy.upstream.intake import Intake
from seekproxy.upstream.outflow import Client
from seekproxy.upstream.plan import Bridged, Offer, Plan, Relayed
from seekproxy.upstream.refusal import MAX_ERROR_BODY, is_web_page, refusal_in, words_in
from seekproxy.wire.bridge.reply import chat_error
from seekproxy.wire.chat import shapes
from seekproxy.wire.codec import dumps
from seekproxy.wire.compression import Undecodable, decompress

# Planning takes some milliseconds for each megabyte, in which the other streams must go on.
_LARGE_REQUEST = 2**20


class Exchange:
    def __init__(
        self,
        intake: Intake,
        send: Send,
        client: Client,
        recorder: Recorder,
        on_send: Callable[[Outgoing], None],
    ) -> None:
        self._intake = intake
        self._send = send
        self._client = client
        self._recorder = recorder
        self._on_send = on_send

    async def run(self) -> None:
        """Raises Unreachable if no reply begins, or if one that goes on untouched breaks off."""
        try:
            while not await self._try(await self._next_plan()):
                pass
        finally:
            # Otherwise the request would lie in a cycle until the next full collection.
            self._intake.settle()

    async def _next_plan(self) -> Plan:
        if len(self._intake.request.body) > _LARGE_REQUEST:
            return await asyncio.to_thread(self._intake.next_plan)
        return self._intake.next_plan()

    async def _try(self, plan: Plan) -> bool:
        """False if upstream refused it."""
        if isinstance(plan, Relayed) and plan.bare_query is not None:
            await self._delivery(plan).run_without_model(plan.bare_query)
            return True
        reply = await self._send_body(plan, plan.content)
        try:
            if isinstance(plan, Offer) and (reason := await refusal_in(reply)):
                self._intake.refused(plan, reply.status, reason)
                return False
            if not (isinstance(plan, Offer) and plan.is_in_doubt):
                self._intake.settle()
            is_readable = plan.show and reply.status == 200 and reply.decode()
            if is_readable and (isinstance(plan, Offer) or not is_web_page(await reply.peek())):
                return await self._deliver(plan, reply)
            await self._pass_on(plan, reply)
        finally:
            reply.close()
        return True

    async def _deliver(self, plan: Plan, reply: Reply) -> bool:
        """False if it proves to be a refusal before the client has seen any of it."""
        delivery = self._delivery(plan)
        if not (reason := await delivery.run(reply)):
            return True
        assert isinstance(plan, Offer)
        reply.close()
        self._intake.refused(plan, reply.status, reason, is_last=delivery.has_begun)
        if not delivery.has_begun:
            return False
        await delivery.go_on_without_search(await self._next_plan())
        return True

    async def _send_body(self, plan: Plan, content: bytes | None) -> Reply:
        request = self._intake.request
        headers, target = request.headers, request.target
        if content is not None:
            headers = without(headers, "content-encoding")
        if plan.show:
            headers = [*without(headers, "accept-encoding"), ("Accept-Encoding", "identity")]
        if isinstance(plan, Bridged):
            path, mark, query = target.partition("?")
            target = plan.route.channel.bridged_path(path, plan.way.format) + mark + query
            if plan.way.format == "messages":
                headers = _with_messages_headers(headers)
        body = request.body if content is None else content
        outgoing = replace(request, target=target, headers=headers, body=body)
        self._on_send(outgoing)
        return await self._send(outgoing)

    def _delivery(self, plan: Plan) -> Delivery:
        assert plan.show
        parts = self._client, self._recorder, self._send_body, self._intake.worked
        return Delivery(plan, plan.show, *parts, streams=self._intake.streams)

    async def _pass_on(self, plan: Plan, reply: Reply) -> None:
        if reply.status == 200:
            self._intake.worked(plan, None, {})
        if isinstance(plan, Bridged) and reply.decode():
            body = await reply.read_all(MAX_ERROR_BODY)
            self._note_failure(reply, body)
            self._client.begin(reply.status, reply.reason, reply.headers)
            await self._client.write(chat_error(body) or dumps(shapes.error(reply.reason)))
            return
        self._client.begin(reply.status, reply.reason, reply.headers)
        opening = b""
        while chunk := await reply.read():
            if not opening:
                self._note_failure(reply, opening := chunk)
            await self._client.write(chunk)
        if not opening:
            self._note_failure(reply, b"")

    def _note_failure(self, reply: Reply, opening: bytes) -> None:
        try:
            opening = decompress(opening, header(reply.headers, "content-encoding"), MAX_ERROR_BODY)
        except Undecodable:
            opening = b""
        if reply.status >= 400:
            words = words_in(reply.status, opening)
            self._recorder.fail(f"upstream answered {reply.status}: {words}")
        elif reply.status == 200 and is_web_page(opening):
            self._recorder.fail("upstream sent a web page instead of a reply")


def _with_messages_headers(headers: Headers) -> Headers:
    """Some hosts read the key only from `x-api-key` there. It goes to the same host as before."""
    key = header(headers, "authorization").partition(" ")[2]
    wanted = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    return headers + [(k, v) for k, v in wanted.items() if v and not header(headers, k)]
