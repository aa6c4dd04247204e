"""The peers: how each is installed, configured and started. Each gets a home of its own."""

import shutil
import subprocess
import sys
from functools import cached_property

import platformdirs

from bench import processes
from bench.client import KEY, Target
from tests.harness import free_port
from tests.sdks import FLASH

LITELLM = "litellm[proxy]==1.108.22"
OPENCODEX = "@bitkyc08/opencodex@2.100.40"
ROUTER = "@musistudio/claude-code-router@2.0.0"

_CACHE = platformdirs.user_cache_path("seekproxy-bench")
_LITELLM_PROVIDERS = {
    ("chat", "chat"): "openai",
    ("responses", "responses"): "openai",
    ("messages", "messages"): "anthropic",
    ("chat", "responses"): "openai/responses",
    ("chat", "messages"): "anthropic",
}


def install():
    python = _CACHE / "litellm/bin/python"
    _install(
        "litellm",
        LITELLM,
        ["uv", "venv", "--clear", "--python", sys.executable, _CACHE / "litellm"],
        ["uv", "pip", "install", "--python", python, LITELLM],
    )
    for name, package in (("opencodex", OPENCODEX), ("router", ROUTER)):
        _install(name, package, ["npm", "install", "--prefix", _CACHE / name, package])


def _install(name, version, *commands):
    receipt = _CACHE / name / "installed"
    if not (receipt.exists() and receipt.read_text() == version):
        for command in commands:
            subprocess.run(command, check=True, stdout=sys.stderr)
        receipt.write_text(version)


class Peers:
    """Each starts when it is first needed."""

    def __init__(self, rig):
        self._rig, self._origin = rig, rig.origins["plain"]

    def litellm(self, route):
        """The same formats on both sides as the route has, but with no search."""
        url, process = self._plain_litellm
        provider = _LITELLM_PROVIDERS[route.form, route.upstream_form]
        return Target(url, route.form, route.upstream_form, process, provider.replace("/", "-"))

    def searching(self, form):
        """Those that search, for a client that declares its format's search tool."""
        opencodex, litellm = self._opencodex, self._searching_litellm
        return {
            "opencodex": Target(opencodex[0], form, "responses", opencodex[1], f"p/{FLASH}"),
            "LiteLLM": Target(litellm[0], form, "responses", litellm[1]),
        }

    @cached_property
    def router(self):
        """It has one route, from Messages to Chat."""
        port, url = free_port(), f"{self._origin}/native/v1/chat/completions"
        provider = {"name": "p", "api_base_url": url, "api_key": KEY, "models": [FLASH]}
        config = {"PORT": port, "LOG": False, "Providers": [provider]}
        config["Router"] = {"default": f"p,{FLASH}"}
        self._rig.write("router/.claude-code-router/config.json", config)
        program = _CACHE / "router/node_modules/@musistudio/claude-code-router/dist/cli.js"
        url, process = self._start("router", [shutil.which("node"), program, "start"], port)
        return Target(url, "messages", "chat", process)

    @cached_property
    def _opencodex(self):
        port = free_port()
        bridge = {"backend": "ollama", "endpoint": f"{self._origin}/api/web_search"}
        provider = {
            "adapter": "openai-responses",
            "baseUrl": f"{self._origin}/relay/v1",
            "authMode": "key",
            "apiKey": KEY,
            "allowPrivateNetwork": True,
            "models": [FLASH],
            "webSearchBridge": {"enabled": True, **bridge},
        }
        config = {"port": port, "hostname": "127.0.0.1", "defaultProvider": "p"}
        self._rig.write("opencodex/.opencodex/config.json", config | {"providers": {"p": provider}})
        modules = _CACHE / "opencodex/node_modules"
        # Its `ocx` launcher would add a Node process to its memory.
        command = [modules / "bun/bin/bun.exe", modules / "@bitkyc08/opencodex/src/cli/index.ts"]
        return self._start("opencodex", [*command, "start", "--port", port], port)

    @cached_property
    def _plain_litellm(self):
        models = [
            _litellm_model(
                provider.replace("/", "-"),
                provider,
                f"{self._origin}/native" + "/v1" * (provider != "anthropic"),
            )
            for provider in dict.fromkeys(_LITELLM_PROVIDERS.values())
        ]
        return self._litellm("litellm", {"model_list": models})

    @cached_property
    def _searching_litellm(self):
        engine = {"search_provider": "searxng", "api_base": self._origin}
        interception = {"enabled_providers": ["hosted_vllm"], "search_tool_name": "s"}
        config = {
            "model_list": [_litellm_model(FLASH, "hosted_vllm", f"{self._origin}/relay/v1")],
            "search_tools": [{"search_tool_name": "s", "litellm_params": engine}],
            "litellm_settings": {
                "callbacks": ["websearch_interception"],
                "websearch_interception_params": interception,
            },
        }
        return self._litellm("litellm-search", config)

    def _litellm(self, name, config):
        path, port = self._rig.write(f"{name}/config.yaml", config), free_port()
        command = [_CACHE / "litellm/bin/litellm", "--config", path, "--host", "127.0.0.1"]
        variables = {
            "LITELLM_MASTER_KEY": KEY,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            # As its advice for production has it.
            "LITELLM_MODE": "PRODUCTION",
            "LITELLM_LOG": "ERROR",
        }
        return self._start(name, [*command, "--port", port], port, **variables)

    def _start(self, name, command, port, **variables):
        # The stand-in opens no tunnel, so a check for updates ends there.
        fence = {"HTTPS_PROXY": self._origin, "NO_PROXY": "127.0.0.1,localhost"}
        server = processes.server(command, port, self._rig.home(name, **fence, **variables))
        return f"http://127.0.0.1:{port}/v1", self._rig.stack.enter_context(server)


def _litellm_model(name, provider, base):
    upstream = {"model": f"{provider}/{FLASH}", "api_base": base, "api_key": KEY}
    return {"model_name": name, "litellm_params": upstream}
