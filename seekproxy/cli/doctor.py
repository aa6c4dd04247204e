"""`seekproxy doctor`: providers change what works without notice, so this finds out by asking."""

import json
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
from cryptography import x509
from rich.console import Console
from rich.text import Text

from channels.builtin import ENDPOINTS, Format, Search
from channels.channel import Channel, serves
from channels.config import ConfigFile
from channels.table import Table
from markers.lines import one_line
from seekproxy.cli.entries import as_config
from seekproxy.cli.outer_proxy import OuterProxy
from seekproxy.cli.probe import Finding, Prober, Verdict
from seekproxy.cli.proxy_process import ProxyProcess

_WAYS: tuple[Search, ...] = ("deepseek_web_search", "web_search", "relay")
# A channel has one way for all formats, and nearly every client speaks Chat.
_WEIGHTS = {"chat": 3, "responses": 1, "messages": 1}
_STYLES = {"ok": "green", "FAIL": "bold red", "warn": "yellow", "skip": "dim"}

_console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def _show(status: str, message: str, indent: int = 0) -> None:
    label = Text(f"{status:<5}", _STYLES[status])
    _console.print(Text.assemble(" " * indent, label, one_line(message, 600)))


def examine(
    config: str | None, settings: Sequence[str], source: str | None, model: str | None
) -> bool:
    file = ConfigFile(config)
    file.refresh()
    config_ok = _check_config(file)
    channels = [c for c in file.table.channels if not source or c.source == source.lower()]
    if source and not channels:
        known = ", ".join(file.table.sources)
        raise click.ClickException(f"no channel has the source {source}; there are: {known}")

    outer = OuterProxy.from_environment()
    with tempfile.TemporaryDirectory() as folder, ProxyProcess() as proxy:
        trial_config = Path(folder, "config.json")
        trial_config.write_text("{}")
        ready = proxy.start(str(trial_config), outer, settings)
        if not _check_authority(ready.certificate):
            return False
        examination = _Examination(Prober(proxy, ready, trial_config), file.table)
        for channel in channels:
            examination.check_channel(channel, model)
    return examination.conclude(file.path) and config_ok


def _check_config(file: ConfigFile) -> bool:
    broken = bool(file.table.doubts) or not file.table.relay
    for warning in file.warnings:
        _show("FAIL" if broken else "warn", f"config {warning}")
    if not file.warnings:
        _show("ok", f"config {file.path}" + " is absent: built-in channels" * (not file.found))
    return not broken


def _check_authority(certificate: Path) -> bool:
    expiry = x509.load_pem_x509_certificate(certificate.read_bytes()).not_valid_after_utc
    if expiry.timestamp() < time.time():
        _show("FAIL", f"CA {certificate} has expired; delete the mitmproxy-ca* files beside it")
        return False
    _show("ok", f"CA {certificate}, valid until {expiry:%Y-%m-%d}")
    return True


def _models_to_check(channel: Channel, wanted: str | None) -> list[str]:
    if wanted:
        return [wanted] if channel.route("chat", wanted) else []
    ids = [model for model in channel.examples if not set(model) & set("*?")]
    if channel.model_ids or not channel.builtin:
        return ids
    # Of the built-in models, the first for each way of searching stands for the others.
    firsts: dict[Search, str] = {}
    for model in channel.builtin.models:
        firsts.setdefault(model.search, model.ids[0])
    return list(firsts.values())


class _Examination:
    def __init__(self, prober: Prober, table: Table) -> None:
        self._prober = prober
        self._table = table
        self._passed = self._failed = 0
        self._fixes: dict[Channel, dict[str, Search]] = {}
        self._relay_may_help = False
        self._warned = False
        self._key_works_on: set[Channel] = set()

    def check_channel(self, channel: Channel, wanted_model: str | None) -> None:
        key = os.environ.get(channel.key_env or "", "").strip()
        models = _models_to_check(channel, wanted_model)
        if channel.search == "off":
            _show("skip", f"{channel.source}: search is off")
        elif not channel.key_env:
            _show("skip", f"{channel.source}: name its key's variable in apiKeyEnv")
        elif not key:
            _show("skip", f"{channel.source}: {channel.key_env} is not set")
        elif not (key.isascii() and key.isprintable()):
            _show("FAIL", f"{channel.source}: {channel.key_env} holds characters that no key has")
            self._failed += 1
        elif not models and wanted_model:
            _show("skip", f"{channel.source}: {wanted_model} is not among its models")
        elif not models:
            _show("skip", f"{channel.source}: name one of its models with --model")
        else:
            for model in models:
                if self._receives(channel, model) and not self._check_model(channel, model, key):
                    break

    def conclude(self, config_path: Path) -> bool:
        if self._fixes:
            fixed = replace(self._table, channels=tuple(self._fixed_channels()))
            _console.print(f"\nThis config searches where yours did not. Save it as {config_path}:")
            _console.print(json.dumps(as_config(fixed), indent=2))
        if self._relay_may_help:
            _console.print(
                '\nWhere native search is ignored or refused, "search": "relay" can serve Chat '
                "clients. It needs DEEPSEEK_API_KEY, and DeepSeek charges for each call."
            )
        if self._passed or self._failed:
            _console.print(f"\n{self._passed} searched, {self._failed} failed.")
        else:
            _console.print("\nNothing could be checked.")
        return bool(self._passed and not self._failed)

    def _receives(self, channel: Channel, model: str) -> bool:
        """False where an earlier channel takes this model's requests."""
        base = channel.base_urls[0]
        endpoint = self._table.endpoint(*base.origin, base.path + ENDPOINTS["chat"])
        route = endpoint and endpoint.route(model)
        return bool(route and route.channel is channel)

    def _fixed_channels(self) -> Iterator[Channel]:
        """A fix stands before the channel that it takes its model from."""
        for channel in self._table.channels:
            fixes = self._fixes.get(channel, {})
            for model, way in fixes.items():
                yield replace(channel, model_ids=(model,), search=way)
            if not channel.model_ids:
                yield channel
            elif others := tuple(model for model in channel.model_ids if model not in fixes):
                yield replace(channel, model_ids=others)

    def _check_model(self, channel: Channel, model: str, key: str) -> bool:
        """False if the key is of no use, so that further tries would only repeat that."""
        working: Counter[Search] = Counter()
        own_way: Search = "off"
        for form in ENDPOINTS:
            route = channel.route(form, model)
            if not route or not serves(route.search, form):
                continue
            own_way = route.search
            finding = self._probe(channel, form, model, key, own_way, indent=0)
            if finding.verdict is Verdict.SEARCHED:
                self._passed += 1
                working[own_way] += _WEIGHTS[form]
                continue
            # A gateway need not offer every format, but Chat must have some way to search.
            if finding.verdict is Verdict.NOT_SERVED and form != "chat":
                continue
            self._failed += 1
            if finding.verdict in (Verdict.BAD_KEY, Verdict.NO_BALANCE):
                return False
            worth_another_way = finding.verdict is not Verdict.FAILED
            if worth_another_way and (way := self._other_way(channel, form, model, key, own_way)):
                working[way] += _WEIGHTS[form]
        best = working.most_common(1)
        if best and best[0][0] != own_way:
            self._fixes.setdefault(channel, {})[model] = best[0][0]
        return True

    def _other_way(
        self, channel: Channel, form: Format, model: str, key: str, tried: Search
    ) -> Search | None:
        for way in _WAYS:
            if way == tried or not serves(way, form):
                continue
            if way == "relay" and not self._relay_has_a_key(channel):
                self._relay_may_help = True
            elif self._probe(channel, form, model, key, way, indent=2).verdict is Verdict.SEARCHED:
                return way
        return None

    def _relay_has_a_key(self, channel: Channel) -> bool:
        relay = self._table.relay
        if not relay:
            return False
        same_origin = relay.base_url.origin == channel.base_urls[0].origin
        return same_origin or bool(os.environ.get(relay.key_env or ""))

    def _probe(
        self, channel: Channel, form: Format, model: str, key: str, way: Search, indent: int
    ) -> Finding:
        if not self._warned:
            self._warned = True
            _console.print(
                "Each check spends a few thousand tokens. Relay checks also make paid calls."
            )
        subject = f"{channel.source} {model} {form} ({way})"
        if way == "relay" and not self._table.relay:
            finding = Finding(Verdict.FAILED, "the relay section of the config is wrong")
        else:
            with _console.status(Text(one_line(subject))):
                trial = replace(channel, search=way)
                finding = self._prober.probe(trial, self._table.relay, form, model, key)
        if finding.verdict is Verdict.SEARCHED:
            self._key_works_on.add(channel)
        elif finding.verdict is Verdict.BAD_KEY and channel in self._key_works_on:
            finding = Finding(Verdict.FAILED, finding.detail)
        status = "ok" if finding.verdict is Verdict.SEARCHED else "FAIL"
        if finding.verdict is Verdict.NOT_SERVED and form != "chat":
            status = "skip"
        _show(status, f"{subject}: {finding.verdict.value}: {finding.detail}", indent)
        return finding
