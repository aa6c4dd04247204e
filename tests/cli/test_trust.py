"""Every root that worked without us works with us, and a bad CA of ours is named."""

import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.harness import eventually

OURS, OTHER = "https://api.deepseek.com/x", "https://elsewhere.example/x"
CLIENTS = {
    "curl": ["curl", "-sS"],
    "wget": ["wget", "-qO-"],
    "git": ["git", "ls-remote"],
    "httpx": [sys.executable, "-c", "import httpx, sys; httpx.get(sys.argv[1])"],
    "requests": [sys.executable, "-c", "import requests, sys; requests.get(sys.argv[1])"],
}


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("curl", "SSL_CERT_FILE"),
        ("curl", "SSL_CERT_DIR"),
        ("httpx", "SSL_CERT_DIR"),
        ("requests", "CURL_CA_BUNDLE"),
        ("requests", "REQUESTS_CA_BUNDLE as a folder"),
        ("git", "GIT_SSL_CAINFO"),
        ("git", ".gitconfig"),
        ("wget", "SYSTEM_WGETRC"),
    ],
)
def test_a_client_trusts_the_companys_root_and_ours(
    seekproxy, user, upstream, tmp_path, name, place
):
    command = CLIENTS[name]
    if not shutil.which(command[0]):
        pytest.skip(f"{name} is not installed")
    del user["SSL_CERT_FILE"]
    user["https_proxy"] = upstream.url
    root = upstream.ca_file
    if place == ".gitconfig":
        (tmp_path / place).write_text(f"[http]\nsslCAInfo = {root}\n")
        # The proxy takes no roots for the API's host from Git, and Git reads none from here.
        user["NODE_EXTRA_CA_CERTS"] = str(root)
    elif place == "SYSTEM_WGETRC":
        (tmp_path / "wgetrc").write_text(f"ca-certificate={root}\r\n")
        user[place] = str(tmp_path / "wgetrc")
    elif "DIR" in place or "folder" in place:
        (tmp_path / "roots").mkdir()
        shutil.copy(root, tmp_path / "roots")
        subprocess.run(["openssl", "rehash", tmp_path / "roots"], check=True)
        user[place.split()[0]] = str(tmp_path / "roots")
    else:
        user[place] = str(root)
    script = f'"$@" {OTHER}; "$@" {OURS}'
    done = seekproxy("run", "sh", "-c", script, "sh", *command)
    assert [sent.host for sent in upstream.requests] == ["elsewhere.example", "api.deepseek.com"], (
        done.stderr
    )


def authority(days=(-1, 1)):
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name.from_rfc4514_string("CN=mitmproxy")
    start, end = (datetime.now(UTC) + timedelta(days=count) for count in days)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, end)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    return (
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, plain),
        builder.sign(key, hashes.SHA256()).public_bytes(pem),
    )


def install(home, key, certificate, for_clients=None):
    (home / ".mitmproxy").mkdir()
    (home / ".mitmproxy/mitmproxy-ca.pem").write_bytes(key + certificate)
    (home / ".mitmproxy/mitmproxy-ca-cert.pem").write_bytes(for_clients or certificate)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (lambda: authority((-9, -2)), "expired on"),
        (lambda: authority((2, 9)), "or the clock is wrong"),
        (lambda: (authority()[0], authority()[1]), "a key that is not its certificate's"),
        (lambda: (*authority(), authority()[1]), "is not the one in mitmproxy-ca-cert.pem"),
        (lambda: (authority()[0][:400], authority()[1]), "cannot be read"),
    ],
)
def test_a_bad_authority_is_named_before_the_tool_runs(seekproxy, tmp_path, files, cause):
    install(tmp_path, *files())
    done = seekproxy("run", "echo", "ran")
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr and "delete its mitmproxy-ca* files" in done.stderr


def test_plain_mitmdump_blames_an_expired_authority_and_not_the_client(start_proxy, tmp_path):
    install(tmp_path, *authority((-9, -2)))
    proxy = start_proxy()
    with proxy.client() as http, pytest.raises(httpx.ConnectError):
        http.get(OURS)
    eventually(lambda: "rejected our certificate" in proxy.log)
    assert "expired on" in proxy.log and "NODE_EXTRA_CA_CERTS" not in proxy.log
