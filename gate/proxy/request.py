"""A call that the team's code makes to a model, and what makes two such calls the same."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from yarl import URL

from gate.proxy.reply import Reply
from gate.proxy.reuse import Reuse, reuse_of
from gate.proxy.upstream import Upstream
from gate.proxy.wire import HOP_BY_HOP
from gate.targets.apis import Api
from gate.targets.failures import Transient

MAX_REQUEST_BYTES = 50_000_000

# SDK versions, platforms, retry counts, idempotency and tracing. Any other header may change the answer.
_INCIDENTAL = re.compile(
    r"(.*-)?user-?agent|x-stainless-(?!.*timeout).*|x-goog-api-client|x-fern-.*|sec-fetch-.*|amz-sdk-.*"
    r"|(.*-)?(idempotency-key|retry-count|(request|correlation|trace|span)-id)"
    r"|traceparent|tracestate|baggage|b3|x-b3-.*|x-datadog-.*|(sentry|langsmith)-trace|newrelic"
    r"|x-cloud-trace-context|request-context|x-irid|content-length"
)
_CREDENTIAL = re.compile(
    r"key|.*(authorization|-auth|api[-_]?key|(subscription|virtual)-key|[-_]token|-secret)", re.IGNORECASE
)
# The vendor reads the objects in these lists by field. In others, such as a schema, a model sees the order.
_ENVELOPES = ("messages", "input", "contents", "content", "parts", "system")
# Gemini may give a call no id, and SDKs then make up a random one. Only how the ids pair up counts.
_GEMINI_CALLS = ("functionCall", "functionResponse", "function_call", "function_response")


class ModelRequest:
    """Raises ValueError if `content` is no call to a model. `env` is the job's."""

    def __init__(
        self,
        api: Api,
        address: URL,
        headers: list[tuple[str, str]],
        content: bytes,
        env: Mapping[str, str],
        upstream: Upstream,
    ) -> None:
        self.api = api
        self.body: Any = json.loads(content)
        if not isinstance(self.body, dict) or not api.is_call(self.body):
            raise ValueError("not a call to a model")
        self.url, self.host = str(address.with_query(None)), address.host_port_subcomponent or ""
        self.model = api.model_of(address.path, self.body)
        self.streams = api.streams(address.path, self.body)
        self.embeds = "embed" in re.split("[/:]", address.path)[-1].lower()
        self.reuse: Reuse = reuse_of(self.body)
        self._address, self._content, self._env, self._upstream = address, content, env, upstream
        self._headers = [_readable(name, value) for name, value in headers if name.lower() not in HOP_BY_HOP]
        self._credentials: dict[str, str | None] = {}  # each with the variable that holds it

        lowered = [(name.lower(), value) for name, value in self._headers]
        counted = [(name, value) for name, value in lowered if not _INCIDENTAL.fullmatch(name)]
        body = _comparable(self.body, {})
        material = [self.url, self._named([*address.query.items()]), self._named(counted), body]
        digest = hashlib.sha512(json.dumps(material).encode()).digest()
        self.key, self.secret = digest[:32].hex(), digest[32:]
        self.key_variables = tuple(sorted({name for name in self._credentials.values() if name}))

    def _named(self, fields: list[tuple[str, str]]) -> list[tuple[str, Any]]:
        """The fields by name, with each credential replaced by the variable that holds it, if one does."""
        return [
            (name, self._holder(value) if _CREDENTIAL.fullmatch(name) else value)
            for name, value in sorted(fields, key=lambda field: field[0])
        ]

    def _holder(self, value: str) -> Any:
        scheme, _, credential = value.rpartition(" ")
        holders = [
            name
            for name, held in self._env.items()
            if credential and held.strip() in (credential, value) and not name.startswith("INPUT_")
        ]
        usual = self.api.vendor.key_variables
        holder = min(holders, key=lambda name: (name not in usual, name), default=None)
        self._credentials[credential] = holder
        return [scheme, holder] if holder else value

    def without_keys(self, error: Any) -> Any:
        """A server's error, which may quote the request's credentials, with those taken out."""
        text = json.dumps(error)
        for credential in self._credentials:
            if len(credential) >= 8:  # a shorter one is a stand-in, such as "none"
                text = text.replace(json.dumps(credential)[1:-1], "***")
        return json.loads(text)

    async def send(self) -> Reply:
        """One attempt. A stream returns at its headers, and is read on whether or not anyone follows it.

        Raises Transient if the host can't be reached, or if any other reply breaks off.
        """
        reply = await self._upstream.post(self._address, self._headers, self._content)
        if not (self.streams and 200 <= reply.status < 300):
            await reply.ended()
            if reply.broke_off:
                raise Transient(f"The reply from {self.host} broke off.")
        return reply


def _readable(name: str, value: str) -> tuple[str, str]:
    """Of the encodings that the app accepts, asks only for gzip, which we can read and any platform can."""
    if name.lower() == "accept-encoding":
        return name, "gzip" if "gzip" in value else "identity"
    return name, value


def _comparable(envelope: Any, call_numbers: dict[str, int]) -> Any:
    if not isinstance(envelope, dict):
        return envelope
    fields = dict(sorted(envelope.items()))
    for name, value in fields.items():
        if name in _ENVELOPES and isinstance(value, list):
            fields[name] = [_comparable(each, call_numbers) for each in value]
        elif name in _GEMINI_CALLS and isinstance(value, dict) and isinstance(value.get("id"), str):
            fields[name] = value | {"id": call_numbers.setdefault(value["id"], len(call_numbers))}
    return fields
