import pytest

from tests.conftest import SEARCH_KEY
from tests.mitmweb import Mitmweb


@pytest.fixture(scope="module")
def _web(tmp_path_factory, _simulator):
    web = Mitmweb(tmp_path_factory.mktemp("mitmweb"), _simulator, DEEPSEEK_API_KEY=SEARCH_KEY)
    yield web
    web.stop()


@pytest.fixture
def web(_web, upstream, key):
    """A mitmweb without flows. No test may crash it or leak a key."""
    _web.reset()
    yield _web
    assert "Traceback" not in _web.log and key not in _web.log
