"""A GitHub whose certificate is signed by a private authority."""

import ssl
import subprocess

import pytest

from tests.github.suite import BASE, DAMAGED
from tests.support.github_job import Hub


def openssl(folder, words):
    subprocess.run(["openssl", *words.split()], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """`ours/ca.pem` signed the server's certificate, and `other/ca.pem` did not."""
    folder = tmp_path_factory.mktemp("certificates")
    create = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    for name in ("ours", "other"):
        (folder / name).mkdir()
        usage = "-addext keyUsage=critical,keyCertSign"
        openssl(folder, f"{create} -subj /CN={name} {usage} -keyout {name}.key -out {name}/ca.pem")
    openssl(folder, "rehash ours")
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    signer = "-CA ours/ca.pem -CAkey ours.key"
    openssl(folder, f"{create} -subj /CN=127.0.0.1 {leaf} {signer} -keyout server.key -out server.pem")
    (folder / "gitconfig").write_text(f"[http]\nsslCAInfo = {folder}/ours/ca.pem\n")
    return folder


@pytest.fixture
def hub(repo, tmp_path, certificates):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates / "server.pem", certificates / "server.key")
    repo.commit(BASE)
    hub = Hub(repo, tmp_path, tls)
    yield hub
    hub.server.close()


@pytest.fixture
def act_with(act, certificates):
    def run(payload, variables):
        paths = {name: str(certificates / path) for name, path in variables.items()}
        return act(payload, prepare=lambda job: job.env.update(paths))

    return run


@pytest.mark.parametrize(
    "variables",
    [
        {"SSL_CERT_FILE": "ours/ca.pem"},
        {"SSL_CERT_DIR": "ours"},
        # What each tool trusted already is kept.
        {"SSL_CERT_FILE": "other/ca.pem", "REQUESTS_CA_BUNDLE": "ours/ca.pem"},
        {"SSL_CERT_FILE": "other/ca.pem", "GIT_CONFIG_GLOBAL": "gitconfig"},
    ],
    ids=" ".join,
)
def test_the_api_and_git_trust_a_private_authority(hub, act_with, variables):
    pull = hub.open(DAMAGED)
    assert act_with(pull.opened(), variables).status == 1
    assert "Hold" in pull.comments[0]["body"]


@pytest.mark.parametrize("variables", [{}, {"SSL_CERT_FILE": "other/ca.pem"}])
def test_an_unknown_authority_is_refused_at_once_and_the_fix_is_named(hub, act_with, no_pauses, variables):
    job = act_with(hub.open(DAMAGED).opened(), variables)
    assert job.status == 2
    assert "SSL_CERT_FILE" in job.log
    assert hub.server.exchanges == no_pauses == []


def test_a_missing_file_is_named(hub, act_with):
    job = act_with(hub.open(DAMAGED).opened(), {"SSL_CERT_FILE": "missing.pem"})
    assert "missing.pem can't be read" in job.log
