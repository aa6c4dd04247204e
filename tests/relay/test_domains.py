import pytest

from channels.relay import RelaySettings
from seekproxy.relay.domains import DomainLists

BLOCKING = DomainLists(RelaySettings(blocked_domains=("bad.example",)))


@pytest.mark.parametrize(
    "url",
    [
        "https://bad.example",
        "HTTP://WWW.Bad.Example.:8080/x",
        "https://good.example@bad.example/",
        "https://bad.example\\@good.example/",
        "https://bad\N{IDEOGRAPHIC FULL STOP}example/",
        "https://b%61d.example/",
        "https://bad.exa\tmple/",
        "bad.example",
    ],
)
def test_no_spelling_gets_past_a_block(url):
    assert not BLOCKING.allows(url)


@pytest.mark.parametrize("url", ["https://notbad.example", "https://a.example/@bad.example?b=c d"])
def test_other_hosts_stay_open(url):
    assert BLOCKING.allows(url)
