"""Matches the names that a user types to a header."""

import re
from collections.abc import Sequence

from tvnn.errors import InputError, quote, quote_some

LONGEST_NAME = 16  # In comma-separated parts.


def find_columns(
    header: Sequence[str], wanted: Sequence[str] | str | None, option: str
) -> list[int]:
    """Each of `wanted` is a name or a comma-separated list. The longest name that fits wins,
    so names may hold commas themselves."""
    if not wanted:
        return []
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for index, name in enumerate(header):
        exact.setdefault(name, []).append(index)
        loose.setdefault(fold(name), []).append(index)
    found: list[int] = []
    for item in [wanted] if isinstance(wanted, str) else wanted:
        parts, start = item.split(","), 0
        while start < len(parts):
            for stop in range(min(len(parts), start + LONGEST_NAME), start, -1):
                name = ",".join(parts[start:stop]).strip()
                if (
                    places := exact.get(name)
                    or loose.get(fold(name))
                    or loose.get(fold(name.strip('"')))
                ):
                    found += places
                    break
            else:
                if name:
                    raise InputError(
                        f"There is no column {quote(name)} for {option}. "
                        f"The file has {quote_some(header, 20)}.",
                        code="unknown_column",
                    )
            start = stop
    return list(dict.fromkeys(found))


def pairs(option: str | None, flag: str, example: str) -> dict[str, str]:
    """'a=x,b=y' as a mapping. The name on the left may hold commas and equals signs."""
    found = re.findall(r"(.+?)=([^,=]+)(?:,|$)", (option or "")[:100_000])
    if ",".join(map("=".join, found)) != (option or ""):
        raise InputError(f"{flag} is {quote(option)}. Give pairs such as {flag} {example}.")
    return {old.strip(): new.strip() for old, new in found}


def fold(name: str) -> str:
    return " ".join(name.casefold().split())
