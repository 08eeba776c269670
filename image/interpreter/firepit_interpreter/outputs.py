"""Turns a kernel's messages into the host's: flat, and each short enough for the host to take."""

import json
import re
from typing import Any

from .caller import Caller

PIECE = 64 * 1024
# The host takes lines of up to 16 MiB.
LONGEST_RESULT = 15 << 20
LONGEST_ERROR_PART = 256 * 1024
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


async def relay(caller: Caller, kind: str, content: dict[str, Any]) -> None:
    match kind:
        case "execute_input":
            await caller.send("begun", count=content["execution_count"])
        case "stream":
            for start in range(0, len(content["text"]), PIECE):
                await caller.send("output", stream=content["name"], text=content["text"][start : start + PIECE])
        case "execute_result" | "display_data":
            await send_result(caller, kind == "execute_result", content["data"])
        case "error":
            parts = {"name": content["ename"], "value": content["evalue"], "traceback": "\n".join(content["traceback"])}
            await caller.send("error", **{name: plain(text) for name, text in parts.items()})


async def relay_error(caller: Caller, kind: str, content: dict[str, Any]) -> None:
    """For the service's own code, of which only a failure is worth a word."""
    if kind == "error":
        await warn(caller, plain(f"Couldn't prepare the kernel for this cell: {content['ename']} {content['evalue']}"))


async def warn(caller: Caller, sentence: str) -> None:
    await caller.send("output", stream="stderr", text=sentence + "\n")


async def send_result(caller: Caller, main: bool, data: dict[str, Any]) -> None:
    formats = {name: as_text(name, value) for name, value in data.items()}
    sizes = {name: len(json.dumps([name, text])) for name, text in formats.items()}
    while sum(sizes.values()) > LONGEST_RESULT:
        largest = max(sizes, key=sizes.__getitem__)
        del formats[largest], sizes[largest]
        await warn(caller, f"A result is over 15 MiB, so its {largest:.100} is left out; save it to a file instead.")
    await caller.send("result", main=main, formats=formats)


def as_text(media_type: str, value: object) -> str:
    return value if isinstance(value, str) and not media_type.endswith(("/json", "+json")) else json.dumps(value)


def plain(text: object) -> str:
    return COLOUR.sub("", str(text)[:LONGEST_ERROR_PART])
