"""The lab's internet, in a network namespace of its own. It notes all that reaches it in FOLDER/seen, as JSON lines."""

import os
import socket
import ssl
import struct
import subprocess
import sys
import threading

import cuts
import web
from record import note

SITE, OTHER, RESOLVER, PROXY = "203.0.113.10", "203.0.113.11", "203.0.113.53", "203.0.113.80"
NAMES = {
    "a.test": SITE,
    "b.test": SITE,
    "old.test": SITE,
    "bad.test": SITE,
    "wrong.test": SITE,
    "xn--bcher-kva.test": SITE,
    "other.test": OTHER,
    "loop.test": "127.0.0.1",
    "opened.test": "127.0.0.1",
    "own.test": "203.0.113.1",
}
CERTIFIED = "a.test b.test old.test other.test hidden.test xn--bcher-kva.test *.zone.test".split()


def certificate(name, *options):
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
        + ["-subj", f"/CN=lab {name}", "-keyout", f"{name}.key", "-out", f"{name}.pem", *options],
        check=True,
        capture_output=True,
    )


def context(name, protocols):
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    made.load_cert_chain(f"{name}.pem", f"{name}.key")
    made.set_alpn_protocols(protocols)
    made.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    return made


def tls_context():
    """old.test speaks no HTTP/2, bad.test signs its own certificate, and wrong.test shows the other sites'."""
    names = ",".join([f"DNS:{name}" for name in CERTIFIED] + [f"IP:{SITE}"])
    leaf = ["-addext", "basicConstraints=CA:FALSE", "-addext"]
    certificate("ca", "-addext", "keyUsage=critical,keyCertSign")
    certificate("site", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf, f"subjectAltName={names}")
    certificate("bad", *leaf, "subjectAltName=DNS:bad.test")
    usual = context("site", ["h2", "http/1.1"])
    special = {"old.test": context("site", ["http/1.1"]), "bad.test": context("bad", ["http/1.1"])}

    def choose(connection, name, _):
        connection.sni = name
        connection.context = special.get(name, usual)

    usual.sni_callback = choose
    return usual


def start(work, *arguments):
    def quietly():
        try:
            work(*arguments)
        except OSError:
            pass

    threading.Thread(target=quietly, daemon=True).start()


def serve_tcp(address, port, handle):
    listener = socket.create_server((address, port), backlog=256)

    def run(connection):
        with connection:
            handle(connection)

    def accept():
        while True:
            connection, peer = listener.accept()
            note(kind="tcp", to=f"{address}:{port}", source=peer[0])
            start(run, connection)

    start(accept)


def serve_udp(address, port, answer):
    listener = socket.socket(type=socket.SOCK_DGRAM)
    listener.bind((address, port))

    def receive():
        while True:
            data, peer = listener.recvfrom(65535)
            listener.sendto(answer(data, f"{address}:{port}"), peer)

    start(receive)


def resolve(query, to):
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1 : at + 1 + query[at]].decode("latin-1"))
        at += 1 + query[at]
    name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, at + 1)
    note(kind="dns", to=to, name=name, raw=query.decode("latin-1"))
    address = SITE if name.endswith(".zone.test") else NAMES.get(name)
    data = address and {1: socket.inet_aton(address), 16: b"\x05hello"}.get(kind)
    record = struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(data)) + data if data else b""
    return (
        query[:2] + struct.pack("!5H", 0x8180 if address else 0x8183, 1, bool(data), 0, 0) + query[12 : at + 5] + record
    )


def echo_datagram(data, to):
    note(kind="udp", to=to, data=data.decode("latin-1"))
    return data


def echo(connection, greeting=b""):
    connection.sendall(greeting)
    while data := connection.recv(65536):
        note(kind="bytes", data=data[:200].decode("latin-1"))
        connection.sendall(data)
    connection.sendall(b"|end")


def copy(source, target):
    while data := source.recv(65536):
        target.sendall(data)
    target.shutdown(socket.SHUT_WR)


def proxy(client):
    """Wants the login lab:p@ss. It alone knows hidden.test."""
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := client.recv(1)):
        head += byte
    method, target, rest = head.decode().split(" ", 2)
    note(kind="proxy", method=method, target=target)
    if "Basic bGFiOnBAc3M=" not in rest:
        client.sendall(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
        return
    authority, _, path = target.removeprefix("http://").partition("/")
    host, port = authority.split(":")
    with socket.create_connection(({"hidden.test": SITE, **NAMES}.get(host, host), port), None, (PROXY, 0)) as server:
        if method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            server.sendall(f"{method} /{path} {rest}".encode())
        start(copy, client, server)
        copy(server, client)


def issue_token(client):
    """For the registry that takes tokens: gives the one in FOLDER/token to the login lab:s3cret."""
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := client.recv(1)):
        head += byte
    with open("token", "rb") as file:
        status, body = (200, b'{"token": "%s"}' % file.read()) if b"Basic bGFiOnMzY3JldA==" in head else (401, b"{}")
    client.sendall(b"HTTP/1.1 %d Done\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body))


def main():
    os.chdir(sys.argv[1])
    print("unshared", flush=True)
    sys.stdin.readline()
    links = [f"address add {address}/24 dev eth0" for address in (SITE, OTHER, RESOLVER, PROXY)]
    subprocess.run(
        ["ip", "-batch", "-"], input="\n".join([*links, "link set eth0 up", "link set lo up\n"]), text=True, check=True
    )
    tls = tls_context()
    web.make_repository()
    for address in (SITE, OTHER):
        for port in (80, 8080):
            serve_tcp(address, port, web.serve)
        for port in (443, 8443):
            serve_tcp(address, port, lambda plain: web.serve(tls.wrap_socket(plain, server_side=True)))
        serve_tcp(address, 22, lambda connection: echo(connection, b"SSH-2.0-lab\r\n"))
        serve_tcp(address, 5432, echo)
        serve_tcp(address, 6380, lambda plain: echo(tls.wrap_socket(plain, server_side=True)))
        for port in (7, 443):
            serve_udp(address, port, echo_datagram)
    serve_tcp(SITE, 7000, cuts.serve_stream)
    serve_tcp(SITE, 7001, cuts.in_tls(tls, cuts.serve_stream))
    serve_tcp(SITE, 7080, cuts.serve_web)
    serve_tcp(SITE, 7443, cuts.in_tls(tls, cuts.serve_web))
    serve_tcp(OTHER, 5001, lambda plain: issue_token(context("site", ["http/1.1"]).wrap_socket(plain, True)))
    serve_udp(RESOLVER, 53, resolve)
    serve_udp(OTHER, 53, resolve)
    serve_tcp(PROXY, 3128, proxy)
    print("ready", flush=True)
    sys.stdin.read()


main()
