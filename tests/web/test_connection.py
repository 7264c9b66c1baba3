"""The client's retries and errors, against replies that a real service gives only under stress."""

import io
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

from tvnn import errors
from tvnn.connection import Connection
from tvnn.problems import make_problem, problem_of
from tvnn.schemas.common import ModelRef

GOOD = {"name": "ili", "version": "1-00000000"}


def refusal(status, code="overloaded", **headers):
    problem = make_problem(status, code, "Said the service.")
    return httpx.Response(status, json=problem.model_dump(), headers=headers)


def busy(retry_after):
    return refusal(503, **{"retry-after": retry_after})


class Script:
    """A connection whose service gives these replies in turn."""

    def __init__(self, *replies, retries=3, key=None):
        self.replies, self.requests, self.waits = list(replies), [], []
        transport = httpx.MockTransport(self.answer)
        self.connection = Connection(
            "http://localhost/prefix", key, 1, retries, transport, self.waits.append
        )

    def answer(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        return httpx.Response(200, json=reply) if isinstance(reply, dict) else reply

    def call(self):
        return self.connection.call("GET", "models", ModelRef)


def test_waits_as_long_as_retry_after_says():
    in_half_a_minute = format_datetime(datetime.now(UTC) + timedelta(seconds=30), usegmt=True)
    script = Script(busy("7"), busy(in_half_a_minute), busy("soon"), GOOD)
    assert script.call() == ModelRef(**GOOD)
    assert script.waits == [7, pytest.approx(30, abs=10), 1]


def test_gives_up_after_its_retries():
    script = Script(busy("1"), busy("1"), busy("1"), retries=2)
    with pytest.raises(errors.UnavailableError, match="Said the service") as raised:
        script.call()
    assert (raised.value.code, len(script.requests)) == ("overloaded", 3)


def test_does_not_come_back_early_or_hang_when_asked_to_wait_an_hour():
    script = Script(busy("3600"))
    with pytest.raises(errors.UnavailableError):
        script.call()
    assert script.waits == []


@pytest.mark.parametrize(
    "kind",
    [
        errors.InputError,
        errors.TooLargeError,
        errors.NotFoundError,
        errors.ConflictError,
        errors.AuthenticationError,
        errors.ForbiddenError,
        errors.MissingExtraError,
        errors.DamagedModelError,
    ],
)
def test_a_lasting_problem_is_raised_at_once_as_the_error_that_caused_it(kind):
    problem = problem_of(kind("The cause."))
    script = Script(httpx.Response(problem.status, json=problem.model_dump()))
    with pytest.raises(errors.TvnnError, match="The cause") as raised:
        script.call()
    assert (type(raised.value), raised.value.code) == (kind, kind.code)


def test_a_proxys_error_page_is_retried_and_never_echoed():
    script = Script(*[httpx.Response(502, text="<html>secret</html>")] * 2, retries=1)
    with pytest.raises(errors.UnavailableError, match=r"^http://localhost answered 502"):
        script.call()
    assert len(script.requests) == 2


def test_an_upload_is_repeated_whole_but_only_if_it_cannot_have_arrived():
    script = Script(httpx.ConnectError(""), busy("1"), httpx.ReadError(""), GOOD)
    with pytest.raises(errors.UnavailableError, match="No answer from http://localhost"):
        script.connection.upload("jobs", ModelRef, "data.csv", io.BytesIO(b"every,row"), {})
    assert [b"every,row" in request.content for request in script.requests] == [True] * 3


def test_sends_the_key_and_keeps_a_path_prefix():
    script = Script(GOOD, key="s3cret")
    script.call()
    assert script.requests[0].headers["authorization"] == "Bearer s3cret"
    assert script.requests[0].url.path == "/prefix/models"


def test_a_bad_key_is_refused_without_being_shown():
    with pytest.raises(errors.InputError) as raised:
        Script(key="s3cret\nmore")
    assert "s3cret" not in str(raised.value)


def test_takes_a_newer_services_fields_but_not_another_services_answer():
    script = Script({**GOOD, "added": 1}, {"other": 1})
    assert script.call().name == "ili"
    with pytest.raises(errors.TvnnError, match="right service"):
        script.call()
