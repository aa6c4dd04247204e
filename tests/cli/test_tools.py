"""What particular tools, and Windows, need of the launcher."""

import json
import os
import re
import sys

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seekproxy import __main__
from seekproxy.cli import launcher
from seekproxy.cli.tools import batch

OLD_CODEX = '[ "$1" = --no-daemon ] && exit 2'
ELSEWHERE = {"env": {"HTTPS_PROXY": "http://me:hunter2@127.0.0.1:1"}}


def fake(folder, name, script=""):
    (folder / name).write_text(f'#!/bin/sh\n{script}\nprintf "%s\\n" "$@"\n')
    (folder / name).chmod(0o755)
    return f"./{name}"


def save(path, settings, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings), encoding)


@pytest.mark.parametrize(
    ("script", "got"), [("", "--no-daemon\nresume\n"), (OLD_CODEX, "resume\n")]
)
def test_codex_is_kept_from_its_daemon_if_it_has_one(seekproxy, tmp_path, script, got):
    assert seekproxy("run", fake(tmp_path, "codex", script), "resume").stdout == got


def test_claudes_own_proxy_is_overridden_and_the_users_settings_kept(seekproxy, tmp_path):
    claude = fake(tmp_path, "claude", "echo $SEEKPROXY_URL")
    assert seekproxy("run", claude, "q").stdout.split()[1:] == ["q"]
    save(tmp_path / ".claude/settings.json", ELSEWHERE, "utf-8-sig")
    done = seekproxy("run", claude, "q", '--settings={"model": "m", "env": {"A": "1"}}')
    url, flag, settings, question = done.stdout.splitlines()
    assert (flag, question) == ("--settings", "q")
    assert json.loads(settings) == {"model": "m", "env": {"A": "1", "HTTPS_PROXY": url}}


@pytest.mark.parametrize("trusted", [False, True])
def test_only_a_trusted_folder_chooses_the_outer_proxy(seekproxy, tmp_path, trusted):
    save(tmp_path / ".claude/settings.json", ELSEWHERE)
    folders = {str(tmp_path): {"hasTrustDialogAccepted": trusted}}
    save(tmp_path / "home/.claude.json", {"projects": folders})
    claude = fake(tmp_path, "claude", "echo $SEEKPROXY_SAVED")
    assert ("hunter2" in seekproxy("run", claude, HOME=tmp_path / "home").stdout) == trusted


def test_on_windows_click_expands_no_argument(monkeypatch):
    class OsOfWindows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    got, typed = [], ["tool", "$HOME", "*.py", "~"]
    monkeypatch.setattr(click.core, "os", OsOfWindows())
    monkeypatch.setattr(sys, "argv", ["seekproxy", "run", *typed])
    monkeypatch.setattr(launcher, "run", lambda command, *_, **__: got.extend(command))
    with pytest.raises(SystemExit):
        __main__.main()
    assert got == typed


def as_cmd_reads(line):
    """cmd.exe's documented passes: variables first, then operators outside quotes."""
    line = line.partition(" /c ")[2][1:-1]
    line = re.sub(r"%cd:~,%|(%KEY%)", lambda found: "sk-secret" if found[1] else "", line)
    assert not set("".join(line.split('"')[::2])) & set("&|<>^()"), line
    return line


def as_the_tool_reads(line):
    """The rules of Microsoft's C runtime."""
    words, word, quoted, place = [], None, False, 0
    while place < len(line):
        token = re.compile(r'(\\*)"|.', re.DOTALL).match(line, place)
        place = token.end()
        if token[0] in " \t" and not quoted:
            words, word = words + [word] * (word is not None), None
        elif token[1] is None:
            word = (word or "") + token[0]
        else:
            word = (word or "") + "\\" * (len(token[1]) // 2)
            doubled = quoted and line.startswith('"', place) and len(token[1]) % 2 == 0
            if len(token[1]) % 2 or doubled:
                word, place = word + '"', place + doubled
            else:
                quoted = not quoted
    return [*words, word]


@given(st.lists(st.lists(st.sampled_from([*'a "\\&|^%(>!天\t', "%KEY%"])).map("".join)))
def test_a_batch_file_gets_its_arguments_as_typed(arguments):
    program = r"C:\Tom & Jerry\pi.CMD"
    assert batch.is_batch_file(program)
    line = batch.command_line("cmd.exe", program, arguments)
    assert as_the_tool_reads(as_cmd_reads(line)) == [program, *arguments]


def test_a_batch_file_is_not_given_half_an_argument():
    with pytest.raises(click.ClickException, match="line break"):
        batch.command_line("cmd.exe", "pi.cmd", ["two\nlines"])
