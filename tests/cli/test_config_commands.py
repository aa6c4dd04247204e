import json
from pathlib import Path

from channels.table import Table


def test_a_new_user_sets_everything_up_without_an_editor(seekproxy):
    path = Path(seekproxy("config", "path").stdout.strip())
    assert not path.parent.exists()
    own = "--base-url", "https://a.example/v1", "--model", "a,b", "--model", "c"
    for arguments in (
        ("add", "Mine", *own),
        ("remove", "opencode"),
        ("set", "mine.sources", "off"),
        ("set", "relay.engines", "exa", "free"),
        ("set", "sources", "answer"),
    ):
        result = seekproxy("config", *arguments)
        assert result.returncode == 0 and f"saved {path}" in result.stderr, result.stderr
    assert "keep a value of their own for sources: mine" in result.stderr
    kept = [{"source": source} for source in Table().sources if source != "opencode"]
    mine = {"source": "mine", "baseUrl": own[1], "modelIds": ["a", "b", "c"], "sources": "off"}
    assert json.loads(path.read_text()) == {
        "channels": [*kept, mine],
        "relay": {"engines": ["exa", "free"]},
        "defaults": {"sources": "answer"},
    }


def test_a_refusal_names_the_file_and_the_cause(seekproxy, tmp_path):
    path = tmp_path / "broken.json"
    path.write_text('{\n"relay" {}}')
    result = seekproxy("config", "--config", path, "set", "markers", "false")
    assert result.returncode == 1
    assert f"{path} was not changed: line 2, column 9" in result.stderr

    result = seekproxy("config", "add", "mine", "--config", tmp_path / "new.json")
    assert result.returncode == 1 and "needs a baseUrl" in result.stderr
    assert not (tmp_path / "new.json").exists()
