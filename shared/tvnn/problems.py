"""Errors as HTTP problems (RFC 9457). Needs no web framework, so commands and jobs use it too."""

from http import HTTPStatus

from tvnn import errors
from tvnn.messages import Command, Message, Option
from tvnn.schemas.common import Problem

STATUS_OF_ERROR: dict[type, int] = {
    errors.AuthenticationError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InputError: 422,
    errors.UnavailableError: 503,
    errors.TvnnError: 422,
}


def make_problem(status: int, code: str, detail: str) -> Problem:
    title, message = HTTPStatus(status).phrase, Message(detail)
    detail = message.worded(_as_field)
    return Problem(title=title, status=status, code=code, detail=detail, parts=message.fields)


def _as_field(part: Option | Command) -> str:
    """Over HTTP an option is a field of the request: `time_column=none`."""
    if isinstance(part, Command):
        return str(part)
    if part.value is None:
        return part.option
    return f"{part.option}={'true' if part.value is True else part.value}"


def problem_of(error: errors.TvnnError) -> Problem:
    status = next(STATUS_OF_ERROR[base] for base in type(error).__mro__ if base in STATUS_OF_ERROR)
    return make_problem(status, error.code, error.message)
