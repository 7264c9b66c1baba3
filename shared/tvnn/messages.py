"""Messages that hold the options they name as fields, so that each front end words them itself.

    "Pass " + option("time_column", "none") + "."

As a string that is the command line's wording. Join messages with `+` or `join`: an f-string would
keep the text and lose the fields.
"""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Option:
    """An option by its name in Python and JSON, and the value to give it, if any."""

    option: str
    value: str | int | float | bool | None = None

    def __str__(self) -> str:
        flag = "--" + self.option.replace("_", "-")
        if self.value is None or self.value is True:
            return flag
        return f"{flag} {shlex.quote(str(self.value))}"


@dataclass(frozen=True)
class Command:
    """A command by its name on the command line."""

    command: str

    def __str__(self) -> str:
        return f"`tvnn {self.command}`"


Part = str | Option | Command


class Message(str):
    """Text in the command line's wording, which keeps the parts that it was made of."""

    parts: tuple[Part, ...]

    def __new__(cls, *pieces: Part) -> Self:
        parts: list[Part] = []
        for piece in pieces:
            for part in piece.parts if isinstance(piece, Message) else (piece,):
                if isinstance(part, str) and parts and isinstance(parts[-1], str):
                    parts[-1] += part
                elif part:
                    parts.append(part)
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(parts)
        return message

    def __getnewargs__(self) -> tuple[Part, ...]:  # type: ignore[override]
        return self.parts

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)

    @property
    def fields(self) -> tuple[Part, ...] | None:
        """The parts, for a payload. None if they are all text."""
        return None if all(isinstance(part, str) for part in self.parts) else self.parts

    def worded(self, word: Callable[[Option | Command], str]) -> str:
        return "".join(part if isinstance(part, str) else word(part) for part in self.parts)


def option(name: str, value: str | float | bool | None = None) -> Message:
    return Message(Option(name, value))


def command(name: str) -> Message:
    return Message(Command(name))


def join(separator: str, messages: Iterable[str]) -> Message:
    return Message(*[part for message in messages for part in (separator, message)][1:])


def count(number: int, noun: str) -> str:
    """'1 row', '1,363 rows'."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
