"""Our certificate authority, and bundles of it with the user's roots. No trust store is touched."""

import hashlib
import os
import re
import ssl
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import certifi
import click
import platformdirs

DEFAULT_CONFDIR = Path("~/.mitmproxy")

_REPLACE_THE_ROOTS = {
    "SSL_CERT_FILE": ("SSL_CERT_DIR",),
    "REQUESTS_CA_BUNDLE": ("CURL_CA_BUNDLE",),
    "CURL_CA_BUNDLE": ("SSL_CERT_FILE", "SSL_CERT_DIR"),
}
_ADD_TO_THE_ROOTS = {"NODE_EXTRA_CA_CERTS": (), "CODEX_CA_CERTIFICATE": ("SSL_CERT_FILE",)}
"""With each, the variables that its readers heed only while it is unset, which we change."""

CA_VARIABLES = (*_REPLACE_THE_ROOTS, *_ADD_TO_THE_ROOTS)

_WGET_ROOTS = re.compile(rb"(?im)^\s*ca[-_]?certificate\s*=\s*(.*?)\s*$")
_PEM = re.compile(rb"-----BEGIN [A-Z0-9 ]*CERTIFICATE-----[^-]+-----END [A-Z0-9 ]*CERTIFICATE-----")


def authority(confdir: Path) -> Path:
    """The CA's certificate, which is made on first use."""
    confdir = confdir.expanduser().absolute()
    with_key, certificate = confdir / "mitmproxy-ca.pem", confdir / "mitmproxy-ca-cert.pem"
    # The lock is needed until the last of mitmproxy's files is there.
    files = with_key, certificate, confdir / "mitmproxy-dhparam.pem"
    if not all(path.exists() and path.stat().st_size for path in files):
        _make_authority(with_key, certificate)
    if not (_certificates(with_key) and _certificates(certificate)):
        raise click.ClickException(
            f"the CA in {confdir} cannot be read; delete its mitmproxy-ca* files to get a new one"
        )
    return certificate


def require_sound_authority(confdir: Path) -> None:
    """With a CA that no client accepts, every request would fail for no visible reason."""
    from seekproxy.proxy.authority import fault

    # A first CA is left for the proxy to make, which has loaded mitmproxy already.
    if (confdir.expanduser() / "mitmproxy-ca.pem").exists():
        authority(confdir)
        if cause := fault(confdir):
            raise click.ClickException(cause)


def _make_authority(with_key: Path, certificate: Path) -> None:
    # These are slow to import, and needed only once.
    from filelock import FileLock
    from mitmproxy import certs, options

    confdir = with_key.parent
    confdir.mkdir(parents=True, exist_ok=True)
    # Two first runs at once would each make a CA, and one would overwrite the other's.
    with FileLock(confdir / "seekproxy.lock"):
        if not with_key.exists():
            certs.CertStore.from_store(confdir, options.CONF_BASENAME, options.KEY_SIZE)
        if not certificate.exists():
            certificate.write_bytes(b"\n".join(_certificates(with_key)) + b"\n")


def client_variables(certificate: Path, origins: Iterable[str] | None) -> dict[str, str]:
    """`origins` are those that the proxy decrypts, or None for all."""
    ours = _certificates(certificate)
    variables = {name: str(_bundle(roots + ours)) for name, roots in _users_roots().items()}
    # Git's own variable would override the CA that a repository's config names for its remote.
    bundle = variables["CURL_CA_BUNDLE"].replace("'", "'\\''")
    sections = ["http"] if origins is None else [f"http.{origin}" for origin in origins]
    for_git = [f"'{section}.sslCAInfo={bundle}'" for section in sections]
    before = os.environ.get("GIT_CONFIG_PARAMETERS", "")
    for_git = [before, *(setting for setting in for_git if setting not in before)]
    variables["GIT_CONFIG_PARAMETERS"] = " ".join(filter(None, for_git))
    return variables | _for_wget(ours)


@cache
def _wgetrc() -> tuple[bytes | None, list[bytes]]:
    """wget's system-wide settings, if there are any, and the roots that they name."""
    try:
        settings = Path(os.environ.get("SYSTEM_WGETRC") or "/etc/wgetrc").read_bytes()
    except OSError:
        return None, []
    named = [Path(os.fsdecode(path)) for path in _WGET_ROOTS.findall(settings)]
    return settings, [root for path in named for root in _certificates(path)]


def _for_wget(ours: list[bytes]) -> dict[str, str]:
    """Built with GnuTLS, wget takes roots from no variable."""
    settings, roots = _wgetrc()
    if settings is None:
        return {}
    bundle = _bundle(roots + _users_roots()["SSL_CERT_FILE"] + ours)
    others = _WGET_ROOTS.sub(b"", settings).rstrip()
    settings = b"%b\nca_certificate = %b\n" % (others, bytes(bundle))
    # The settings may hold a password.
    return {"SYSTEM_WGETRC": str(_store("wgetrc-{}", settings, 0o600))}


def upstream_roots() -> Path:
    """Whatever host one of the user's clients would trust without us, we trust too."""
    return _bundle([root for roots in (*_users_roots().values(), _wgetrc()[1]) for root in roots])


@cache
def _users_roots() -> dict[str, list[bytes]]:
    def named(*names: str) -> list[bytes]:
        paths = [path for name in names for path in os.environ.get(name, "").split(os.pathsep)]
        return [root for path in filter(None, paths) for root in _certificates(Path(path))]

    roots = {name: named(name) or named(*rest) for name, rest in _ADD_TO_THE_ROOTS.items()}
    for name, rest in _REPLACE_THE_ROOTS.items():
        roots[name] = named(name) or named(*rest) + _default_roots()
    if for_git := named("GIT_SSL_CAINFO"):
        roots["GIT_SSL_CAINFO"] = for_git
    return roots


@cache
def _default_roots() -> list[bytes]:
    system_file = Path(ssl.get_default_verify_paths().openssl_cafile)
    roots = _certificates(system_file) + _certificates(Path(certifi.where()))
    if sys.platform == "win32":
        store = ssl.create_default_context().get_ca_certs(binary_form=True)
        roots += [ssl.DER_cert_to_PEM_cert(root).strip().encode() for root in store]
    return roots


def _certificates(path: Path) -> list[bytes]:
    try:
        if path.is_dir():
            files = sorted(filter(Path.is_file, path.iterdir()))
            return [root for file in files for root in _certificates(file)]
        return _PEM.findall(path.read_bytes().replace(b"\r\n", b"\n"))
    except OSError:
        return []


def _bundle(certificates: list[bytes]) -> Path:
    return _store("roots-{}.pem", b"\n".join(dict.fromkeys(certificates)) + b"\n")


def _store(name: str, content: bytes, mode: int = 0o666) -> Path:
    """Named for its content, so that runs with other roots leave each other's files alone."""
    folder = platformdirs.user_data_path("seekproxy", False, ensure_exists=True)
    path = folder / name.format(hashlib.sha256(content).hexdigest()[:16])
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        partial.touch(mode)
        partial.write_bytes(content)
        partial.replace(path)
    return path
