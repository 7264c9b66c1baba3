"""Keeps vLLM's queue short, so that a late answer means a fault and not a crowd."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tvnn.server.semaphore import WeightedSemaphore

MOST_PROMPTS = 512


class Allowance(WeightedSemaphore):
    """At most `total` prompts at vLLM at once.

    A prompt takes a millisecond on one server and seconds on another, so `total` starts at 1 and
    follows what vLLM has answered in a quarter of the timeout.
    """

    def __init__(self, timeout: float) -> None:
        super().__init__("The vLLM server is busy with other requests.", timeout, total=1)

    @asynccontextmanager
    async def taking(self, prompts: int, gone: asyncio.Future[None]) -> AsyncIterator[None]:
        ticket = object()
        try:
            await self.enter(ticket, prompts, gone)
            started = time.perf_counter()
            yield
            self.learn(prompts, time.perf_counter() - started)
        finally:
            self.leave(ticket)

    def learn(self, prompts: int, seconds: float) -> None:
        if seconds > self.patience / 2:
            self.total = max(1, self.total // 2)
        else:
            # Too low, if anything: `seconds` includes the call's fixed cost and any queue.
            possible = int(prompts * self.patience / 4 / max(seconds, 1e-6))
            self.total = min(MOST_PROMPTS, max(self.total, possible))
