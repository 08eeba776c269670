"""A context: a language and a folder, whose cells run in order in one kernel."""

import asyncio
import os
import uuid
from dataclasses import dataclass
from functools import partial

from .caller import Caller
from .kernel import Kernel, KernelDied
from .languages import LANGUAGES
from .outputs import relay, relay_error, warn


@dataclass(frozen=True)
class Setting:
    """What the host says of the sandbox with each call, since a kernel outlives snapshots and forks."""

    sandbox: str
    variables: dict[str, str]


class Context:
    def __init__(self, language: str, cwd: str) -> None:
        self.id = str(uuid.uuid4())
        self.language = language
        self.cwd = cwd
        self._turn = asyncio.Lock()
        self._kernel: Kernel | None = None
        self._told = Setting("", {})
        self._removed = False

    def describe(self) -> dict[str, str]:
        return {"id": self.id, "language": self.language, "cwd": self.cwd}

    async def start(self, setting: Setting, caller: Caller) -> None:
        async with self._turn:
            await self._prepare(setting, caller)

    async def execute(self, code: str, setting: Setting, caller: Caller, silent: bool = False) -> None:
        async with self._turn:
            if self._kernel and not self._kernel.alive:
                await warn(caller, "The kernel had ended, and its variables are lost.")
            try:
                kernel = await self._prepare(setting, caller)
                if not caller.gone.done():
                    await kernel.execute(code, partial(relay, caller), silent, caller.gone)
            except KernelDied as death:
                # If nobody hears of it now, the next cell is told.
                if not caller.gone.done():
                    self._kernel = None
                await caller.send("error", name="DeadKernelError", value=str(death), traceback="")

    async def stop(self, for_good: bool) -> None:
        """Doesn't wait for its turn, so that it ends a cell which ignores interrupts."""
        self._removed |= for_good
        kernel, self._kernel = self._kernel, None
        if kernel:
            await kernel.stop()

    async def _prepare(self, setting: Setting, caller: Caller) -> Kernel:
        language = LANGUAGES[self.language]
        kernel, steps = self._kernel, []
        if not kernel or not kernel.alive:
            kernel = await self._launch(setting)
            steps.append(language.prelude)
        if setting.sandbox != self._told.sandbox:
            steps.append(language.reseed())
        before, after = self._told.variables, setting.variables
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        if changed:
            steps.append(language.set_variables({name: after.get(name, os.environ.get(name)) for name in changed}))
        # For a new kernel even if there is no code: this waits for its start, and drops what it printed meanwhile.
        if steps:
            await kernel.execute("\n".join(steps), partial(relay_error, caller), True, None)
        self._told = setting
        return kernel

    async def _launch(self, setting: Setting) -> Kernel:
        try:
            kernel = await LANGUAGES[self.language].launch(self.cwd, dict(os.environ) | setting.variables)
        except OSError as error:
            raise KernelDied(f"the kernel couldn't start: {error}") from error
        inherited = setting.variables if LANGUAGES[self.language].inherits_variables else {}
        self._kernel, self._told = kernel, Setting(setting.sandbox, inherited)
        if self._removed:
            await kernel.stop()
        return kernel
