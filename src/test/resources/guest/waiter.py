"""Runs in a guest: waits on connections of several kinds without sending, and notes in FILE how each wait ends."""

import socket
import sys
import threading

SITE = ("203.0.113.10", 7000)


def note(text):
    with open(sys.argv[1], "a") as file:
        file.write(text + "\n")


def wait(name, connection):
    try:
        connection.recv(99)
        note(f"{name} closed")
    except ConnectionResetError:
        note(f"{name} reset")


def connect(family, address):
    connection = socket.socket(family)
    connection.connect(address)
    connection.sendall(b"\1wait")
    connection.recv(99)
    return connection


listener = socket.create_server(("", 0))
port = listener.getsockname()[1]
connections = {
    "ipv4": connect(socket.AF_INET, SITE),
    "ipv6": connect(socket.AF_INET6, ("::ffff:" + SITE[0], SITE[1])),
    "loopback": socket.create_connection(("127.0.0.1", port)),
}
for item in connections.items():
    threading.Thread(target=wait, args=item).start()
note("waiting")
