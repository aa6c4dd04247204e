"""`uv run --with atheris python -m tests.fuzz TARGET [libFuzzer's options]`. Not run in CI."""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["wire", "markers", "proxy"]):
    from tests.fuzz.targets import TARGETS, seeds

target = TARGETS[sys.argv[1]]
corpus = Path(tempfile.mkdtemp(prefix="seekproxy-fuzz-"))
for number, seed in enumerate(seeds(target)):
    (corpus / str(number)).write_bytes(seed)
atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={corpus}/", *sys.argv[2:]], target)
atheris.Fuzz()
