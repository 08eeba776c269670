"""Runs in a guest for some minutes, and keeps sending the word in /dev/shm/word to the lab's internet."""

import pathlib
import socket
import time

kept = None
for _ in range(1000):
    word = pathlib.Path("/dev/shm/word").read_bytes()
    try:
        # Both a connection that was open before a fence, and a new one.
        kept = kept or socket.create_connection(("a.test", 5432), 5)
        kept.sendall(word)
        with socket.create_connection(("a.test", 5432), 5) as fresh:
            fresh.sendall(word)
    except OSError:
        kept = None
    time.sleep(0.5)
