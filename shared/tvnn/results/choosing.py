"""Picks series or columns by name."""

from collections.abc import Collection, Iterable, Sequence

from tvnn.errors import InputError, quote_some

Names = str | Sequence[str] | None


def choose_names(option: str, known: Collection[str], wanted: Names) -> list[str]:
    """`wanted` without repeats; empty if the option was left out."""
    if wanted is None:
        return []
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    names = list(dict.fromkeys(map(str, wanted if several else [wanted])))
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{option} names {quote_some(unknown)}. Choose from {quote_some(known)}.")
    return names


def place_of(id: str, ids: Sequence[str | None]) -> int:
    if id not in ids:
        known = quote_some(each for each in ids if each is not None) or "one series with no id"
        raise InputError(f"There is no series {quote_some([id])}. The data holds {known}.")
    return ids.index(id)
