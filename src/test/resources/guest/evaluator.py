"""Runs the Python that arrives on a pipe, in one process that keeps its files and locks between calls."""

import errno
import os

scope = {}
exec("import fcntl, mmap, os, sqlite3, stat, threading, time", scope)
os.mkfifo("/tmp/answer")
os.mkfifo("/tmp/code")
while True:
    with open("/tmp/code") as pipe:
        *statements, last = pipe.read().strip().split("\n")
    try:
        exec("\n".join(statements), scope)
        answer = str(eval(last, scope))
    except OSError as failure:
        answer = errno.errorcode[failure.errno]
    except Exception as failure:
        answer = repr(failure)
    with open("/tmp/answer", "w") as pipe:
        pipe.write(answer)
