"""The conversation inside one reply: ask the model, run its searches, ask again."""

import asyncio
from collections.abc import Mapping
from typing import Protocol

import aiohttp

from seekproxy.relay import http, results
from seekproxy.relay.job import FUNCTIONS, Job, demands_thinking
from seekproxy.relay.replies import Client, Reply, StreamedReply, WholeReply
from seekproxy.relay.results import Outcome
from seekproxy.relay.round import Round, add_usage
from seekproxy.relay.web import Web, action_of
from seekproxy.wire.chat import shapes
from seekproxy.wire.codec import Json, dumps
from seekproxy.wire.errors import REFUSALS, http_error_message

_CALLS_ARE_WHOLE = (None, "stop", "tool_calls")


class Connection(Client, Protocol):
    def set_headers(self, headers: Mapping[str, str]) -> None: ...


class Loop:
    def __init__(self, job: Job, session: aiohttp.ClientSession, client: Connection) -> None:
        self._job = job
        self._session = session
        self._client = client
        self._web = Web(session, job)
        self._body = {**job.body, "messages": list(job.body["messages"])}
        self._reply: Reply | None = None
        self._steps: list[Json] = []
        self._calls_left = job.settings.max_calls

    async def run(self) -> None:
        try:
            await self._converse()
        except http.FAILURES as failure:
            message = f"no whole reply came from {self._job.origin.host}: {http.describe(failure)}"
            await self.fail(message)

    async def fail(self, message: str, status: int = 502) -> None:
        if self._reply:
            await self._reply.fail(message, status)
        else:
            await self._client.write(dumps(shapes.error(message)), status)

    async def _converse(self) -> None:
        usage = None
        while (this := await self._ask_model()) and self._reply:
            usage = add_usage(usage, this.usage)
            reason = this.finish_reason
            if reason in _CALLS_ARE_WHOLE:
                if this.our_calls and (self._calls_left or this.client_calls):
                    await self._run_calls(self._reply, this)
                    if not this.client_calls:
                        continue
                if this.client_calls:
                    reason = "tool_calls"
                elif this.our_calls:
                    reason = "length"
            if not this.client_calls:
                for step in self._steps:
                    del step["messages"]
            await self._reply.finish(reason, usage, self._steps)
            return

    async def _ask_model(self) -> Round | None:
        job, body = self._job, dumps(self._body)
        job.on_round(body)
        request = http.post(self._session, job.network, job.origin, job.target, job.headers, body)
        async with request as upstream:
            if not self._reply:
                self._client.set_headers(upstream.headers)
                if upstream.status != 200 or upstream.content_type == "text/html":
                    await self._client.write(await http.read(upstream), upstream.status)
                    return None
                streams = self._body.get("stream") and upstream.content_type != "application/json"
                self._reply = (StreamedReply if streams else WholeReply)(self._client, job.on_fault)
            if upstream.status == 200:
                return await self._reply.read(http.chunks(upstream))
            message = http_error_message(await http.read(upstream))[:2000]
        if upstream.status in REFUSALS and self._body["messages"] != job.body["messages"]:
            await self._give_up_search(self._reply, message)
            return await self._ask_model()
        status = upstream.status if upstream.status >= 400 else 502
        await self.fail(f"upstream answered {upstream.status}: {message}", status)
        return None

    async def _give_up_search(self, reply: Reply, reason: str) -> None:
        """It is too late for a redirect, so we ourselves go back to what the client wrote."""
        self._job.on_refusal(reason)
        self._body["messages"] = self._job.body["messages"]
        self._withdraw_functions()
        for step in self._steps:
            step.update(content="", messages=[])
        self._steps[-1]["unavailable"] = reason
        await reply.report("unavailable", reason=reason)

    async def _run_calls(self, reply: Reply, this: Round) -> None:
        calls, number = this.our_calls, len(self._steps)
        reports = []
        for index, call in enumerate(calls):
            own_id, action = f"relay_{number}_{index}", action_of(call)
            call.setdefault("id", own_id)
            reports.append({"id": own_id, "kind": action["type"], "action": action})
            await reply.report("call_started", call=reports[-1])

        allowed, self._calls_left = self._calls_left, max(self._calls_left - len(calls), 0)
        outcomes = await self._outcomes(reply, reports[:allowed])
        outcomes += [results.failed("max_calls", "This call was not run.")] * len(calls[allowed:])
        for report, outcome in zip(reports, outcomes, strict=True):
            if outcome.failure:
                report.update(status="failed", error={"code": outcome.failure})
                await reply.report("call_completed", call=report)

        unavailable = next(filter(None, (outcome.unavailable for outcome in outcomes)), None)
        if unavailable:
            await reply.report("unavailable", reason=unavailable)
            self._withdraw_functions()
        messages = self._messages(this, calls, outcomes)
        self._body["messages"] += messages
        if not self._calls_left:
            # Only this reply is told so. What is remembered must not stop later ones searching.
            last = messages[-1]
            told = {**last, "content": f"{last['content']}\n\n{results.ANSWER_NOW}"}
            self._body["messages"][-1] = told
        self._steps.append(
            {
                "index": number,
                "reasoning_content": next(filter(None, this.thinking.values()), ""),
                "content": this.text,
                "calls": reports,
                "unavailable": unavailable,
                "messages": messages,
            }
        )

    async def _outcomes(self, reply: Reply, reports: list[Json]) -> list[Outcome]:
        running = [asyncio.create_task(self._web.run(report["action"])) for report in reports]
        try:
            while running and (await asyncio.wait(running, timeout=reply.keep_alive_seconds))[1]:
                await self._client.write(reply.keep_alive)
            return [task.result() for task in running]
        finally:
            for task in running:
                task.cancel()

    def _messages(self, this: Round, calls: list[Json], outcomes: list[Outcome]) -> list[Json]:
        asked: Json = {
            "role": "assistant",
            "content": this.text,
            **this.thinking,
            "tool_calls": calls,
        }
        if demands_thinking(self._body["model"]) and not this.thinking:
            asked["reasoning_content"] = ""
        if this.reasoning_details:
            asked["reasoning_details"] = this.reasoning_details
        answers = [
            {"role": "tool", "tool_call_id": call["id"], "content": outcome.text}
            for call, outcome in zip(calls, outcomes, strict=True)
        ]
        return [asked, *answers]

    def _withdraw_functions(self) -> None:
        self._calls_left = 0
        self._body["tools"] = self._job.body["tools"][: -len(FUNCTIONS)]
        if not self._body["tools"]:
            for key in ("tools", "tool_choice", "parallel_tool_calls"):
                self._body.pop(key, None)
