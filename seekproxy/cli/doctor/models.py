"""The check of each channel's models, and the search for a way that works where theirs do not."""

import os
from dataclasses import dataclass, replace

from rich.text import Text

from channels.channel import Channel
from channels.table import Table
from channels.ways import ENDPOINTS, Pin
from markers.lines import one_line
from seekproxy.cli.doctor.output import Status, console, show
from seekproxy.cli.doctor.probe import Finding, Prober, Shape, Verdict
from seekproxy.proxy.report import way_of

# A channel has one pin for all requests, and most agents speak Chat.
_WEIGHTS = {
    Shape("chat", True): 3,
    Shape("chat", False): 1,
    Shape("responses", True): 1,
    Shape("messages", True): 1,
}
_TRIES_BEFORE_IDLE = 3
_SEARCHES_BEFORE_A_FEE = 2
_NATIVE_PINS: tuple[Pin, ...] = ("web_search_20250305", "web_search", "deepseek_web_search")
_WORTH_ANOTHER_WAY = (Verdict.IDLE, Verdict.REFUSED)


@dataclass(frozen=True)
class Fix:
    channel: Channel
    model: str
    pin: Pin
    lost: tuple[Shape, ...]
    """The requests that search today, and would not under this pin."""


class Examination:
    def __init__(self, prober: Prober, table: Table) -> None:
        self.passed = self.failed = 0
        self.fixes: list[Fix] = []
        self.an_engine_may_help = False
        self._prober = prober
        self._table = table
        self.has_asked = False
        self._key_works_on: set[Channel] = set()

    def check_channel(self, channel: Channel, wanted_model: str | None) -> None:
        key = os.environ.get(channel.key_env or "", "").strip()
        models = _models_to_check(channel, wanted_model)
        if self._table.doubt_about(channel.source):
            show("skip", f"{channel.source}: it is unclear where it leads, so no key is sent")
        elif channel.search == "off":
            show("skip", f"{channel.source}: search is off")
        elif not channel.key_env:
            show("skip", f"{channel.source}: name its key's variable in apiKeyEnv")
        elif not key:
            show("skip", f"{channel.source}: {channel.key_env} is not set")
        elif not (key.isascii() and key.isprintable()):
            show("FAIL", f"{channel.source}: {channel.key_env} holds characters that no key has")
            self.failed += 1
        elif not models and wanted_model:
            show("skip", f"{channel.source}: {wanted_model} is not among its models")
        elif not models:
            show("skip", f"{channel.source}: name one of its models with --model")
        else:
            relay = self._table.relay
            if channel.search not in (None, "relay") and relay and relay.engines:
                show(
                    "warn", f"{channel.source} is pinned to {channel.search}, so it uses no engine"
                )
            for model in models:
                if self._receives(channel, model) and not self._check_model(channel, model, key):
                    break

    def _receives(self, channel: Channel, model: str) -> bool:
        """False where an earlier channel takes this model's requests."""
        base = channel.base_urls[0]
        endpoint = self._table.endpoint(*base.origin, base.path + ENDPOINTS["chat"])
        route = endpoint and endpoint.route(model)
        return bool(route and route.channel == channel)

    def _check_model(self, channel: Channel, model: str, key: str) -> bool:
        """False if the key is of no use, so that further tries would only repeat that."""
        findings: dict[Shape, Finding] = {}
        for shape in _WEIGHTS:
            finding = findings[shape] = self._ask(channel, shape, model, key, indent=0)
            self.passed += finding.verdict is Verdict.SEARCHED
            self.failed += _status(channel, shape, finding) == "FAIL"
            if finding.verdict in (Verdict.BAD_KEY, Verdict.NO_CREDIT):
                return False
        verdicts = {finding.verdict for finding in findings.values()}
        if verdicts.intersection(_WORTH_ANOTHER_WAY):
            self._look_for_a_pin(channel, model, key, findings)
        elif Verdict.NOT_OFFERED in verdicts and not channel.search:
            self.an_engine_may_help = True
        return True

    def _look_for_a_pin(
        self, channel: Channel, model: str, key: str, findings: dict[Shape, Finding]
    ) -> None:
        served = [s for s, finding in findings.items() if finding.verdict is not Verdict.NOT_SERVED]
        working = [s for s in served if findings[s].verdict is Verdict.SEARCHED]
        better: dict[Fix, int] = {}
        for pin in _NATIVE_PINS:
            pinned = replace(channel, search=pin)
            works = [s for s in served if self._works(pinned, s, model, key, findings[s])]
            if _weight(works) > _weight(working):
                lost = tuple(shape for shape in working if shape not in works)
                better[Fix(channel, model, pin, lost)] = _weight(works)
            if works == served:
                break
        else:
            self.an_engine_may_help = True
        if better:
            self.fixes.append(max(better, key=lambda fix: (not fix.lost, better[fix])))

    def _works(self, pinned: Channel, shape: Shape, model: str, key: str, known: Finding) -> bool:
        route = pinned.route(shape.format, model)
        if not route or not route.ways:
            return False
        way = route.ways[0]
        for attempt in filter(None, (known.used, *known.refused)):
            if (attempt.way, attempt.bridged_to) == (way.name, route.bridged_to(way)):
                return attempt is known.used and known.verdict is Verdict.SEARCHED
        # One search may be luck, and nobody should pay for a way on the strength of that.
        samples = range(_SEARCHES_BEFORE_A_FEE if way.has_fee else 1)
        findings = (self._ask(pinned, shape, model, key, indent=2) for _ in samples)
        return all(finding.verdict is Verdict.SEARCHED for finding in findings)

    def _ask(self, channel: Channel, shape: Shape, model: str, key: str, indent: int) -> Finding:
        if not self.has_asked:
            self.has_asked = True
            console.print("Each check spends a few thousand tokens, plus any search fee.")
        subject = f"{channel.source} {model} {shape}"
        with console.status(Text(one_line(subject))):
            for tries in range(1, _TRIES_BEFORE_IDLE + 1):  # noqa: B007
                finding = self._prober.probe(channel, self._table.relay, shape, model, key)
                if finding.verdict is not Verdict.IDLE:
                    break
        if finding.verdict is Verdict.SEARCHED:
            self._key_works_on.add(replace(channel, search=None))
        elif (
            finding.verdict is Verdict.BAD_KEY
            and replace(channel, search=None) in self._key_works_on
        ):
            finding = replace(finding, verdict=Verdict.FAILED)
        way = f" ({way_of(finding.used)})" if finding.used else ""
        verdict = finding.verdict.value + f" in {tries} tries" * (tries > 1)
        show(
            _status(channel, shape, finding), f"{subject}{way}: {verdict}: {finding.detail}", indent
        )
        for attempt in finding.refused if finding.used else ():
            show("warn", f"{way_of(attempt)} was refused first: {attempt.reason}", indent + 2)
        return finding


def _weight(shapes: list[Shape]) -> int:
    return sum(_WEIGHTS[shape] for shape in shapes)


def _status(channel: Channel, shape: Shape, finding: Finding) -> Status:
    """A gateway need not offer every format, nor a pin serve it, but Chat must search."""
    if finding.verdict is Verdict.SEARCHED:
        return "ok"
    has_no_way = finding.verdict is Verdict.NOT_OFFERED and channel.search != "relay"
    is_excused = finding.verdict is Verdict.NOT_SERVED or has_no_way
    return "skip" if is_excused and shape.format != "chat" else "FAIL"


def _models_to_check(channel: Channel, wanted: str | None) -> list[str]:
    if wanted:
        return [wanted] if channel.route("chat", wanted) else []
    if channel.model_ids or not channel.builtin or not channel.builtin.models:
        return [model for model in channel.examples if not set(model) & set("*?")]
    # Of the built-in models, the first with each set of ways stands for the others.
    firsts: dict[tuple[str, ...], str] = {}
    for model in channel.builtin.models:
        firsts.setdefault(tuple(way.id for way in model.ways), model.ids[0])
    return list(firsts.values())
