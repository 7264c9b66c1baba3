"""A forecast as a table, with a line for each series, column and time."""

from collections.abc import Sequence

from tvnn.results import Forecast
from tvnn.results.events import chance_rows, peak_rows
from tvnn_cli.output import print_records, print_table, say

TABLE_COLUMNS = 12


def print_forecast(result: Forecast, shown: Sequence[str] | None) -> None:
    columns, responses = result.columns, result.responses
    names = list(dict.fromkeys(shown or columns[:TABLE_COLUMNS]))
    events = list(dict.fromkeys(name for each in responses for _, name, _ in each.by_step()))
    rows: list[list[object]] = []
    for response in responses:
        series = response.forecast
        chances = {(column, event): each for column, event, each in response.by_step()}
        tables: list[Sequence[Sequence[float | None]]] = [
            series.values,
            *response.quantiles.values(),
        ]
        for name in (name for name in names if name in series.columns):
            place = series.columns.index(name)
            own = [chances.get((name, event)) for event in events]
            for row, time in enumerate(series.time or ()):
                rows.append([series.id, name, str(time), *(each[row][place] for each in tables)])
                rows[-1] += [round(each[row], 3) if each else None for each in own]
    header = [
        "id",
        "column",
        "time",
        "forecast",
        *(f"q{level}" for level in responses[0].quantiles),
        *(f"P({event})" for event in events),
    ]
    first = int(result.ids[0] is None)
    print_table(header[first:], (row[first:] for row in rows))
    for title, records in (("Chances", chance_rows(responses)), ("Peaks", peak_rows(responses))):
        if records := [each for each in records if not shown or each["column"] in shown]:
            print(f"\n{title}")
            print_records(
                [
                    {k: str(v) if k.endswith("time") and v is not None else v for k, v in r.items()}
                    for r in records
                ]
            )
    if responses[0].samples:
        say("note: The table leaves out the samples. Save them with -o, or print them with --json.")
    if len(names) < len(columns) and not shown:
        say(
            f"note: This shows {len(names)} of {len(columns):,} columns. "
            "Choose others with --show, or save all with -o FILE.csv."
        )
