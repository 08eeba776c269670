"""Leaves the service running in the background, and exits once its port takes connections."""

import errno
import os
import socket

from . import ADDRESS


def main() -> None:
    try:
        listener = socket.create_server(ADDRESS)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return
        raise
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Before the fork, so that whoever starts it sees a broken installation.
    from .service import serve

    if os.fork() == 0:
        os.setsid()
        serve(listener)


main()
