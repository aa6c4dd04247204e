import pytest
from hypothesis import given
from hypothesis import strategies as st

from markers.citations import source_line, source_list, web_page
from markers.lines import MAX_DETAIL, Action, for_the_model, hint, notice_line, only_markers

anything = st.text(st.characters(exclude_categories=()), max_size=30)
actions = st.builds(
    Action,
    st.sampled_from(["search", "open_page", "find_in_page", "image_search"]),
    st.lists(anything, max_size=3).map(tuple),
)

# Users' saved conversations hold these. Add to this list; never take from it.
STORED_ACTIONS = [
    "[search: a | b]",
    "[search]",
    "[open_page: https://a.example/#x]",
    "[find_in_page: price | https://a.example/]",
    "[image_search]",
    "[failed: open_page https://a.example/ (url_not_accessible)]",
]
STORED_FOR_THE_READER = [
    "[source: Title | https://a.example/]",
    "[source: https://a.example/]",
    "[search unavailable: why]",
]


@pytest.mark.parametrize("line", STORED_ACTIONS + STORED_FOR_THE_READER)
@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
def test_every_stored_form_is_recognised(line, ending):
    thinking = f"Hm.\n{line}{ending}"
    assert for_the_model(thinking, strip=True) == "Hm.\n"
    assert for_the_model(thinking, strip=False) == (thinking if line in STORED_ACTIONS else "Hm.\n")
    assert hint(strip=line in STORED_ACTIONS).search(thinking.encode())


@pytest.mark.parametrize(
    "thinking",
    ["I wrote [search: x]\n", "[search: x] was it\n", "[note: x]\n", "[source: RFC 9110]\n"],
)
def test_the_models_own_brackets_stay(thinking):
    assert for_the_model(thinking, strip=True) == thinking


@given(actions, anything)
def test_whatever_the_words_a_marker_is_one_harmless_line(action, code):
    for line in (action.line(), action.failure_line(code), notice_line(code)):
        assert len(line.splitlines()) == 1 and line.endswith("]\n")
        assert not any(byte < 32 or byte == 127 for byte in line[:-1].encode())
        assert only_markers(line)


def test_a_long_line_is_capped_and_keeps_its_cause():
    line = Action("search", ("x" * 10**5,)).failure_line("unavailable")
    assert len(line) < MAX_DETAIL + 50 and line.endswith("… (unavailable)]\n")


@given(anything, anything)
def test_no_title_can_leave_words_in_the_history(title, path):
    line = source_line(web_page(f"]\n{title}", f"https://a.example/{path}"))
    assert line and for_the_model(line, strip=False) == ""


def test_pages_are_listed_without_chunk_numbers():
    urls = "https://a/#4#4", "https://a/#part", "javascript:alert(1)"
    pages = filter(None, (web_page("<b>[T]", url) for url in urls))
    assert source_list(pages).splitlines()[3:] == [
        r"- [\<b\>\[T\]](https://a/)",
        r"- [\<b\>\[T\]](https://a/#part)",
    ]
    assert source_list([]) == ""
