import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels import jsonc

GAPS = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", ' /* c, "]} */ ', " // c, ]}\n  "])
SCALARS = st.sampled_from([1, True, None, "a // b", '/* "]', "例"])
VALUES = st.one_of(SCALARS, st.lists(SCALARS, max_size=2))


@st.composite
def documents(draw):
    """A document, and its text with any layout. The text may be strict JSON or not."""
    strict = draw(st.booleans())
    gaps = GAPS.filter(lambda gap: not (strict and "/" in gap))

    def write(value):
        if isinstance(value, dict):
            quotes = st.just('"') if strict else st.sampled_from(['"', "'", ""])
            # A comment inside a member goes with it, so members that get removed have none.
            inner = gaps if "list" in value else st.sampled_from(["", " ", "\n"])
            keys = {key: (quote := draw(quotes)) + key + quote for key in value}
            items = [f"{keys[k]}{draw(inner)}:{draw(inner)}{write(v)}" for k, v in value.items()]
        elif isinstance(value, list):
            items = list(map(write, value))
        else:
            return json.dumps(value) + draw(gaps)
        inside = ",".join(draw(gaps) + item for item in items)
        inside += "," * (bool(items) and not strict and draw(st.booleans())) + draw(gaps)
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        return draw(gaps) + opening + inside + closing + draw(gaps)

    document = {
        "object": draw(st.dictionaries(st.sampled_from("abc"), SCALARS)),
        "list": draw(st.lists(SCALARS, max_size=3)),
    }
    return document, write(document), strict


def check(text, edited, expected, strict):
    assert (json.loads if strict else jsonc.parse)(edited) == expected
    comment = re.compile(r'/\* c, "\]} \*/|// c, \]}')
    assert comment.findall(edited) == comment.findall(text)


@given(documents(), st.sampled_from("abd"), VALUES)
def test_putting_changes_one_value_and_keeps_every_comment(written, key, value):
    document, text, strict = written
    document["object"][key] = value
    check(text, jsonc.put(text, ["Object", key], value), document, strict)


@given(documents(), st.integers(0, 3), VALUES)
def test_inserting_adds_one_element_and_keeps_every_comment(written, index, value):
    document, text, strict = written
    index = min(index, len(document["list"]))
    document["list"].insert(index, value)
    check(text, jsonc.insert(text, ["list"], index, value), document, strict)


@given(documents(), st.integers(0, 2), st.sampled_from("abc"))
def test_removing_takes_one_item_and_keeps_every_comment(written, index, key):
    document, text, strict = written
    del document["list"][index : index + 1]
    document["object"].pop(key, None)
    edited = jsonc.remove(jsonc.remove(text, ["list", index]), ["object", key])
    check(text, edited, document, strict)


@pytest.mark.parametrize(
    ("before", "index", "after"),
    [
        ("[1, 2]", 0, "[0, 1, 2]"),
        ("[1, 2]", 1, "[1, 0, 2]"),
        ("[1, 2]", 2, "[1, 2, 0]"),
        ("[\n\t1 // one\n]", 1, "[\n\t1, // one\n\t0\n]"),
        ("[\r\n  1,\r\n]", 1, "[\r\n  1,\r\n  0,\r\n]"),
        ("[\n  1, // one\n  // two\n  2\n]", 1, "[\n  1, // one\n  0,\n  // two\n  2\n]"),
    ],
)
def test_a_new_element_follows_the_layout_and_leaves_no_trace_when_removed(before, index, after):
    assert jsonc.insert(before, [], index, 0) == after
    assert jsonc.remove(after, [index]) == before
