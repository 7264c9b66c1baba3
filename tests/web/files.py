"""Small files for uploads."""

from tvnn.tables.write import csv_text


def series_csv(series, columns=None):
    rows = ([time, *row] for time, row in zip(series["time"], series["values"], strict=True))
    header = ",".join('"' + name.replace('"', '""') + '"' for name in columns or series["columns"])
    return f"date,{header}\n{csv_text(rows)}".encode()


def panel_csv(series, ids=("01", "US")):
    """The series once for each id, and a subject with a single row."""
    pairs = list(zip(series["time"], series["values"], strict=True))
    rows = [[time, id, row[0] + 10 * n] for n, id in enumerate(ids) for time, row in pairs]
    return csv_text([["date", "location", "value"], *rows, [pairs[-1][0], "72", 5]]).encode()
