"""The entries of NO_PROXY, in the forms that common clients understand."""

import ipaddress
import re

from channels.urls import in_domain

_WITH_PORT = re.compile(r"([^:]+|\[.+\]):(\d+)")


def covers(entry: str, host: str, port: int) -> bool:
    entry, host = entry.strip().lower(), host.lower()
    if with_port := _WITH_PORT.fullmatch(entry):
        if int(with_port[2]) != port:
            return False
        entry = with_port[1]
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return entry == "*" or in_domain(host, entry.lstrip("*."))
