"""`seekproxy channels`: the table in force."""

import json
from typing import Any
from urllib.parse import quote

import click

from channels.builtin import SOURCES
from channels.channel import Channel
from channels.config import ConfigFile
from channels.route import trust
from channels.table import Table, TargetInDoubt
from channels.ways import ENDPOINTS, Format, Way
from markers.lines import one_line
from seekproxy.cli.entries import as_entry

_SHOWN_ELSEWHERE = ("source", "baseUrl", "modelIds")
_HEADINGS = ("model", "format", "requests", "first way", "trust")


def describe(file: ConfigFile, port: int) -> dict[str, Any]:
    table = file.table
    named = (*table.sources, *file.left_out)
    return {
        "config": {"path": str(file.path), "found": file.found, "warnings": file.warnings},
        "leftOut": file.left_out,
        "knownButOff": [source for source in SOURCES if source not in named],
        "relay": table.relay and as_entry(table.relay, with_defaults=True),
        "channels": [_channel(channel, table, port) for channel in table.channels],
    }


def _channel(channel: Channel, table: Table, port: int) -> dict[str, Any]:
    local, for_anthropic, doubt = [], None, None
    try:
        target = str(table.target(channel.source))
        own = f"http://127.0.0.1:{port}/{quote(channel.source)}"
        local = [own + str(url).removeprefix(target) for url in channel.base_urls]
        for_anthropic = own + channel.api_url("messages").removeprefix(target).removesuffix("/v1")
    except TargetInDoubt as error:
        doubt = str(error)
    engines_named = bool(table.relay and table.relay.engines)
    return {
        **as_entry(channel, with_defaults=True),
        "changed": {k: v for k, v in as_entry(channel).items() if k not in _SHOWN_ELSEWHERE},
        "baseUrls": list(map(str, channel.base_urls)),
        "localUrls": local,
        "localUrlForAnthropicSdks": for_anthropic,
        "localUrlsOffBecause": doubt,
        "models": [
            {"id": model, **{f: _ladders(channel, f, model, engines_named) for f in ENDPOINTS}}
            for model in channel.examples
        ],
    }


def _ladders(channel: Channel, form: Format, model: str, engines_named: bool) -> dict[str, Any]:
    route = channel.route(form, model)

    def ladder(beside_functions: bool) -> list[dict[str, Any]]:
        if not route:
            return []
        ways = route.ladder(beside_functions=beside_functions, engines_named=engines_named)
        return [
            {"way": _name(way, form), "trust": trust(way, beside_functions), "hasFee": way.has_fee}
            for way in ways
        ]

    alone = ladder(False)
    by_name = "*" in model and "flash" not in model and not channel.search and not channel.builtin
    first = "by the model's name" if by_name and not engines_named else None
    return {
        "search": first or (alone[0]["way"] if alone else "off"),
        "withoutFunctions": alone,
        "withFunctions": ladder(True),
    }


def _name(way: Way, form: Format) -> str:
    tool = way.tool["type"] if way.tool else way.name
    return tool if way.format == form else f"{tool} via {way.format.title()}"


def print_json(description: dict[str, Any]) -> None:
    click.echo(json.dumps(description, indent=2))


def print_tables(description: dict[str, Any]) -> None:
    for channel in description["channels"]:
        click.secho(channel["source"], bold=True)
        _print_values("upstream", channel["baseUrls"])
        doubt = f"off: {channel['localUrlsOffBecause']}"
        _print_values("base URL", channel["localUrls"] or [doubt])
        for_anthropic = channel["localUrlForAnthropicSdks"]
        if for_anthropic and for_anthropic not in channel["localUrls"]:
            _print_values("", [f"{for_anthropic} (for Anthropic's SDKs and Claude Code)"])
        _print_values("settings", [f"{k}: {json.dumps(v)}" for k, v in channel["changed"].items()])
        _print_grid([_HEADINGS, *(row for model in channel["models"] for row in _rows(model))])
    relay = description["relay"] or {"off": "its settings are wrong"}
    is_pinned = any(channel["search"] == "relay" for channel in description["channels"])
    if is_pinned or "off" in relay or relay["engines"]:
        click.secho("relay", bold=True)
        for key, value in relay.items():
            is_unused = key == "baseUrl" and relay["engines"] and "deepseek" not in relay["engines"]
            if value and not is_unused:
                click.echo(f"  {key}: {value if isinstance(value, str) else json.dumps(value)}")
    if description["leftOut"]:
        click.echo(f"Built-in sources left out: {', '.join(description['leftOut'])}")
    if known := description["knownButOff"]:
        click.echo(f"Known, but off until `seekproxy config add` names them: {', '.join(known)}")
    config = description["config"]
    state = "" if config["found"] else " (absent, so these are the built-in channels)"
    click.echo(f"Config: {config['path']}{state}")


def _rows(model: dict[str, Any]) -> list[tuple[str, ...]]:
    """Formats that search alike share a row."""
    formats: dict[tuple[str, ...], list[str]] = {}
    for form in ENDPOINTS:
        alone, beside = (_first(model[form][key]) for key in ("withoutFunctions", "withFunctions"))
        cases = [("no functions", *alone), ("with functions", *beside)]
        if model[form]["search"] == "by the model's name":
            cases = [("all", model[form]["search"], alone[1])]
        elif alone == beside:
            cases = [("all", *alone)]
        for case in cases:
            formats.setdefault(case, []).append(form)
    rows = [
        ("all" if len(forms) == len(ENDPOINTS) else ", ".join(forms), *case)
        for case, forms in formats.items()
    ]
    return [("" if n else one_line(model["id"]), *row) for n, row in enumerate(rows)]


def _first(ladder: list[dict[str, Any]]) -> tuple[str, str]:
    if not ladder:
        return "off", ""
    return ladder[0]["way"], ladder[0]["trust"] + ", has a fee" * ladder[0]["hasFee"]


def _print_values(label: str, values: list[str]) -> None:
    for number, value in enumerate(values):
        click.echo(f"  {'' if number else label:<10}{one_line(value)}")


def _print_grid(rows: list[tuple[str, ...]]) -> None:
    """No cell is folded, so that an id can be copied or searched for whatever the width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    click.echo()
    for row in rows:
        click.echo(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip())
    click.echo()
