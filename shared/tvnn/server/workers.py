"""Where computing happens, so that the event loop always gets back to the probes."""

import asyncio
import contextvars
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from tvnn.errors import UnavailableError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

LONGEST_WAIT_SECONDS = 2.0
# The loop accepts one connection a round, and in a rush probes wait behind all the others.
ROUNDS_IN_A_RUSH = 6


class Workers:
    def __init__(self, threads: int, most_waiting: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "tvnn-worker")
        self._free = asyncio.Semaphore(threads)
        self._most_waiting = most_waiting
        self._waiting_since: dict[object, float] = {}
        self._turn = asyncio.Lock()

    async def run(
        self,
        job: Callable[Arguments, Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        """Runs a long job on a thread. Refuses at once when the queue is long or slow."""
        now = time.monotonic()
        waited = now - next(iter(self._waiting_since.values()), now)
        if len(self._waiting_since) >= self._most_waiting or waited > LONGEST_WAIT_SECONDS:
            raise UnavailableError(
                "The service is busy with large requests. Try again shortly.", code="overloaded"
            )
        ticket = object()
        self._waiting_since[ticket] = now
        try:
            await self._free.acquire()
        finally:
            del self._waiting_since[ticket]
        try:
            context = contextvars.copy_context()
            return await asyncio.get_running_loop().run_in_executor(
                self._pool, lambda: context.run(job, *arguments, **keywords)
            )
        finally:
            self._free.release()

    async def take_turn(self) -> None:
        """Waits until the caller may compute on the loop itself, for a few milliseconds at most.

        Callers pass one at a time, rounds apart. So between any two of them the loop reads its
        sockets and answers probes, and a backlog shows as requests in flight, which are limited,
        instead of growing unseen in the sockets.
        """
        rounds = ROUNDS_IN_A_RUSH if self._turn.locked() else 1
        async with self._turn:
            for _ in range(rounds):
                await asyncio.sleep(0)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
