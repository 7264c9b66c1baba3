"""Keeps vLLM's queue short, so that a late answer means a fault and not a crowd."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tvnn.errors import UnavailableError

MOST_PROMPTS = 512


class Allowance:
    """At most `total` prompts at vLLM at once. Callers pass in the order that they came.

    A prompt takes a millisecond on one server and seconds on another, so `total` starts at 1 and
    follows what vLLM has answered in a quarter of the timeout.
    """

    def __init__(self, timeout: float) -> None:
        self.total, self._taken, self._timeout = 1, 0, timeout
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def taking(self, prompts: int) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._timeout), self._line:
                while self._taken and self._taken + prompts > self.total:
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            raise UnavailableError(
                "The vLLM server is busy with other requests. Try again shortly.", code="overloaded"
            ) from None
        self._taken += prompts
        started = time.perf_counter()
        try:
            yield
            self.learn(prompts, time.perf_counter() - started)
        finally:
            self._taken -= prompts
            self._freed.set()

    def learn(self, prompts: int, seconds: float) -> None:
        if seconds > self._timeout / 2:
            self.total = max(1, self.total // 2)
        else:
            # Too low, if anything: `seconds` includes the call's fixed cost and any queue.
            possible = int(prompts * self._timeout / 4 / max(seconds, 1e-6))
            self.total = min(MOST_PROMPTS, max(self.total, possible))
