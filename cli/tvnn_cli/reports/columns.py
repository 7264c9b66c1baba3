"""Growth and rhythms as tables, with a line for each series and column."""

from collections.abc import Sequence

from tvnn.errors import quote_some
from tvnn.results import Growth, Rhythms
from tvnn.results.growth import HEADLINE
from tvnn.schemas.growth import ColumnGrowth
from tvnn.schemas.rhythms import Rhythm
from tvnn_cli.output import print_records, say

TABLE_ROWS = 100


def print_growth(result: Growth, shown: Sequence[str] | None) -> None:
    _print(result.summary(), result.growth, HEADLINE, shown)


def print_rhythms(result: Rhythms, shown: Sequence[str] | None) -> None:
    surest = sorted(result.rhythms, key=lambda each: 2 if each.p is None else each.p)
    _print(result.summary(), surest, ("period", "peak", "first_peak", "amplitude", "p", "q"), shown)


def _print(
    summary: str,
    answers: Sequence[ColumnGrowth | Rhythm],
    names: Sequence[str],
    shown: Sequence[str] | None,
) -> None:
    answers = [each for each in answers if not shown or each.column in shown]
    print(f"{summary}\n")
    print_records(
        [
            {"id": each.id, "column": each.column} | {name: _cell(each, name) for name in names}
            for each in answers[:TABLE_ROWS]
        ]
    )
    columns_of: dict[str, list[str]] = {}
    for each in (each for each in answers if each.reason):
        name = each.column if each.id is None else f"{each.id}: {each.column}"
        columns_of.setdefault(str(each.reason), []).append(name)
    for reason, columns in columns_of.items():
        say(f"note: {quote_some(columns)}. {reason}")
    if len(answers) > TABLE_ROWS:
        say(
            f"note: This shows {TABLE_ROWS} of {len(answers):,} columns. "
            "Choose others with --show, or save all with -o FILE.csv."
        )


def _cell(answer: ColumnGrowth | Rhythm, name: str) -> object:
    """A value and, in brackets, its interval."""
    value, low, high = (getattr(answer, name + end, None) for end in ("", "_low", "_high"))
    if low is None:
        return value
    return f"{value:.4g} ({low:.4g} to {'∞' if high is None else f'{high:.4g}'})"
