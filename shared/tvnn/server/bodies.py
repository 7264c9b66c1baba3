"""JSON in and out, several times as fast as the framework's own way."""

from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import Response

from tvnn.errors import InputError, quote
from tvnn.messages import join, option

Model = TypeVar("Model", bound=BaseModel)

# Up to this size a body parses in a millisecond or two, which is not worth a thread.
SMALL_BODY_BYTES = 256 * 1024


def parse_json(body: bytes, model: type[Model]) -> Model:
    try:
        # Python writes NaN into JSON. Reading it lets validation name its place, and lets the
        # other requests of a batch succeed. The parser stops at its own limit of nesting.
        document = from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=True, cache_strings="keys")
    except ValueError as error:
        raise InputError(
            f"The body is not JSON that can be read: {error}. /docs shows what to send.",
            code="invalid_json",
        ) from None
    return validate(document, model)


async def read_json(request: Request, model: type[Model]) -> Model:
    """The request's body, validated. A large one is parsed off the event loop."""
    body = await request.body()
    if len(body) <= SMALL_BODY_BYTES:
        return parse_json(body, model)
    parsed: Model = await request.app.workers.run(parse_json, body, model)
    return parsed


def plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # orjson takes only contiguous arrays itself.
        return value.tolist()
    raise TypeError(type(value))


def json_response(content: object, status: int = 200) -> Response:
    """A reply from a payload, or from dicts and lists that may hold arrays and payloads."""
    if isinstance(content, BaseModel):
        body = content.model_dump_json().encode()
    else:
        body = orjson.dumps(content, plain, orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, media_type="application/json")


MAX_FAILURES_READ = 1000
MAX_FAILURES_SHOWN = 3
UNION_BRANCHES = {"str", "int", "float", "bool"}
FIX_OF_FAILURE = {
    "finite_number": "send a finite number, or null for a missing value",
    "model_type": "it should be an object",
    "model_attributes_type": "it should be an object",
}


def validate(document: object, model: type[Model]) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        if error.error_count() > MAX_FAILURES_READ:
            raise InputError(
                f"The body has {error.error_count():,} unknown or wrong fields. See /docs."
            ) from None
        raise describe_failures(error.errors(include_url=False)) from None


def describe_failures(failures: Sequence[Mapping[str, Any]]) -> InputError:
    sentences: dict[str, str] = {}
    for failure in failures:
        steps, kind = failure["loc"], failure["type"]
        # A value that fits no branch of a union fails once for each, under the branch's name.
        in_union = bool(steps) and steps[-1] in UNION_BRANCHES and kind != "extra_forbidden"
        place = describe_place(steps[:-1] if in_union else steps)
        subject = option(place) if place.isidentifier() else place
        if kind == "missing":
            sentences[place] = subject + " is missing."
        elif kind == "extra_forbidden":
            sentences[place] = f"{place} is not a known field; check its spelling against /docs."
        else:
            fix = FIX_OF_FAILURE.get(kind) or failure["msg"].replace("Input should", "it should")
            fix = "it should be text or a finite number" if in_union else fix[:200]
            found = describe_value(failure.get("input"))
            sentences[place] = subject + f" is {found}: {fix[0].lower()}{fix[1:].rstrip('.')}."
    shown = list(sentences.values())[:MAX_FAILURES_SHOWN]
    more = len(sentences) - len(shown)
    return InputError(join(" ", shown) + (f" And {more} more." if more else ""))


def describe_place(steps: Sequence[str | int]) -> str:
    """`series.values[3][1]`, with any name that the caller made up in quotes."""
    place = ""
    for step in steps:
        if isinstance(step, int):
            place += f"[{step}]"
        else:
            place += "." + (step if step.isidentifier() and len(step) <= 40 else quote(step))
    return place.removeprefix(".") or "The body"


def describe_value(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            return f"the text {quote(value)}"
        case float():
            return repr(value)
        case int():
            return repr(value) if abs(value) < 10**20 else "a huge number"
        case list():
            return f"a list of {len(value):,}"
    return "an object"
