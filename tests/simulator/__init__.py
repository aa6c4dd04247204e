"""A strict stand-in for DeepSeek and opencode. It shares no code with the product."""

from tests.simulator.script import RESET, Call, Gate, Raw, Reply, Say, Think, Web, open_page, search
from tests.simulator.server import Simulator

__all__ = [
    "RESET",
    "Call",
    "Gate",
    "Raw",
    "Reply",
    "Say",
    "Simulator",
    "Think",
    "Web",
    "open_page",
    "search",
]
