from itertools import permutations

import pytest

from markers.record import Record
from markers.recorder import Recorder
from markers.redaction import scrub

# A gateway's key is often the vendor's with something added.
INNER, OUTER = "sk-of-the-vendor", "team-7:sk-of-the-vendor:private-part"


@pytest.mark.parametrize("keys", list(permutations([INNER, OUTER])))
def test_a_key_that_holds_another_leaves_nothing_behind(keys):
    text, clean = f"bad {OUTER}, bad {INNER}.", "bad [redacted], bad [redacted]."
    assert Recorder(Record("deepseek", "chat"), list(keys)).clean(text) == clean
    assert scrub(text.encode(), keys) == clean.encode()


def test_a_placeholder_key_garbles_no_word():
    assert scrub(b"ollama has none", ["ollama", "none", ""]) == b"ollama has none"
