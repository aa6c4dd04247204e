"""Scripts that many tests play, and what a reader should see of them."""

import re

from hypothesis import strategies as st

from tests.simulator import Call, Say, Think, Web, open_page, search

ANSWER = "It is 3°C in 北京."
RESEARCH = (
    Think("I should look."),
    search("北京天气", "weather", found=[("Weather", "https://a.example/w#1")]),
    open_page("https://a.example/x#part", error="url_not_accessible"),
    Think("Found it."),
    Say(ANSWER),
)
CHAIN = (
    "I should look.",
    "[search: 北京天气 | weather]\n"
    "[open_page: https://a.example/x#part]\n"
    "[source: Weather | https://a.example/w]\n"
    "[failed: open_page https://a.example/x#part (url_not_accessible)]\n",
    "Found it.",
)

_FAILURE = re.compile(r"\[failed: .*\]")
_words = st.text('ab 天😀"\\\n\r\u2028:{}', min_size=1, max_size=14)
_queries = st.text("q天😀\"'", min_size=1, max_size=6)
_errors = st.sampled_from([None, None, "unavailable"])
_cites = st.sampled_from([(), (("Title", "https://a.example/#1"),)])


def scripts(min_size=1):
    step = st.one_of(
        st.builds(Think, _words),
        st.builds(Say, _words, _cites),
        st.builds(search, _queries, error=_errors),
        st.builds(open_page, st.just("https://a.example/p"), _errors),
    )
    calls = st.lists(
        st.builds(Call, st.just("bash"), st.fixed_dictionaries({"a": _words})), max_size=2
    )
    return st.builds(list.__add__, st.lists(step, min_size=min_size, max_size=7), calls)


def text_of(steps):
    return "".join(step.text for step in steps if isinstance(step, Say))


def chain_of(steps):
    """What `read_chain` should find."""
    chain = "".join(
        step.text if isinstance(step, Think) else "[{}: {}]".format(*_described(step))
        for step in steps
        if isinstance(step, Think | Web)
    )
    failed = [web for web in steps if isinstance(web, Web) and web.error]
    failures = ["[failed: {} {} ({})]".format(*_described(web), web.error) for web in failed]
    return chain.replace("\n", ""), failures


def read_chain(thinking):
    """Failures are set apart: among parallel calls, they come whenever upstream reports them."""
    return _FAILURE.sub("", thinking).replace("\n", ""), _FAILURE.findall(thinking)


def _described(web):
    return web.action["type"], web.action.get("url") or web.action["queries"][0]
