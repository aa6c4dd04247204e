"""The parts of a text that bear on a question, ranked by BM25.

Budgets are in weight: a Latin letter weighs 1 and a Chinese character 2, roughly as they cost in
tokens. All work is linear in the text, and gives way to the event loop as it goes.
"""

import asyncio
import heapq
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_PASSAGE = 500
_GAP = 20
"""What is set aside for the label between two passages."""
_K1, _B = 1.2, 0.75
_STEM = 6
_PASSAGES_AT_A_TIME = 16
_CANDIDATES = 200

# Thai, Lao, Burmese, Khmer, kana, Chinese and Hangul: a run of these is more than one word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# `\w` leaves out the vowel signs of India's scripts.
_WORDS = re.compile(rf"([{_UNSPACED}]+)|([\u0900-\u0963\u0966-\u0dff]+|[^\W_{_UNSPACED}]+)")
_PARAGRAPH_END = re.compile(r"\n[ \t\r]*\n")
_LESSER_ENDS = (
    re.compile(r"(?s).*(?:\n|[.!?][\"')\]]?\s|[\u3002\uff01\uff1f])"),
    re.compile(r"(?s).*[\s\u3001\uff0c\uff1b]"),
)


class Span(NamedTuple):
    start: int
    end: int


def weight(text: str) -> int:
    return (len(text) + len(text.encode(errors="replace")) + 1) // 2


def reach(text: str, start: int, budget: int) -> int:
    """Where a stretch of at most this weight ends: after a sentence, or else a word, if it can."""
    end = min(start + budget, len(text))
    while (actual := weight(text[start:end])) > budget:
        end = start + (end - start) * budget // actual
    if end < len(text):
        earliest = max((start + end) // 2, end - _PASSAGE)
        for pattern in _LESSER_ENDS:
            if found := pattern.match(text, earliest, end):
                return found.end()
    return end


def _passage_at(text: str, start: int, size: int) -> Span:
    """A passage ends with its paragraph, unless that is as short as a heading."""
    end = reach(text, start, size)
    paragraph = _PARAGRAPH_END.search(text, start + (end - start) // 5, end)
    return Span(start, paragraph.end() if paragraph else end)


def _split(text: str, size: int) -> Iterator[Span]:
    span = Span(0, 0)
    while span.end < len(text):
        yield (span := _passage_at(text, span.end, size))


def _terms(text: str) -> list[str]:
    terms = []
    for run, word in _WORDS.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            terms.append(word[:_STEM] if word.isalpha() else word)
        else:
            terms += [run[place : place + 2] for place in range(max(len(run) - 1, 1))]
    return terms


async def _ranked(text: str, question: str, size: int) -> list[Span]:
    """The best of the passages that share a term with the question, the very best first."""
    wanted = set(_terms(question))
    matches = []
    passages_with: Counter[str] = Counter()
    passages = all_terms = 0
    for span in _split(text, size):
        terms = _terms(text[span.start : span.end])
        passages += 1
        all_terms += len(terms)
        if counts := Counter(term for term in terms if term in wanted):
            matches.append((span, len(terms), counts))
            passages_with.update(counts.keys())
        await _give_way(passages)

    rarity = {
        term: math.log(1 + (passages - count + 0.5) / (count + 0.5))
        for term, count in passages_with.items()
    }
    scored = []
    for span, length, counts in matches:
        damping = _K1 * (1 - _B + _B * length * passages / all_terms)
        score = sum(rarity[term] * count / (count + damping) for term, count in counts.items())
        scored.append((-score, span))
        await _give_way(len(scored))
    return [span for _, span in heapq.nsmallest(_CANDIDATES, scored)]


async def _give_way(done: int) -> None:
    # A thread would hold the interpreter's lock for 5 ms at a time, and could not be cancelled.
    if done % _PASSAGES_AT_A_TIME == 0:
        await asyncio.sleep(0)


async def choose(text: str, question: str, budget: int) -> list[Span]:
    """The text's opening and its best passages, in its own order. Empty if nothing matches."""
    size = min(_PASSAGE, budget // 4)
    if not (ranked := await _ranked(text, question, size)):
        return []
    chosen: dict[str, Span] = {}
    # What budget is left goes to what follows the matches, as an answer follows its heading.
    sequels = [_passage_at(text, span.end, size) for span in ranked if span.end < len(text)]
    for span in (_passage_at(text, 0, size), *ranked, *sequels):
        words = text[span.start : span.end]
        if words not in chosen and (cost := weight(words) + _GAP) <= budget:
            chosen[words] = span
            budget -= cost
    joined: list[Span] = []
    for span in sorted(chosen.values()):
        if joined and joined[-1].end == span.start:
            span = Span(joined.pop().start, span.end)
        joined.append(span)
    return joined
