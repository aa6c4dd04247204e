"""`seekproxy channels`: the table in force."""

import json
from typing import Any
from urllib.parse import quote

import click
from rich import box
from rich.console import Console
from rich.table import Table as Grid

from channels.builtin import ENDPOINTS, Format
from channels.channel import Channel, Route, serves
from channels.config import ConfigFile
from channels.table import Table, TargetInDoubt
from markers.lines import one_line
from seekproxy.cli.entries import as_entry


def describe(file: ConfigFile, port: int) -> dict[str, Any]:
    table = file.table
    return {
        "config": {"path": str(file.path), "found": file.found, "warnings": file.warnings},
        "leftOut": file.left_out,
        "relay": table.relay and as_entry(table.relay, with_defaults=True),
        "channels": [_channel(channel, table, port) for channel in table.channels],
    }


def _channel(channel: Channel, table: Table, port: int) -> dict[str, Any]:
    local, for_anthropic, doubt = [], None, None
    try:
        target, own = (
            str(table.target(channel.source)),
            f"http://127.0.0.1:{port}/{quote(channel.source)}",
        )
        local = [own + str(url).removeprefix(target) for url in channel.base_urls]
        for_anthropic = own + channel.api_url("messages").removeprefix(target).removesuffix("/v1")
    except TargetInDoubt as error:
        doubt = str(error)
    return {
        **as_entry(channel, with_defaults=True),
        "baseUrls": list(map(str, channel.base_urls)),
        "localUrls": local,
        "localUrlForAnthropicSdks": for_anthropic,
        "localUrlsOffBecause": doubt,
        "models": [
            {"id": model, **{form: _way(channel, form, model) for form in ENDPOINTS}}
            for model in channel.examples
        ],
    }


def _way(channel: Channel, form: Format, model: str) -> dict[str, str | None]:
    route = channel.route(form, model)
    if route is None or route.search == "off" or not serves(route.search, form):
        return {"search": "off", "evidence": None}
    if "*" in model and not channel.search and "flash" not in model:
        return {"search": "by the model's name", "evidence": route.evidence}
    return {"search": _tool(route), "evidence": route.evidence}


def _tool(route: Route) -> str:
    if route.bridged:
        return "web_search via Responses"
    if route.search == "web_search" and route.format == "messages":
        return "web_search_20250305"
    return route.search


def print_json(description: dict[str, Any]) -> None:
    click.echo(json.dumps(description, indent=2))


def print_tables(description: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)

    def line(label: str, values: list[str]) -> None:
        for number, value in enumerate(values):
            console.print(f"  {'' if number else label:<10}{one_line(value)}", soft_wrap=True)

    for channel in description["channels"]:
        console.print(channel["source"], style="bold")
        line("upstream", channel["baseUrls"])
        line("base URL", channel["localUrls"] or [f"off: {channel['localUrlsOffBecause']}"])
        if for_anthropic := channel["localUrlForAnthropicSdks"]:
            line("", [f"{for_anthropic} (for Anthropic's SDKs and Claude Code)"])
        grid = Grid(box=box.SIMPLE_HEAD)
        for heading in ("model", "format", "search", "evidence"):
            grid.add_column(heading, overflow="fold")
        for model in channel["models"]:
            ways: dict[tuple[str, str], list[str]] = {}
            for form in ENDPOINTS:
                ways.setdefault((model[form]["search"], model[form]["evidence"]), []).append(form)
            for number, (way, forms) in enumerate(ways.items()):
                formats = "all" if len(ways) == 1 else ", ".join(forms)
                grid.add_row("" if number else one_line(model["id"]), formats, *way)
        console.print(grid)
    if any(channel["search"] == "relay" for channel in description["channels"]):
        console.print("relay", style="bold")
        for key, value in (description["relay"] or {"off": "its settings are wrong"}).items():
            if value:
                console.print(f"  {key}: {', '.join(value) if isinstance(value, list) else value}")
    if description["leftOut"]:
        console.print(f"Built-in sources left out: {', '.join(description['leftOut'])}")
    config = description["config"]
    state = "" if config["found"] else " (absent, so these are the built-in channels)"
    console.print(f"Config: {config['path']}{state}", soft_wrap=True)
