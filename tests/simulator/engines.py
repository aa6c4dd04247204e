"""Each engine's rules and its success. `find` gives a query's hits, or a URL's text."""

import json
from urllib.parse import parse_qs, urlsplit

from tests.simulator.script import Raw, encode


class Broken(Exception):
    """A rule was broken. The arguments are a status and a message."""


def serve(engine, api, request, find):
    if engine != "searxng":
        _demand(request.method == "POST", "use POST", 405)
        _demand("json" in request.headers.get("content-type", ""), "send JSON", 415)
    way = "mcp" if request.path.endswith("/mcp") else api
    return _SERVERS[engine, way](request, find)


def mcp_reply(result=None, *, streamed=True, **members):
    message = {"jsonrpc": "2.0", "id": 1, **({"result": result} if result else members)}
    if not streamed:
        return Raw.json(message)
    progress = encode({"jsonrpc": "2.0", "method": "notifications/message", "params": {}})
    return Raw([b"event: message\r\ndata: %b\r\n\r\n" % m for m in (progress, encode(message))])


def mcp_text(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def _demand(condition, message, status=400):
    if not condition:
        raise Broken(status, message)


def _bearer(request):
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    _demand(scheme == "Bearer" and key, "a Bearer key is needed", 401)


def _key_header(request):
    _demand(request.headers.get("x-api-key"), "x-api-key is needed", 401)


def _fields(body, required, optional=""):
    _demand(all(body.get(name) for name in required.split()), f"{required} must be given")
    unknown = set(body) - {*required.split(), *optional.split()}
    _demand(not unknown, f"unknown fields: {sorted(unknown)}")
    return body


def _one_url(body):
    (url,) = body["urls"]
    return url


def _shaped(hits, text, date=None, listed=False):
    return [
        {
            "url": hit["url"],
            "title": hit["title"],
            text: [hit["summary"]] if listed else hit["summary"],
            **({date: hit["date"]} if date else {}),
        }
        for hit in hits
    ]


def _deepseek_search(request, find):
    _bearer(request)
    body = _fields(request.json, "query", "count need_content")
    return Raw.json({"results": find(body["query"])})


def _deepseek_fetch(request, find):
    _bearer(request)
    return Raw.json({"title": "A page", "content": find(_fields(request.json, "url")["url"])})


def _opencode_search(request, find):
    _bearer(request)
    body = _fields(request.json, "query providerID")
    _demand(body["providerID"] == "opencode", "unknown provider")
    time = {"published": 1_798_632_000_000}
    hits = [{**hit, "time": time} for hit in _shaped(find(body["query"])[:8], "content")]
    return Raw.json({"providerID": "opencode", "results": hits})


def _ollama_access(request):
    if "/experimental/" in request.path:
        _demand(request.host != "ollama.com", "only a daemon has this path", 404)
    else:
        _bearer(request)


def _ollama_search(request, find):
    _ollama_access(request)
    body = _fields(request.json, "query", "max_results")
    _demand((count := body.get("max_results", 5)) <= 10, "max_results is 10 at most")
    return Raw.json({"results": _shaped(find(body["query"])[:count], "content")})


def _ollama_fetch(request, find):
    _ollama_access(request)
    content = find(_fields(request.json, "url")["url"])
    return Raw.json({"title": "A page", "content": content, "links": []})


def _tavily_access(request):
    if request.headers.get("x-tavily-access-mode") == "keyless":
        _demand(not request.key, "keyless access takes no key")
    else:
        _bearer(request)


def _tavily_search(request, find):
    _tavily_access(request)
    body = _fields(
        request.json, "query", "search_depth max_results include_domains exclude_domains"
    )
    _demand(len(body["query"]) <= 400, "the query is too long")
    hits = [{**hit, "raw_content": None} for hit in _shaped(find(body["query"]), "content")]
    return Raw.json({"query": body["query"], "answer": None, "images": [], "results": hits})


def _tavily_fetch(request, find):
    _tavily_access(request)
    url = _one_url(_fields(request.json, "urls", "format query chunks_per_source"))
    return Raw.json({"results": [{"url": url, "raw_content": find(url)}], "failed_results": []})


def _mcp_call(request):
    accept = request.headers.get("accept", "")
    _demand("application/json" in accept and "text/event-stream" in accept, "accept both", 406)
    body = _fields(request.json, "jsonrpc id method params")
    _demand((body["jsonrpc"], body["method"]) == ("2.0", "tools/call"), "not a tool call")
    return body["params"]["name"], body["params"]["arguments"]


def _parallel_hits(body, find):
    (query,) = body["search_queries"]
    _demand(len(query) <= 200, "a search query is too long", 422)
    return {"results": _shaped(find(query), "excerpts", "publish_date", listed=True)}


def _parallel_page(body, settings, find):
    url = _one_url(body)
    content = find(url) if settings.get("full_content") else None
    page = {"url": url, "title": None, "excerpts": ["Menu"], "full_content": content}
    return {"results": [page], "errors": []}


def _parallel_search(request, find):
    _key_header(request)
    body = _fields(request.json, "search_queries", "objective mode advanced_settings")
    settings = body.get("advanced_settings", {})
    _fields(settings, "", "max_results excerpt_settings source_policy")
    policy = _fields(settings.get("source_policy", {}), "", "include_domains exclude_domains")
    _demand(sum(map(len, policy.values())) <= 200, "200 domains at most", 422)
    return Raw.json(_parallel_hits(body, find))


def _parallel_fetch(request, find):
    _key_header(request)
    body = _fields(request.json, "urls", "objective advanced_settings")
    return Raw.json(_parallel_page(body, body.get("advanced_settings", {}), find))


def _parallel_mcp(request, find):
    """The two tools answer in the two ways that the server is known to use."""
    tool, arguments = _mcp_call(request)
    if tool == "web_search":
        found = _parallel_hits(_fields(arguments, "objective search_queries", "session_id"), find)
        return mcp_reply(mcp_text("See the structure.", structuredContent=found), streamed=False)
    _demand(tool == "web_fetch", "unknown tool")
    _fields(arguments, "urls", "objective full_content session_id")
    return mcp_reply(mcp_text(json.dumps(_parallel_page(arguments, arguments, find))))


def _exa_hits(body, more_fields, highlights, find):
    _fields(body, "query", f"numResults includeDomains excludeDomains {more_fields}")
    _demand(highlights, "no highlights were asked for")
    return {"results": _shaped(find(body["query"]), "highlights", "publishedDate", listed=True)}


def _exa_search(request, find):
    _key_header(request)
    body = request.json
    return Raw.json(_exa_hits(body, "type contents", body["contents"]["highlights"], find))


def _exa_fetch(request, find):
    _key_header(request)
    body = _fields(request.json, "urls text")
    url = _one_url(body)
    page = {"url": url, "title": "A page", "text": find(url)[: body["text"]["maxCharacters"]]}
    return Raw.json({"results": [page], "statuses": [{"id": url, "status": "success"}]})


def _exa_mcp(request, find):
    tool, arguments = _mcp_call(request)
    parameters = parse_qs(urlsplit(request.target).query)
    if tool not in parameters.get("tools", ["web_search_exa,web_fetch_exa"])[0].split(","):
        return mcp_reply(error={"code": -32602, "message": f"Tool {tool} not found"})
    if tool == "web_fetch_exa":
        url = _one_url(_fields(arguments, "urls", "maxCharacters"))
        text = find(url)[: arguments.get("maxCharacters", 3000)]
        return mcp_reply(mcp_text(f"# A page\nURL: {url}\n\n{text}"))
    more = "enableHighlights highlightsMaxCharacters textMaxCharacters"
    found = _exa_hits(arguments, more, arguments.get("enableHighlights"), find)
    return mcp_reply(mcp_text(json.dumps(found)))


def _searxng_search(request, find):
    parameters = parse_qs(urlsplit(request.target).query)
    _demand(parameters.get("q"), "No query")
    if parameters.get("format") != ["json"]:
        return Raw([b"<!doctype html><title>Results</title>"], content_type="text/html")
    words = parameters["q"][0].split()
    if any(word.startswith("!!") and word != "!!" for word in words):
        return Raw([b"<html>"], 302, "text/html", headers={"Location": "https://elsewhere.example"})
    query = " ".join(word for word in words if word[0] not in "!:<")
    hits = _shaped(find(query), "content", "publishedDate")
    return Raw.json({"query": query, "results": hits, "unresponsive_engines": []})


def _jina_fetch(request, find):
    url = _fields(request.json, "url")["url"]
    if request.headers.get("accept") != "application/json":
        return Raw([find(url).encode()], content_type="text/plain")
    return Raw.json({"code": 200, "data": {"title": "A page", "url": url, "content": find(url)}})


_SERVERS = {
    ("deepseek", "search"): _deepseek_search,
    ("deepseek", "fetch"): _deepseek_fetch,
    ("opencode", "search"): _opencode_search,
    ("ollama", "search"): _ollama_search,
    ("ollama", "fetch"): _ollama_fetch,
    ("tavily", "search"): _tavily_search,
    ("tavily", "fetch"): _tavily_fetch,
    ("parallel", "search"): _parallel_search,
    ("parallel", "fetch"): _parallel_fetch,
    ("parallel", "mcp"): _parallel_mcp,
    ("exa", "search"): _exa_search,
    ("exa", "fetch"): _exa_fetch,
    ("exa", "mcp"): _exa_mcp,
    ("searxng", "search"): _searxng_search,
    ("jina", "fetch"): _jina_fetch,
}
