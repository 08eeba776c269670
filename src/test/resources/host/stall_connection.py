"""Leaves half a request on a server's connection to a VMM, which then answers nothing more on that connection."""

import ctypes
import os
import socket
import struct
import sys

PIDFD_GETFD = 438

server, vmm = map(int, sys.argv[1:])
is_qemu = "qemu" in os.readlink(f"/proc/{vmm}/exe")
half = b"[" if is_qemu else b"PUT /vm HTTP/1.1\r\nContent-Length: 40000\r\n\r\n"
handle = os.pidfd_open(server)
for number in os.listdir(f"/proc/{server}/fd"):
    try:
        copy = socket.socket(fileno=ctypes.CDLL(None).syscall(PIDFD_GETFD, handle, int(number), 0))
    except (OSError, ValueError):
        continue
    peer, _, _ = struct.unpack("3i", copy.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    if peer == vmm:
        copy.sendall(half)
        sys.exit()
sys.exit("the server has no connection to that VMM")
