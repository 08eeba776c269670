"""Takes the host's calls, and keeps the list of contexts."""

import asyncio
import json
import os
import socket
from typing import Any

from .caller import Caller, Refusal
from .context import Context, Setting
from .kernel import KernelDied
from .languages import ALIASES, HOOKS, LANGUAGES

LONGEST_REQUEST = 64 << 20


class Service:
    def __init__(self) -> None:
        self._contexts: dict[str, Context] = {}
        self._defaults: dict[str, Context] = {}
        self._default("python")

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            request = json.loads(await reader.readline())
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
                context = Context(language_of(request), folder_of(request))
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
    return language


def folder_of(request: dict[str, Any]) -> str:
    folder: str = os.path.abspath(request.get("cwd", "."))
    if not os.path.isdir(os.path.join(folder, ".")):
        raise Refusal("invalid", f"cwd: '{folder}' isn't a folder that the sandbox's user can enter; make it first")
    return folder


def serve(listener: socket.socket) -> None:
    async def run() -> None:
        server = await asyncio.start_server(Service().answer, sock=listener, limit=LONGEST_REQUEST)
        await server.serve_forever()

    asyncio.run(run())
