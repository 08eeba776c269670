"""Runs in a guest, on loopback alone: a server on 8100 whose replies never come to a good end."""

import socket
import socketserver
import struct
import threading

HEADS = {
    b"/chunked": b"Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n",
    b"/sized": b"Content-Length: 100\r\n\r\npart",
    b"/unframed": b"Connection: close\r\n\r\npart",
}


class Unfinished(socketserver.StreamRequestHandler):
    """The path picks the reply's framing. The query says whether to hang, close or reset after its first part."""

    def handle(self):
        path, _, ending = self.rfile.readline().split()[1].partition(b"?")
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.1 200 OK\r\n" + HEADS[path])
        if ending == b"hang":
            threading.Event().wait()
        if ending == b"reset":
            self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.request.close()


server = socketserver.ThreadingTCPServer(("127.0.0.1", 8100), Unfinished, bind_and_activate=False)
server.request_queue_size = 64
server.server_bind()
server.server_activate()
print("listening", flush=True)
server.serve_forever()
