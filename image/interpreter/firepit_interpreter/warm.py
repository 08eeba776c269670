"""The template's readiness check: returns once the default kernel has loaded what most cells need."""

import json
import socket
import sys

from . import ADDRESS

with socket.create_connection(ADDRESS) as connection:
    connection.sendall(b'{"call": "warm"}\n')
    replies = [json.loads(line) for line in connection.makefile()]
if [reply["kind"] for reply in replies] != ["accepted", "done"]:
    sys.exit(f"the kernel didn't warm up: {replies}")
