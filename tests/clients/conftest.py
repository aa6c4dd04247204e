import os
from pathlib import Path

import pytest

MODULES = Path(__file__).parent / "node_modules"


@pytest.fixture
def client(seekproxy, user, key):
    """Runs a real client through `seekproxy run`, with a scratch home and no standard input."""
    if not MODULES.is_dir():
        pytest.skip("the real clients are not installed: npm install --prefix tests/clients")
    # Without install scripts, these two programs are only in their platform's package.
    binaries = [*MODULES.glob("opencode-*-*/bin"), *MODULES.glob("@anthropic-ai/claude-code-*")]
    path = os.pathsep.join([*map(str, sorted(binaries)), str(MODULES / ".bin"), user["PATH"]])

    def run(*command, **variables):
        keys = {"DEEPSEEK_API_KEY": key, "OPENCODE_API_KEY": f"{key}-opencode"}
        done = seekproxy("run", *run.options, "--", *command, PATH=path, **keys, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        assert key not in done.stdout + done.stderr
        return done

    run.options = ()
    return run
