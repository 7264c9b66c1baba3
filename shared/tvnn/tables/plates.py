"""The wells of a microplate, by name."""

import re
from collections.abc import Sequence

WELL = re.compile(r"(?:well[ _]?)?([A-P])[ _-]?0?([1-9]|1\d|2[0-4])", re.IGNORECASE)
SHAPES = ((2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24))


def well_place(name: str) -> tuple[int, int] | None:
    """Its row and column, from 0."""
    match = WELL.fullmatch(name.strip())
    return match and (ord(match[1].upper()) - ord("A"), int(match[2]) - 1)


def well_at(row: int, column: int) -> str:
    return f"{chr(ord('A') + row)}{column + 1}"


def well_name(name: str) -> str | None:
    """A1, for a01 too. None if it is no well."""
    place = well_place(name)
    return place and well_at(*place)


def is_plate(names: Sequence[str]) -> bool:
    """Whether nearly all are wells, in more than one row: g1, g2 and g3 are more likely genes."""
    places = list(filter(None, map(well_place, names)))
    return len(places) > max(0.8 * len(names), 3) and len({row for row, _ in places}) > 1


def wells_in(text: str) -> list[str]:
    """The block that H1:H12 or A1-H2 spans, or else the text itself."""
    corners = [well_place(corner) for corner in re.split("[:-]", text)]
    if len(corners) != 2 or not corners[0] or not corners[1]:
        return [text]
    rows, columns = (
        range(min(ends), max(ends) + 1) for ends in zip(corners[0], corners[1], strict=True)
    )
    return [well_at(row, column) for row in rows for column in columns]
