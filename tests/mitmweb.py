"""mitmweb with the addon, driven through the API that its own page uses."""

import asyncio
import re
import threading
from contextlib import contextmanager

import aiohttp
import httpx

from tests.harness import BIN, ROOT, Mitm, eventually, free_port


class Mitmweb(Mitm):
    def __init__(self, folder, simulator, *arguments, **variables):
        command = [BIN / "mitmweb", "-s", ROOT / "addon.py", "--no-web-open-browser"]
        command += ["--web-port", port := free_port()]
        super().__init__(folder, simulator, *arguments, command=command, **variables)
        self.page = eventually(lambda: re.search(rf"http://127.0.0.1:{port}\S*", self.log))[0]
        self.api = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30)
        self.api.get(self.page).raise_for_status()
        # The page gets the cookie for its changes when it opens this.
        self.api.get("/updates")
        (token,) = (value for name, value in self.api.cookies.items() if name.endswith("xsrf"))
        self.api.headers["X-XSRFToken"] = token

    def call(self, method, path, json=None):
        return self.api.request(method, path, json=json).raise_for_status()

    def flows(self):
        return self.call("GET", "/flows").json()

    def flow(self, condition=lambda flow: True):
        """The newest flow, once it meets the condition."""
        return eventually(lambda: next(filter(condition, self.flows()[-1:]), None))

    def finished(self):
        return self.flow(lambda f: f.get("error") or f.get("response", {}).get("contentHash"))

    def body(self, flow, message):
        return self.call("GET", f"/flows/{flow['id']}/{message}/content.data").content

    def view(self, flow, message, name="Auto"):
        """The name of the view that was chosen, and its text."""
        shown = self.call("GET", f"/flows/{flow['id']}/{message}/content/{name}.json").json()
        if "lines" not in shown:
            return shown["view_name"], shown["text"]
        lines = ("".join(text for _, text in line) for line in shown["lines"])
        return shown["description"], "\n".join(lines)

    @contextmanager
    def updates(self):
        """Every message that an open page is sent meanwhile."""
        messages, is_open, is_over = [], threading.Event(), threading.Event()

        async def listen():
            async with (
                aiohttp.ClientSession() as session,
                session.ws_connect(str(httpx.URL(self.page).copy_with(path="/updates"))) as socket,
            ):
                is_open.set()
                closing = asyncio.create_task(asyncio.to_thread(is_over.wait))
                closing.add_done_callback(lambda _: asyncio.ensure_future(socket.close()))
                async for message in socket:
                    messages.append(message.data)

        listener = threading.Thread(target=asyncio.run, args=(listen(),))
        listener.start()
        try:
            assert is_open.wait(20)
            yield messages
        finally:
            is_over.set()
            listener.join()

    def reset(self):
        self.config.write_text("{}")
        self.call("PUT", "/options", {"intercept": None})
        self.call("POST", "/clear")
        self.forget_log()

    def stop(self):
        self.api.close()
        super().stop()
