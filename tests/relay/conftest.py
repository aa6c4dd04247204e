import pytest

from seekproxy.relay import fallback
from seekproxy.relay.engines import ENGINES
from tests.relay.fake_web import ENGINE_KEY, FakeWeb


@pytest.fixture
def web(monkeypatch):
    for engine in ENGINES.values():
        if engine.key_env:
            monkeypatch.delenv(engine.key_env, raising=False)
    monkeypatch.setenv("ENGINE_KEY", ENGINE_KEY)
    monkeypatch.setattr(fallback, "RETRY_PAUSES", (0, 0))
    return FakeWeb()
