"""The config file, as an option of mitmproxy's."""

from mitmproxy import ctx
from mitmproxy.addonmanager import Loader

from channels.config import ConfigFile
from channels.table import Table
from seekproxy.proxy import log


class Settings:
    def __init__(self) -> None:
        self._file = ConfigFile()

    def load(self, loader: Loader) -> None:
        loader.add_option(
            "seekproxy_config",
            str,
            "",
            "The config file. Default: $SEEKPROXY_CONFIG, else seekproxy/config.json in the "
            "user's config folder.",
        )

    def configure(self, updated: set[str]) -> None:
        if "seekproxy_config" in updated:
            self._file = ConfigFile(ctx.options.seekproxy_config)

    def running(self) -> None:
        self.table()

    def table(self) -> Table:
        file = self._file
        if file.refresh():
            for warning in file.warnings:
                log.warning(warning)
            sources = ", ".join(file.table.sources)
            log.info(f"channels: {sources or 'none'}" + f" (config: {file.path})" * file.found)
            if file.left_out:
                log.info(f"built-in sources that the config leaves out: {', '.join(file.left_out)}")
        return file.table
