from hypothesis import example, given, settings
from hypothesis import strategies as st

from seekproxy.wire import sse
from tests.wire.oracle import server_sent_events
from tests.wire.rewriting import bytewise, cut

noise = st.lists(st.sampled_from([b"\n", b"\r", b"data: a", b"x"]), max_size=20).map(b"".join)
places = st.lists(st.integers(0, 500), max_size=8)


def frames_of(pieces, **limit):
    framer = sse.Framer(**limit)
    return [frame for piece in pieces for frame in framer.feed(piece)], framer.rest()


@settings(max_examples=500)
@given(noise, places)
def test_frames_are_the_input_however_it_is_cut(data, places):
    frames, rest = frames_of([data])
    assert b"".join(frames) + rest == data
    assert frames_of(cut(data, places)) == frames_of(bytewise(data)) == (frames, rest)


@settings(max_examples=500)
@given(noise, places)
@example(b"data: a" * 2 + b"\r\n\r\nx\n\n", [9, 16, 17])
def test_frames_past_the_limit_are_marked_however_the_input_is_cut(data, places):
    frames, rest = frames_of(cut(data, places), limit=9)
    assert b"".join(frames) + rest == data
    readable = [frame for frame in frames if type(frame) is bytes]
    assert readable == [frame for frame in frames_of([data])[0] if len(frame) <= 9]


@given(
    st.lists(st.lists(st.sampled_from(["data: 天", "data:b", ": note", "id: 1"]), max_size=3)),
    st.sampled_from(["\n", "\r", "\r\n"]),
)
def test_data_is_read_as_another_parser_reads_it(blocks, newline):
    data = "".join(line + newline for block in blocks for line in [*block, ""]).encode()
    ours = [sse.data(frame).decode() for frame in frames_of([data])[0]]
    assert list(filter(None, ours)) == [e.data for e in server_sent_events(data) if e.data]
