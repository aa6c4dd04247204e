"""How each engine is known to fail, as `FAILURES[engine][name]`. Several do so with a 200."""

from tests.simulator.engines import mcp_reply, mcp_text
from tests.simulator.script import Raw

_URL = "https://example.com/gone"
_TAVILY_LIMIT = {
    "code": "rate_limited",
    "message": "The keyless limit is reached.",
    "window": "hour",
    "retry_after_seconds": 900,
    "next_actions": [],
}
_MCP = {
    "rpc_error": mcp_reply(error={"code": -32000, "message": "Something broke."}),
    "tool_error": mcp_reply(mcp_text("The tool failed.", isError=True)),
}

FAILURES = {
    "deepseek": {
        "bad_key": Raw.error(401, "The key is invalid."),
        "no_balance": Raw.error(402, "There is no balance."),
        "limit": Raw.error(429, "Too many requests."),
        "outage": Raw.error(500, "Internal error."),
        "forbidden_page": Raw.error(403, "The policy forbids this page."),
        "no_page": Raw.error(404, "There is no usable page."),
    },
    "opencode": {
        "bad_key": Raw.error(401, "The key is invalid."),
        "no_balance": Raw.error(402, "There is no balance."),
        "limit": Raw.error(429, "Too many requests."),
    },
    "ollama": {
        "bad_key": Raw.json({"error": "unauthorized"}, 401),
        "limit": Raw.json({"error": "hourly limit"}, 429, headers={"Retry-After": "2402"}),
    },
    "tavily": {
        "bad_key": Raw.json({"detail": {"error": "The key is invalid."}}, 401),
        "no_balance": Raw.json({"detail": {"error": "The plan is spent."}}, 432),
        "limit": Raw.json({"error": _TAVILY_LIMIT}, 429),
        "no_page": Raw.json({"results": [], "failed_results": [{"url": _URL, "error": "gone"}]}),
    },
    "parallel": {
        **_MCP,
        "limit": Raw.error(429, "Too many requests."),
        "no_page": Raw.json(
            {
                "results": [],
                "errors": [{"url": _URL, "error_type": "gone", "http_status_code": 404}],
            }
        ),
    },
    "exa": {
        **_MCP,
        "limit": Raw.error(429, "Too many requests.", headers={"Retry-After": "600"}),
        "disguised_limit": mcp_reply(mcp_text("Buy a key!", _meta={"ai.exa/rateLimited": True})),
        "no_page": Raw.json(
            {"results": [], "statuses": [{"id": _URL, "status": "error", "error": {"tag": "gone"}}]}
        ),
    },
    "searxng": {
        "json_off": Raw([b"<!doctype html><title>403 Forbidden</title>"], 403, "text/html"),
        "limit": Raw([b"Too Many Requests"], 429, "text/plain"),
        "disguised_limit": Raw.json(
            {"results": [], "unresponsive_engines": [["brave", "too many requests"]]}
        ),
    },
    "jina": {
        "bad_key": Raw.json({"code": 401, "data": None, "message": "The key is invalid."}, 401),
        "limit": Raw.json({"code": 429, "data": None, "message": "Too many requests."}, 429),
        "forbidden_page": Raw.json({"code": 451, "data": None, "message": "Blocked."}, 451),
        "no_page": Raw.json({"code": 422, "data": None, "message": "gone"}, 422),
    },
}
