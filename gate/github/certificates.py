"""Makes GitHub's API and git trust a private certificate authority, as the model client does."""

import os
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from requests.utils import DEFAULT_CA_BUNDLE_PATH

from gate.core.errors import GateError
from gate.files.git import git

TOOLS_OWN_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")


def ca_bundle(env: Mapping[str, str], url: str, scratch: Path, warn: Callable[[str], None]) -> Path | None:
    """A file of the usual authorities plus those in SSL_CERT_FILE and SSL_CERT_DIR, if either is set.

    The usual ones stay, because a private authority often signs only the model's endpoint.
    """
    private = [Path(name)] if (name := env.get("SSL_CERT_FILE")) else []
    for folder in filter(None, env.get("SSL_CERT_DIR", "").split(os.pathsep)):
        private += sorted(Path(folder).glob("*.[0-9]"))  # OpenSSL reads only these hashed names
    if not private:
        return None
    certificates = []
    for file in (*private, *_usual_files(env, url, scratch)):
        try:
            certificates.append(file.read_bytes())
        except OSError as error:
            if file in private:
                warn(f"The certificates in {file} can't be read: {error.strerror}.")
    bundle = scratch / "authorities.pem"
    bundle.write_bytes(b"\n".join(certificates))
    return bundle


def _usual_files(env: Mapping[str, str], server_url: str, scratch: Path) -> list[Path]:
    names = [DEFAULT_CA_BUNDLE_PATH, ssl.get_default_verify_paths().openssl_cafile]
    names += [env.get(variable, "") for variable in TOOLS_OWN_VARIABLES]
    with suppress(GateError):  # git fails when the setting is absent
        setting = git(scratch, "config", "--path", "--get-urlmatch", "http.sslCAInfo", server_url)
        names.append(os.fsdecode(setting.strip()))
    return [Path(name) for name in names if name]
