"""Every failure leaves as application/problem+json."""

import structlog
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from tvnn.errors import TvnnError
from tvnn.problems import make_problem, problem_of
from tvnn.schemas.common import Problem
from tvnn.server.bodies import describe_failures

PROBLEM_JSON = "application/problem+json"
HEADERS_OF_STATUS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}
FRAMEWORK_PROBLEMS = {
    404: ("unknown_path", "Nothing is served at this path. /docs lists the endpoints."),
    405: ("wrong_method", "This path takes another method. /docs lists the endpoints."),
}

log = structlog.get_logger()


class LimitExceeded(HTTPException):
    """A limit that is hit while a route reads its body. FastAPI lets only this class through."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, detail)
        self.code = code


EXPECTED = (TvnnError, HTTPException, RequestValidationError, ClientDisconnect)


def explain(error: Exception) -> Problem:
    match error:
        case TvnnError():
            return problem_of(error)
        case RequestValidationError():
            # FastAPI starts each place with "body" or "path".
            failures = [{**each, "loc": each["loc"][1:]} for each in error.errors()]
            return problem_of(describe_failures(failures))
        case LimitExceeded():
            return make_problem(error.status_code, error.code, error.detail)
        case HTTPException(status_code=400, __cause__=OSError(strerror=reason)):
            log.error("upload not saved", detail=reason)
            detail = f"The service cannot write to its temporary folder: {reason}. Try again later."
            return make_problem(503, "temp_not_writable", detail)
        case HTTPException(status_code=400):
            return make_problem(422, "invalid_input", f"The body cannot be read: {error.detail}")
        case HTTPException():
            known = FRAMEWORK_PROBLEMS.get(error.status_code, ("http_error", error.detail))
            return make_problem(error.status_code, *known)
        case ClientDisconnect():
            return make_problem(408, "disconnected", "The caller left before the body was whole.")
    return make_problem(
        500, "internal_error", "The service failed. Its log has this reply's X-Request-ID."
    )


def problem_response(error: Exception) -> Response:
    problem = explain(error)
    headers = HEADERS_OF_STATUS.get(problem.status) or getattr(error, "headers", None)
    return Response(problem.model_dump_json(), problem.status, headers, PROBLEM_JSON)
