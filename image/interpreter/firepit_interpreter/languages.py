"""Each language's kernel, and the code that tells it about its sandbox."""

import json
import re
import secrets
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .jupyter import JupyterKernel
from .kernel import Kernel
from .piped import PipedKernel

# None unsets a variable.
Changes = dict[str, str | None]

HERE = Path(__file__).parent
HOOKS = "__import__('importlib').import_module('firepit_interpreter.hooks')"


@dataclass(frozen=True)
class Language:
    # Takes the folder and the variables.
    launch: Callable[[str, dict[str, str]], Awaitable[Kernel]]
    set_variables: Callable[[Changes], str]
    reseed: Callable[[], str]
    prelude: str = ""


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


IPYKERNEL = [sys.executable, "-P", "-m", "ipykernel_launcher"]
IPYKERNEL += ["--HistoryManager.enabled=False", "--InteractiveShell.colors=nocolor", "-f"]

BASH = ["/bin/bash", "--noediting", "--rcfile", str(HERE / "cells.sh"), "-i"]

# The shell moves the socket away from stdin, which is the cells' own.
NODE = ["/bin/sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", "/usr/bin/node", "--eval"]
NODE += [f"import('{HERE}/cells.mjs').then(({{ serve }}) => serve((name) => import(name)))"]

LANGUAGES = {
    "python": Language(
        launch=partial(JupyterKernel.launch, IPYKERNEL),
        set_variables=lambda changes: f"{HOOKS}.set_variables({changes!a})",
        reseed=lambda: f"{HOOKS}.reseed()",
        prelude=f"{HOOKS}.add_formats(); {HOOKS}.allow_local_imports()",
    ),
    "bash": Language(
        launch=partial(PipedKernel.launch, BASH, bash_line),
        set_variables=bash_variables,
        reseed=lambda: f"RANDOM={secrets.randbits(31)}",
    ),
    "javascript": Language(
        launch=partial(PipedKernel.launch, NODE, json.dumps),
        set_variables=node_variables,
        reseed=lambda: 'globalThis[Symbol.for("firepit")].reseed()',
    ),
}
ALIASES = {"js": "javascript"}
