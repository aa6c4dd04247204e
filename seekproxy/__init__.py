"""Server-side web search for any tool that talks to DeepSeek."""

import sys
from pathlib import Path

# `channels` and `markers` are plain names, so a wheel carries them inside this one.
_HERE = Path(__file__).resolve().parent
ROOT = _HERE / "bundled" if (_HERE / "bundled").is_dir() else _HERE.parent
ADDON = ROOT / "addon.py"

sys.path.insert(0, str(ROOT))
