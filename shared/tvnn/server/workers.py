"""Where computing happens, so that the event loop always gets back to the probes.

A request's cost is counted in cells. One stands for about 150 bytes or 6 µs of one core, whichever
the request needs more of. Short work, long work and uploads each have a queue of their own.
"""

import asyncio
import math
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context
from typing import Any, Generic, NamedTuple, Self, TypeVar, TypeVarTuple

import anyio
from starlette.requests import ClientDisconnect

from tvnn.cancellation import Cancelled, is_cancelled
from tvnn.errors import TooLargeError, UnavailableError
from tvnn.series import limits as reader_limits
from tvnn.server.budget import RequestBudget
from tvnn.server.settings import ServerSettings

Arguments = TypeVarTuple("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")

SHORT_CELLS = 100_000
SHORT_WAIT_SECONDS, LONG_WAIT_SECONDS = 2.0, 20.0
# The loop accepts one connection an iteration, and under load probes wait behind all the others.
YIELDS_BETWEEN_TURNS = 3


class Cost(NamedTuple):
    """A request's cost, estimated from its shape once it has been parsed."""

    cells: int
    advice: str
    """How to ask for less, for a request that is past the limit."""
    loop_share: float = math.inf
    """Of a turn in the `LoopQueue`. Past 1, it needs a thread."""


class Task(NamedTuple, Generic[Result]):
    """The work that a parsed request asks for. `run` should keep arrays, and not the parsed JSON,
    whose lists take far more memory."""

    cost: Cost
    run: Callable[[], Result]
    model: str = ""
    """For the metrics."""


class WeightedSemaphore:
    """Holders' weights add up to `total` at most, though a heavier one may hold it alone. They are
    served in the order that they came."""

    def __init__(self, total: float) -> None:
        self.total = total
        self._weights: dict[object, int] = {}
        self._front = anyio.Semaphore(1, fast_acquire=True)
        self._first: object = None
        self._released: anyio.Event | None = None

    async def acquire(self, holder: object, weight: int, *, provisional: bool = False) -> None:
        """However this ends, `release` must follow.

        A provisional holder acquires again with its final weight. Until then it stays at the front
        of the queue, so two that need more can never wait for each other.
        """
        if self._first is not holder:
            await self._front.acquire()
            self._first = holder
        while not self._has_room(holder, weight):
            self._released = anyio.Event()
            await self._released.wait()
        self._weights[holder] = weight
        if not provisional:
            self._leave_front(holder)

    def release(self, holder: object) -> None:
        self._weights.pop(holder, None)
        self._leave_front(holder)
        if self._released is not None:
            self._released.set()

    def _has_room(self, holder: object, weight: int) -> bool:
        others = [each for other, each in self._weights.items() if other is not holder]
        return not others or sum(others) + weight <= self.total

    def _leave_front(self, holder: object) -> None:
        if self._first is holder:
            self._first = None
            self._front.release()


class WorkQueue:
    """A bounded wait for a thread, and for room among the costs of the work that is running."""

    def __init__(
        self, busy: str, seconds: float, threads: int, max_waiting: float, cells: float = math.inf
    ) -> None:
        self._busy, self._seconds, self._max_waiting = busy, seconds, max_waiting
        self._threads = anyio.Semaphore(threads, fast_acquire=True)
        self._cells = WeightedSemaphore(cells)
        self._holders: set[RequestBudget] = set()
        self._waiting = 0

    async def enter(self, request: RequestBudget, cells: int, provisional: bool) -> None:
        """However this ends, `leave` must follow. A request that has entered keeps its thread."""
        is_new = request not in self._holders
        if is_new and self._waiting >= self._max_waiting:
            raise UnavailableError(f"{self._busy} Try again shortly.", code="overloaded")
        self._waiting += 1
        try:
            with request.waiting(self._seconds, self._busy):
                if is_new:
                    await self._threads.acquire()
                    self._holders.add(request)
                if self._cells.total < math.inf:
                    await self._cells.acquire(request, cells, provisional=provisional)
        finally:
            self._waiting -= 1

    def leave(self, request: RequestBudget) -> None:
        self._cells.release(request)
        if request in self._holders:
            self._holders.remove(request)
            self._threads.release()


class _Waiting(NamedTuple):
    job: Callable[[list[Any]], Sequence[Any]]
    item: Any
    share: float
    done: asyncio.Future[Any]


class LoopQueue:
    """Work of a few milliseconds, for which a thread would be a loss. The event loop does it.

    Items that wait for the same job take a turn together, so that each step of it finds its code
    in the processor's cache. Between turns the loop reads its sockets and answers probes. So a
    backlog shows as requests in flight, which are limited.
    """

    def __init__(self) -> None:
        self._waiting: list[_Waiting] = []
        self._turns: asyncio.Task[None] | None = None

    async def run(
        self, job: Callable[[list[Item]], Sequence[Result]], item: Item, share: float
    ) -> Result:
        """`job` gives a result for each of its items. One turn's `share`s add up to 1 at most."""
        done: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(job, item, share, done))
        if self._turns is None or self._turns.done():
            self._turns = asyncio.create_task(self._take_turns(), context=Context())
        return await done

    async def _take_turns(self) -> None:
        while self._waiting:
            job, total = self._waiting[0].job, 0.0
            turn, later = list[_Waiting](), list[_Waiting]()
            for each in self._waiting:
                total += each.share * (each.job == job)
                (later if turn and (each.job != job or total > 1) else turn).append(each)
            self._waiting = later
            self._finish([each for each in turn if not each.done.cancelled()])
            for _ in range(YIELDS_BETWEEN_TURNS):
                await asyncio.sleep(0)

    def _finish(self, turn: list[_Waiting]) -> None:
        """If the job raises, each item is tried alone, so that only its cause fails."""
        try:
            results = turn[0].job([each.item for each in turn]) if turn else ()
        except Exception as error:
            if len(turn) == 1:
                turn[0].done.set_exception(error)
            for each in turn if len(turn) > 1 else ():
                self._finish([each])
        else:
            for each, result in zip(turn, results, strict=True):
                each.done.set_result(result)


class Workers:
    def __init__(self, settings: ServerSettings) -> None:
        threads, in_flight = settings.threads, settings.max_in_flight
        self.settings = settings
        # The queues leave some of the requests in flight to what needs no thread.
        self.short = WorkQueue(
            "The service is at capacity.", SHORT_WAIT_SECONDS, threads, max(1, in_flight // 2)
        )
        self.long = WorkQueue(
            "The service is busy with large requests.",
            LONG_WAIT_SECONDS,
            threads,
            max(1, in_flight // 4),
            settings.max_cells,
        )
        # A small compressed file can hold as much as the largest, so each is read alone.
        self.uploads = WorkQueue(
            "The service is busy reading other files.", LONG_WAIT_SECONDS, 1, math.inf
        )
        self.pool = ThreadPoolExecutor(2 * threads + 1, "tvnn-worker")
        self.inline = LoopQueue()

    def reserve(self) -> "Reservation":
        return Reservation(self)

    async def run(
        self, job: Callable[[*Arguments], Result], *arguments: *Arguments, cost: int | None = None
    ) -> Result:
        """Runs a job of one step on a thread. Its cost is by default that of parsing the body."""
        with self.reserve() as reservation:
            return await reservation.on_thread(lambda: job(*arguments), cost)

    async def execute(self, plan: Callable[[bytes], Task[Result]], body: bytes) -> Result:
        """Parses a body into a task, and runs that once there is room for its cost."""
        with self.reserve() as reservation:
            task = await reservation.parse(lambda: plan(body))
            return await reservation.run(task.run, task.cost)

    def check(self, cost: Cost) -> None:
        if cost.cells > self.settings.max_cells:
            raise TooLargeError(
                f"The request would cost {cost.cells:,} cells, counting its gaps, its work and its "
                f"reply, and the limit is {self.settings.max_cells:,}. {cost.advice}",
                code="too_many_cells",
            )

    def close(self) -> None:
        self.pool.shutdown(wait=False, cancel_futures=True)


class Reservation:
    """One request's hold on a queue, from the parsing of its body to the end of its work.

    A large body is parsed only at the front of the long queue. So the large requests that wait
    behind it hold no memory but their bodies.
    """

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._request = RequestBudget.current.get()
        self._queue: WorkQueue | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._queue is not None:
            self._queue.leave(self._request)

    async def parse(self, job: Callable[[], Result]) -> Result:
        """The first step, which costs the values in the body."""
        return await self.on_thread(job, None, True)

    async def run(self, job: Callable[[], Result], cost: Cost) -> Result:
        """The second step, unless it costs more than the limit."""
        self._workers.check(cost)
        return await self.on_thread(job, cost.cells)

    async def on_thread(
        self, job: Callable[[], Result], cells: int | None, provisional: bool = False
    ) -> Result:
        workers, request = self._workers, self._request
        cells = request.cells if cells is None else cells
        if request.is_upload:
            queue = workers.uploads
        elif cells > SHORT_CELLS or self._queue is workers.long:
            queue = workers.long
        else:
            queue = workers.short
        if self._queue not in (None, queue):
            workers.short.leave(request)
        self._queue = queue
        await queue.enter(request, cells, provisional)
        request.check_room_for_reply()
        disconnected = request.disconnected

        def work() -> Result:
            is_cancelled.set(disconnected.done)
            if request.is_upload:
                reader_limits.share.set(workers.settings.max_upload_bytes / reader_limits.MAX_BYTES)
            try:
                return job()
            except BaseException as error:
                traceback.clear_frames(error.__traceback__)  # Or its memory outlives its hold.
                raise

        try:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(workers.pool, copy_context().run, work)
        except Cancelled:
            raise ClientDisconnect from None
