"""A kernel whose output is its own stdout and stderr.

Its stdin is a socket. A cell goes in as one line, and each line that comes back is a Jupyter message's content, in
JSON, with the message's `type` added.
"""

import asyncio
import codecs
import contextlib
import json
import os
import socket
from collections.abc import Callable

from .kernel import Kernel, Request, spawn

# No pipe holds more, so one read takes all that was written before it.
LARGEST_PIPE = 1 << 20


class Stream:
    """The end that the process writes to stays open here too, so that it can't end early."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.reading, self.writing = os.pipe()
        os.set_blocking(self.reading, False)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def take(self) -> str:
        try:
            return self._decoder.decode(os.read(self.reading, LARGEST_PIPE))
        except BlockingIOError:
            return ""


class Pipes:
    def __init__(self) -> None:
        self.ours, self.theirs = socket.socketpair()
        self.ours.setblocking(False)
        self.stdout, self.stderr = Stream("stdout"), Stream("stderr")

    async def await_bytes(self) -> None:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        descriptors = self.ours.fileno(), self.stdout.reading, self.stderr.reading
        for descriptor in descriptors:
            loop.add_reader(descriptor, ready.set)
        try:
            await ready.wait()
        finally:
            for descriptor in descriptors:
                loop.remove_reader(descriptor)

    def close(self) -> None:
        self.ours.close()
        self.theirs.close()
        for stream in self.stdout, self.stderr:
            os.close(stream.reading)
            os.close(stream.writing)


class PipedKernel(Kernel):
    def __init__(self, process: asyncio.subprocess.Process, pipes: Pipes, as_line: Callable[[str], str]) -> None:
        super().__init__(process)
        self._pipes = pipes
        self._as_line = as_line
        self._count = 0

    @classmethod
    async def launch(
        cls, command: list[str], as_line: Callable[[str], str], cwd: str, environment: dict[str, str]
    ) -> Kernel:
        pipes = Pipes()
        try:
            streams = pipes.theirs.fileno(), pipes.stdout.writing, pipes.stderr.writing
            return cls(await spawn(command, cwd, environment, streams), pipes, as_line)
        except OSError:
            pipes.close()
            raise

    async def _submit(self, code: str, silent: bool, request: Request) -> None:
        self._request = request
        if not silent:
            self._count += 1
            await self._hear("execute_input", {"execution_count": self._count})
        await asyncio.get_running_loop().sock_sendall(self._pipes.ours, self._as_line(code).encode() + b"\n")

    async def _read(self) -> None:
        unread = bytearray()
        while True:
            await self._pipes.await_bytes()
            with contextlib.suppress(BlockingIOError):
                unread += self._pipes.ours.recv(LARGEST_PIPE)
            # In this order, so that all that a cell printed comes before the word of its end.
            await self._pass_output()
            while (end := unread.find(b"\n")) >= 0:
                content = json.loads(unread[:end])
                del unread[: end + 1]
                await self._hear(content["type"], content)

    async def _pass_output(self) -> None:
        for stream in self._pipes.stdout, self._pipes.stderr:
            if text := stream.take():
                await self._hear("stream", {"name": stream.name, "text": text})

    async def _close(self) -> None:
        await self._pass_output()
        self._pipes.close()
