import os
import signal
import subprocess
import uuid
from functools import partial

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import BIN, Mitm, clean_environment
from tests.sdks import PATHS, Conversation
from tests.simulator import Simulator

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Started in the background, pytest ignores SIGINT, and so would every process that it interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

SEARCH_KEY = "sk-for-the-search-api-only"


@pytest.fixture(scope="session")
def _simulator(tmp_path_factory):
    return Simulator(tmp_path_factory.mktemp("simulator"))


@pytest.fixture(scope="session")
def _proxy(tmp_path_factory, _simulator):
    proxy = Mitm(tmp_path_factory.mktemp("proxy"), _simulator, DEEPSEEK_API_KEY=SEARCH_KEY)
    yield proxy
    proxy.stop()


@pytest.fixture
def upstream(_simulator):
    _simulator.reset()
    return _simulator


@pytest.fixture
def key():
    return f"sk-{uuid.uuid4().hex}"


@pytest.fixture
def proxy(_proxy, upstream, key, monkeypatch):
    """The shared mitmdump, with the built-in channels. No test may crash it or leak a key."""
    _proxy.config.write_text("{}")
    _proxy.forget_log()
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HTTPS_PROXY", _proxy.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(_proxy.ca_file))
    yield _proxy
    for unwanted in ("Traceback", key, SEARCH_KEY):
        assert unwanted not in _proxy.log


@pytest.fixture
def start_proxy(tmp_path, upstream):
    """For a test that needs a mitmdump of its own."""
    started = []

    def start(*arguments, **options):
        started.append(Mitm(tmp_path, upstream, *arguments, **options))
        return started[-1]

    yield start
    for proxy in started:
        proxy.stop()


@pytest.fixture
def talk(proxy, key):
    return partial(Conversation, key=key)


@pytest.fixture
def http(proxy, key):
    with proxy.client(headers={"Authorization": f"Bearer {key}"}) as client:
        yield client


@pytest.fixture
def post(http):
    def post(form, json=None, base="https://api.deepseek.com", **options):
        return http.post(base + PATHS[form], json=json, **options)

    return post


@pytest.fixture
def user(tmp_path, upstream):
    """A new user's environment, in which the simulator is the company's proxy."""
    return clean_environment(
        tmp_path, HTTPS_PROXY=upstream.url, HTTP_PROXY=upstream.url, SSL_CERT_FILE=upstream.ca_file
    )


@pytest.fixture
def seekproxy(user, tmp_path):
    def run(*arguments, input="", **variables):
        return subprocess.run(
            [BIN / "seekproxy", *map(str, arguments)],
            env=user | {name: str(value) for name, value in variables.items()},
            cwd=tmp_path,
            input=input,
            capture_output=True,
            text=True,
            timeout=150,
        )

    return run
