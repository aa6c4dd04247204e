"""Taking turns, medians and Markdown tables."""

import statistics
from dataclasses import dataclass

from bench.peers import Peers
from bench.rig import Rig


@dataclass
class Bench:
    rig: Rig
    peers: Peers | None
    rounds: int
    tiny: bool = False
    """Small sizes and short waits, for a run that is about the checks and not the figures."""

    def searching_peers(self, form):
        return self.peers.searching(form) if self.peers else {}

    def medians(self, trials):
        """Each trial runs once a round, so that the machine's moods fall on all alike.

        A trial gives a number, or a tuple in which None stands for what never happened.
        """
        names, results = list(trials), {name: [] for name in trials}
        for number in range(self.rounds):
            first = number * len(names) // self.rounds
            for name in names[first:] + names[:first]:
                results[name].append(trials[name]())
        return {name: _median(values) for name, values in results.items()}


def _median(values):
    if isinstance(values[0], tuple):
        return tuple(map(_median, zip(*values, strict=True)))
    return None if None in values else statistics.median(values)


def ratio(ours, theirs):
    return None if ours is None or theirs is None or theirs <= 0 else f"{ours / theirs:.2f}"


def ms(seconds):
    return None if seconds is None else f"{seconds * 1e3:,.{0 if seconds >= 0.1 else 1}f}"


def table(title, head, rows):
    print(f"\n### {title}\n")
    for cells in (head, ["---", *["--:"] * (len(head) - 1)], *rows):
        print(f"| {' | '.join('-' if cell is None else str(cell) for cell in cells)} |", flush=True)
