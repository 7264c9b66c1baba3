"""Keeps vLLM's queue short, so that a late answer means a fault and not a crowd."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tvnn.server.budget import RequestBudget
from tvnn.server.workers import WeightedSemaphore

MOST_PROMPTS = 512


class ConcurrencyLimiter(WeightedSemaphore):
    """At most `total` prompts at vLLM at once.

    A prompt takes a millisecond on one server and seconds on another, so `total` starts at 1 and
    follows what vLLM has answered in a quarter of the timeout.
    """

    def __init__(self, timeout: float) -> None:
        super().__init__(total=1)
        self.timeout = timeout

    @asynccontextmanager
    async def taking(self, prompts: int) -> AsyncIterator[None]:
        request = RequestBudget.current.get()
        try:
            with request.waiting(self.timeout, "The vLLM server is busy with other requests."):
                await self.acquire(request, prompts)
            started = time.perf_counter()
            yield
            self.learn(prompts, time.perf_counter() - started)
        finally:
            self.release(request)

    def learn(self, prompts: int, seconds: float) -> None:
        if seconds > self.timeout / 2:
            self.total = max(1, self.total // 2)
        else:
            # Too low, if anything: `seconds` includes the call's fixed cost and any queue.
            possible = int(prompts * self.timeout / 4 / max(seconds, 1e-6))
            self.total = min(MOST_PROMPTS, max(self.total, possible))
