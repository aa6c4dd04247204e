"""The config file, as an option of mitmproxy's."""

from collections.abc import Sequence

from mitmproxy import ctx, exceptions
from mitmproxy.addonmanager import Loader

from channels.config import ConfigFile
from channels.relay import RelaySettings
from channels.table import Table
from seekproxy.proxy import log
from seekproxy.proxy.engine_option import with_engines


class Settings:
    def __init__(self) -> None:
        self._file = ConfigFile()
        self._table = self._file.table

    def load(self, loader: Loader) -> None:
        loader.add_option(
            "seekproxy_config",
            str,
            "",
            "The config file. Default: $SEEKPROXY_CONFIG, else seekproxy/config.json in the "
            "user's config folder.",
        )
        loader.add_option(
            "seekproxy_engines",
            Sequence[str],
            [],
            "The relay's engines, in order, in place of those in the config's relay.engines.",
        )

    def configure(self, updated: set[str]) -> None:
        if "seekproxy_engines" in updated:
            try:
                RelaySettings().with_engines(ctx.options.seekproxy_engines)
            except ValueError as error:
                raise exceptions.OptionsError(f"seekproxy_engines: {error}") from None
            self._table = with_engines(self._file.table, ctx.options.seekproxy_engines)
        if "seekproxy_config" in updated:
            self._file = ConfigFile(ctx.options.seekproxy_config)

    def running(self) -> None:
        self.table()

    def table(self) -> Table:
        file = self._file
        if file.refresh():
            self._table = with_engines(file.table, ctx.options.seekproxy_engines)
            for warning in file.warnings:
                log.warning(warning)
            sources = ", ".join(file.table.sources)
            log.info(f"channels: {sources or 'none'}" + f" (config: {file.path})" * file.found)
            if file.left_out:
                log.info(f"built-in sources that the config leaves out: {', '.join(file.left_out)}")
        return self._table
