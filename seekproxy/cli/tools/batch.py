"""On Windows, npm installs a tool as a batch file, whose arguments cmd.exe reads as a command."""

import re
from collections.abc import Sequence

import click

_PLAIN = re.compile(r"[\w#$*+./:?@-]+", re.ASCII)


def is_batch_file(program: str) -> bool:
    return program.lower().endswith((".cmd", ".bat"))


def command_line(shell: str, program: str, arguments: Sequence[str]) -> str:
    """A line on which `&`, `%` and the like reach the tool as they were typed."""
    if any(re.search(r"[\r\n]", argument) for argument in arguments):
        raise click.ClickException(
            f"{program} is a batch file, and Windows cannot give one an argument with a line "
            "break. Pipe the text in instead."
        )
    words = [_quoted(program), *(a if _PLAIN.fullmatch(a) else _quoted(a) for a in arguments)]
    return f'"{shell}" /d /e:on /v:off /s /c "{" ".join(words)}"'


def _quoted(text: str) -> str:
    # The tool takes backslashes before a quote for escapes. cmd.exe knows no `\"`, but a doubled
    # quote keeps both readers inside the quotation.
    text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""')
    # Nothing escapes a percent sign there. An empty slice of a variable after each keeps any two
    # from enclosing a name.
    return '"' + text.replace("%", "%%cd:~,%") + '"'
