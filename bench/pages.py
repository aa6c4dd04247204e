"""Characters sent upstream for a page, as `bench.passages` counts them."""

import asyncio
import contextlib
import gzip
import io
import json
import re

from bench import passages
from bench.trials import ratio, table


def pages(bench):
    rows = []
    for path in [] if bench.tiny else sorted(passages.FOLDER.glob("*.json.gz")):
        with contextlib.redirect_stdout(io.StringIO()) as line:
            asyncio.run(passages.measure(_sample(path, bench.rig.folder)))
        count, kept, mean, most, cut, kept_by_cut = re.findall(
            r"[\d.]+%?", line.getvalue().removeprefix(path.name)
        )
        rows.append([path.name, count, mean, most, ratio(int(most), int(cut)), kept, kept_by_cut])
    cut = f"{passages.PLAIN_CUT:,}"
    head = ["", "Questions", "Mean", "Most", f"Most / {cut}", "Answer kept", f"By the first {cut}"]
    table("Characters sent upstream for a page", head, rows)
    if not rows:
        print("\nNo articles were read. `python -m bench.passages FOLDER` takes a folder of them.")


def _sample(path, folder):
    """Every fifth question, since all of them take a minute."""
    articles = json.loads(gzip.decompress(path.read_bytes()))
    fewer = [article | {"questions": article["questions"][::5]} for article in articles]
    (folder / path.name).write_bytes(gzip.compress(json.dumps(fewer).encode()))
    return folder / path.name
