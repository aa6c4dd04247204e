from seekproxy.upstream.memory import MAX_IDLE_SECONDS, Memory
from seekproxy.wire.turns import Turn


def turn(words):
    return Turn([{"content": words}], [], "")


def test_it_is_bounded_in_bytes():
    memory = Memory(max_bytes=10_000)
    for number in range(100):
        memory.keep(b"scope", str(number), turn("x" * 1000))
    memory.keep(b"scope", "huge", turn("x" * 10_000))
    kept = [name for name in [*map(str, range(100)), "huge"] if memory.recall(b"scope", name)]
    assert kept == ["94", "95", "96", "97", "98", "99"]


def test_only_what_is_in_use_outlasts_the_time_limit():
    now = [0]
    memory = Memory(clock=lambda: now[0])
    memory.keep(b"scope", "used", turn("1 \ud83d"))
    memory.keep(b"scope", "idle", turn("2"))
    for _ in range(2):
        now[0] += MAX_IDLE_SECONDS - 1
        assert memory.recall(b"scope", "used") == turn("1 \ud83d")
    assert memory.recall(b"scope", "idle") is None
