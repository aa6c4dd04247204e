"""What the stand-in model and engine do for one request, and when.

A request names its own script, so the stand-ins keep no state and treat every target alike.
"""

import json
import re
import secrets
from dataclasses import astuple, dataclass, replace

from tests.simulator.script import tokens

# Each is one token of the simulator's five characters, so that it stands whole in a frame.
FIRST, LAST = "FIRST", "FINAL"
OFFERED, RECALLED = "OFFRD", "RECLD"
"""The model says these if it was offered search, and if it was given an earlier turn's results."""
SPOKE = {"chat": "VIA_C", "responses": "VIA_R", "messages": "VIA_M"}

_CODE = re.compile(rb"script((?:-\d+){8})")


@dataclass(frozen=True)
class Script:
    searches: int = 0
    """Asked for together, in the first round."""
    thinking: int = 0
    """Tokens, in each round."""
    answer: int = 10
    wait_ms: int = 0
    """Before a round's first token."""
    pace_ms: int = 0
    engine_ms: int = 0
    calls_bash: int = 0
    tag: int = 0

    @classmethod
    def named_in(cls, content):
        return cls(*map(int, _CODE.search(content)[1].split(b"-")[1:]))

    @property
    def code(self):
        return "-".join(map(str, ("script", *astuple(self))))

    def afresh(self):
        """With queries that no cache has seen."""
        return replace(self, tag=1_000_000 + secrets.randbelow(9_000_000))

    @property
    def queries(self):
        return [f"{self.code} q{number}" for number in range(self.searches)]

    @property
    def call_id(self):
        return f"call_{self.tag:024}"

    def due(self, token):
        """Seconds from a round's request to that token, counted from 1."""
        return (self.wait_ms + token * self.pace_ms) / 1e3

    @property
    def ideal_search(self):
        """When the model has written its first query."""
        return self.due(self.thinking + self._call_tokens)

    @property
    def ideal_answer(self):
        """The first round, one engine delay, and the second round up to its first answer token."""
        first_round = self.due(self.thinking + self.searches * self._call_tokens)
        return first_round + self.engine_ms / 1e3 + self.due(self.thinking + 1)

    @property
    def _call_tokens(self):
        return len(tokens(json.dumps({"query": self.queries[0]})))


def proof_of(query):
    """A word that only the engine says, and only for this query."""
    return f"RESULT{Script.named_in(query.encode()).tag}{re.findall(r'q[0-9]+', query)[-1]}"


INSTANT = Script()
RESEARCH = Script(searches=3, thinking=20, answer=60, wait_ms=400, pace_ms=20, engine_ms=800)
