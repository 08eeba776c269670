"""Each language's kernel, and the code that tells it about its sandbox."""

import json
import re
import secrets
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from jupyter_client.kernelspec import KernelSpec

from .jupyter import JupyterKernel, installed_spec
from .kernel import Kernel, KernelDied
from .piped import PipedKernel

# None unsets a variable.
Changes = dict[str, str | None]

HERE = Path(__file__).parent
HOOKS = "__import__('importlib').import_module('firepit_interpreter.hooks')"
FORMATS = "__import__('importlib').import_module('firepit_interpreter.formats')"


@dataclass(frozen=True)
class Language:
    # Takes the folder and the variables.
    launch: Callable[[str, dict[str, str]], Awaitable[Kernel]]
    set_variables: Callable[[Changes], str]
    reseed: Callable[[], str]
    prelude: str = ""
    # Whether the template must add its kernel.
    optional: bool = False
    # False if `set_variables` puts them elsewhere than in the environment, so that a new kernel needs it too.
    inherits_variables: bool = True


def bash_word(text: str) -> str:
    """One word on one line, whatever the text holds."""
    escaped = re.sub(rb"[^ -~]|['!\\]", lambda byte: b"\\x%02x" % ord(byte[0]), text.encode(errors="replace"))
    return f"$'{escaped.decode()}'"


def bash_line(code: str) -> str:
    """The braces hide these steps from `set -x`. The empty line resets the parser, which an open quote leaves awry."""
    begin, end = "{ __firepit_begin; } 2>/dev/null", "{ __firepit_end; } 2>/dev/null"
    return f"\n{begin}; eval -- {bash_word(code)} </dev/null; {end}"


def bash_variables(changes: Changes) -> str:
    return "\n".join(
        f"unset -v {bash_word(name)}" if value is None else f"export {bash_word(f'{name}={value}')}"
        for name, value in changes.items()
    )


def node_variables(changes: Changes) -> str:
    return "".join(
        f"delete process.env[{json.dumps(name)}];"
        if value is None
        else f"process.env[{json.dumps(name)}] = {json.dumps(value)};"
        for name, value in changes.items()
    )


def r_variables(changes: Changes) -> str:
    text = partial(json.dumps, ensure_ascii=False)
    return "\n".join(
        f"Sys.unsetenv({text(name)})" if value is None else f"Sys.setenv({text(name)} = {text(value)})"
        for name, value in changes.items()
    )


def java_variables(changes: Changes) -> str:
    """A JVM can't change its environment, so these are system properties. They are one block, to compile once."""
    statements = "".join(
        f"System.clearProperty({json.dumps(name)});"
        if value is None
        else f"System.setProperty({json.dumps(name)}, {json.dumps(value)});"
        for name, value in changes.items()
    )
    return f"{{ {statements} }}"


async def launch_installed(language: str, cwd: str, environment: dict[str, str]) -> Kernel:
    spec = installed_spec(language)
    if not spec:
        raise KernelDied(f"the kernel for {language} is no longer installed")
    return await JupyterKernel.launch(spec, cwd, environment)


def node(typescript: bool) -> Language:
    # The shell moves the socket away from stdin, which is the cells' own.
    command = ["/bin/sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", "/usr/bin/node"]
    if typescript:
        command.append("--disable-warning=ExperimentalWarning")
    serve = f"serve((name) => import(name), {json.dumps(typescript)})"
    command += ["--eval", f"import('{HERE}/cells.mjs').then(({{ serve }}) => {serve})"]
    return Language(
        launch=partial(PipedKernel.launch, command, json.dumps),
        set_variables=node_variables,
        reseed=lambda: 'globalThis[Symbol.for("firepit")].reseed()',
    )


IPYKERNEL = [sys.executable, "-P", "-m", "ipykernel_launcher"]
IPYKERNEL += ["--HistoryManager.enabled=False", "--InteractiveShell.colors=nocolor", "-f", "{connection_file}"]

BASH = ["/bin/bash", "--noediting", "--rcfile", str(HERE / "cells.sh"), "-i"]

LANGUAGES = {
    "python": Language(
        launch=partial(JupyterKernel.launch, KernelSpec(argv=IPYKERNEL)),
        set_variables=lambda changes: f"{HOOKS}.set_variables({changes!a})",
        reseed=lambda: f"{HOOKS}.reseed()",
        prelude=f"{FORMATS}.add_formats(); {HOOKS}.allow_local_imports()",
    ),
    "bash": Language(
        launch=partial(PipedKernel.launch, BASH, bash_line),
        set_variables=bash_variables,
        reseed=lambda: f"RANDOM={secrets.randbits(31)}",
    ),
    "javascript": node(typescript=False),
    "typescript": node(typescript=True),
    "r": Language(
        launch=partial(launch_installed, "r"),
        set_variables=r_variables,
        reseed=lambda: f"set.seed({secrets.randbits(31)})",
        optional=True,
    ),
    "java": Language(
        launch=partial(launch_installed, "java"),
        set_variables=java_variables,
        reseed=lambda: "",
        optional=True,
        inherits_variables=False,
    ),
}
ALIASES = {"js": "javascript", "ts": "typescript"}
