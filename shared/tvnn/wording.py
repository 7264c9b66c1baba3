"""Python's wording of the options and commands in a message: `time_column="none"`, `tvnn.read`."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import ParamSpec, TypeVar

from tvnn.errors import TvnnError, quote
from tvnn.extras import naming_the_extra
from tvnn.messages import Command, Message, Option
from tvnn.schemas.common import Notice

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

LEFT_OUT = "series_left_out"
"""The code of the notice that a series has no result."""

FUNCTIONS = {"inspect": "tvnn.read"} | {
    name: f"tvnn.{name}"
    for name in (
        *("forecast", "backtest", "train", "dynamics", "growth", "rhythms", "regimes"),
        *("anomalies", "classify", "finetune"),
    )
}
"""What Python calls in place of each command."""


def left_out(id: str | None, error: TvnnError) -> Notice:
    return Notice(code=LEFT_OUT, message=f"Left out the series {quote(id)}. " + error.message)


def in_python(message: Message, functions: Mapping[str, str] = FUNCTIONS) -> str:
    def word(part: Option | Command) -> str:
        if isinstance(part, Command):
            return f"`{functions[part.command]}`" if part.command in functions else str(part)
        if part.value is None:
            return f"`{part.option}`"
        value = f'"{part.value}"' if isinstance(part.value, str) else part.value
        return f"`{part.option}={value}`"

    return message.worded(word)


def notices_in_python(
    notices: Iterable[Notice], functions: Mapping[str, str] = FUNCTIONS
) -> list[Notice]:
    worded = (n.model_copy(update={"message": in_python(n.text, functions)}) for n in notices)
    return list(dict.fromkeys(worded))


def for_python(
    function: Callable[Arguments, Returned], functions: Mapping[str, str] = FUNCTIONS
) -> Callable[Arguments, Returned]:
    """Words the function's errors, and its result's errors and notices, for a caller in Python."""

    @functools.wraps(function)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Returned:
        try:
            with naming_the_extra():
                result = function(*given, **named)
        except TvnnError as error:
            reword([error, *error.by_series.values()])
            raise
        reword(getattr(result, "errors", {}).values())
        notices = getattr(result, "notices", [])
        notices[:] = notices_in_python(notices, functions)
        # A script may never look at the notices, and must not lose a whole series unawares.
        for notice in notices:
            if notice.code == LEFT_OUT:
                logging.getLogger("tvnn").warning(notice.message)
        return result

    def reword(errors: Iterable[TvnnError]) -> None:
        for error in errors:
            error.args = (in_python(error.message, functions),)

    # A bound method's own signature lacks `self`, but not the one that it would pass on.
    call.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return call
