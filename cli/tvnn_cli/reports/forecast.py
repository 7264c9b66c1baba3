"""A forecast as a table, with a line for each series, column and time."""

from collections.abc import Sequence

from tvnn.results import Forecast
from tvnn_cli.output import print_table, say

TABLE_COLUMNS = 12


def print_forecast(result: Forecast, shown: Sequence[str] | None) -> None:
    columns, responses = result.columns, result.responses
    names = list(dict.fromkeys(shown or columns[:TABLE_COLUMNS]))
    rows: list[list[object]] = []
    for response in responses:
        series = response.forecast
        tables: list[Sequence[Sequence[float | None]]] = [
            series.values,
            *response.quantiles.values(),
        ]
        for name in (name for name in names if name in series.columns):
            place = series.columns.index(name)
            rows += [
                [series.id, name, str(time), *(each[row][place] for each in tables)]
                for row, time in enumerate(series.time or ())
            ]
    header = [
        "id",
        "column",
        "time",
        "forecast",
        *(f"q{level}" for level in responses[0].quantiles),
    ]
    first = int(result.ids[0] is None)
    print_table(header[first:], (row[first:] for row in rows))
    if len(names) < len(columns) and not shown:
        say(
            f"note: This shows {len(names)} of {len(columns):,} columns. "
            "Choose others with --show, or save all with -o FILE.csv."
        )
