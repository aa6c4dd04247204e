"""`uv run --with atheris python -m tests.fuzz TARGET [libFuzzer's options]`. Not run in CI."""

import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["wire", "markers", "proxy"]):
    from tests.fuzz.targets import TARGETS, reshape, seeds

target = TARGETS[sys.argv[1]]
corpus = Path(tempfile.mkdtemp(prefix="seekproxy-fuzz-"))
for number, seed in enumerate(seeds(target)):
    (corpus / str(number)).write_bytes(seed)


def mutate(data, max_size, seed):
    rng = random.Random(seed)
    return reshape(data, rng)[:max_size] if rng.random() < 0.7 else atheris.Mutate(data, max_size)


arguments = [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}/", *sys.argv[2:]]
atheris.Setup(arguments, target, custom_mutator=mutate)
atheris.Fuzz()
