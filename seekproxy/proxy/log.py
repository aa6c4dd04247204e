"""Our lines in mitmproxy's log."""

import logging

from markers.lines import one_line

logger = logging.getLogger("seekproxy")


def info(message: str) -> None:
    logger.info("seekproxy: %s", one_line(message, 2000))


def warning(message: str) -> None:
    logger.warning("seekproxy: %s", one_line(message, 2000))
