"""The user's engines as they stand for one client: at which address, and with which key."""

import os
from dataclasses import dataclass, field, replace

from channels.relay import EngineSettings, RelaySettings
from channels.urls import BaseUrl
from seekproxy.relay.engines import ENGINES
from seekproxy.relay.engines.engine import Endpoint, Engine


@dataclass(frozen=True)
class Limits:
    """As the client wrote them in a web tool of its own."""

    allowed_domains: tuple[str, ...] = ()
    blocked_domains: tuple[str, ...] = ()
    max_calls: int | None = None


@dataclass(frozen=True)
class Caller:
    origin: BaseUrl
    """Where the client's request goes."""
    key: str | None = field(repr=False)
    may_use_environment: bool
    """Whether keys from the proxy's environment may serve this client."""
    limits: Limits = Limits()
    """Those of its search tool. They hold for pages too."""
    page_limits: Limits = Limits()


@dataclass(frozen=True)
class Account:
    name: str
    engine: Engine = field(compare=False)
    endpoint: Endpoint

    @property
    def has_fee(self) -> bool:
        return self.engine.charges and self.endpoint.key is not None


@dataclass(frozen=True)
class Unusable:
    engine: Engine
    reason: str


class _Lacking(Exception):
    pass


def accounts(settings: RelaySettings, caller: Caller) -> list[Account | Unusable]:
    found: list[Account | Unusable] = []
    for choice in settings.engines_in_order():
        entry: Account | Unusable
        try:
            entry = _account(choice, settings, caller)
        except _Lacking as lack:
            entry = Unusable(ENGINES[choice.name], f"{lack} (engine {choice.name})")
        if entry not in found:
            found.append(entry)
    return found


def stored_keys(settings: RelaySettings) -> list[str]:
    """The named engines' keys in the proxy's environment, whether or not they serve a request."""
    names = (c.api_key_env or ENGINES[c.name].key_env for c in settings.engines_in_order())
    return [key for name in filter(None, names) if (key := os.environ.get(name, "").strip())]


def _account(choice: EngineSettings, settings: RelaySettings, caller: Caller) -> Account:
    engine = ENGINES[choice.name]
    if not (base := choice.base_url or engine.home):
        raise _Lacking("the relay needs a baseUrl")
    at_home = _same_origin(base, engine.home)
    key_env = choice.api_key_env or (engine.key_env if at_home else None)
    key = None if choice.keyless else _key(choice, key_env, base, settings, caller)
    if not key and choice.api_key_env and caller.may_use_environment:
        raise _Lacking(_no_key(key_env, caller))

    if keyless := engine.keyless:
        keyless_base = keyless.home if at_home else base
        # A key that the user assigned to the keyless server's address raises its limit there.
        if keyless_base and (not key or _same_origin(base, keyless.home)):
            engine, base = keyless, keyless_base
    if not key and engine.needs_key:
        raise _Lacking(_no_key(key_env, caller))

    ending = max(
        (end for end in engine.pasted_paths if base.path.endswith(end)), key=len, default=""
    )
    return Account(
        choice.name, engine, Endpoint(replace(base, path=base.path.removesuffix(ending)), key)
    )


def _key(
    choice: EngineSettings,
    key_env: str | None,
    base: BaseUrl,
    settings: RelaySettings,
    caller: Caller,
) -> str | None:
    """A key goes only to the origin that it was meant for."""
    vendors = settings.base_url if choice.name == "deepseek" else None
    at_vendor = _same_origin(base, ENGINES[choice.name].home) or _same_origin(base, vendors)
    own = caller.key if at_vendor and _same_origin(base, caller.origin) else None
    stored = os.environ.get(key_env, "").strip() if key_env and caller.may_use_environment else None
    # `relay.apiKeyEnv` is for the channels on other hosts; an engine's own is for all of them.
    assigned = choice.api_key_env not in (None, settings.api_key_env)
    key = (stored or own) if assigned else (own or stored)
    if key and not (key.isascii() and key.isprintable()):
        holder = "the client's key" if key == own else key_env
        raise _Lacking(f"{holder} has a character that no key has")
    return key or None


def _no_key(key_env: str | None, caller: Caller) -> str:
    if not key_env:
        return "the relay has another baseUrl than the vendor's, but no apiKeyEnv"
    if not caller.may_use_environment:
        return f"the relay needs {key_env}, but the proxy's own keys do not serve this client"
    return f"the relay needs {key_env} in the proxy's environment"


def _same_origin(one: BaseUrl, other: BaseUrl | None) -> bool:
    return other is not None and one.origin == other.origin
