"""`python -m bench`: seekproxy beside its peers, interleaved in one run. It needs Linux."""

import argparse
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench import targets, workloads
from bench.workloads import KB, MB, TOKENS, request
from tests.harness import BIN, free_port
from tests.sdks import FLASH, FORMATS, PRO

SIZES = {"1 KB": KB, "100 KB": 100 * KB, "1 MB": MB, "8 MB": 8 * MB}


class Bench:
    def __init__(self, rig, rounds, with_peers):
        self.rig, self.rounds, self.with_peers = rig, rounds, with_peers
        self.direct, self.bare = rig.direct(), rig.bare()
        self.ours, self.relay = rig.seekproxy(), rig.relay()
        if with_peers:
            self.litellm, self.router = rig.litellm(), rig.router()

    def medians(self, trials):
        """Each trial once in each round, so that the machine's moods fall on all alike."""
        results = {name: [] for name in trials}
        for _ in range(self.rounds):
            for name, trial in trials.items():
                results[name].append(trial())
        return {name: statistics.median(values) for name, values in results.items()}

    def first_token(self):
        print_head("Added time to first token, ms", "direct", "bare", "native", "bridged", "relay",
                   "router", "LiteLLM", "LiteLLM bridged")  # fmt: skip
        for label, size in SIZES.items():
            routes = {
                "direct": (self.direct, "chat", FLASH),
                "bare": (self.bare, "chat", FLASH),
                "native": (self.ours, "chat", FLASH),
                "bridged": (self.ours, "chat", PRO),
                "relay": (self.relay, "chat", FLASH),
            }
            if self.with_peers:
                routes["router"] = self.router, "messages", FLASH
                routes["litellm"] = self.litellm, "chat", FLASH
                routes["litellm bridged"] = self.litellm, "chat", PRO
            count = 30 if size < MB else 2
            trials = {
                name: partial(first_token, target, form, request(form, model, size), count)
                for name, (target, form, model) in routes.items()
            }
            direct, *others = self.medians(trials).values()
            print_row(
                label, f"({direct * 1e3:.1f})", *(f"{(t - direct) * 1e3:.1f}" for t in others)
            )

    def events(self):
        print_head("CPU per event, µs", "seekproxy", "baseline", "ratio")
        for length in ("paced", "burst"):
            for form, searching in [*((form, True) for form in FORMATS), ("chat", False)]:
                content = request(form, FLASH, length=length, searching=searching)
                label = f"{form}, {length}, {'after a' if searching else 'no'} search; bare"
                ask = {"form": form, "content": content, "count": 2}
                self.compare(label, 1e6 / TOKENS[length], ask, self.ours, self.bare)
            for name, ours, model in (("bridge", self.ours, PRO), ("relay", self.relay, FLASH)):
                if self.with_peers:
                    theirs = request("chat", PRO, length=length)
                    content = request("chat", model, length=length, searching=True)
                    trials = {
                        "ours": partial(cpu, ours, "chat", content, 2),
                        "theirs": partial(cpu, self.litellm, "chat", theirs, 2),
                    }
                    self.print_ratio(f"{name}, {length}; LiteLLM", 1e6 / TOKENS[length], trials)

    def requests(self):
        print_head("CPU per request, ms", "seekproxy", "bare", "ratio")
        for form in FORMATS:
            # With something in the memory of hidden results, every call in a history is looked up.
            self.ours.ask(form, request(form, FLASH, ends_in_call=True))
            for label, count in (("1 KB", 100), ("100 KB", 30), ("8 MB", 3)):
                for tls in (False, True) if label == "8 MB" else (True,):
                    content = request(form, FLASH, SIZES[label])
                    ask = {"form": form, "content": content, "count": count, "tls": tls}
                    name = f"{form}, {label}, {'TLS' if tls else 'plain HTTP'}"
                    self.compare(name, 1e3, ask, self.ours, self.bare)

    def memory(self):
        print_head(
            "Resident memory, MB", "bare", "seekproxy", "with the relay", "router", "LiteLLM"
        )
        servers = [(self.bare, "chat"), (self.ours, "chat"), (self.relay, "chat")]
        servers += [(self.router, "messages"), (self.litellm, "chat")] if self.with_peers else []
        for target, form in servers:
            for _ in range(100):
                target.ask(form, request(form, FLASH, 100 * KB))
        print_row("after 100 requests of 100 KB", *(f"{t.memory() / MB:.0f}" for t, _ in servers))

    def start(self):
        print_head("Start, s", "`seekproxy run`", "bare mitmdump", "difference")
        config = self.rig.folder / "start.json"
        config.write_text('{"channels": [{"source": "deepseek"}]}')

        def bare():
            return [*targets.BARE, "--listen-host", "127.0.0.1", "-p", str(free_port())]

        for label, options in (
            ("no config file", []),
            ("with a config file", ["--config", config]),
        ):
            launcher = [BIN / "seekproxy", "run", *options, "echo", "listening"]
            trials = {
                "ours": partial(until_listening, launcher, self.rig.environment),
                "bare": lambda: until_listening(bare(), self.rig.environment),
            }
            ours, theirs = self.medians(trials).values()
            print_row(label, f"{ours:.2f}", f"{theirs:.2f}", f"{ours - theirs:.2f}")

    def compare(self, label, scale, ask, *pair):
        self.print_ratio(label, scale, {target: partial(cpu, target, **ask) for target in pair})

    def print_ratio(self, label, scale, trials):
        ours, theirs = (value * scale for value in self.medians(trials).values())
        print_row(label, f"{ours:.3g}", f"{theirs:.3g}", f"{ours / theirs:.2f}")


def first_token(target, form, content, count):
    warm_up(target, form)
    return statistics.median(target.ask(form, content) for _ in range(count))


def cpu(target, form, content, count, tls=False):
    warm_up(target, form, tls)
    before = target.cpu_seconds()
    for _ in range(count):
        target.ask(form, content, tls)
    return (target.cpu_seconds() - before) / count


def warm_up(target, form, tls=False):
    """Servers close idle connections, and a handshake is no part of what is measured."""
    target.reconnect()
    target.ask(form, workloads.request(form, FLASH), tls)


def until_listening(command, environment):
    start = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        next(line for line in process.stdout if b"listening" in line)
        elapsed = time.perf_counter() - start
        process.terminate()
    return elapsed


def print_head(*cells):
    print()
    print_row(*cells)
    print_row("---", *["--:"] * (len(cells) - 1))


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    # Memory comes first, before the largest requests have stretched each heap.
    parts = ["memory", "first_token", "events", "requests", "start"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if not options.no_peers:
        targets.install_peers()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        bench = Bench(targets.Rig(Path(folder), stack), options.rounds, not options.no_peers)
        for part in options.only:
            getattr(bench, part)()


main()
