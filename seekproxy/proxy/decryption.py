"""Which TLS connections are opened, and what to say when a client will not have that."""

from pathlib import Path

from mitmproxy import ctx, tls
from mitmproxy.addonmanager import Loader

from seekproxy.proxy import authority, log
from seekproxy.proxy.settings import Settings
from seekproxy.proxy.tally import Tally


class Decryption:
    def __init__(self, settings: Settings, tally: Tally) -> None:
        self._settings = settings
        self._tally = tally

    def load(self, loader: Loader) -> None:
        loader.add_option(
            "seekproxy_decrypt_all",
            bool,
            False,
            "Decrypt every host. By default, hosts without a channel are tunnelled unread.",
        )

    def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        address = data.context.server.address
        if not address or data.context.client.proxy_mode.type_name == "reverse":
            return
        if not self._settings.table().has_origin("https", *address[:2]):
            self._tally.count(self._tally.other_hosts, address[0])
            data.ignore_connection = not ctx.options.seekproxy_decrypt_all

    def tls_failed_client(self, data: tls.TlsData) -> None:
        host = (data.context.server.address or ("this proxy",))[0]
        if self._tally.count(self._tally.distrusted_for, host) == 1:
            log.warning(f"a client rejected our certificate for {host}{self._advice()}")

    def _advice(self) -> str:
        confdir = Path(ctx.options.confdir).expanduser()
        if fault := authority.fault(confdir):
            return f": {fault}"
        return (
            f". Start it with `seekproxy run`, or name {confdir / 'mitmproxy-ca-cert.pem'} in "
            "NODE_EXTRA_CA_CERTS (Node) or CODEX_CA_CERTIFICATE (Codex). For Python, "
            "`seekproxy env` prints SSL_CERT_FILE."
        )
