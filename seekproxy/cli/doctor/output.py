"""The doctor's lines. Others' words stay plain text in them."""

from typing import Literal

from rich.console import Console
from rich.text import Text

from markers.lines import one_line

Status = Literal["ok", "FAIL", "warn", "skip"]

_STYLES = {"ok": "green", "FAIL": "bold red", "warn": "yellow", "skip": "dim"}

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def show(status: Status, message: str, indent: int = 0) -> None:
    label = Text(f"{status:<5}", _STYLES[status])
    console.print(Text.assemble(" " * indent, label, one_line(message, 600)))
