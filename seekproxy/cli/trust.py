"""Our certificate authority, and bundles of it with the user's roots. No trust store is touched."""

import hashlib
import os
import re
import ssl
import sys
from functools import cache
from pathlib import Path

import certifi
import click
import platformdirs

DEFAULT_CONFDIR = Path("~/.mitmproxy")

_REPLACE_THE_ROOTS = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_ADD_TO_THE_ROOTS = ("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE")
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


def client_variables(certificate: Path) -> dict[str, str]:
    ours = _certificates(certificate)
    return {name: str(_bundle(roots + ours)) for name, roots in _users_roots().items()}


def upstream_roots() -> Path:
    """Whatever host one of the user's clients would trust without us, we trust too."""
    return _bundle([root for roots in _users_roots().values() for root in roots])


@cache
def _users_roots() -> dict[str, list[bytes]]:
    named = {
        name: _certificates(Path(os.environ[name])) if os.environ.get(name) else []
        for name in _REPLACE_THE_ROOTS + _ADD_TO_THE_ROOTS
    }
    # Codex reads SSL_CERT_FILE only while its own variable is unset.
    named["CODEX_CA_CERTIFICATE"] = named["CODEX_CA_CERTIFICATE"] or named["SSL_CERT_FILE"]
    return named | {name: named[name] or _default_roots() for name in _REPLACE_THE_ROOTS}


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
        return _PEM.findall(path.read_bytes().replace(b"\r\n", b"\n"))
    except OSError:
        return []


def _bundle(certificates: list[bytes]) -> Path:
    """Named for its content, so that runs with other roots leave each other's bundles alone."""
    content = b"\n".join(dict.fromkeys(certificates)) + b"\n"
    folder = platformdirs.user_data_path("seekproxy", False, ensure_exists=True)
    path = folder / f"roots-{hashlib.sha256(content).hexdigest()[:16]}.pem"
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(content)
        partial.replace(path)
    return path
