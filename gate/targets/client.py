"""One attempt at one call, through the openai SDK. Retries and time limits belong to the caller."""

import json
import os
import time
from contextlib import suppress
from typing import Any

import openai

from gate.checks.model import Answer
from gate.targets import http_errors, wire
from gate.targets.endpoints import Access
from gate.targets.failures import CallFailed, Rejected, Transient, Unusable

CONNECT_SECONDS = 5.0


def _connect(access: Access) -> openai.AsyncOpenAI:
    options: dict[str, Any] = {
        "api_key": access.key,
        "max_retries": 0,
        "timeout": openai.Timeout(None, connect=CONNECT_SECONDS),
        # The default transport slows down as connections grow. A redirect could carry the key elsewhere.
        "http_client": openai.DefaultAioHttpClient(follow_redirects=False),
    }
    if not access.azure_api_version:
        return openai.AsyncOpenAI(base_url=access.url, **options)
    resource = access.url.rstrip("/").removesuffix("/openai")
    return openai.AsyncAzureOpenAI(azure_endpoint=resource, api_version=access.azure_api_version, **options)


class Client:
    def __init__(self, access: Access, *, is_default: bool) -> None:
        self._host = access.host
        # The SDK reads extra headers and tokens from the environment. They are meant for the default server.
        prefixes = ("AZURE_OPENAI_",) if is_default else ("AZURE_OPENAI_", "OPENAI_")
        hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefixes)}
        try:
            self._sdk = _connect(access)
        finally:
            os.environ.update(hidden)

    async def close(self) -> None:
        await self._sdk.close()

    async def ping(self) -> None:
        """Returns once the server says anything at all."""
        with suppress(openai.APIError):
            await self._sdk.get("/models", cast_to=bytes)

    async def send(self, api: str, body: dict[str, Any]) -> tuple[Answer, list[list[float]]]:
        """The answer, and for embeddings the vectors. Raises CallFailed."""
        started = time.perf_counter()
        try:
            # As bytes: the SDK's typed models cost CPU and don't validate a 200 anyway.
            raw = await self._sdk.post(wire.PATHS[api], cast_to=bytes, body=body)
        except openai.APIStatusError as error:
            params = body.keys() - {"model", "messages", "input"}
            outcome = http_errors.interpret(
                error.status_code, error.response.headers, error.body, sorted(params)
            )
            if isinstance(outcome, CallFailed):
                raise outcome from None
            return outcome, []
        except openai.APIConnectionError as error:
            raise Transient(f"Could not reach {self._host}: {error.__cause__ or error}") from None
        except UnicodeEncodeError:
            raise Rejected("The request holds half of a surrogate pair, which is not text.") from None
        answer, vectors = self._read(api, body, raw)
        answer.latency = round(time.perf_counter() - started, 4)
        return answer, vectors

    def _read(self, api: str, body: dict[str, Any], raw: bytes) -> tuple[Answer, list[list[float]]]:
        text = raw.decode(errors="replace")
        try:
            data = json.loads(text)
            answer = wire.read_answer(api, data)
            vectors = wire.read_vectors(data) if api == "embeddings" else []
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Transient(f"{self._host} sent something that is not an answer: {text[:200]}") from None
        cap = body.get("max_completion_tokens")
        if (
            answer.system_fingerprint == "fp_ollama"
            and isinstance(cap, int)
            and (answer.output_tokens or 0) > cap
        ):
            raise Unusable("Ollama ignores max_completion_tokens. Rename it to max_tokens under `params`.")
        return answer, vectors
