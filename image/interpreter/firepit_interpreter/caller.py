"""The host's end of one call."""

import asyncio
import contextlib
import json
from typing import Any


class Refusal(Exception):
    """The reason is `invalid`, `missing` or `failed`."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Caller:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self.gone = asyncio.create_task(self._wait_for_end(reader))

    @staticmethod
    async def _wait_for_end(reader: asyncio.StreamReader) -> None:
        with contextlib.suppress(OSError):
            await reader.read()

    async def send(self, kind: str, **fields: Any) -> None:
        """Waits while the host is behind. What is sent after it has gone is dropped."""
        if not self._writer.is_closing():
            self._writer.write(json.dumps({"kind": kind, **fields}).encode() + b"\n")
            with contextlib.suppress(OSError):
                await self._writer.drain()
