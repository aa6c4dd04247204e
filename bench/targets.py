"""What is measured: how each is installed, started and asked."""

import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import platformdirs
import psutil

from bench.workloads import FIRST_TOKEN, LAST_TOKEN
from tests.harness import BIN, ROOT, clean_environment, eventually, free_port
from tests.sdks import FLASH, PRO

LITELLM, ROUTER = "litellm[proxy]==1.108.22", "@musistudio/claude-code-router@2.0.0"
PEERS = platformdirs.user_cache_path("seekproxy-bench")
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
BARE = [BIN / "mitmdump", "-s", ROOT / "bench/bare.py", "--set", "http2=false"]


def install_peers():
    """Outside the project's environment."""
    PEERS.mkdir(parents=True, exist_ok=True)
    if not (PEERS / "litellm/bin/litellm").exists():
        for command in (
            ["venv", "--clear", "--python", sys.executable, "litellm"],
            ["pip", "install", "--python", "litellm/bin/python", LITELLM],
        ):
            subprocess.run(["uv", "--quiet", *command], cwd=PEERS, check=True)
    if not (PEERS / "router/node_modules").exists():
        subprocess.run(["npm", "install", "--prefix", PEERS / "router", ROUTER], check=True)


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Target:
    """A server on `port`. A forward proxy is asked for the upstream's own URL."""

    def __init__(self, rig, port, process=None, *, forward=False, prefix=""):
        self._rig, self._port, self._forward, self._prefix = rig, port, forward, prefix
        self.process = process and psutil.Process(process.pid)
        self._connections = {}

    def cpu_seconds(self):
        """From the scheduler's own count, which is in nanoseconds where psutil's is in ticks."""
        family = [self.process, *self.process.children(recursive=True)]
        counts = [path for p in family for path in Path(f"/proc/{p.pid}/task").glob("*/schedstat")]
        return sum(int(path.read_text().split()[0]) for path in counts) / 1e9

    def memory(self):
        return sum(p.memory_info().rss for p in [self.process, *self.process.children(True)])

    def reconnect(self):
        for connection in self._connections.values():
            connection.close()

    def ask(self, form, content, tls=False):
        """Seconds until the first token."""
        url = self._prefix + PATHS[form]
        if self._forward and not tls:
            url = f"http://127.0.0.1:{self._rig.port}{url}"
        headers = {"Content-Type": "application/json", "Authorization": "Bearer sk-benchmark"}
        connection = self._connection(tls)
        start, first, reply = time.perf_counter(), None, bytearray()
        connection.request("POST", url, content, headers)
        response = connection.getresponse()
        while piece := response.read1(2**16):
            reply += piece
            if first is None and FIRST_TOKEN in reply:
                first = time.perf_counter() - start
        response.close()
        assert response.status == 200 and first and LAST_TOKEN in reply, reply[-1000:]
        assert not (response.getheader("X-Seekproxy") or "").startswith("skipped")
        return first

    def _connection(self, tls):
        if tls not in self._connections:
            connection = http.client.HTTPConnection("127.0.0.1", self._port)
            if tls:
                trust = ssl.create_default_context(cafile=self._rig.proxy_ca)
                connection = http.client.HTTPSConnection("127.0.0.1", self._port, context=trust)
                connection.set_tunnel("127.0.0.1", self._rig.tls_port)
            self._connections[tls] = connection
        return self._connections[tls]


class Rig:
    """The upstream, and every target in front of it. Everything is on loopback."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.proxy_ca = folder / ".mitmproxy/mitmproxy-ca-cert.pem"
        self.environment = clean_environment(folder)
        command = [sys.executable, "-m", "bench.upstream", folder]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        upstream = stack.enter_context(subprocess.Popen(command, cwd=ROOT, **pipes))
        self.port, self.tls_port = map(int, upstream.stdout.readline().split())
        self._base = f"http://127.0.0.1:{self.port}"

    def direct(self):
        return Target(self, self.port)

    def bare(self):
        return self._mitmdump(BARE)

    def seekproxy(self):
        bases = self._base, f"https://127.0.0.1:{self.tls_port}"
        channels = [{"source": "deepseek", "baseUrl": base} for base in bases]
        return self._with_addon({"channels": channels})

    def relay(self):
        channel = {"source": "deepseek", "baseUrl": self._base, "search": "relay"}
        config = {"relay": {"baseUrl": self._base}, "channels": [channel]}
        return self._with_addon(config, prefix="/relay")

    def litellm(self):
        def entry(name, model):
            upstream = {"api_base": f"{self._base}/v1", "api_key": "sk-benchmark"}
            return {"model_name": name, "litellm_params": {"model": model, **upstream}}

        models = [entry(FLASH, f"openai/{FLASH}"), entry(PRO, f"openai/responses/{PRO}")]
        config, port = self._write("litellm.yaml", {"model_list": models}), free_port()
        command = [PEERS / "litellm/bin/litellm", "--config", config, "--host", "127.0.0.1"]
        offline = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MASTER_KEY": "sk-benchmark"}
        return Target(self, port, self._start([*command, "--port", port], port, **offline))

    def router(self):
        port, url = free_port(), self._base + PATHS["chat"]
        provider = {"name": "up", "api_base_url": url, "api_key": "sk-benchmark", "models": [FLASH]}
        config = {"PORT": port, "LOG": False, "Providers": [provider]}
        self._write(
            ".claude-code-router/config.json", config | {"Router": {"default": f"up,{FLASH}"}}
        )
        program = PEERS / "router/node_modules/@musistudio/claude-code-router/dist/cli.js"
        return Target(self, port, self._start([shutil.which("node"), program, "start"], port))

    def _with_addon(self, config, **options):
        path = self._write(f"seekproxy-{free_port()}.json", config)
        command = [BIN / "mitmdump", "-s", ROOT / "addon.py", "--set", f"seekproxy_config={path}"]
        return self._mitmdump(command, **options)

    def _mitmdump(self, command, **options):
        port, trust = free_port(), self.folder / "simulator-ca.pem"
        command = [*command, "--listen-host", "127.0.0.1", "-p", port]
        command += ["--set", f"ssl_verify_upstream_trusted_ca={trust}"]
        return Target(self, port, self._start(command, port), forward=True, **options)

    def _write(self, name, config):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(config))
        return path

    def _start(self, command, port, **variables):
        log = self._stack.enter_context((self.folder / f"{port}.log").open("w+"))
        environment = self.environment | variables | {"TMPDIR": os.fspath(self.folder)}
        process = subprocess.Popen(
            list(map(str, command)), env=environment, cwd=self.folder, stdout=log, stderr=log
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.terminate)
        eventually(lambda: accepts(port) or process.poll() is not None, 120)
        assert process.poll() is None, Path(log.name).read_text()
        time.sleep(1)
        return process
