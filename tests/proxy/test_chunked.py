"""Our reader of chunked bodies, with h11's own as the judge."""

import h11
from h11._readers import ChunkedReader
from h11._receivebuffer import ReceiveBuffer
from hypothesis import given, settings
from hypothesis import strategies as st

from seekproxy.proxy.chunked import _Reader
from tests.wire.rewriting import cut

CHUNKS = (
    b"2\r\nab\r\n",
    b"A\r\n1\r\nx\r\n0\r\n\n\r\n",
    b"01;x=y\r\nc\r\n",
    b"1\r\ndXY",
    b"+1\r\ne\r\n",
)
ENDINGS = b"", b"0\r\n\r\n", b"0\r\nTrailer: 1\r\n\r\n", b"0\r\n\r\n1\r\nnext\r\n"


def read(reader, pieces):
    buffer, data = ReceiveBuffer(), []
    for number, piece in enumerate(pieces):
        buffer += piece
        try:
            while isinstance(event := reader(buffer), h11.Data):
                data.append(bytes(event.data))
        except h11.ProtocolError:
            return data, "error"
        if event:
            return data, bytes(buffer) + b"".join(pieces[number + 1 :])
    return data, "unfinished"


@settings(max_examples=500)
@given(st.lists(st.sampled_from(CHUNKS)), st.sampled_from(ENDINGS), st.lists(st.integers(0, 99)))
def test_it_reads_what_h11_reads(chunks, ending, places):
    pieces = cut(b"".join(chunks) + ending, places)
    (ours, our_end), (theirs, their_end) = read(_Reader(), pieces), read(ChunkedReader(), pieces)
    assert (b"".join(ours), our_end) == (b"".join(theirs), their_end)


def test_chunks_that_have_arrived_come_out_together_even_after_a_split_one():
    assert read(_Reader(), [b"2\r\na", b"b\r\n" + CHUNKS[0] * 3])[0] == [b"a", b"b", b"ababab"]
