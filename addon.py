"""The script that mitmproxy loads: `mitmdump -s addon.py`."""

from seekproxy.proxy.addons import make_addons

addons = make_addons()
