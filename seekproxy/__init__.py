"""The `seekproxy` command."""

import sys
from pathlib import Path

# The addon's packages have plain names, so a wheel carries them inside this one.
_HERE = Path(__file__).resolve().parent
ROOT = _HERE / "bundled" if (_HERE / "bundled").is_dir() else _HERE.parent
ADDON = ROOT / "addon.py"

sys.path.insert(0, str(ROOT))
