"""Runs `on_a_network.py` in a network namespace, where an address beyond loopback is safe."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import ROOT

NETWORK = 'ip link set lo up && ip address add 10.9.9.9/32 dev lo && exec "$@"'
INSIDE = "unshare", "--net", "--map-root-user", "sh", "-c", NETWORK, "sh"


def test_the_token_on_a_network(tmp_path):
    if sys.platform != "linux" or subprocess.run([*INSIDE, "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    tests = Path(__file__).with_name("on_a_network.py")
    command = [*INSIDE, sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}/in", tests]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
