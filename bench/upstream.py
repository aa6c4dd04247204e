"""The simulator in a process of its own. It prints its ports, and ends with its input."""

import sys
from collections import deque
from pathlib import Path

from bench.workloads import respond
from tests.simulator import Simulator

if __name__ == "__main__":
    simulator = Simulator(Path(sys.argv[1]))
    simulator.strict, simulator.respond = False, respond
    simulator.requests = simulator.web_requests = deque(maxlen=1)
    print(simulator.port, simulator.tls_port, flush=True)
    sys.stdin.read()
