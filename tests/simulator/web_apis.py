"""The Search and Fetch APIs."""

from urllib.parse import urlsplit

from tests.simulator.script import Raw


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
    if request.form == "search":
        summary = f"RELAY-RESULT for {request.json['query']}"
        return Raw.json({"results": [result("https://example.com/found", summary=summary)]})
    return Raw.json({"title": "A page", "content": f"RELAY-PAGE at {request.json['url']}"})
