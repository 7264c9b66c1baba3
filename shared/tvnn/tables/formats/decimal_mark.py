"""Whether a file writes one and a half as 1.5 or as 1,5."""

from tvnn.errors import InputError, quote
from tvnn.schemas.common import Notice
from tvnn.tables.formats.cells import NUMBERS, Marks, matches, plain
from tvnn.tables.formats.sheet import Cells
from tvnn.tables.options import DecimalMark

SAMPLE = 20_000
MEANING = {"point": "a point marks decimals", "comma": "a comma marks decimals"}


def settle_decimal(file: Cells, separator: str, marks: Marks) -> tuple[DecimalMark, list[Notice]]:
    """Numbers that can be read one way only settle it; 1,234 and 1.234 can be read both ways."""
    cells = plain(marks.strip(file.sample(SAMPLE)))
    point, comma = matches(cells, NUMBERS["point"]), matches(cells, NUMBERS["comma"])
    points, commas = int((point & ~comma).sum()), int((comma & ~point).sum())
    if min(points, commas) >= max(3, 0.05 * max(points, commas)):
        one, other = (cells[int(only.argmax())] for only in (point & ~comma, comma & ~point))
        raise InputError(
            f"The file mixes decimal points ({quote(one)}) and decimal commas ({quote(other)}). "
            "Use one mark throughout or, if only one kind are values, name it with --decimal.",
            code="ambiguous_number",
        )
    if commas > points:
        return "comma", [Notice(code="decimal_comma", message="Read commas as decimal marks.")]
    unclear = cells.filter(point & comma & matches(cells, ".*[.,].*"))
    if points or len(unclear) == 0:
        return "point", []
    example = unclear[len(unclear) // 2].as_py()
    if "." in example and separator != ";":
        return "point", []
    if "," in example and separator in (",", ";"):
        # Spreadsheets separate with semicolons exactly where the comma marks decimals.
        mark: DecimalMark = "point" if separator == "," else "comma"
        message = (
            f"Read {quote(example)} as in files with this separator, where {MEANING[mark]}. "
            "If that is wrong, pass --decimal."
        )
        return mark, [Notice(code="decimal_assumed", message=message)]
    raise InputError(
        f"Numbers such as {quote(example)} are ambiguous: the mark may be a decimal mark or a "
        "thousands separator. Pass --decimal point or --decimal comma.",
        code="ambiguous_number",
    )
