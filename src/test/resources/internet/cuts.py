"""Servers that break off what they send, and note how what they are sent ends."""

import contextlib
import gzip
import socket
import ssl
import struct
import zlib

import h2.config
import h2.connection
import h2.events

from record import note

TEXT = bytes(range(256)) * 8
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"


def coded(coding, body):
    return b"Content-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s" % (coding, len(body), body)


REPLIES = {
    b"/whole": CHUNKED + b"0\r\n\r\n",
    b"/length": b"Content-Length: 8\r\n\r\nhalf",
    b"/chunks": CHUNKED,
    b"/reset": b"\r\nhalf",
    b"/unsized": b"\r\nhalf",
    b"/large": b"\r\n" + TEXT * 1024,
    b"/notified": b"\r\nhalf",
    b"/gzip": coded(b"gzip", gzip.compress(TEXT)[:-40]),
    b"/deflate": coded(b"deflate", zlib.compress(TEXT)[:-40]),
}


def reset_on_close(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def note_end(connection):
    try:
        while connection.recv(65536):
            pass
        note(kind="end", how="closed")
    except ConnectionResetError:
        note(kind="end", how="reset")
    except ssl.SSLError:
        note(kind="end", how="no close_notify")


def serve_stream(connection):
    """Answers an order with "half". Then "reset" resets, "close" closes with no close_notify, and "wait" listens."""
    order = connection.recv(99)
    if b"silent" not in order:
        connection.sendall(b"half")
    if b"reset" in order:
        reset_on_close(connection)
    elif b"close" not in order:
        note_end(connection)


def serve_http1(connection):
    method, path, _ = connection.recv(65536).split(b" ", 2)
    if method == b"POST":
        connection.sendall(b"HTTP/1.1 200 OK\r\n" + CHUNKED)
        return note_end(connection)
    connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n" + REPLIES[path])
    if path == b"/reset":
        reset_on_close(connection)
    elif path == b"/notified":
        # The gateway doesn't answer with a close_notify of its own.
        with contextlib.suppress(OSError):
            connection.unwrap()


def serve_http2(connection):
    """/N resets the stream with the code N, and /drop ends the connection."""
    peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="utf-8"))
    peer.initiate_connection()
    while data := connection.recv(65536):
        for event in peer.receive_data(data):
            if isinstance(event, h2.events.StreamReset):
                note(kind="end", how=f"code {int(event.error_code)}")
            elif isinstance(event, h2.events.RequestReceived):
                path = dict(event.headers)[":path"]
                peer.send_headers(event.stream_id, [(":status", "200")])
                peer.send_data(event.stream_id, b"half", end_stream=path == "/whole")
                if path == "/drop":
                    return connection.sendall(peer.data_to_send())
                if path[1:].isdigit():
                    peer.reset_stream(event.stream_id, int(path[1:]))
        connection.sendall(peer.data_to_send())


def serve_web(connection):
    # A reset would drop a reply that Nagle's algorithm still held back.
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    secure = isinstance(connection, ssl.SSLSocket)
    is_http2 = connection.selected_alpn_protocol() == "h2" if secure else connection.recv(3, socket.MSG_PEEK) == b"PRI"
    (serve_http2 if is_http2 else serve_http1)(connection)


def in_tls(context, serve):
    def handle(plain):
        with context.wrap_socket(plain, server_side=True, suppress_ragged_eofs=False) as connection:
            serve(connection)

    return handle
