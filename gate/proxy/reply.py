"""A vendor's reply, in its own bytes, which any number of readers can follow as it arrives."""

import asyncio
import json
import os
import re
import time
import zlib
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import aiohttp
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from multidict import CIMultiDict

from gate.core.answer import Answer
from gate.core.data_urls import without_images
from gate.core.model import service_tier
from gate.files.documents import json_or
from gate.targets import http_errors
from gate.targets.failures import CallFailed, Transient
from gate.targets.replies import cache_hit
from gate.targets.streams import events_in

if TYPE_CHECKING:
    from gate.proxy.request import ModelRequest

MAX_REPLY_BYTES = 50_000_000
_KEPT_HEADERS = ("content-type", "content-encoding", "x-request-id", "request-id", "x-should-retry")
_NONCE_BYTES = 12


class Reply:
    """It is whole if its body came to its end, within the size limit."""

    def __init__(
        self, status: int, headers: Mapping[str, str], body: bytes = b"", latency: float = 0
    ) -> None:
        self.status, self.headers, self.latency = status, CIMultiDict(headers), latency
        self.is_whole, self.broke_off = True, False
        self._chunks = [body]
        self._is_arriving, self._changed = False, asyncio.Event()
        self._rest: aiohttp.ClientResponse | None = None  # of a body over the limit

    @staticmethod
    def refusal(status: int, message: str) -> "Reply":
        """An error of the gate's own, in a shape that every SDK reads and none retries."""
        error = {"message": message, "type": "evalverdict", "code": status}
        body = json.dumps({"type": "error", "error": error}).encode()
        return Reply(status, {"content-type": "application/json", "x-should-retry": "false"}, body)

    @staticmethod
    def following(response: aiohttp.ClientResponse, started: float) -> tuple["Reply", asyncio.Task[None]]:
        """A reply whose body is still to come, and the task that reads it."""
        reply = Reply(response.status, response.headers)
        reply.is_whole, reply._is_arriving = False, True
        return reply, asyncio.create_task(reply._read(response, started))

    async def _read(self, response: aiohttp.ClientResponse, started: float) -> None:
        size = 0
        try:
            with suppress(aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
                async for chunk in response.content.iter_any():
                    self._chunks.append(chunk)
                    if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                        self._rest = response
                        return
                    self._changed.set()
                    self._changed.clear()
                self.is_whole = True
        finally:
            self.latency = round(time.perf_counter() - started, 4)
            self.broke_off = not (self.is_whole or self._rest)
            if self.broke_off:
                response.close()
            self._is_arriving = False
            self._changed.set()

    async def ended(self) -> None:
        """Returns once no more will be kept: the body is in, broke off or passed the size limit."""
        while self._is_arriving:
            await self._changed.wait()

    async def chunks(self) -> AsyncIterator[bytes]:
        """The body from its start. Raises ConnectionError where it broke off.

        What is over the size limit is not kept, so only the first reader to get there has it.
        """
        given = 0
        while given < len(self._chunks) or self._is_arriving:
            if given == len(self._chunks):
                await self._changed.wait()
            waiting, given = self._chunks[given:], len(self._chunks)
            if data := b"".join(waiting):
                yield data
        rest, self._rest = self._rest, None
        if rest:
            with suppress(aiohttp.ClientError, aiohttp.http.HttpProcessingError):
                async with rest:
                    async for chunk in rest.content.iter_any():
                        yield chunk
                    return
        if not self.is_whole:
            raise ConnectionError("the reply broke off")

    def outcome(self, request: "ModelRequest") -> Answer | CallFailed:
        """What came of the call, once the reply has ended."""
        if self.broke_off:
            return Transient(f"The reply from {request.host} broke off.")
        outcome = self._interpret(request)
        if isinstance(outcome, Answer):
            outcome.latency, outcome.cache = self.latency, cache_hit(self.headers)
            outcome.service_tier = outcome.service_tier or service_tier(request.body)
        return outcome

    def _interpret(self, request: "ModelRequest") -> Answer | CallFailed:
        def failure(status: int, error: Any) -> Answer | CallFailed:
            error = request.without_keys(without_images(error))
            return http_errors.interpret(status, self.headers, error, (), request.api.vendor.url)

        text = self._text()
        if not 200 <= self.status < 300:
            return failure(self.status, json_or(text) or text)
        # Some servers ignore `stream`, and Gemini's streams can be one JSON list.
        body = json_or(text)
        events = body if isinstance(body, list) else [body] if body else _events(text)
        events = [event for event in events if isinstance(event, dict)]
        for event in events:
            event = event.get("response") if event.get("type") == "response.failed" else event
            is_error = http_errors.error_fields(event) is not event or event.get("type") == "error"
            if is_error and (status := http_errors.status_within(event)):
                return failure(status, event)
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return request.api.read(body if isinstance(body, dict) else request.api.fold(events))
        return Answer()

    def _text(self) -> str:
        data = b"".join(self._chunks) if self.is_whole else b""
        if self.headers.get("content-encoding", "identity") != "identity":
            with suppress(zlib.error):
                data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, MAX_REPLY_BYTES)
        return data.decode("utf-8-sig", errors="replace")

    def sealed(self, secret: bytes) -> bytes:
        """A whole reply, encrypted, without the headers that may tell of the account."""
        if not self.is_whole:
            raise ValueError("Only a whole reply can be kept.")
        headers = {name: self.headers[name] for name in _KEPT_HEADERS if name in self.headers}
        if name := cache_hit(self.headers):
            headers[name] = "hit"
        plain = b"".join([json.dumps([self.status, headers, self.latency]).encode(), b"\n", *self._chunks])
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + AESGCM(secret).encrypt(nonce, zlib.compress(plain, 1), None)

    @staticmethod
    def unsealed(data: bytes, secret: bytes) -> "Reply | None":
        """None if it is damaged, or was sealed with another secret."""
        try:
            plain = AESGCM(secret).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)
        except (InvalidTag, ValueError):
            return None
        head, _, body = zlib.decompress(plain).partition(b"\n")
        status, headers, latency = json.loads(head)
        return Reply(status, headers, body, latency)


def _events(text: str) -> list[Any]:
    """The JSON of each server-sent event, or else of each line."""
    return [event.data for event in events_in(re.sub(r"\r\n?", "\n", text), lines=text.startswith("{"))]
