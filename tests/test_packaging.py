"""Installed outside the checkout, it does the main job."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.harness import ROOT
from tests.scripts import RESEARCH
from tests.sdks import body
from tests.simulator import Reply

pytestmark = [
    pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH"),
    pytest.mark.timeout(900),
]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_searches(tmp_path, start_proxy, upstream, key, origin):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    if origin == "wheel":
        run("uv", "build", "--quiet", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
        names = zipfile.ZipFile(package).namelist()
        assert {name.partition("/")[0] for name in names if "dist-info" not in name} == {
            "seekproxy"
        }
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run("uv", "venv", "--quiet", "--python", sys.executable, "installed")
    programs = tmp_path / "installed/bin"
    run("uv", "pip", "install", "--quiet", "--python", programs / "python", package)
    addon = run(programs / "seekproxy", "--addon").strip()
    assert addon.startswith(str(tmp_path))
    run(programs / "seekproxy", "--version")

    upstream.respond = lambda sent: Reply(*RESEARCH)
    for command in ([programs / "mitmdump", "-s", addon], [programs / "seekproxy", "serve"]):
        proxy = start_proxy(command=command, chained=False)
        base = f"https://localhost:{upstream.tls_port}"
        proxy.configure({"source": "deepseek", "baseUrl": base})
        with proxy.client(headers={"x-api-key": key}) as http:
            assert (
                "[search: 北京天气" in http.post(f"{base}/responses", json=body("responses")).text
            )
