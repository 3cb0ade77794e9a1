"""One attempt at one call, through the openai SDK. Retries and time limits belong to the caller."""

import json
import os
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Any

import aiohttp
import httpx2
import openai

from gate.core.answer import Answer
from gate.core.data_urls import without_images
from gate.core.model import service_tier
from gate.targets import http_errors
from gate.targets.apis import Api
from gate.targets.endpoints import Access
from gate.targets.failures import CallFailed, TooLarge, Transient, Unusable
from gate.targets.replies import cache_hit

TIMEOUT = openai.Timeout(None, connect=5.0)
MAX_REPLY_BYTES = 10_000_000
# Headers that the SDK would add. The key goes in the header that the protocol names.
_LEFT_OUT = dict.fromkeys(("Authorization", "X-Stainless-Async", "X-Stainless-Retry-Count"), openai.omit)


class _OverLimit(Exception):
    pass


class _Limited(httpx2.AsyncByteStream):
    """A reply's body, which must end within the size limit."""

    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise _OverLimit(f"its reply is over the limit of {MAX_REPLY_BYTES // 10**6} MB")
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


async def _limit(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Limited(response.stream)


class _Sdk(openai.AsyncOpenAI):
    """The SDK without its headers that describe this machine. Every header costs time in every call."""

    def platform_headers(self) -> dict[str, str]:
        return {}


def _connect(access: Access) -> openai.AsyncOpenAI:
    return _Sdk(
        base_url=access.root,
        api_key=access.key,
        # The default transport slows down as connections grow. A redirect could carry the key elsewhere.
        http_client=openai.DefaultAioHttpClient(follow_redirects=False, event_hooks={"response": [_limit]}),
    )


class Client:
    """Sends requests to one server."""

    def __init__(self, access: Access, *, is_default: bool) -> None:
        self._access, self._host = access, access.host
        # The SDK reads extra headers and tokens from the environment. They are meant for OPENAI_BASE_URL.
        names = [] if is_default else [name for name in os.environ if name.startswith("OPENAI_")]
        hidden = {name: os.environ.pop(name) for name in names}
        try:
            self._sdk = _connect(access)
        finally:
            os.environ.update(hidden)

    async def close(self) -> None:
        await self._sdk.close()

    def _options(self, api: Api, request: Mapping[str, Any]) -> openai.RequestOptions:
        credentials = self._access.credentials(api.key_header(request))
        headers: Any = {**_LEFT_OUT, **api.headers(request), **credentials}
        # Set here and not on the client, since the SDK makes a deep copy for each option that is left out.
        return {"headers": headers, "params": self._access.query, "max_retries": 0, "timeout": TIMEOUT}

    async def ping(self, api: Api) -> None:
        """Returns once the server says anything at all."""
        with suppress(openai.APIError, aiohttp.ClientError, _OverLimit):
            await self._sdk.get("/models", cast_to=bytes, options=self._options(api, {}))

    async def send(self, api: Api, request: dict[str, Any]) -> Answer:
        """Raises CallFailed."""
        model, body = request["model"], api.body(request)
        started, root = time.perf_counter(), self._access.root
        url = root + self._access.path(api.route(root, model), model)  # whole, so the SDK parses it once less
        # Half of a surrogate pair, as a cut-off answer may end in, is not text and goes as "?".
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        try:
            # Read raw: the SDK's typed models cost CPU and don't validate a 200 anyway.
            reply = await self._sdk.post(
                url, cast_to=httpx2.Response, content=content, options=self._options(api, request)
            )
        except openai.APIStatusError as error:
            return _failed(api, error.status_code, error.response.headers, error.body, request)
        except (openai.APIConnectionError, aiohttp.ClientError, _OverLimit) as error:
            if isinstance(cause := error.__cause__ or error, _OverLimit):
                raise TooLarge(f"{self._host} can't answer this: {cause}.") from None
            raise Transient(f"Could not reach {self._host}: {cause}") from None
        answer = self._read(api, request, reply)
        answer.latency = round(time.perf_counter() - started, 4)
        answer.service_tier = answer.service_tier or service_tier(request)
        answer.cache = cache_hit(reply.headers)
        return answer

    def _read(self, api: Api, request: dict[str, Any], reply: httpx2.Response) -> Answer:
        text, data = reply.content.decode(errors="replace"), None
        try:
            data = json.loads(text)
            answer = api.read(data)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if status := http_errors.status_within(data):
                return _failed(api, status, reply.headers, data, request)
            raise Transient(
                f"{self._host} sent something that is not an answer: {without_images(text)[:200]}"
            ) from None
        cap = request.get("max_completion_tokens")
        if (
            answer.system_fingerprint == "fp_ollama"
            and isinstance(cap, int)
            and (answer.output_tokens or 0) > cap
        ):
            raise Unusable("Ollama ignores max_completion_tokens. Rename it to max_tokens under `params`.")
        return answer


def _failed(
    api: Api, status: int, headers: Mapping[str, str], error: Any, request: Mapping[str, Any]
) -> Answer:
    """Raises CallFailed, unless the error is the side's own result."""
    params = sorted(request.keys() - {"model", "messages", "input"})
    outcome = http_errors.interpret(status, headers, without_images(error), params, api.vendor.url)
    if isinstance(outcome, CallFailed):
        raise outcome from None
    return outcome
