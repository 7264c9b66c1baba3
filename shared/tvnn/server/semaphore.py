"""A queue in front of work of which only so much may go on at once."""

import asyncio
import math
from dataclasses import dataclass, field

from starlette.requests import ClientDisconnect

from tvnn.errors import UnavailableError


@dataclass(eq=False)
class WeightedSemaphore:
    """Callers enter in the order that they came. Only the event loop touches it."""

    busy: str
    """What a caller is told who cannot enter."""
    patience: float
    """The longest wait, in seconds."""
    places: float = math.inf
    total: float = math.inf
    """Of the costs of those inside. One that costs more may enter alone."""
    most_waiting: float = math.inf
    _inside: dict[object, int] = field(default_factory=dict)
    _waiting: dict[object, tuple[int, asyncio.Future[None]]] = field(default_factory=dict)

    def try_to_enter(self, ticket: object, cost: int) -> bool:
        """Never waits. With a ticket that is already inside, this changes its cost."""
        if (self._waiting and ticket not in self._inside) or not self._has_room(ticket, cost):
            return False
        self._inside[ticket] = cost
        return True

    async def enter(self, ticket: object, cost: int, gone: asyncio.Future[None]) -> None:
        """Gives up once the caller is `gone`. However this ends, `leave` must follow."""
        if not self.try_to_enter(ticket, cost) and len(self._waiting) < self.most_waiting:
            turn = asyncio.get_running_loop().create_future()
            self._waiting[ticket] = cost, turn
            await asyncio.wait([turn, gone], timeout=self.patience, return_when="FIRST_COMPLETED")
        if gone.done():
            raise ClientDisconnect
        if ticket not in self._inside:
            raise UnavailableError(f"{self.busy} Try again shortly.", code="overloaded")

    def leave(self, ticket: object) -> None:
        self._inside.pop(ticket, None)
        self._waiting.pop(ticket, None)
        for first, (cost, turn) in list(self._waiting.items()):
            if not self._has_room(first, cost):
                break
            del self._waiting[first]
            self._inside[first] = cost
            turn.set_result(None)

    def _has_room(self, ticket: object, cost: int) -> bool:
        others = [each for holder, each in self._inside.items() if holder is not ticket]
        return not others or (len(others) < self.places and sum(others) + cost <= self.total)
