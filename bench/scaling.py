"""`python -m bench.scaling`: time and memory at the usual size and at ten times that."""

import gc
import time
import tracemalloc

from seekproxy.proxy.plan import REQUESTS, add_search

from bench.workloads import MB, request
from channels.channel import Channel
from seekproxy.wire.codec import dumps, skim
from tests.sdks import FLASH, FORMATS, PRO, body
from tests.simulator import Reply, Say, Think, search
from tests.simulator.server import render
from tests.wire.rewriting import rewrite


def patching(form, model):
    def prepare(scale):
        content, route = (
            request(form, model, scale * 8 * MB),
            Channel("deepseek").route(form, model),
        )
        return lambda: dumps(add_search(REQUESTS[form](skim(content)), route, None).body)

    return prepare


def streaming(route):
    def prepare(scale):
        form = "responses" if route == "bridge" else route
        steps = [Think("word " * 500), search("q")] * 10 * scale
        reply = Reply(*steps, Say("word " * 5000 * scale))
        frames = render(form, body(form, stream=True), reply, "deepseek_web_search").pieces
        return lambda: rewrite(route, frames)

    return prepare


def in_tiny_pieces(*, whole):
    def prepare(scale):
        start = b'{"a":"' if whole else b'data: {"a":"'
        pieces = [start, *[b"x" * 16] * (scale * 4 * MB // 16), b'"}\n\n']
        return lambda: rewrite("chat", pieces, whole=whole)

    return prepare


CASES = {
    **{f"{form} request, 8 MB": patching(form, FLASH) for form in FORMATS},
    "bridged request, 8 MB": patching("chat", PRO),
    **{f"{route} stream, 10,000 events": streaming(route) for route in (*FORMATS, "bridge")},
    "one frame of 4 MB in 16-byte pieces": in_tiny_pieces(whole=False),
    "one whole reply of 4 MB in 16-byte pieces": in_tiny_pieces(whole=True),
}


def cost(work):
    gc.collect()
    gc.freeze()
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(times), peak


if __name__ == "__main__":
    print("| Usual size | ms | Peak MB | Time at ten times | Memory at ten times |")
    print("| --- | --: | --: | --: | --: |")
    for name, prepare in CASES.items():
        (seconds, peak), (more_seconds, more_peak) = cost(prepare(1)), cost(prepare(10))
        ratios = f"{more_seconds / seconds:.1f}x | {more_peak / peak:.1f}x"
        print(f"| {name} | {seconds * 1e3:.0f} | {peak / MB:.0f} | {ratios} |", flush=True)
