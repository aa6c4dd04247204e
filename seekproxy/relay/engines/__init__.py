"""The search engines and page readers, one file each."""

from channels.relay import EngineName
from seekproxy.relay.engines import deepseek, exa, jina, ollama, opencode, parallel, searxng, tavily
from seekproxy.relay.engines.engine import Engine

ENGINES: dict[EngineName, Engine] = {
    "deepseek": deepseek.ENGINE,
    "opencode": opencode.ENGINE,
    "ollama": ollama.ENGINE,
    "tavily": tavily.ENGINE,
    "exa": exa.ENGINE,
    "parallel": parallel.ENGINE,
    "searxng": searxng.ENGINE,
    "jina": jina.ENGINE,
}
