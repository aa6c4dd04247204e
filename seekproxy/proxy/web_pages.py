"""Any web page can send requests to a loopback port. Local apps get in; those pages do not."""

from urllib.parse import urlsplit

from mitmproxy import http

from channels.urls import in_domain, is_loopback
from markers.lines import one_line
from seekproxy.proxy.listener import is_our_name

# What a container calls the machine that it runs on. Nobody can register these names.
_CONTAINER_DOMAINS = ("docker.internal", "containers.internal", "lima.internal", "orb.internal")
# Only a program that is installed on the machine can give its pages one of these.
_APP_SCHEMES = ("app", "capacitor", "file", "tauri", "vscode-file", "vscode-webview", "wails")
_WITH_TOKEN = (
    "start `seekproxy serve` with SEEKPROXY_TOKEN set, and use http://HOST:PORT/TOKEN/<source>"
)


def objection(flow: http.HTTPFlow) -> str | None:
    """Why a request without the token may come from a page on the internet."""
    request = flow.request
    host, origin = request.host_header or "", request.headers.get("origin")
    name = _scheme_and_host(f"//{host}")[1] if host else request.host
    in_container = any(in_domain(name, domain) for domain in _CONTAINER_DOMAINS)
    # By DNS rebinding, a page reaches us under its own name, and then needs no Origin.
    if not (in_container or is_our_name(name, flow.client_conn)):
        return (
            f"the Host {one_line(host)} is not this machine's. Call it 127.0.0.1 or "
            f"host.docker.internal, or {_WITH_TOKEN}"
        )
    if origin is None or origin == f"http://{host}" or _is_local_app(origin):
        return None
    return f"the Origin {one_line(origin)} is not a local app's. To let it in, {_WITH_TOKEN}"


def _is_local_app(origin: str) -> bool:
    scheme, host = _scheme_and_host(origin)
    return scheme in _APP_SCHEMES or is_loopback(host)


def _scheme_and_host(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", ""
    return parts.scheme, parts.hostname or ""


def is_preflight(request: http.Request) -> bool:
    return request.method == "OPTIONS" and "access-control-request-method" in request.headers


def answer_to_preflight(request: http.Request) -> http.Response:
    """The API's host knows nothing of the app, so its own answer might keep the app out."""
    allowed = {
        "Access-Control-Allow-Methods": request.headers["access-control-request-method"],
        "Access-Control-Allow-Headers": request.headers.get("access-control-request-headers", ""),
        "Access-Control-Allow-Private-Network": "true",
    }
    return http.Response.make(200, b"", allowed)


def let_read(response: http.Response, origin: str) -> None:
    response.headers["Access-Control-Allow-Origin"] = origin
    response.headers["Access-Control-Expose-Headers"] = "*"
    response.headers.add("Vary", "Origin")
