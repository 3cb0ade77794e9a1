import asyncio
import os
import threading
from contextlib import ExitStack

import pytest

from gate.proxy.server import Proxy
from tests.support.tls_vendor import TlsVendor


class Running:
    """A proxy with one port, on a loop of its own so that tests can use blocking clients."""

    def __init__(self, env, hosts):
        self.requests, self.replies, self.answer = [], [], self.send
        self.loop = asyncio.new_event_loop()
        self.loop_errors = []
        self.loop.set_exception_handler(lambda _, context: self.loop_errors.append(context))
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.proxy = self.wait(Proxy(env, hosts).__aenter__())
        self.port = self.wait(self.proxy.open_port(self._answer))

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(30)

    async def _answer(self, request):
        self.requests.append(request)
        return await self.answer(request)

    async def send(self, request):
        self.replies.append(reply := await request.send())
        return reply

    def outcome(self):
        """Of the last call."""
        self.wait(self.replies[-1].ended())
        return self.replies[-1].outcome(self.requests[-1])

    def close(self):
        self.wait(self.proxy.__aexit__())
        self.wait(self.loop.shutdown_asyncgens())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
        assert not self.loop_errors


@pytest.fixture
def vendor(tmp_path):
    vendor = TlsVendor(tmp_path)
    yield vendor
    vendor.close()


@pytest.fixture
def start(vendor, monkeypatch):
    """Starts a proxy for a job with these further variables, and makes this process one of its suite's."""
    for name in [*os.environ]:
        if name.upper().endswith("_PROXY") or name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_")):
            monkeypatch.delenv(name)
    with ExitStack() as stack:

        def start(hosts=(), **variables):
            running = Running(vendor.env | variables, hosts)
            stack.callback(running.close)
            for name, value in (vendor.env | variables | running.port.env).items():
                monkeypatch.setenv(name, value)
            return running

        yield start


@pytest.fixture
def proxy(start):
    return start()
