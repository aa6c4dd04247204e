"""How often `open_page` keeps a question's answer: `python -m bench.passages [FOLDER]`.

Each article is served as a page, and each question is the query. An answer counts only where the
text stands in the question's own paragraph. Sizes are of all that the model gets.
"""

import asyncio
import gzip
import json
import re
import statistics
import sys
from pathlib import Path

from channels.relay import EngineChoice, RelaySettings
from channels.urls import BaseUrl
from seekproxy.relay.research import Caller, Cooldowns, Research
from seekproxy.relay.transport import HttpReply

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "passages"
URL = "https://en.wikipedia.org/wiki/An_article_of_the_benchmark"
PLAIN_CUT = 20_000


def research_of(title, page):
    async def fetch(request):
        return HttpReply(200, {}, json.dumps({"data": {"title": title, "content": page}}).encode())

    caller = Caller(BaseUrl.parse("https://gateway.example"), None, False)
    return Research(RelaySettings(engines=(EngineChoice("jina"),)), caller, fetch, Cooldowns())


def stretches(shown, page):
    """Where the pieces that the model got lie in the page, each checked against it."""
    body = shown.partition(f"{URL}\n\n")[2].rpartition("\n</untrusted_web_content>")[0]
    parts = ["0", *re.split(r"\n\[… offset (\d+)\]\n", body)]
    for start, piece in zip(map(int, parts[::2]), parts[1::2], strict=True):
        if not page.startswith(piece, start):
            raise ValueError(f"the text labelled {start} is not at that offset")
        yield start, start + len(piece)


def holds(page, pieces, paragraph, answers):
    return any(
        answer in page[max(start, paragraph[0]) : min(end, paragraph[1])]
        for start, end in pieces
        for answer in answers
    )


async def measure(path):
    kept, kept_by_cut, sizes = [], [], []
    for article in json.loads(gzip.decompress(path.read_bytes())):
        paragraphs = [paragraph.strip() for paragraph in article["paragraphs"]]
        page = "\n\n".join(paragraphs)
        research = research_of(article["title"], page)
        for question in article["questions"]:
            index, answers = question["paragraph"], question["answers"]
            start = sum(len(paragraph) + 2 for paragraph in paragraphs[:index])
            paragraph = start, start + len(paragraphs[index])
            shown = (await research.open_page(URL, question["question"])).text
            kept.append(holds(page, list(stretches(shown, page)), paragraph, answers))
            kept_by_cut.append(holds(page, [(0, PLAIN_CUT)], paragraph, answers))
            sizes.append(len(shown))
    print(
        f"{path.name}: {len(kept)} questions, answer kept {statistics.mean(kept):.1%} "
        f"in {statistics.mean(sizes):.0f} characters on average and {max(sizes)} at most; "
        f"the first {PLAIN_CUT} characters keep {statistics.mean(kept_by_cut):.1%}"
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else FOLDER
    if not (paths := sorted(folder.glob("*.json.gz"))):
        print(f"Skipped: {folder} holds no articles (*.json.gz).")
    for path in paths:
        asyncio.run(measure(path))
