import json

import pytest

from channels.config import ConfigFile


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.json"
        content = {"channels": content} if isinstance(content, list) else content
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        file = ConfigFile(str(path))
        file.refresh()
        return file

    return load
