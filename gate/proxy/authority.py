"""A certificate authority that lasts for one run, and the authorities that the job trusts already."""

import os
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import certifi
import trustme

# Each of these replaces a client's usual authorities, while Node's adds to them.
_BUNDLES = (
    "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "HTTPLIB2_CA_CERTS",
)  # fmt: skip
_EXTRAS = ("NODE_EXTRA_CA_CERTS", "DENO_CERT")
_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


class Authority:
    """`env` makes a process trust it. `trusted` checks real servers, as the job would have."""

    def __init__(self, env: Mapping[str, str], folder: Path) -> None:
        self._ca = trustme.CA(organization_name="evalverdict")
        self._contexts: dict[str, ssl.SSLContext] = {}
        self.trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        usual = _certificates(certifi.where(), ssl.get_default_verify_paths().openssl_cafile)
        own = _certificates(*filter(None, map(env.get, (*_BUNDLES, *_EXTRAS, "SSL_CERT_DIR"))))
        self.trusted.load_verify_locations(cadata="\n".join(usual))
        extra = [self._ca.cert_pem.bytes().decode()]
        for certificate in own:
            with suppress(ssl.SSLError):  # a damaged one would make the whole bundle unreadable
                if certificate not in usual:
                    self.trusted.load_verify_locations(cadata=certificate)
                    extra.append(certificate)
        self.env: dict[str, str] = {}
        for name, variables, listed in (("all", _BUNDLES, [*extra, *usual]), ("extra", _EXTRAS, extra)):
            file = folder / f"{name}.pem"
            file.write_text("\n".join(listed) + "\n", encoding="ascii")
            self.env |= dict.fromkeys(variables, str(file))

    def context_for(self, host: str) -> ssl.SSLContext:
        """The server's side of TLS under that name. Raises ValueError if no certificate can bear it."""
        if host not in self._contexts:
            leaf, context = self._ca.issue_cert(host), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.set_alpn_protocols(["http/1.1"])
            with _piped(leaf.cert_chain_pems[0]) as certificate, _piped(leaf.private_key_pem) as key:
                context.load_cert_chain(certificate, key)
            self._contexts[host] = context
        return self._contexts[host]


def _certificates(*places: str) -> list[str]:
    """Those in the files and folders, once each."""
    found = []
    for place in map(Path, places):
        with suppress(OSError):
            for file in filter(Path.is_file, place.iterdir()) if place.is_dir() else [place]:
                found += _CERTIFICATE.findall(file.read_text(encoding="ascii", errors="ignore"))
    return [*dict.fromkeys(found)]


@contextmanager
def _piped(blob: trustme.Blob) -> Iterator[str]:
    """A path to read it from, since ssl takes keys only from files and none may reach the disk."""
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(blob.bytes())
    try:
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
