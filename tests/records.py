"""Records of exchanges, for the tests of what reads them."""

from markers.record import Attempt, Page, Record, WebCall

PAGES = [Page(f"Title {n}", f"https://example.com/{n}", "a snippet") for n in range(12)]


def search(query="a query", **more):
    return WebCall("search", (query,), **{"results": PAGES, **more})


def record(*calls, trust="reliable", source="deepseek", **more):
    attempts = [Attempt("web_search", "used", trust)]
    fields = {"model": "deepseek-flash", "attempts": attempts, "status": 200, **more}
    return Record(source, "chat", calls=list(calls), **fields)
