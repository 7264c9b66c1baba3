"""One tree of errors. A message names the place, what was found and the fix."""

from collections.abc import Iterable, Mapping
from itertools import islice

from tvnn.messages import Message, Option


class TvnnError(Exception):
    """An expected failure. `code` is stable; the message is for people."""

    code = "error"
    by_series: Mapping[str | None, "TvnnError"] = {}
    """Where every series of the data failed, each one's error by its id."""

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(str(message))
        self.message = Message(message)
        if code is not None:
            self.code = code

    @property
    def options(self) -> list[Option]:
        """Those that the message names, each with its `option` and `value`."""
        return [part for part in self.message.parts if isinstance(part, Option)]


class InputError(TvnnError):
    """The data or an option is wrong."""

    code = "invalid_input"


class TooLargeError(TvnnError):
    """The input is past a stated limit."""

    code = "too_large"


class NotFoundError(TvnnError):
    """No such model, version or job."""

    code = "not_found"


class ConflictError(TvnnError):
    """The request does not agree with what is stored."""

    code = "conflict"


class AuthenticationError(TvnnError):
    """The key is missing or wrong."""

    code = "unauthorized"


class ForbiddenError(TvnnError):
    """The request comes from a host or origin that is not allowed."""

    code = "forbidden"


class UnavailableError(TvnnError):
    """Not ready or overloaded. The same request may succeed later."""

    code = "unavailable"


class DamagedModelError(UnavailableError):
    """A stored model fails its checks."""

    code = "damaged_model"


class MissingExtraError(UnavailableError):
    """An optional part of the distribution is not installed."""

    code = "missing_extra"


def all_failed(errors: Mapping[str | None, TvnnError]) -> TvnnError:
    """What to raise where every series has an error: the first, which carries them all."""
    first = next(iter(errors.values()))
    first.by_series = errors
    return first


def quote(text: object, limit: int = 40) -> str:
    """A short, one-line quotation of a user's text, for a message."""
    whole = str(text)
    return repr(whole if len(whole) <= limit else whole[:limit] + "…")


def quote_some(items: Iterable[object], limit: int = 5) -> str:
    """The first few of a user's names, quoted, and how many more there are."""
    rest = iter(items)
    shown = ", ".join(quote(item) for item in islice(rest, limit))
    more = sum(1 for _ in rest)
    return f"{shown} and {more} more" if more else shown
