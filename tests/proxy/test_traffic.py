"""What the proxy opens, what it relays, and how it behaves when either end fails."""

import asyncio
import gzip
import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
import urllib.request
from base64 import b64encode
from pathlib import Path

import pytest
import requests
from yarl import URL

from gate.proxy.addresses import Addresses
from gate.proxy.reply import Reply
from gate.proxy.server import Proxy
from gate.targets.failures import RateLimited, Transient, Unusable
from tests.support import streams
from tests.support.tls_vendor import HOST, KEYS, OTHER_HOST, Served, TlsVendor

PATH = "/v1/chat/completions"
CHAT, ASKED = f"https://{HOST}{PATH}", {"model": "asked", "messages": []}
STREAMED = ASKED | {"stream": True}
BODY, EVENTS = streams.chat(["Hello", " there"], [])


def tunnel(proxy, target):
    connection = socket.create_connection(("127.0.0.1", URL(proxy.port.env["HTTPS_PROXY"]).port), 30)
    connection.sendall(f"CONNECT {target} HTTP/1.0\r\n\r\n".encode())
    assert b" 200 " in connection.recv(999)
    return connection


def is_opened(proxy, host, protocols=("http/1.1",)):
    context = ssl.create_default_context()
    context.set_alpn_protocols(protocols)
    with context.wrap_socket(tunnel(proxy, f"{host}:443"), server_hostname=host) as connection:
        return "evalverdict" in str(connection.getpeercert()["issuer"])


def test_the_vendor_gets_the_apps_bytes_and_the_app_the_vendors(proxy, vendor):
    packed, sent = gzip.compress(json.dumps(BODY).encode()), b'{ "messages":[],  "model":"asked"}'
    vendor.serve = lambda _: Served(packed, headers={"Content-Encoding": "gzip", "X-Cache": "HIT"})
    headers = {"X-Mine": "1", "Accept-Encoding": "br, gzip"}
    with urllib.request.build_opener().open(urllib.request.Request(f"{CHAT}?a=%2f", sent, headers)) as reply:
        assert reply.read() == packed
    [received], answer = vendor.received, proxy.outcome()
    assert (received.path, received.content) == (f"{PATH}?a=%2f", sent)
    assert (received.headers["x-mine"], received.headers["accept-encoding"]) == ("1", "gzip")
    assert "accept" not in received.headers
    assert (answer.text, answer.system_fingerprint, answer.service_tier) == ("Hello there", "fp_1", "flex")
    assert answer.cache == "X-Cache" and answer.latency > 0


def test_only_hosts_that_may_serve_models_are_opened(start):
    proxy = start(GITHUB_API_URL=f"https://{OTHER_HOST}", PIP_INDEX_URL=f"https://{OTHER_HOST}/simple")
    assert is_opened(proxy, HOST) and not is_opened(proxy, OTHER_HOST)
    assert not is_opened(proxy, HOST, ["h2"])
    assert requests.post(f"https://{OTHER_HOST}{PATH}", json=ASKED).ok and not proxy.requests
    assert is_opened(start(hosts=[OTHER_HOST]), OTHER_HOST)
    assert not is_opened(start(hosts=[f"{OTHER_HOST}:8443"]), OTHER_HOST)
    assert is_opened(start(WHERE=f"https://{OTHER_HOST}/v1"), OTHER_HOST)


def test_known_vendors():
    def is_known(host):
        return Addresses({}, ()).may_serve_models(URL(f"https://{host}"))

    known = (
        "api.openai.com api.anthropic.com generativelanguage.googleapis.com mine.openai.azure.com "
        "us-east5-aiplatform.googleapis.com openrouter.ai router.huggingface.co api.moonshot.ai"
    )
    other = "oauth2.googleapis.com sts.googleapis.com api.github.com api.openai.com.other.test api.x.ai:22"
    assert [*filter(is_known, f"{known} {other}".split())] == known.split()


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_other_requests_are_relayed_between_calls_on_one_connection(start, vendor, scheme):
    proxy, large = start(hosts=[HOST]), os.urandom(3_000_000)
    connection = http.client.HTTPConnection(HOST)
    connection.sock = tunnel(proxy, f"{HOST}:{443 if scheme == 'https' else 80}")
    if scheme == "https":
        connection.sock = ssl.create_default_context().wrap_socket(connection.sock, server_hostname=HOST)
    connection.auto_open = False
    vendor.serve = lambda received: Served(received.content)
    for method, path, sent in [
        ("GET", "/v1/models", None),
        ("PUT", "/v1/files", large),
        ("POST", PATH, b"not JSON"),
        ("POST", "/api/chat", b'{"messages": []}'),
        ("POST", PATH, json.dumps(ASKED).encode()),
        ("POST", "/v1/files", iter([large, large])),
    ]:
        connection.request(method, path, sent)
        assert connection.getresponse().read() == vendor.received[-1].content
    assert (len(proxy.requests), vendor.received[-1].content) == (1, large * 2)
    connection.close()


def test_a_websocket_on_an_opened_host(proxy, vendor):
    vendor.serve = lambda _: Served(b"", 101, {"Upgrade": "websocket", "Connection": "Upgrade"})
    secure = ssl.create_default_context().wrap_socket(tunnel(proxy, f"{HOST}:443"), server_hostname=HOST)
    with secure, secure.makefile("rb") as lines:
        secure.sendall(b"GET /live HTTP/1.1\r\nHost: h\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
        assert b" 101 " in b"".join(iter(lines.readline, b"\r\n"))
        secure.sendall(b"\x81ping\n")
        assert lines.readline() == b"\x81ping\n"


def test_the_jobs_proxy_and_its_exceptions_apply(start, vendor):
    address = f"http://me:p%40ss@127.0.0.1:{vendor.proxy_port}"
    proxy = start(HTTPS_PROXY=address, HTTP_PROXY=address, NO_PROXY=".inner.test, 10.0.0.0/8,one.test:81")
    for url in (CHAT, f"https://{HOST}/files", f"https://{OTHER_HOST}", f"http://{OTHER_HOST}/plain"):
        assert requests.post(url, json=ASKED).ok
    assert [signed for _, signed in vendor.proxied] == [f"Basic {b64encode(b'me:p@ss').decode()}"] * 4
    hosts = ["a.inner.test", "10.1.2.3", "one.test:81", "localhost", "winner.test", "one.test"]
    assert [host for host in hosts if proxy.proxy.upstream.proxy_for(URL(f"http://{host}"))] == hosts[4:]
    assert start(HTTPS_PROXY="socks5://127.0.0.1:1").port.env == {}


def test_a_server_that_the_job_does_not_trust_is_sent_nothing(start, vendor):
    start(SSL_CERT_FILE="")
    reply = requests.post(f"{CHAT}?key={KEYS['GEMINI_API_KEY']}", json=ASKED)
    assert (reply.status_code, vendor.received) == (502, [])
    assert HOST in reply.text and KEYS["GEMINI_API_KEY"] not in reply.text


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_a_local_model_is_seen_only_if_named(start, vendor, scheme):
    url = f"{scheme}://127.0.0.1:{vendor.port}"
    assert "127.0.0.1" in start().port.env["NO_PROXY"]
    proxy = start(LLM=url)
    assert requests.post(url + PATH, json=ASKED).ok and requests.get(url).ok
    assert ([request.url for request in proxy.requests], vendor.proxied) == ([url + PATH], [])


def test_a_server_that_starts_later_is_under_test(start, vendor, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        proxy = start(LLM=f"http://127.0.0.1:{vendor.port}", APP=f"http://127.0.0.1:{port}")
        with pytest.raises(requests.ConnectionError):  # as a script that waits for it expects
            requests.get(f"http://127.0.0.1:{port}")
    app = TlsVendor(tmp_path, port)
    assert requests.post(f"http://127.0.0.1:{port}{PATH}", json=ASKED).ok
    app.close()
    assert (len(app.received), proxy.requests) == (1, [])


def test_a_client_that_refuses_the_certificate_is_tunnelled(proxy, vendor):
    tunnel(proxy, f"{HOST}:443").close()
    assert is_opened(proxy, HOST) and proxy.port.refusals == 0
    with pytest.raises(requests.exceptions.SSLError):
        requests.post(CHAT, json=ASKED, verify=vendor.authority_file)
    assert requests.post(CHAT, json=ASKED, verify=vendor.authority_file).ok
    assert (proxy.port.refusals, proxy.requests) == (1, [])


def test_no_key_is_written_and_the_folder_goes(vendor):
    async def run():
        async with Proxy(vendor.env) as proxy:
            proxy.authority.context_for(HOST)
            folder = Path((await proxy.open_port(None)).env["SSL_CERT_FILE"]).parent
            return folder, [file.read_text() for file in folder.iterdir()]

    folder, texts = asyncio.run(run())
    assert not folder.exists() and texts
    assert all(Path(vendor.authority_file).read_text() in text and "PRIVATE" not in text for text in texts)


def test_a_stream_is_not_held_back_and_is_read_on_when_the_client_goes(proxy, vendor):
    go_on, chunks = threading.Event(), [*streams.server_sent(EVENTS)]

    def slowly():
        yield chunks[0]
        go_on.wait(30)
        yield from chunks[1:]

    async def follow():
        return b"".join([chunk async for chunk in proxy.replies[0].chunks()])

    vendor.serve = lambda _: Served(slowly())
    with requests.post(CHAT, json=STREAMED, stream=True, timeout=10) as reply:
        assert next(reply.iter_content(None)) == chunks[0]
    early = asyncio.run_coroutine_threadsafe(follow(), proxy.loop)
    go_on.set()
    assert proxy.outcome().text == "Hello there"
    assert early.result(30) == proxy.wait(follow()) == b"".join(chunks)


def test_a_client_that_hangs_up_cancels_the_answer(proxy):
    cancelled = threading.Event()

    async def never(request):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    proxy.answer = never
    with ssl.create_default_context().wrap_socket(
        tunnel(proxy, f"{HOST}:443"), server_hostname=HOST
    ) as client:
        head = f"POST {PATH} HTTP/1.1\r\nHost: h\r\nContent-Length: 13\r\nExpect: 100-continue\r\n\r\n"
        client.sendall(head.encode())
        assert b" 100 " in client.recv(999)
        client.sendall(b'{"model":"m"}')
    assert cancelled.wait(30)


def test_a_reply_that_breaks_off(proxy, vendor):
    vendor.serve = lambda _: Served([*streams.server_sent(EVENTS[:2]), None])
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        requests.post(CHAT, json=STREAMED)
    assert isinstance(proxy.outcome(), Transient) and not proxy.replies[0].is_whole
    assert "broke off" in requests.post(CHAT, json=ASKED).text
    with pytest.raises(Transient):
        proxy.wait(proxy.requests[-1].send())


def test_size_limits(proxy, vendor, monkeypatch):
    monkeypatch.setattr("gate.proxy.connection.MAX_REQUEST_BYTES", 1000)
    monkeypatch.setattr("gate.proxy.reply.MAX_REPLY_BYTES", 1000)
    vendor.say = lambda _: "long" * 500_000
    assert requests.post(CHAT, json=ASKED | {"user": "x" * 500_000}).ok and not proxy.requests
    assert vendor.received[0].body["user"] == "x" * 500_000
    assert requests.post(CHAT, json=ASKED).json()["choices"][0]["message"]["content"] == "long" * 500_000
    assert not proxy.replies[0].is_whole and proxy.outcome().input_tokens is None


def test_errors_and_redirects_reach_the_app_as_they_came(proxy, vendor):
    key = KEYS["OPENAI_API_KEY"]
    for status, kind in ((429, RateLimited), (401, Unusable), (307, Unusable)):
        served = Served(f"Bad: {key}".encode(), status, {"Location": f"https://{OTHER_HOST}"})
        vendor.serve = lambda _, served=served: served
        reply = requests.post(CHAT, json=STREAMED, headers={"api-key": key}, allow_redirects=False)
        assert (reply.status_code, reply.content) == (status, served.content)
        assert type(proxy.outcome()) is kind and key not in str(proxy.outcome())
    assert len(vendor.received) == 3


def test_each_port_has_its_own_calls_and_a_fault_is_not_lost(proxy):
    async def faulty(request):
        raise OSError("disk full")

    port = proxy.wait(proxy.proxy.open_port(faulty))
    assert requests.post(CHAT, json=ASKED, proxies={"https": port.env["https_proxy"]}).status_code == 500
    assert not proxy.requests
    with pytest.raises(OSError, match="disk full"):
        proxy.wait(port.close())


def test_a_sealed_reply():
    headers = {
        "Content-Type": "text/plain",
        "Set-Cookie": "a",
        "openai-organization": "o",
        "X-Cache": "HIT a",
    }
    sealed = Reply(200, headers, b"private\nwords", 1.5).sealed(secret := os.urandom(32))
    reply = Reply.unsealed(sealed, secret)
    assert (reply.status, reply.latency, asyncio.run(anext(reply.chunks()))) == (200, 1.5, b"private\nwords")
    assert dict(reply.headers) == {"content-type": "text/plain", "X-Cache": "hit"}
    assert Reply.unsealed(sealed, os.urandom(32)) is None
    assert not any(Reply.unsealed(sealed[:length], secret) for length in range(len(sealed)))


NODE_CLIENT = """
const { hostname, port } = new URL(process.env.HTTPS_PROXY), servername = process.argv[1];
require("http").request({ hostname, port, method: "CONNECT", path: `${servername}:443` })
  .on("connect", (_, socket) => require("tls").connect({ socket, servername })
    .on("data", () => process.exit(0)).write("GET / HTTP/1.1\\r\\nHost: h\\r\\n\\r\\n"))
  .end();
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_node_which_refuses_by_hanging_up(proxy, vendor):
    def connects(**env):
        command = ["node", "-e", NODE_CLIENT, HOST]
        return subprocess.run(command, env=os.environ | env, capture_output=True).returncode == 0

    assert connects() and proxy.port.refusals == 0
    port = proxy.wait(proxy.proxy.open_port(proxy.send))
    pinned = port.env | dict.fromkeys(("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"), vendor.authority_file)
    assert [connects(**pinned), connects(**pinned), port.refusals] == [False, True, 1]
