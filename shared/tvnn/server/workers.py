"""Where computing happens, so that the event loop always gets back to the probes.

A request's cost is counted in cells. One stands for about 150 bytes or 6 µs of one core, whichever
the request needs more of. Short work, long work and files each have a lane of their own.
"""

import asyncio
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import TypeVar, TypeVarTuple

from starlette.requests import ClientDisconnect

from tvnn.cancellation import Cancelled, is_cancelled
from tvnn.errors import TooLargeError
from tvnn.series import limits as reader_limits
from tvnn.server.budget import RequestBudget
from tvnn.server.semaphore import WeightedSemaphore
from tvnn.server.settings import ServerSettings

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

SHORT_CELLS = 100_000
SHORT_WAIT_SECONDS, LONG_WAIT_SECONDS = 2.0, 20.0
# The loop accepts one connection a round, and in a rush probes wait behind all the others.
ROUNDS_IN_A_RUSH = 6


@dataclass(eq=False)
class Ticket:
    lane: WeightedSemaphore
    cost: int
    loop: asyncio.AbstractEventLoop


class Outgrown(BaseException):
    """The job costs more than its lane has room for, and its ticket now says how much."""


_ticket: ContextVar[Ticket] = ContextVar("ticket")


class Workers:
    def __init__(self, settings: ServerSettings) -> None:
        threads, places = settings.threads, settings.max_in_flight
        self._max_cells = settings.max_cells
        self._file_share = settings.max_upload_bytes / reader_limits.MAX_BYTES
        # The queues leave some places in flight to what needs no thread.
        self._short = WeightedSemaphore(
            "The service is at capacity.",
            SHORT_WAIT_SECONDS,
            threads,
            most_waiting=max(1, places // 2),
        )
        self._long = WeightedSemaphore(
            "The service is busy with large requests.",
            LONG_WAIT_SECONDS,
            threads,
            total=settings.max_cells,
            most_waiting=max(1, places // 4),
        )
        # A small packed file can hold as much as the largest, so each is read alone.
        self._files = WeightedSemaphore(
            "The service is busy reading other files.", LONG_WAIT_SECONDS, 1
        )
        self._pool = ThreadPoolExecutor(2 * threads + 1, "tvnn-worker")
        self._turn = asyncio.Lock()

    async def run(
        self, job: Callable[[*Arguments], Result], *arguments: *Arguments, cost: int | None = None
    ) -> Result:
        """Runs a request's job on a thread. Its cost is by default that of parsing the body."""
        intake = RequestBudget.current.get()
        cost = intake.cells if cost is None else cost
        lane = self._short if cost <= SHORT_CELLS else self._long
        lane = self._files if intake.is_upload else lane
        ticket, gone = Ticket(lane, cost, asyncio.get_running_loop()), intake.gone

        def work() -> Result:
            _ticket.set(ticket)
            is_cancelled.set(gone.done)
            if intake.is_upload:
                reader_limits.share.set(self._file_share)
            try:
                return job(*arguments)
            except BaseException as error:
                traceback.clear_frames(error.__traceback__)  # Or its memory outlives its turn.
                raise

        while True:
            try:
                await ticket.lane.enter(ticket, ticket.cost, gone)
                intake.check_room_for_reply()
                return await ticket.loop.run_in_executor(self._pool, copy_context().run, work)
            except Outgrown:
                continue
            except Cancelled:
                raise ClientDisconnect from None
            finally:
                for each in (self._short, self._long, self._files):
                    each.leave(ticket)

    def charge(self, cost: int, advice: str) -> None:
        """For a job to say what it costs in all, once it has read enough of the request to know.

        Where there is no room for that now, the job is stopped, and later run again from its start.
        So one that waits holds no memory but its body, provided that the job itself parses it.
        """
        if cost > self._max_cells:
            raise TooLargeError(
                f"The request would cost {cost:,} cells, counting its gaps, its work and its "
                f"reply, and the limit is {self._max_cells:,}. {advice}",
                code="too_many_cells",
            )
        ticket = _ticket.get()
        if cost > max(ticket.cost, SHORT_CELLS):
            moving = asyncio.run_coroutine_threadsafe(self._grow(ticket, cost), ticket.loop)
            if not moving.result():
                raise Outgrown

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

    async def _grow(self, ticket: Ticket, cost: int) -> bool:
        ticket.lane, ticket.cost = self._long, cost
        if entered := self._long.try_to_enter(ticket, cost):
            self._short.leave(ticket)
        return entered
