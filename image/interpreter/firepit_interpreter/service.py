"""Takes the host's calls, and keeps the list of contexts."""

import asyncio
import json
import os
import socket
from asyncio.subprocess import DEVNULL
from typing import Any

from .caller import Caller, Refusal
from .context import Context, Setting
from .jupyter import installed_spec
from .kernel import KernelDied, past_permissions
from .languages import ALIASES, HOOKS, LANGUAGES

LONGEST_REQUEST = 64 << 20


class Service:
    def __init__(self) -> None:
        self._contexts: dict[str, Context] = {}
        self._defaults: dict[str, Context] = {}
        # Their kernels start with their first cells.
        self._default("python")
        self._default("javascript")

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            line = await reader.readline()
            if line.startswith(b"GET "):
                await answer_http(line, reader, writer)
                return
            request = json.loads(line)
            caller = Caller(reader, writer)
            try:
                await self._dispatch(request, caller)
                await caller.send("done")
            except Refusal as refusal:
                await caller.send("refused", reason=refusal.reason, message=str(refusal))
            except KernelDied as death:
                await caller.send("refused", reason="failed", message=str(death))
        finally:
            writer.close()

    async def _dispatch(self, request: dict[str, Any], caller: Caller) -> None:
        setting = Setting(request.get("sandbox", ""), request.get("env", {}))
        match request["call"]:
            case "execute":
                context = self._named(request) if "context" in request else self._default(language_of(request))
                await caller.send("accepted")
                await context.execute(request["code"], setting, caller)
            case "warm":
                await caller.send("accepted")
                await self._default("python").execute(f"{HOOKS}.warm()", setting, caller, silent=True)
            case "list":
                await caller.send("accepted", contexts=[context.describe() for context in self._contexts.values()])
            case "create":
                context = Context(language_of(request), await folder_of(request))
                await context.start(setting, caller)
                if caller.gone.done():
                    await context.stop(for_good=True)
                else:
                    self._contexts[context.id] = context
                    await caller.send("accepted", context=context.describe())
            case "restart":
                context = self._named(request)
                await context.stop(for_good=False)
                await context.start(setting, caller)
                await caller.send("accepted")
            case "remove":
                await self._contexts.pop(self._named(request).id).stop(for_good=True)
                await caller.send("accepted")
            case other:
                raise Refusal("invalid", f"this sandbox's interpreter is too old for '{other}'; create a new sandbox")

    def _named(self, request: dict[str, Any]) -> Context:
        if request["context"] not in self._contexts:
            raise Refusal("missing", f"there is no context '{request['context']}'; list them, or create one")
        return self._contexts[request["context"]]

    def _default(self, language: str) -> Context:
        context = self._defaults.get(language)
        if not context or context.id not in self._contexts:
            context = Context(language, os.getcwd())
            self._defaults[language] = self._contexts[context.id] = context
        return context


def language_of(request: dict[str, Any]) -> str:
    name: str = request.get("language", "python").strip().lower()
    language = ALIASES.get(name, name)
    if language not in LANGUAGES:
        raise Refusal("invalid", f"language: '{name}' isn't supported; use one of {', '.join(LANGUAGES)}")
    if LANGUAGES[language].optional and not installed_spec(language):
        remedy = "use a template that adds its Jupyter kernel, as docs/reference/interpreter.md shows"
        raise Refusal("invalid", f"language: '{name}' isn't supported in this sandbox; {remedy}")
    return language


async def folder_of(request: dict[str, Any]) -> str:
    folder: str = os.path.abspath(request.get("cwd", "."))
    if not os.path.isdir(os.path.join(folder, ".")) and not await enters_with_sudo(folder):
        raise Refusal("invalid", f"cwd: '{folder}' isn't a folder that the sandbox's user can enter; make it first")
    return folder


async def enters_with_sudo(folder: str) -> bool:
    try:
        trial = await asyncio.create_subprocess_exec(*past_permissions(folder, {}), "/bin/true", stderr=DEVNULL)
    except (OSError, ValueError):
        return False
    return await trial.wait() == 0


async def answer_http(line: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Templates that were written for E2B wait for /health from inside the sandbox."""
    while (await reader.readline()).strip():
        pass
    status = b"200 OK" if line.startswith(b"GET /health ") else b"404 Not Found"
    writer.write(b"HTTP/1.1 %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n" % status)


def serve(listener: socket.socket) -> None:
    async def run() -> None:
        server = await asyncio.start_server(Service().answer, sock=listener, limit=LONGEST_REQUEST)
        await server.serve_forever()

    asyncio.run(run())
