"""The pattern service, as the forecast service calls it."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

from fastapi import Request
from pydantic import SecretStr

from tvnn.errors import AuthenticationError, ForbiddenError, TvnnError, UnavailableError
from tvnn.server.settings import EnvironmentSettings

if TYPE_CHECKING:
    from tvnn.connection import Connection

Answer = TypeVar("Answer")

NO_PATTERN_SERVICE = (
    "Predicting labels needs the pattern service. Whoever runs this service can set one up."
)


class PatternSettings(EnvironmentSettings):
    pattern_key: SecretStr | None = None


class PatternService:
    def __init__(self, url: str) -> None:
        self._url, self._key = url, PatternSettings.load().pattern_key

    async def ask(
        self,
        request: Request,
        calls: Callable[["Connection"], Answer],
        timeout: float = 120,
        passed_on: tuple[type[TvnnError], ...] = (),
    ) -> Answer:
        """Makes the calls on a thread, with this service's key or else the caller's.

        A failure is this service's own 503, unless it is of a kind that is `passed_on`.
        """
        callers_key = request.headers.get("authorization", "").partition(" ")[2].strip()
        key = self._key.get_secret_value() if self._key else callers_key

        def run() -> Answer:
            from tvnn.connection import Connection  # Forecasting alone never loads httpx.

            with closing(Connection(self._url, key, timeout, 0, None)) as connection:
                return calls(connection)

        try:
            return await asyncio.to_thread(run)
        except passed_on:
            raise
        except TvnnError as error:
            refused = isinstance(error, AuthenticationError | ForbiddenError)
            fix = " Check TVNN_PATTERN_KEY here and TVNN_ALLOWED_HOSTS there." if refused else ""
            raise UnavailableError(
                "The pattern service gave no labels. " + error.message + fix,
                code="pattern_unavailable",
            ) from error
