"""The search engines and page readers: where they are, what they demand and how they answer.

Built from the vendors' documented shapes. None has been compared with the live service.
"""

from urllib.parse import urlsplit

from tests.simulator import engines
from tests.simulator.engine_failures import FAILURES as FAILURES
from tests.simulator.engines import Broken
from tests.simulator.script import Raw

_ENGINE_AT = {
    "api.deepseek.com": "deepseek",
    "opencode.ai": "opencode",
    "ollama.com": "ollama",
    "api.tavily.com": "tavily",
    "api.exa.ai": "exa",
    "mcp.exa.ai": "exa",
    "api.parallel.ai": "parallel",
    "search.parallel.ai": "parallel",
    "r.jina.ai": "jina",
}
ENGINE_HOSTS = tuple(_ENGINE_AT)

_ENDINGS = {
    "/v1/tools/search": ("deepseek", "search"),
    "/v1/tools/fetch": ("deepseek", "fetch"),
    "/console/api/websearch": ("opencode", "search"),
    "/web_search": ("ollama", "search"),
    "/web_fetch": ("ollama", "fetch"),
    "/v1/search": ("parallel", "search"),
    "/v1/extract": ("parallel", "fetch"),
    "/extract": ("tavily", "fetch"),
    "/contents": ("exa", "fetch"),
}


def engine_of(host, path):
    """Some paths are shared. There the vendor's host decides, or an engine's name anywhere in the
    host or path. `call_of` sees the whole request, and also tells an MCP fetch from a search."""
    host, path = (host or "").partition(":")[0], urlsplit(path).path
    for ending, found in _ENDINGS.items():
        if path.endswith(ending):
            return found
    words = {_ENGINE_AT.get(host), *host.split("."), *path.split("/")}
    if path.endswith("/search"):
        return next((name for name in ("tavily", "exa") if name in words), "searxng"), "search"
    if path.endswith("/mcp"):
        return "exa" if "exa" in words else "parallel", "search"
    return ("jina", "fetch") if "jina" in words and path.endswith("/") else None


def call_of(request):
    found = engine_of(request.host, request.path)
    if request.path.endswith("/mcp"):
        tool = request.json["params"]["name"]
        return "exa" if tool.endswith(
            "_exa"
        ) else "parallel", "fetch" if "fetch" in tool else "search"
    if found == ("searxng", "search") and request.method == "POST":
        return "exa" if "x-api-key" in request.headers else "tavily", "search"
    return found or (("jina", "fetch") if request.path.endswith("/") else None)


def answer(request, hits=None, page=None):
    """The engine's success, or its refusal of a request that breaks a rule.

    `hits` is a list of `result`s and `page` a text, to give in place of the usual ones.
    """

    def hits_for(query):
        usual = [result("https://example.com/found", summary=f"RELAY-RESULT for {query}")]
        return usual if hits is None else hits

    def page_at(url):
        return f"RELAY-PAGE at {url}" if page is None else page

    try:
        engine, api = call_of(request)
        if engine == "deepseek" and (reason := refusal(api, request.json)):
            raise Broken(400, reason)
        return engines.serve(engine, api, request, hits_for if api == "search" else page_at)
    except Broken as broken:
        return Raw.error(*broken.args)
    except (ValueError, LookupError, TypeError, AttributeError):
        return Raw.error(400, "the body is malformed")


def result(url, title="A page", summary="What the page says.", date="2026-12-30"):
    blanks = {
        "content": "",
        "site_name": None,
        "site_icon": None,
        "rerank_score": 1,
        "authority": 1,
    }
    return {"title": title, "url": url, "snippet": "…", "summary": summary, "date": date, **blanks}


def refusal(api, body):
    if api == "search":
        query = body.get("query")
        if not isinstance(query, str) or not query.strip() or len(query) > 128:
            return "query must have 1 to 128 characters"
        return None if 1 <= body.get("count", 10) <= 50 else "count must be 1 to 50"
    url = urlsplit(body.get("url", ""))
    usable = url.scheme in ("http", "https") and not url.username and len(body["url"]) <= 8192
    return None if usable else "url is not valid"


def usual_answer(request):
    return answer(request)
