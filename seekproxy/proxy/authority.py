"""Whether mitmproxy's certificate authority is one that a client could accept."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key


def fault(confdir: Path) -> str | None:
    """The cause and the cure, if every client is bound to reject our certificates."""
    confdir = confdir.expanduser().absolute()
    try:
        cause = _cause(confdir / "mitmproxy-ca.pem", confdir / "mitmproxy-ca-cert.pem")
    except (OSError, ValueError, UnsupportedAlgorithm):
        cause = "cannot be read"
    return cause and f"the CA in {confdir} {cause}; delete its mitmproxy-ca* files to get a new one"


def _cause(with_key: Path, for_clients: Path) -> str | None:
    pem = with_key.read_bytes()
    chain = x509.load_pem_x509_certificates(pem)
    signer, now = chain[0], datetime.now(UTC)
    if signer.not_valid_after_utc < now:
        return f"expired on {signer.not_valid_after_utc:%Y-%m-%d}"
    if signer.not_valid_before_utc > now:
        return f"is not valid until {signer.not_valid_before_utc:%Y-%m-%d}, or the clock is wrong"
    # A key with a passphrase is left for mitmproxy to judge.
    with suppress(TypeError):
        key = load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
        if key.public_key() != signer.public_key():
            return "has a key that is not its certificate's"
    if for_clients.exists():
        roots = x509.load_pem_x509_certificates(for_clients.read_bytes())
        if not any(_vouches(root, link) for root in roots for link in chain):
            return f"is not the one in {for_clients.name}"
    return None


def _vouches(root: x509.Certificate, certificate: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(root)
    except (ValueError, TypeError, InvalidSignature):
        return root == certificate
    return True
