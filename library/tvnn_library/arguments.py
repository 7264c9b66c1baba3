"""Checks arguments against their annotations, with errors that name them."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from tvnn.errors import InputError, quote
from tvnn.progress import Progress
from tvnn.schemas.forecast import MAX_HORIZON
from tvnn.tables.options import ReadOptions

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Settings = TypeVar("Settings", bound=BaseModel)

# A description completes the error's "Give ...".
Horizon = Annotated[
    int, Field(ge=1, le=MAX_HORIZON, description=f"a number of rows from 1 to {MAX_HORIZON:,}")
]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Names = Annotated[
    str | Sequence[str] | None, Field(description="a name or a list of names, as strings")
]
StoreFolder = Annotated[str | Path | None, Field(description="a folder's path")]
ShowProgress = Annotated[
    bool | Progress, Field(description="True, False, or a function of (fraction, stage)")
]


def checked(job: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """`data` is left to the reader. Any further keywords must be the reader's options."""
    signature = inspect.signature(job)
    own = {name: each for name, each in signature.parameters.items() if name != "options"}
    known = [*own, *(ReadOptions.model_fields if "options" in signature.parameters else ())]

    @functools.wraps(job)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Returned:
        _refuse_unknown(job.__name__, named, known)
        try:
            bound = signature.bind(*given, **named)
        except TypeError as error:
            raise InputError(f"In tvnn.{job.__name__}: {error}.") from None
        for name in own.keys() & bound.arguments.keys() - {"self", "data"}:
            bound.arguments[name] = _valid(name, bound.arguments[name], own[name].annotation)
        return job(*bound.args, **bound.kwargs)

    return call


def settings_from(kind: type[Settings], **values: object) -> Settings:
    """None stands for the default."""
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise _refusal(name, given[name], error) from None


def _refuse_unknown(job: str, names: Collection[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(name, known, 1)
            fix = f"Did you mean `{close[0]}`?" if close else f"It takes {', '.join(known)}."
            raise InputError(f"tvnn.{job} has no argument {quote(name)}. {fix}")


def _valid(name: str, value: object, annotation: Any) -> object:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays, and pandas' columns.
        value = value.tolist()
    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        wanted = FieldInfo.from_annotation(annotation).description
        raise _refusal(name, value, error, wanted) from None


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter[object]:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def _refusal(
    name: str, value: object, error: ValidationError, wanted: str | None = None
) -> InputError:
    plain = value is None or isinstance(value, str | int | float | list | tuple)
    found = reprlib.repr(value) if plain else f"of type {type(value).__name__}"
    fix = f"Give {wanted}" if wanted else error.errors()[0]["msg"].replace("Input", "It", 1)
    return InputError(f"--{name.replace('_', '-')} is {found}. {fix}.")
