"""The order of the doctor's checks, and its conclusion."""

import json
import ssl
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import click
from cryptography import x509

from channels.config import ConfigFile
from channels.editing import editing
from channels.table import EVERY_SOURCE
from seekproxy.cli import mitm, trust
from seekproxy.cli.doctor.engines import check_engines
from seekproxy.cli.doctor.models import Examination
from seekproxy.cli.doctor.output import console, show
from seekproxy.cli.doctor.probe import Prober
from seekproxy.cli.outer_proxy import OuterProxy
from seekproxy.cli.proxy_process import ProxyProcess
from seekproxy.proxy.engine_option import with_engines


def examine(
    config: str | None,
    settings: Sequence[str],
    engines: Sequence[str],
    source: str | None,
    model: str | None,
    *,
    write: bool,
) -> bool:
    file = ConfigFile(config or mitm.named(settings, "seekproxy_config"))
    file.refresh()
    config_ok = _check_config(file)
    table = with_engines(file.table, [*engines, *mitm.all_named(settings, "seekproxy_engines")])
    channels = [c for c in table.channels if not source or c.source == source.lower()]
    if source and not channels:
        known = ", ".join(table.sources)
        raise click.ClickException(f"no channel has the source {source}; there are: {known}")

    # The trials run on a config of their own, which these would displace.
    settings = [
        s for s in settings if not s.startswith(("seekproxy_config=", "seekproxy_engines="))
    ]
    outer = OuterProxy.from_environment()
    with tempfile.TemporaryDirectory() as folder, ProxyProcess() as proxy:
        trial_config = Path(folder, "config.json")
        trial_config.write_text('{"channels": []}')
        ready = proxy.start(str(trial_config), outer, settings)
        if not _check_authority(ready.certificate):
            return False
        examination = Examination(Prober(proxy, ready, trial_config), table)
        # A file that cannot be read may give an engine another address.
        if table.relay and table.relay.engines and EVERY_SOURCE not in table.doubts:
            roots = mitm.named(settings, "ssl_verify_upstream_trusted_ca") or trust.upstream_roots()
            results = check_engines(
                table.relay, ready.port, ssl.create_default_context(cafile=roots)
            )
            examination.passed += sum(results)
            examination.failed += len(results) - sum(results)
        for channel in channels:
            examination.check_channel(channel, model)
    _advise(examination, file.path, write=write)
    if examination.an_engine_may_help and table.relay and not table.relay.engines:
        console.print(
            "\nA search engine can search where the provider did not. Try `seekproxy doctor "
            "--engine free`, which sends the queries to Tavily, Parallel or Exa, and keep it with "
            "`seekproxy config set relay.engines free`."
            + " A model whose way is pinned uses no engine."
            * bool(examination.fixes)
        )
    if not examination.has_asked and examination.passed:
        console.print("\nOnly the engines were checked, and no provider.")
    if examination.passed or examination.failed:
        console.print(f"\n{examination.passed} passed, {examination.failed} failed.")
    else:
        console.print("\nNothing could be checked.")
    return bool(examination.passed and not examination.failed and config_ok)


def _advise(examination: Examination, path: Path, *, write: bool) -> None:
    if not examination.fixes:
        if write:
            console.print("\nNo better way was found, so the config stays as it is.")
        return
    console.print("\nThese ways search more often than those in force:")
    for fix in examination.fixes:
        entry = {"source": fix.channel.source, "modelIds": [fix.model], "search": fix.pin}
        console.print(f"  {json.dumps(entry)}")
        if fix.lost:
            console.print(
                f"    It would turn search off for {'; '.join(map(str, fix.lost))}, so `--write` "
                "leaves it out. If you do not need that, put it first in `channels` yourself."
            )
    if not (harmless := [fix for fix in examination.fixes if not fix.lost]):
        return
    if not write:
        console.print(f"`seekproxy doctor --write` saves them in {path}.")
        return
    try:
        with editing(path) as draft:
            for fix in harmless:
                draft.override(fix.channel, fix.model, {"search": fix.pin})
    except ValueError as error:
        raise click.ClickException(f"nothing was saved: {error}") from None
    console.print(f"Saved in {path}: {', '.join(fix.model for fix in harmless)}.")


def _check_config(file: ConfigFile) -> bool:
    broken = bool(file.table.doubts) or not file.table.relay
    for warning in file.warnings:
        show("FAIL" if broken else "warn", f"config {warning}")
    if not file.warnings:
        show("ok", f"config {file.path}" + " is absent: built-in channels" * (not file.found))
    return not broken


def _check_authority(certificate: Path) -> bool:
    expiry = x509.load_pem_x509_certificate(certificate.read_bytes()).not_valid_after_utc
    if expiry.timestamp() < time.time():
        show("FAIL", f"CA {certificate} has expired; delete the mitmproxy-ca* files beside it")
        return False
    show("ok", f"CA {certificate}, valid until {expiry:%Y-%m-%d}")
    return True
