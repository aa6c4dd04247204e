"""The stand-ins, and seekproxy in front of them. Everything is on loopback."""

import json
import ssl
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import psutil

from bench import processes, routes
from bench.client import Target
from tests.harness import BIN, ROOT, clean_environment, free_port

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


class Rig:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self._ca_file = folder / "upstream-ca.pem"
        command = [sys.executable, "-m", "bench.upstream", self._ca_file]
        upstream = stack.enter_context(subprocess.Popen(command, cwd=ROOT, **PIPES))
        plain, tls, far = map(int, upstream.stdout.readline().split())
        self.origins = {
            "plain": f"http://127.0.0.1:{plain}",
            "tls": f"https://127.0.0.1:{tls}",
            "far": f"https://127.0.0.1:{far}",
        }
        config = self.write(
            "seekproxy/config.json", routes.config(self.origins, self.origins["plain"])
        )
        self.environment = self.home("seekproxy", SEEKPROXY_CONFIG=config)

    def home(self, name, **variables):
        (home := self.folder / name).mkdir(exist_ok=True)
        return clean_environment(home, TMPDIR=home, **variables)

    def write(self, name, document):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(document))
        return path

    def direct(self, form, origin="plain"):
        trust = ssl.create_default_context(cafile=self._ca_file)
        return Target(f"{self.origins[origin]}/native/v1", form, form, trust=trust)

    @cached_property
    def ours(self):
        return self.stack.enter_context(self.serve())

    @contextmanager
    def serve(self):
        port = free_port()
        command = [*self._command("serve"), "--port", port]
        with processes.server(command, port, self.environment) as process:
            yield Seekproxy(self, port, process)

    @contextmanager
    def run(self):
        """Its tool is `cat`, which ends when this block does."""
        command = [*self._command("run"), "sh", "-c", "echo $HTTPS_PROXY; exec cat"]
        options = {"env": self.environment, "stderr": subprocess.DEVNULL, **PIPES}
        with psutil.Popen(command, **options) as process:
            yield Seekproxy(self, int(process.stdout.readline().rpartition(b":")[2]), process)
        if process.returncode:
            raise RuntimeError(f"`seekproxy run` ended with {process.returncode}")

    def _command(self, name):
        return [BIN / "seekproxy", name, "--set", f"ssl_verify_upstream_trusted_ca={self._ca_file}"]


@dataclass
class Seekproxy:
    rig: Rig
    port: int
    process: psutil.Process

    def by_base_url(self, route, origin="plain"):
        """Plain HTTP on both sides, as the peers are run."""
        return self._target(f"http://127.0.0.1:{self.port}/{route.channel}-{origin}", route)

    def by_proxy(self, route, origin="tls"):
        """A tunnel, with TLS on both sides."""
        ca_file = self.rig.folder / "seekproxy/.mitmproxy/mitmproxy-ca-cert.pem"
        trust = ssl.create_default_context(cafile=ca_file)
        url = f"{self.rig.origins[origin]}/{route.channel}/v1"
        return self._target(url, route, proxy_port=self.port, trust=trust)

    def _target(self, url, route, **more):
        return Target(url, route.form, route.upstream_form, self.process, adds_search=True, **more)
