"""The pages that an answer cites."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from markers.lines import one_line

_MAX_TITLE = 150
_MAX_URL = 2000

# DeepSeek numbers the chunks of a long page in the fragment: #1, #4#4#4.
_CHUNK_SUFFIX = re.compile(r"(#\d+)+$")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>&~|]")


@dataclass(frozen=True)
class Page:
    title: str
    url: str

    def line(self) -> str:
        return f"[source: {self.title} | {self.url}]\n" if self.title else f"[source: {self.url}]\n"

    def markdown(self) -> str:
        label = _MARKDOWN.sub(r"\\\g<0>", self.title or self.url)
        return f"- [{label}]({quote(self.url, safe='%/:?#@!$&*+,;=')})"


class Citations:
    """Collects cited pages, and hands each of them out once."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._unshown: list[Page] = []

    @property
    def unshown(self) -> bool:
        return bool(self._unshown)

    def add(self, title: str, url: str) -> Page | None:
        """The page, unless it was cited before or is no web page."""
        url = _CHUNK_SUFFIX.sub("", one_line(url, _MAX_URL))
        if url in self._seen or not url.lower().startswith(("http://", "https://")):
            return None
        self._seen.add(url)
        self._unshown.append(Page(one_line(title, _MAX_TITLE), url))
        return self._unshown[-1]

    def take_lines(self) -> str:
        return "".join(page.line() for page in self._take())

    def take_markdown(self) -> str:
        entries = "\n".join(page.markdown() for page in self._take())
        return f"\n\nSources:\n{entries}" if entries else ""

    def _take(self) -> list[Page]:
        pages, self._unshown = self._unshown, []
        return pages
