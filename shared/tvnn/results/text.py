"""Tables as plain text, for a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len


def printable(text: object) -> str:
    """A user's text on one line, with no character that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def table_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, numbers to the right. Nothing is cut, whatever the terminal's width."""
    body = list(rows)
    numeric = [
        any(isinstance(row[index], int | float) for row in body) for index in range(len(header))
    ]
    lines = [[_cell(value) for value in row] for row in (header, *body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(_padded, line, widths, numeric)).rstrip() for line in lines)


def records_text(records: Sequence[Mapping[str, object]]) -> str:
    """A table under the records' own keys, less any that is None in all of them."""
    names = [name for name in records[0] if any(each[name] is not None for each in records)]
    header = [name.replace("_", " ") for name in names]
    return table_text(header, ([each[name] for name in names] for each in records))


def with_interval(record: object, name: str) -> object:
    """The field `name` and, in brackets, its interval from `name_low` to `name_high`."""
    value, low, high = (getattr(record, name + end, None) for end in ("", "_low", "_high"))
    if low is None:
        return value
    return f"{value:.4g} ({low:.4g} to {'∞' if high is None else f'{high:.4g}'})"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e10 else f"{value:.4g}"
    return "-" if value is None else printable(value)


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding
