"""Traffic that is none of ours passes in flat memory, however large it is."""

from mitmproxy import connection, ctx, http, tcp
from mitmproxy.proxy import layer
from mitmproxy.proxy.layers import HttpLayer, TCPLayer

from seekproxy.proxy.chain import drop_stray_password
from seekproxy.proxy.defaults import stream_limit
from seekproxy.proxy.keys import Keys
from seekproxy.proxy.settings import Settings
from seekproxy.wire.limits import MAX_REQUEST

_SMALL_BODY = 2**20


class Bystanders:
    def __init__(self, settings: Settings, keys: Keys) -> None:
        self._uploads = _Uploads(settings, keys)
        self._layers: dict[str, list[layer.Layer]] = {}

    def running(self) -> None:
        # A script's hooks come before most of mitmproxy's own, and this one must come after.
        ctx.master.addons.add(self._uploads)
        if ctx.options.rawtcp and not ctx.options.seekproxy_decrypt_all:
            # Unparsed, a WebSocket is a raw tunnel, in which no message is put together first.
            ctx.options.websocket = False

    def done(self) -> None:
        if self._uploads in ctx.master.addons:
            ctx.master.addons.remove(self._uploads)

    def next_layer(self, data: layer.NextLayer) -> None:
        self._layers[data.context.client.id] = data.context.layers

    def client_disconnected(self, client: connection.Client) -> None:
        self._layers.pop(client.id, None)

    def tcp_start(self, flow: tcp.TCPFlow) -> None:
        """A flow keeps every message, and reading outruns the hooks that each sets off."""
        if ctx.options.seekproxy_decrypt_all:
            return
        stack = self._layers.get(flow.client_conn.id, [])
        streams = [
            s for each in stack if isinstance(each, HttpLayer) for s in each.streams.values()
        ]
        for each in (*stack, *(stream.child_layer for stream in streams)):
            if isinstance(each, TCPLayer) and each.flow is flow:
                # Without a flow, the layer only copies bytes, as it does for an ignored host.
                each.flow, flow.live = None, False


class _Uploads:
    name = "seekproxy.uploads"

    def __init__(self, settings: Settings, keys: Keys) -> None:
        self._settings = settings
        self._keys = keys

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        if flow.live and not flow.response and _may_be_large(request):
            ours = self._settings.table().has_origin(request.scheme, request.host, request.port)
            request.stream = request.stream or not ours
        # The head of a streamed request leaves before the `request` hook. So does that of a body
        # of unknown length, if it outgrows a limit that the user set.
        may_outgrow = "transfer-encoding" in request.headers and stream_limit() < MAX_REQUEST
        if request.stream or may_outgrow:
            self._keys.unseal(flow)
        drop_stray_password(flow)


def _may_be_large(request: http.Request) -> bool:
    length = request.headers.get("content-length", "")
    return "transfer-encoding" in request.headers or (
        length.isdecimal() and int(length) > _SMALL_BODY
    )
