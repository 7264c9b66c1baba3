"""JSON in and out, several times as fast as the framework's own way."""

from codecs import BOM_UTF8

import orjson
from pydantic import BaseModel
from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import Response

from tvnn.errors import InputError
from tvnn.server.validation import Model, validate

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
