"""The lab's web sites, over HTTP/1.1, HTTP/2 and WebSocket."""

import base64
import gzip
import hashlib
import http.server
import json
import socket
import ssl
import subprocess
import threading
import time
import urllib.parse
import zlib

import h2.config
import h2.connection
import h2.events

from record import note

STORE = {}
RELEASED = threading.Semaphore(0)
PATIENCE_SECONDS = 600
GIT_AUTHORIZATION = "Basic " + base64.b64encode(b"x-access-token:the-real-token").decode()


def make_repository():
    git = ["git", "-C", "repo", "-c", "user.name=lab", "-c", "user.email=lab@a.test"]
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "from the lab"], check=True)
    subprocess.run(["git", "clone", "-q", "--bare", "repo", "private.git"], check=True)


def serve_git(repository, path, query, body):
    """Answers one request of git's smart HTTP protocol, for a fetch or a push."""
    listing = path.endswith("/info/refs")
    service = query.get("service") if listing else path.rpartition("/")[2]
    if service not in ("git-upload-pack", "git-receive-pack"):
        return 404, {}, b""
    options = ["--advertise-refs"] if listing else []
    command = ["git", service.removeprefix("git-"), "--stateless-rpc", *options, repository]
    reply = subprocess.run(command, input=body, capture_output=True, check=True).stdout
    if not listing:
        return 200, {"content-type": f"application/x-{service}-result"}, reply
    title = f"# service={service}\n".encode()
    refs = b"%04x%s0000%s" % (len(title) + 4, title, reply)
    return 200, {"content-type": f"application/x-{service}-advertisement"}, refs


def events():
    yield b"data: first\n\n"
    RELEASED.acquire(timeout=PATIENCE_SECONDS)
    yield b"data: second\n\n"


def one_by_one(data):
    for byte in data:
        time.sleep(0.002)
        yield bytes([byte])


def reflect(headers, query):
    """Gives the credentials back in every way that the query asks for."""
    text = headers.get("authorization", "")
    body = f"<{text}>".encode()
    coding = query.get("coding", "identity")
    body = {"gzip": gzip.compress, "deflate": zlib.compress}.get(coding, bytes)(body)
    return 200, {"x-echo": text, "content-encoding": coding}, one_by_one(body) if "split" in query else body


def answer(method, target, headers, body):
    """Returns the status, the headers, and the body as bytes or as parts to send one at a time."""
    url = urllib.parse.urlsplit(target)
    path, query = url.path.replace("/./", "/"), dict(urllib.parse.parse_qsl(url.query, keep_blank_values=True))
    if path.startswith("/store/"):
        if method == "PUT":
            STORE[path] = body
        kind = "text/html" if path.endswith("/") else "application/octet-stream"
        return (200, {"content-type": kind}, STORE[path]) if path in STORE else (404, {}, b"")
    if path.startswith("/repo/"):
        return serve_git("repo", path, query, body)
    if path.startswith("/team/app.git/"):
        if headers.get("authorization") != GIT_AUTHORIZATION:
            return 401, {"www-authenticate": 'Basic realm="git"'}, b""
        return serve_git("private.git", path, query, body)
    if path == "/zeros":
        return 200, {}, (bytes(1 << 20) for _ in range(int(query["mib"])))
    if path == "/events":
        return 200, {"content-type": "text/event-stream"}, events()
    if path == "/release":
        RELEASED.release()
    if path == "/redirect":
        return 302, {"location": query["to"]}, b""
    if path == "/reflect":
        return reflect(headers, query)
    if path == "/digest":
        return 200, {}, hashlib.sha256(body).hexdigest().encode()
    return 200, {}, f"hello from {headers.get('host')}\n".encode()


def handle(connection, version, method, target, pairs, body):
    headers = {name.lower(): value for name, value in pairs}
    note(
        kind="http",
        to="%s:%d" % connection.getsockname(),
        sni=getattr(connection, "sni", None),
        version=version,
        method=method,
        target=target,
        headers=headers,
    )
    return headers, answer(method, target, headers, body)


class Http1(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.respond
        raise AttributeError(name)

    def log_message(self, *_):
        pass

    def read_body(self):
        if "transfer-encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        parts = []
        while size := int(self.rfile.readline() or b"0", 16):
            parts.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(parts)

    def respond(self):
        request = ("1.1", self.command, self.path, self.headers.items(), self.read_body())
        asked, (status, headers, body) = handle(self.connection, *request)
        if asked.get("upgrade") == "websocket":
            return self.web_socket(asked)
        if self.path == "/unsized":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)
            self.close_connection = True
            return self.connection.unwrap()
        whole = isinstance(body, bytes)
        self.send_response(status)
        framing = {"content-length": len(body)} if whole else {"transfer-encoding": "chunked"}
        for header in (headers | framing).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "HEAD":
            return
        if whole:
            return self.wfile.write(body)
        for part in body:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
            if self.path.endswith("&cut"):
                self.close_connection = True
                return
        self.wfile.write(b"0\r\n\r\n")

    def web_socket(self, asked):
        """Answers each short message with itself and the credentials, in two fragments that part within those."""
        key = asked["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.end_headers()
        self.close_connection = True
        while len(head := self.rfile.read(6)) == 6:
            message = bytes(byte ^ head[2 + i % 4] for i, byte in enumerate(self.rfile.read(head[1] & 127)))
            reply = json.dumps([message.decode(), asked.get("authorization")]).encode()
            for flags, part in ((0x01, reply[:-6]), (0x80, reply[-6:])):
                self.wfile.write(bytes([flags, len(part)]) + part)


class Http2:
    """Answers one stream at a time, and ends each reply with a trailer, as gRPC does."""

    def __init__(self, connection):
        self.connection, self.requests, self.complete = connection, {}, []
        self.peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="utf-8"))

    def serve(self):
        self.peer.initiate_connection()
        while True:
            self.receive()
            while self.complete:
                self.respond(self.complete.pop(0))

    def flush(self):
        self.connection.sendall(self.peer.data_to_send())

    def receive(self):
        self.flush()
        if not (data := self.connection.recv(65536)):
            raise ConnectionError
        for event in self.peer.receive_data(data):
            if isinstance(event, h2.events.RequestReceived):
                self.requests[event.stream_id] = (dict(event.headers), bytearray())
            elif isinstance(event, h2.events.DataReceived):
                self.requests[event.stream_id][1].extend(event.data)
                self.peer.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, h2.events.StreamEnded):
                self.complete.append(event.stream_id)
            elif isinstance(event, (h2.events.StreamReset, h2.events.ConnectionTerminated)):
                raise ConnectionError

    def respond(self, stream):
        asked, content = self.requests.pop(stream)
        pairs = [*asked.items(), ("host", asked[":authority"])]
        _, (status, headers, body) = handle(
            self.connection, "2", asked[":method"], asked[":path"], pairs, bytes(content)
        )
        self.peer.send_headers(stream, [(":status", str(status)), *headers.items()], asked[":method"] == "HEAD")
        if asked[":method"] == "HEAD":
            return
        for part in [body] if isinstance(body, bytes) else body:
            rest = memoryview(part)
            while rest:
                while not (room := min(self.peer.local_flow_control_window(stream), 16384)):
                    self.receive()
                self.peer.send_data(stream, bytes(rest[:room]))
                rest = rest[room:]
                self.flush()
        self.peer.send_headers(stream, [("x-trailer", "end " + asked.get("authorization", "ok"))], end_stream=True)


def serve(connection):
    with connection:
        if isinstance(connection, ssl.SSLSocket):
            is_http2 = connection.selected_alpn_protocol() == "h2"
        else:
            is_http2 = connection.recv(3, socket.MSG_PEEK) == b"PRI"
        if is_http2:
            Http2(connection).serve()
        else:
            Http1(connection, ("", 0), None)
