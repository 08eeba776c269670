"""Runs in a guest, on loopback alone: an HTTP server that describes requests on 8000, and a TCP echo on 7000."""

import hashlib
import http.server
import json
import socket
import socketserver
import threading


class Site(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.headers.get("Upgrade") == "websocket":
            self.wfile.write(b"HTTP/1.1 101 Yes\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\nfirst|")
            self.close_connection = True
            return self.wfile.write(self.rfile.readline())
        self.reply(json.dumps({name.lower(): value for name, value in self.headers.items()}).encode())

    def do_PUT(self):
        self.reply(hashlib.sha256(self.rfile.read(int(self.headers["Content-Length"]))).hexdigest().encode())

    def reply(self, body):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nSet-Cookie: a=b\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(65536):
            self.request.sendall(data)
        self.request.sendall(b"|end")


class OnIpv6(socketserver.ThreadingTCPServer):
    address_family = socket.AF_INET6


threading.Thread(target=OnIpv6(("::1", 7000), Echo).serve_forever).start()
site = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Site)
print("listening", flush=True)
site.serve_forever()
