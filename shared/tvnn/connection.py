"""HTTP to one service: the key, retries, and problems as our exceptions."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import BinaryIO, TypeVar

import httpx
import orjson
from pydantic import BaseModel, ValidationError

from tvnn import errors
from tvnn.errors import InputError, TvnnError, UnavailableError
from tvnn.messages import Message
from tvnn.problems import STATUS_OF_ERROR
from tvnn.schemas.common import Problem

Reply = TypeVar("Reply", bound=BaseModel)

LOOPBACK = ("localhost", "127.0.0.1", "::1")
LONGEST_WAIT_SECONDS = 60
FIRST_WAIT_SECONDS = 0.25
ERROR_OF_STATUS = {status: kind for kind, status in reversed(STATUS_OF_ERROR.items())}
LASTING_ERRORS = {kind.code: kind for kind in (errors.MissingExtraError, errors.DamagedModelError)}


def error_of(problem: Problem) -> TvnnError:
    other = UnavailableError if problem.status >= 500 or problem.status in (408, 429) else TvnnError
    kind = LASTING_ERRORS.get(problem.code) or ERROR_OF_STATUS.get(problem.status, other)
    error: TvnnError = kind(Message(*problem.parts or [problem.detail]), code=problem.code)
    return error


class Connection:
    def __init__(
        self,
        url: str,
        key: str | None,
        timeout: float,
        retries: int,
        transport: httpx.BaseTransport | None,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        if not re.match(r"https?://[^/]", url):
            raise InputError(f"{errors.quote(url)} is not an address like http://localhost:8000.")
        if key and not re.fullmatch(r"[!-~]+", key):
            raise InputError("The key holds a space or a character outside ASCII. Copy it again.")
        self._http = httpx.Client(
            base_url=url,
            headers={"authorization": f"Bearer {key}"} if key else None,
            timeout=timeout,
            transport=transport,
            # A proxy set for the outside world must not see calls to this machine.
            trust_env=httpx.URL(url).host not in LOOPBACK,
        )
        self._retries = retries
        self._sleep = sleep

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, reply: type[Reply], body: bytes | None = None) -> Reply:
        """For requests that are safe to repeat."""
        headers = None if body is None else {"content-type": "application/json"}
        return self._with_retries(
            lambda: self._http.request(method, path, content=body, headers=headers), reply, True
        )

    def post(self, path: str, reply: type[Reply], /, **fields: object) -> Reply:
        body = orjson.dumps(fields, BaseModel.model_dump, orjson.OPT_SERIALIZE_NUMPY)
        return self.call("POST", path, reply, body)

    def upload(
        self, path: str, reply: type[Reply], name: str, file: BinaryIO, fields: Mapping[str, object]
    ) -> Reply:
        """Repeated only when the service cannot have taken it, so that no job starts twice."""

        def send() -> httpx.Response:
            file.seek(0)
            return self._http.post(path, data=fields, files={"file": (name, file)})

        return self._with_retries(send, reply, False)

    def _with_retries(
        self, send: Callable[[], httpx.Response], reply: type[Reply], repeatable: bool
    ) -> Reply:
        attempt = 0
        while True:
            wait = FIRST_WAIT_SECONDS * 2 ** min(attempt, 6)
            try:
                response = send()
            except httpx.RequestError as failure:
                error: TvnnError = UnavailableError(
                    f"No answer from {self._address()} ({type(failure).__name__}). "
                    "Check the address, and that the service is running.",
                    code="unreachable",
                )
                unsent = isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout)
                again = unsent or (repeatable and not isinstance(failure, httpx.ReadTimeout))
            else:
                if response.is_success:
                    return self._parse(response, reply)
                error = error_of(self._problem(response))
                passing = (429, 503, 502, 504) if repeatable else (429, 503)
                again = response.status_code in passing and error.code not in LASTING_ERRORS
                wait = max(wait, _retry_after(response))
            if not again or attempt >= self._retries or wait > LONGEST_WAIT_SECONDS:
                raise error
            self._sleep(wait)
            attempt += 1

    def _parse(self, response: httpx.Response, reply: type[Reply]) -> Reply:
        with suppress(ValidationError):
            return reply.model_validate_json(response.content)
        try:
            # A newer service may have added fields.
            return reply.model_validate_json(response.content, extra="ignore")
        except ValidationError:
            raise TvnnError(
                f"The answer of {self._address()} to {response.url.path} is not a "
                f"{reply.__name__}. Check that this is the right service's address.",
                code="unexpected_reply",
            ) from None

    def _problem(self, response: httpx.Response) -> Problem:
        try:
            return Problem.model_validate_json(response.content, extra="ignore")
        except ValidationError:
            status, title = response.status_code, response.reason_phrase
            detail = f"{self._address()} answered {status} {title}."
            return Problem(title=title, status=status, code="http_error", detail=detail)

    def _address(self) -> str:
        return f"{self._http.base_url.scheme}://{self._http.base_url.netloc.decode()}"


def _retry_after(response: httpx.Response) -> float:
    """RFC 9110 allows seconds or a date."""
    value = response.headers.get("retry-after", "0")
    try:
        if value.isdigit():
            return float(value)
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0.0
