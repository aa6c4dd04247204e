"""The addons that make up seekproxy, in the order in which their hooks must run."""

from proxy import chunked
from proxy.base_url import BaseUrls
from proxy.chain import Chain
from proxy.decryption import Decryption
from proxy.defaults import SafeDefaults
from proxy.inspection import Inspection
from proxy.keys import Keys
from proxy.search import Search
from proxy.settings import Settings
from proxy.tally import Tally


def make_addons() -> list[object]:
    chunked.install()
    settings, tally, chain = Settings(), Tally(), Chain()
    return [
        settings,
        SafeDefaults(),
        Decryption(settings, tally),
        BaseUrls(settings, tally),
        chain,
        Keys(),
        Search(settings, chain, tally),
        Inspection(),
    ]
