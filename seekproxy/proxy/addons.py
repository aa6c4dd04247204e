"""The addons that make up seekproxy, in the order in which their hooks must run."""

from typing import Any

from seekproxy.proxy.access import Access
from seekproxy.proxy.base_url import BaseUrls
from seekproxy.proxy.bystanders import Bystanders
from seekproxy.proxy.chain import Chain
from seekproxy.proxy.decryption import Decryption
from seekproxy.proxy.defaults import SafeDefaults
from seekproxy.proxy.dialling import Dialling
from seekproxy.proxy.endurance import Endurance
from seekproxy.proxy.history import History
from seekproxy.proxy.inspection import Inspection
from seekproxy.proxy.keys import Keys
from seekproxy.proxy.listener import Listener
from seekproxy.proxy.malformed import Malformed
from seekproxy.proxy.network import Outside
from seekproxy.proxy.search import Search
from seekproxy.proxy.settings import Settings
from seekproxy.proxy.tally import Tally
from seekproxy.proxy.view.addon import ContentView


def make_addons() -> list[object]:
    settings, tally, chain = Settings(), Tally(), Chain()
    listener = Listener()
    keys, outside, history = Keys(settings), Outside(chain), History(settings)
    addons: list[Any] = [
        Search(settings, keys, outside, tally, history),
        settings,
        SafeDefaults(),
        Endurance(),
        Dialling(),
        Malformed(),
        Bystanders(settings, keys),
        Decryption(settings, tally),
        listener,
        Access(listener, tally),
        BaseUrls(settings, listener, tally),
        chain,
        keys,
        outside,
        history,
        Inspection(keys),
        ContentView(),
    ]
    for addon in addons:
        # mitmproxy would name each for its class, and exit if another script had a `Settings` too.
        addon.name = getattr(addon, "name", f"seekproxy.{type(addon).__name__.lower()}")
    return addons
