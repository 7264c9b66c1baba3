"""Keeps vLLM's queue short, so that a late answer means a fault and not a crowd."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tvnn.errors import UnavailableError


class Allowance:
    """At most `total` prompts at vLLM at once. Callers pass in the order that they came."""

    def __init__(self, total: int, longest_wait: float) -> None:
        self.total = self._free = total
        self._longest_wait = longest_wait
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def taking(self, prompts: int) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._longest_wait), self._line:
                while self._free < prompts:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise UnavailableError(
                "The vLLM server is busy with other requests. Try again shortly.", code="overloaded"
            ) from None
        self._free -= prompts
        try:
            yield
        finally:
            self._free += prompts
            self._freed.set()
