"""A vendor under a made-up name, with TLS, which is reached only through a loopback proxy of the job's."""

import json
import select
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import trustme

from tests.support import streams

HOST, OTHER_HOST = "api.vendor.test", "files.other.test"
KEYS = {f"{name}_API_KEY": f"{name.lower()}-key-0123456789" for name in ("OPENAI", "ANTHROPIC", "GEMINI")}


@dataclass
class Received:
    method: str
    path: str
    headers: dict  # by lower-case name
    content: bytes

    @property
    def body(self):
        return json.loads(self.content)


@dataclass
class Served:
    """`content` is bytes, or an iterable of them to send as chunks, in which None breaks the reply off."""

    content: object
    status: int = 200
    headers: dict | None = None


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, handler, owner, port=0):
        super().__init__(("127.0.0.1", port), handler)
        self.owner, self.port = owner, self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Tests hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *args):
        pass


class _Vendor(_Handler):
    def setup(self):
        if self.request.recv(1, socket.MSG_PEEK) == b"\x16":
            self.request = self.server.owner.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()

    def _content(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        content = b""
        while size := int(self.rfile.readline(), 16):
            content += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return content

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        received = Received(self.command, self.path, headers, self._content())
        self.server.owner.received.append(received)
        served = self.server.owner.serve(received)
        self.send_response(served.status)
        for name, value in ({"Content-Type": "application/json"} | (served.headers or {})).items():
            self.send_header(name, value)
        if served.status == 101:  # the new protocol echoes lines
            self.end_headers()
            self.close_connection = True
            self.wfile.writelines(self.rfile)
        elif isinstance(served.content, bytes):
            self.send_header("Content-Length", str(len(served.content)))
            self.end_headers()
            self.wfile.write(served.content)
        else:
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for chunk in served.content:
                if chunk is None:
                    self.close_connection = True
                    return
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_PUT = do_POST


class _JobsProxy(_Handler):
    """It leads the made-up names to the vendor, and refuses any other."""

    rbufsize = 0

    def do_CONNECT(self):
        owner, is_tunnel = self.server.owner, self.command == "CONNECT"
        owner.proxied.append((self.path, self.headers.get("Proxy-Authorization")))
        self.close_connection = True
        if urlsplit(f"//{self.path}" if is_tunnel else self.path).hostname not in (HOST, OTHER_HOST):
            self.send_error(403)
            return
        with socket.create_connection(("127.0.0.1", owner.port)) as vendor, suppress(OSError):
            vendor.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            if is_tunnel:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                fields = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
                vendor.sendall(f"{self.requestline}\r\n{fields}\r\n".encode())
            other = {vendor: self.request, self.request: vendor}
            while data := (ready := select.select([*other], [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    do_GET = do_POST = do_CONNECT


class TlsVendor:
    """`env` has the job's variables. Set `say` to choose the model's text, or `serve` for the whole reply.

    It also answers at `127.0.0.1:port`, with or without TLS.
    """

    def __init__(self, folder, port=0):
        self.received, self.proxied = [], []
        self.say = lambda received: "Hello there"
        self.serve = self.as_a_model
        authority, self.tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(HOST, OTHER_HOST, "127.0.0.1").configure_cert(self.tls)
        self.authority_file = str(folder / f"authority-{port}.pem")
        authority.cert_pem.write_to_path(self.authority_file)
        self._servers = [_Server(_Vendor, self, port), _Server(_JobsProxy, self)]
        self.port, self.proxy_port = (server.port for server in self._servers)
        self.env = KEYS | {
            "HTTPS_PROXY": f"http://127.0.0.1:{self.proxy_port}",
            "HTTP_PROXY": f"http://127.0.0.1:{self.proxy_port}",
            "SSL_CERT_FILE": self.authority_file,
            "OPENAI_BASE_URL": f"https://{HOST}/v1",
            "ANTHROPIC_BASE_URL": f"https://{HOST}",
            "GOOGLE_GEMINI_BASE_URL": f"https://{HOST}",
        }

    def as_a_model(self, received):
        """Answers in the protocol of the path, and with the request's own body at any other."""
        path = urlsplit(received.path).path
        protocol = streams.protocol_at(path)
        if not protocol or received.method != "POST":
            return Served(received.content)
        pieces = streams.words(self.say(received))
        body, events = protocol(pieces, [])
        if received.body.get("stream") or "streamGenerate" in path:
            return Served(streams.server_sent(events), headers={"Content-Type": "text/event-stream"})
        return Served(json.dumps(body).encode())

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()
