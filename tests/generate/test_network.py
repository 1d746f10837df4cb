"""A company's network: a proxy, and a certificate authority of its own."""

import os
import shutil
import ssl
import subprocess

import pytest

from tests.support import serving


@pytest.fixture(autouse=True)
def no_other_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_requests_go_through_a_proxy(generate, stub, monkeypatch):
    # The stub is the proxy. Nothing listens at the other address.
    with serving(stub.handler()) as closed:
        pass
    monkeypatch.setenv("HTTP_PROXY", stub.address.removesuffix("/v1"))
    result = generate("draws=2", f"base_url={closed}/v1")
    assert (result.code, len(stub.requests)) == (0, 2), result.err
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert generate("draws=3", f"base_url={closed}/v1").code == 1


@pytest.mark.slow
def test_a_certificate_bundle_is_used_and_needed(generate, stub, monkeypatch, tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    with serving(stub.handler(), context) as address:
        # This provider is not asked about itself, so only the client that draws connects.
        settings = ("model=openai/gpt-4.1", f"base_url={address}/v1", "draws=1", "rounds=1")
        assert (generate(*settings).code, stub.requests) == (1, [])
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert (generate(*settings).code, len(stub.requests)) == (0, 1)
