"""The lines with which both a request and its reply open."""

from collections.abc import Iterator

from markers.record import Record
from seekproxy.proxy import report
from seekproxy.proxy.view.layout import Line, Style, excerpt, paragraph, section


def fact(label: str, text: str, style: Style = "text") -> Iterator[Line]:
    return paragraph(text, f"{label:<8}", style)


def overview(record: Record) -> Iterator[Line]:
    model = f"{record.model or 'unknown'} on {record.source}, {record.format.title()} format"
    yield from fact("Model", model)
    yield from fact("Search", report.note(record))
    yield from fact("Error", record.error or "", "error")


def unread(body: bytes) -> Iterator[Line]:
    """For a body in which no conversation was found, such as an error or a web page."""
    return section("Body", excerpt(body.decode(errors="replace"), 4000, 60))
