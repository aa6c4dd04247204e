"""The pages that a search finds and an answer cites, as the reader sees them."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from markers.lines import one_line
from markers.record import Page

_MAX_TITLE = 150
_MAX_URL = 2000

# DeepSeek numbers the chunks of a long page in the fragment: #1, #4#4#4.
_CHUNK_SUFFIX = re.compile(r"(#\d+)+$")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>&~|]")


def web_page(title: str, url: str, snippet: str = "") -> Page | None:
    """None for what is no web page."""
    url = _CHUNK_SUFFIX.sub("", one_line(url, _MAX_URL)).replace(" ", "%20")
    is_web = url.lower().startswith(("http://", "https://"))
    return Page(one_line(title, _MAX_TITLE), url, snippet) if is_web else None


def source_line(page: Page) -> str:
    return f"[source: {page.title} | {page.url}]\n" if page.title else f"[source: {page.url}]\n"


def source_list(pages: Iterable[Page]) -> str:
    """Markdown for the end of an answer."""
    entries = "\n".join(map(_link, pages))
    return f"\n\nSources:\n{entries}" if entries else ""


def _link(page: Page) -> str:
    label = _MARKDOWN.sub(r"\\\g<0>", page.title or page.url)
    return f"- [{label}]({quote(page.url, safe='%/:?#@!$&*+,;=')})"
