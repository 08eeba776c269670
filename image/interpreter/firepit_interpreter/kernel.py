"""A process that runs cells: its life, and the one request that it has at a time."""

import asyncio
import contextlib
import os
import signal
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

INTERRUPT_SECONDS = 5

# Takes a message's type and content, as Jupyter names them.
Listener = Callable[[str, dict[str, Any]], Awaitable[None]]


class KernelDied(Exception):
    pass


@dataclass
class Request:
    listener: Listener | None
    begun: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


def past_permissions(cwd: str, environment: dict[str, str]) -> list[str]:
    """The start of a command that runs in a folder which the user can't enter, such as /root.

    It stays the user's, so that this service can signal it, but sudo lets it past the permissions of files.
    """
    sudo = ["/usr/bin/sudo", "--non-interactive", "--preserve-env"]
    user = [f"--reuid={os.getuid()}", f"--regid={os.getgid()}", "--init-groups"]
    capability = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    # sudo replaces these even when it preserves the rest.
    names = [
        name
        for name in environment
        if name in ("PATH", "HOME", "USER", "LOGNAME") or name.startswith(("LD_", "PYTHON"))
    ]
    variables = [f"{name}={environment[name]}" for name in names]
    return [*sudo, "/usr/bin/setpriv", *user, *capability, "/usr/bin/env", f"--chdir={cwd}", *variables]


async def spawn(
    command: list[str], cwd: str, environment: dict[str, str], streams: tuple[int, int, int]
) -> asyncio.subprocess.Process:
    """The process leads a group of its own, and ends with this service."""
    stdin, stdout, stderr = streams
    command = ["/usr/bin/setpriv", "--pdeathsig", "KILL", *command]
    if not os.access(cwd, os.X_OK):
        command, cwd = [*past_permissions(cwd, environment), *command], "/"
    return await asyncio.create_subprocess_exec(
        *command,
        cwd=cwd,
        env=environment,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )


class Kernel(ABC):
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._request = Request(None)
        self._life = asyncio.create_task(self._live())

    @abstractmethod
    async def _submit(self, code: str, silent: bool, request: Request) -> None:
        """Hands the code to the process, and makes the request the current one."""

    @abstractmethod
    async def _read(self) -> None:
        """Gives each of the process's messages to `_hear`, for ever."""

    @abstractmethod
    async def _close(self) -> None:
        """Releases what it holds, once the process has ended."""

    @property
    def alive(self) -> bool:
        return not self._life.done()

    async def execute(self, code: str, listener: Listener, silent: bool, abandoned: asyncio.Task[None] | None) -> None:
        """Returns when the kernel is idle again, and interrupts it once `abandoned` is done."""
        self._require_alive()
        work = asyncio.create_task(self._work(code, Request(listener), silent, abandoned))
        await asyncio.wait([work, self._life], return_when=asyncio.FIRST_COMPLETED)
        # Closing the kernel's sockets may have cancelled it already.
        if work.cancel() or work.cancelled():
            self._require_alive()
        work.result()

    async def stop(self) -> None:
        self._signal(signal.SIGKILL)
        await asyncio.wait([self._life])

    async def _work(self, code: str, request: Request, silent: bool, abandoned: asyncio.Task[None] | None) -> None:
        interrupter = asyncio.create_task(self._interrupt(request, abandoned))
        try:
            await self._submit(code, silent, request)
            await request.ended.wait()
        finally:
            interrupter.cancel()

    async def _hear(self, kind: str, content: dict[str, Any]) -> None:
        request = self._request
        if kind == "status":
            (request.ended if content["execution_state"] == "idle" else request.begun).set()
        elif request.listener and not request.ended.is_set():
            await request.listener(kind, content)

    async def _interrupt(self, request: Request, abandoned: asyncio.Task[None] | None) -> None:
        if not abandoned:
            return
        await asyncio.wait([abandoned])
        await request.begun.wait()
        # Again and again, since a kernel ignores one that comes just before the cell's first line.
        while not request.ended.is_set():
            await self._send_interrupt()
            await asyncio.sleep(INTERRUPT_SECONDS)

    async def _send_interrupt(self) -> None:
        self._signal(signal.SIGINT)

    def _signal(self, number: int) -> None:
        if self.alive:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)

    def _require_alive(self) -> None:
        if not self.alive:
            status = self._process.returncode or 0
            if status == -signal.SIGKILL:
                raise KernelDied("the kernel was killed: its context was restarted or removed, or memory ran out")
            raise KernelDied(f"the kernel ended with {f'signal {-status}' if status < 0 else f'status {status}'}")

    async def _live(self) -> None:
        reader = asyncio.create_task(self._read())
        ending = asyncio.create_task(self._process.wait())
        await asyncio.wait([reader, ending], return_when=asyncio.FIRST_COMPLETED)
        self._signal(signal.SIGKILL)
        await ending
        reader.cancel()
        await asyncio.wait([reader])
        await self._close()
