"""A kernel that speaks Jupyter's protocol."""

import asyncio
import contextlib
import os
import secrets
import tempfile
from asyncio.subprocess import DEVNULL
from typing import Any

import zmq.asyncio
from jupyter_client.connect import write_connection_file
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.session import Session

from .kernel import Kernel, Request, spawn

# The host reaches ports on 127.0.0.1 only, so a sandbox's public ports don't include these.
LOOPBACK = "127.0.0.2"


class JupyterKernel(Kernel):
    def __init__(
        self, process: asyncio.subprocess.Process, file: str, ports: dict[str, Any], key: bytes, spec: KernelSpec
    ) -> None:
        super().__init__(process)
        self._file = file
        self._session = Session(key=key)
        self._shell = connect(zmq.DEALER, ports["shell_port"])
        self._iopub = connect(zmq.SUB, ports["iopub_port"])
        self._iopub.subscribe(b"")
        self._control = connect(zmq.DEALER, ports["control_port"]) if spec.interrupt_mode == "message" else None
        self._asked = ""

    @classmethod
    async def launch(cls, spec: KernelSpec, cwd: str, environment: dict[str, str]) -> Kernel:
        key = secrets.token_hex().encode()
        descriptor, file = tempfile.mkstemp(prefix="kernel-", suffix=".json", dir="/dev/shm")
        os.close(descriptor)
        _, ports = write_connection_file(file, ip=LOOPBACK, key=key)
        command = [
            word.replace("{connection_file}", file).replace("{resource_dir}", spec.resource_dir) for word in spec.argv
        ]
        try:
            process = await spawn(command, cwd, environment | spec.env, (DEVNULL, DEVNULL, DEVNULL))
        except OSError:
            os.remove(file)
            raise
        return cls(process, file, dict(ports), key, spec)

    async def _submit(self, code: str, silent: bool, request: Request) -> None:
        if not self._asked:
            await self._greet()
        options = {"silent": silent, "store_history": not silent, "allow_stdin": False, "stop_on_error": False}
        await self._ask("execute_request", {"code": code, "user_expressions": {}, **options}, request)

    async def _greet(self) -> None:
        # What the kernel publishes before the subscription has reached it is lost.
        while not self._request.ended.is_set():
            await self._ask("kernel_info_request", {}, Request(None))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._request.ended.wait(), 0.5)

    async def _ask(self, kind: str, content: dict[str, Any], request: Request) -> None:
        message = self._session.msg(kind, content)
        self._asked, self._request = message["msg_id"], request
        await self._shell.send_multipart(self._session.serialize(message))
        # The reply says nothing that isn't also published.
        await self._shell.recv_multipart()

    async def _send_interrupt(self) -> None:
        if self._control:
            await self._control.send_multipart(self._session.serialize(self._session.msg("interrupt_request", {})))
        else:
            await super()._send_interrupt()

    async def _read(self) -> None:
        while True:
            frames = await self._iopub.recv_multipart()
            # A library may publish messages of any shape.
            with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
                message = self._session.deserialize(self._session.feed_identities(frames)[1])
                if message["parent_header"].get("msg_id") == self._asked:
                    await self._hear(message["msg_type"], message["content"])
            # A socket with a backlog never suspends this task.
            await asyncio.sleep(0)

    async def _close(self) -> None:
        self._shell.close(linger=0)
        self._iopub.close(linger=0)
        if self._control:
            self._control.close(linger=0)
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._file)


def installed_spec(language: str) -> KernelSpec | None:
    """Finds a kernel for the language among those that are registered with Jupyter in the sandbox."""
    for found in KernelSpecManager(ensure_native_kernel=False).get_all_specs().values():
        if found["spec"].get("language", "").lower() == language:
            return KernelSpec.from_resource_dir(found["resource_dir"])
    return None


def connect(kind: int, port: int) -> zmq.asyncio.Socket:
    socket = zmq.asyncio.Context.instance().socket(kind)
    # Past any limit, the kernel would drop output, and perhaps the word that the cell has ended.
    socket.rcvhwm = 0
    socket.connect(f"tcp://{LOOPBACK}:{port}")
    return socket
