"""Real processes for the tests: mitmdump with the addon, and the `seekproxy` command."""

import json
import os
import re
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent


def shared(pattern):
    """Parameters for the recordings kept beside the checkout, which belong to others."""
    paths = sorted((ROOT.parent / "shared").glob(pattern))
    absent = pytest.mark.skip(reason=f"../shared/{pattern} is absent")
    return [pytest.param(path, id=path.name) for path in paths] or [
        pytest.param(None, marks=absent)
    ]


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def clean_environment(home, **variables):
    """Nothing of the developer's keys, proxies or config."""
    return {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "PYTHONUNBUFFERED": "1",
        **{name: str(value) for name, value in variables.items()},
    }


class Mitm:
    """mitmdump with the addon. Unless `chained` is off, the simulator is its upstream proxy."""

    def __init__(
        self, folder, simulator, *arguments, chained=True, trusting=True, command=None, **variables
    ):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.config = folder / "config.json"
        self.config.write_text("{}")
        self.ca_file = folder / ".mitmproxy" / "mitmproxy-ca-cert.pem"
        self._log = folder / f"mitm-{self.port}.log"
        self._log_start = 0
        command = [*(command or [BIN / "mitmdump", "-s", ROOT / "addon.py"]), "-p", self.port]
        command += ["--set", f"ssl_verify_upstream_trusted_ca={simulator.ca_file}"] * trusting
        command += ["--mode", f"upstream:{simulator.url}"] * chained
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*map(str, command), *map(str, arguments)],
                env=clean_environment(folder, SEEKPROXY_CONFIG=self.config, **variables),
                cwd=folder,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        listening = re.compile(rf"listening at 127\.0\.0\.\d:{self.port}")
        eventually(lambda: self.process.poll() is not None or self._is_ready(listening), 60)
        assert self.process.poll() is None, self.log

    def _is_ready(self, listening):
        # On first use, mitmproxy makes its CA last of all, and this file last of that.
        last = self.ca_file.with_name("mitmproxy-dhparam.pem")
        return last.exists() and listening.search(self.log) and "seekproxy: channels" in self.log

    @property
    def log(self):
        return self._log.read_bytes()[self._log_start :].decode()

    def forget_log(self):
        self._log_start = self._log.stat().st_size

    def configure(self, *channels, **sections):
        draft = self.config.with_suffix(".new")
        draft.write_text(json.dumps({"channels": channels, **sections}))
        draft.replace(self.config)

    def client(self, **options):
        trust = ssl.create_default_context(cafile=self.ca_file)
        options = {"verify": trust, "timeout": 30, **options}
        return httpx.Client(proxy=self.url, trust_env=False, **options)

    def stop(self):
        self.process.terminate()
        self.process.wait(20)
