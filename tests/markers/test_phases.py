from markers.lines import Action
from markers.phases import Phases, WholeBlocks

A, B = Action("search", ("a",)), Action("open_page", ("b",))


def test_neighbouring_calls_share_a_block_and_a_late_failure_gets_its_own():
    shown, reported = [], []
    blocks, phases = WholeBlocks(shown.append), Phases(reported.append, visible=True)
    phases.started(blocks, 1, A)
    phases.started(blocks, 2, B)
    phases.started(blocks, 1, A)
    phases.end(blocks)
    phases.end(blocks)
    phases.failed(blocks, 2, "gone")
    phases.end(blocks)
    assert shown == ["[search: a]\n[open_page: b]\n", "[failed: open_page b (gone)]\n"]
    assert "".join(reported) == "".join(shown)
