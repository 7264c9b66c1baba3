"""Puts into the OpenAPI document what FastAPI cannot see: own-read bodies, problems and keys."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

from tvnn.problems import make_problem
from tvnn.schemas.common import Problem
from tvnn.server.middleware import PROBES
from tvnn.server.replies import PROBLEM_JSON

COMPONENT = "#/components/schemas/{model}"
PROBLEM_OF_STATUS = {
    401: ("unauthorized", "The key is missing or wrong."),
    403: ("host_not_allowed", "The host or origin is not allowed."),
    404: ("unknown_model", "There is no such model, version or job."),
    408: ("slow_body", "The body came too slowly."),
    409: ("conflict", "The request does not agree with what is stored."),
    413: ("too_large", "The request is past a limit of size."),
    422: ("invalid_input", "The input is wrong."),
    503: ("overloaded", "The service is not ready or is overloaded."),
}


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads its body with `read_json`."""
    schema = model.model_json_schema(ref_template=COMPONENT)
    definitions = {**schema.pop("$defs", {}), model.__name__: schema}
    content = {"application/json": {"schema": {"$ref": COMPONENT.format(model=model.__name__)}}}
    return {"requestBody": {"required": True, "content": content}, "x-definitions": definitions}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`. Those of access, limits and validation are added without asking."""
    return {status: {} for status in statuses}


def describe_problem(status: int) -> dict[str, Any]:
    code, meaning = PROBLEM_OF_STATUS[status]
    content = {
        "schema": {"$ref": COMPONENT.format(model="Problem")},
        "example": make_problem(status, code, meaning).model_dump(),
    }
    response: dict[str, Any] = {"description": meaning, "content": {PROBLEM_JSON: content}}
    if status == 503:
        response["headers"] = {"Retry-After": {"required": True, "schema": {"type": "integer"}}}
    return response


def complete(document: dict[str, Any], keyless_paths: Collection[str]) -> dict[str, Any]:
    """Completes FastAPI's document in place. Doing so twice changes nothing."""
    components = document.setdefault("components", {})
    schemas = {"Problem": Problem.model_json_schema(), **components.get("schemas", {})}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            schemas = {**operation.pop("x-definitions", {}), **schemas}
            statuses = [int(each) for each in operation["responses"] if int(each) >= 400]
            statuses += [] if path == "/livez" else [503] if path in PROBES else [403, 503]
            if path not in keyless_paths:
                statuses.append(401)
                # The empty alternative: a service with no keys asks for none.
                operation["security"] = [{"key": []}, {}]
            if "requestBody" in operation:
                statuses += [408, 413, 422]
            added = {str(each): {"$ref": f"#/components/responses/{each}"} for each in statuses}
            operation["responses"] = dict(sorted({**operation["responses"], **added}.items()))
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    components["schemas"] = dict(sorted(schemas.items()))
    components["responses"] = {str(each): describe_problem(each) for each in PROBLEM_OF_STATUS}
    components["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer", "description": "One of TVNN_API_KEYS."}
    }
    return document
