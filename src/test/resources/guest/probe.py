"""Runs in a guest: makes each call in a JSON list, and prints a JSON list of what came back."""

import json
import socket
import sys
import time

ADDED_CA = "/usr/local/share/ca-certificates/firepit.crt"


def connect(call):
    kind = socket.SOCK_DGRAM if call.get("udp") else socket.SOCK_STREAM
    connection = socket.socket(socket.AF_INET, kind)
    connection.settimeout(call["seconds"])
    if "from" in call:
        connection.bind((call["from"], 0))
    connection.connect((call["to"], call["port"]))
    if "sni" not in call:
        return connection
    import ssl

    context = ssl.create_default_context(cafile=call.get("ca", ADDED_CA))
    context.check_hostname = bool(call["sni"])
    return context.wrap_socket(connection, server_hostname=call["sni"] or None)


def make(call):
    """Reads to the end, or until the text in `until` has come. A failure is added as [its name]."""
    heard = ""
    try:
        with connect(call) as connection:
            for step in call["send"]:
                if isinstance(step, str):
                    connection.sendall(step.encode("latin-1"))
                else:
                    time.sleep(step)
            if call.get("finish"):
                connection.shutdown(socket.SHUT_WR)
            while data := connection.recv(65536):
                heard += data.decode("latin-1")
                if call.get("udp") or call.get("until", "\0\0\0\0\0") in heard:
                    break
    except OSError as failure:
        heard += f"[{type(failure).__name__}]"
    return heard


print(json.dumps([make(call) for call in json.loads(sys.argv[1])]))
