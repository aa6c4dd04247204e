from markers.lines import Action
from markers.phases import Phases
from markers.record import Page, Record
from markers.recorder import Recorder

A, B = Action("search", ("a",)), Action("open_page", ("b",))


class Blocks(list):
    close_block = list.append

    def open_block(self):
        pass

    def write_line(self, line):
        pass


def start(keys=()):
    shown, record = Blocks(), Record("source", "chat")
    flags = dict.fromkeys(("actions", "sources", "notices"), True)
    return Phases(shown, Recorder(record, list(keys)), **flags), shown, record


def test_neighbouring_calls_share_a_block_and_a_late_failure_gets_its_own():
    phases, shown, record = start()
    phases.started(1, A)
    phases.started(2, B)
    phases.started(1, A)
    phases.end()
    phases.end()
    phases.finished(2, [], "gone")
    phases.end()
    assert shown == ["[search: a]\n[open_page: b]\n", "[failed: open_page b (gone)]\n"]
    assert [(call.kind, call.failure) for call in record.calls] == [
        ("search", None),
        ("open_page", "gone"),
    ]


def test_each_search_shows_its_first_three_new_pages_and_records_all():
    phases, shown, record = start()
    pages = [Page(f"T{number}", f"https://a.example/{number}") for number in range(8)]
    for call, found in enumerate((pages[:4], [pages[0], pages[4], *pages[4:]])):
        phases.started(call, A)
        phases.finished(call, found, None)
    phases.end()
    assert [line[9:11] for line in shown[0].splitlines()] == [
        *("a]", "T0", "T1", "T2"),
        *("a]", "T4", "T5", "T6"),
    ]
    assert record.calls[0].results == pages[:4] and phases.batches == 2


def test_no_key_and_no_control_character_enters_the_record():
    phases, _, record = start(["sk-a-secret-key"])
    phases.started(1, Action("search", ("sk-a-secret-key\x1b[2J",)))
    phases.finished(1, [Page("sk-a-secret-key", "https://a/sk-a-secret-key", "\ud83d\n")], None)
    assert "secret" not in str(record.to_builtins()) and "x1b" not in str(record.to_builtins())
    assert Record.from_builtins(record.to_builtins()) == record
