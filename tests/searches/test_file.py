import subprocess
import sys

import pytest

from markers.record import Attempt
from seekproxy.searches.entry import entry_for
from seekproxy.searches.file import HistoryFile, HistoryReader
from tests.harness import ROOT
from tests.records import record, search

SMALL = 10_000
WRITER = """
import pathlib, resource, sys
from seekproxy.searches.entry import entry_for
from seekproxy.searches.file import HistoryFile
from tests.records import record, search

folder, name, max_bytes, disk_bytes = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_FSIZE, (int(disk_bytes),) * 2)
for number in range(50):
    entry = entry_for(record(search(f"{name} {number}")))
    HistoryFile(pathlib.Path(folder), int(max_bytes)).append(entry)
"""


@pytest.fixture
def file(tmp_path):
    return HistoryFile(tmp_path / "searches", SMALL)


def save(file, *queries):
    for query in queries:
        file.append(entry_for(record(search(str(query)))))


def queries(reader):
    return [entry.calls[0].terms[0] for entry in reader.read_new()]


def start_writer(file, name, max_bytes, disk_bytes=10**9):
    arguments = map(str, (file.current.parent, name, max_bytes, disk_bytes))
    command = [sys.executable, "-B", "-c", WRITER, *arguments]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)


def test_the_files_are_private_and_bounded_and_keep_the_newest(file):
    save(file, *range(100))
    kept = list(map(int, queries(HistoryReader(file))))
    assert len(kept) > 10 and kept == list(range(100 - len(kept), 100))
    assert file.current.parent.stat().st_mode & 0o777 == 0o700
    for path in (file.current, file.previous):
        assert path.stat().st_size <= SMALL and path.stat().st_mode & 0o777 == 0o600


def test_a_reader_gets_each_entry_once_across_rotation_and_clearing(file):
    reader, seen = HistoryReader(file), []
    for start in range(0, 70, 7):
        save(file, *range(start, start + 7))
        seen += queries(reader)
    assert seen == list(map(str, range(70)))
    file.clear()
    save(file, *"abcdefghi")
    assert (queries(reader), queries(reader)) == (list("abcdefghi"), [])


def test_a_line_that_is_still_being_written_is_read_when_it_is_whole(file):
    save(file, "a", "b")
    content, reader = file.current.read_bytes(), HistoryReader(file)
    file.current.write_bytes(content[:-20])
    assert queries(reader) == ["a"]
    file.current.write_bytes(content)
    assert queries(reader) == ["b"]


def test_a_full_disk_costs_only_the_line_that_it_tore(file):
    _, errors = start_writer(file, "w", SMALL, disk_bytes=2000).communicate()
    assert "OSError" in errors and not file.current.read_bytes().endswith(b"\n")
    before = queries(HistoryReader(file))
    save(file, "after")
    assert before and queries(HistoryReader(file)) == [*before, "after"]


def test_several_writers_lose_nothing_in_a_rotation(file):
    writers = [start_writer(file, name, 100_000) for name in "abc"]
    assert [writer.communicate()[1] for writer in writers] == [""] * 3
    expected = [f"{name} {number}" for name in "abc" for number in range(50)]
    assert file.previous.exists() and sorted(queries(HistoryReader(file))) == sorted(expected)


def test_lines_of_other_versions_are_counted_and_rubbish_is_passed_over(file):
    save(file, "a")
    with file.current.open("ab") as lines:
        lines.write(b'{"version": 2, "calls": 7}\n\xff\x00\n[]\n\n{"version": 1}\n')
    save(file, "b")
    reader = HistoryReader(file)
    assert (queries(reader), reader.of_other_versions) == (["a", "b"], 1)


REFUSED = Attempt("web_search", "refused", reason="bad input: my prompt", status=400)


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({}, None),
        ({"attempts": [], "skipped": "off", "status": 500, "error": "down"}, None),
        ({"status": 502, "error": "upstream hung up"}, "upstream hung up"),
        ({"error": "flagged: my prompt"}, "it failed after status 200"),
        ({"status": 403, "error": "flagged: my prompt"}, "status 403"),
        ({"status": 429}, "status 429"),
        ({"status": 422, "error": "bad input: my prompt"}, "status 422"),
        ({"attempts": [REFUSED], "skipped": REFUSED.reason}, "refused: web_search (status 400)"),
    ],
)
def test_without_calls_only_a_failure_of_ours_is_listed_and_quotes_no_request(fields, error):
    entry = entry_for(record(**fields))
    assert entry.error == error if error else entry is None
